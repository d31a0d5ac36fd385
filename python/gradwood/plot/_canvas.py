"""What the pictures share: axes, colours, and labels that are never read as markup."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # matplotlib is imported only to draw

GREEN, RED, BLUE, GREY = "#2a7f62", "#d1495b", "#3273b8", "#9a9a9a"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def open_axes(ax: Axes | None, width: float = 6.4, height: float = 4.0) -> Axes:
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError('plots need matplotlib; pip install "gradwood[plot]"') from error
        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def open_rows(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """With one row for each label, from the top down."""
    labels = [shortened(label, 44) for label in labels]
    ax = open_axes(ax, 5.6 + 0.08 * max(map(len, labels)), 1.2 + 0.32 * len(labels))
    ax.set_yticks(range(len(labels)), labels, **PLAIN)
    ax.locator_params(axis="x", nbins=5)
    ax.ticklabel_format(axis="x", scilimits=(-4, 8), useOffset=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    return ax


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    # Matplotlib drops an entry whose label starts with an underscore.
    place: dict[str, Any] = (
        {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(labels) > 5 else {}
    )
    legend = ax.legend(handles, ["entry"] * len(labels), frameon=False, **place)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shortened(label, 30), **PLAIN)


def shortened(text: str, length: int) -> str:
    """It keeps both ends, since names often differ only at one."""
    half = length // 2
    return text if len(text) <= length else f"{text[:half]}…{text[1 - half :]}"
