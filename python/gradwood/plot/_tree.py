"""A picture of one tree."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from gradwood._model import Model
from gradwood._training.rules import Whole
from gradwood._trees import Tree
from gradwood.plot._canvas import GREY, PLAIN, open_axes, shortened
from gradwood.plot._reading import amount, model_of, output_names, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def tree(model: Any, index: int = 0, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """The top of one tree. A leaf shows what it adds to the margin."""
    model = model_of(model)
    model._require_trees("plot.tree")
    Whole(1).check("max_depth", max_depth)
    if not Whole(0).accepts(index) or index >= model.n_trees:
        raise ValueError(f"index is {index!r}, but the model has {model.n_trees} trees")
    nodes = Tree.of(model._engine.forest, index).nodes()
    places: dict[int, tuple[int, float]] = {}
    ends: list[int] = []

    def place(node: int, depth: int) -> float:
        left = nodes[node]["left"]
        if left == 0 or depth == max_depth:
            ends.append(node)
            places[node] = depth, len(ends) - 1
        else:
            places[node] = depth, (place(left, depth + 1) + place(left + 1, depth + 1)) / 2
        return places[node][1]

    place(0, 0)
    levels = 1 + max(depth for depth, _ in places.values())
    ax = open_axes(ax, 2.7 * levels, 0.6 + 0.6 * len(ends))
    for node, (x, y) in places.items():
        left = nodes[node]["left"]
        for child, answer in ((left, "yes"), (left + 1, "no")) if node not in ends else ():
            ax.plot([x, x, x + 1], [y, places[child][1], places[child][1]], color=GREY, linewidth=1)
            ax.text(
                x - 0.03,
                places[child][1],
                answer,
                ha="right",
                va="bottom" if child == left else "top",
                size=8,
                color="dimgrey",
            )
        box = {"boxstyle": "round", "facecolor": "white" if left else "#dcefe8", "edgecolor": GREY}
        label = _question(model, nodes[node]) if left else _answer(model, nodes[node])
        more = " …" * bool(left and node in ends)
        ax.text(x, y, label + more, ha="center", va="center", size=9, bbox=box, **PLAIN)
    ax.set(xlim=(-0.5, levels - 0.5), ylim=(len(ends) - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _question(model: Model, node: dict[str, Any]) -> str:
    schema, feature, codes = model._schema, node["feature"], node["categories"]
    name = shortened(schema.names[feature], 26)
    if codes:
        levels = [shortened(shown(schema, feature, code), 20) for code in codes[:4]]
        count = max(int(np.searchsorted(np.cumsum([len(x) + 2 for x in levels]), 24)), 1)
        test = f"in {', '.join(levels[:count])}" + f" +{len(codes) - count}" * (count < len(codes))
    elif node["threshold"] == -math.inf or feature in schema.levels:
        return f"{name}\nis missing"
    else:
        test = f"< {shown(schema, feature, node['threshold'])}"
    gaps = (" " if len(test) < 14 else "\n") + "or missing"
    return f"{name}\n{test}{gaps if node['missing_left'] else ''}"


def _answer(model: Model, node: dict[str, Any]) -> str:
    if not node["all_values"]:
        return amount(node["value"], "+")
    best = int(np.argmax(node["all_values"]))
    return f"{shortened(output_names(model)[best], 20)} {node['all_values'][best]:+.3g}"
