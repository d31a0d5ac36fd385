"""A picture of the labels beside the predictions."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood._api.dataset import Dataset
from gradwood._api.model import model_in
from gradwood.plot._canvas import BLUE, GREEN, PLAIN, Axes, add_legend, open_axes, shortened

_MOST_BANDS = 30


def actual_vs_expected(
    model: Any,
    data: Dataset,
    by: Any = None,
    *,
    bands: int = 10,
    output: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean label and the mean prediction in each band of `Model.actual_vs_expected`.

    Of many bands, it shows the 30 heaviest.
    """
    table = model_in(model).actual_vs_expected(data, by, bands=bands, output=output)
    shown = np.sort(np.argsort(-table["weight"], kind="stable")[:_MOST_BANDS])
    ax = open_axes(ax)
    lines = [
        ax.plot((table[name] / table["weight"])[shown], style, color=color)[0]
        for name, style, color in (("actual", "o", GREEN), ("expected", ".-", BLUE))
    ]
    add_legend(ax, lines, ["actual", "expected"])
    names = [shortened(name, 24) for name in table["band"][shown]]
    ax.set_xticks(range(len(shown)), names, rotation=40, ha="right", **PLAIN)
    if len(shown) < len(table["band"]):
        ax.set_title(
            f"the {len(shown)} heaviest of {len(table['band'])}", loc="left", size="medium"
        )
    ax.set_xlabel("prediction" if by is None else by if isinstance(by, str) else "", **PLAIN)
    ax.set_ylabel("mean")
    return ax
