"""A picture of one tree."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gradwood._api.model import data_of, model_in
from gradwood._model.data import ModelData
from gradwood._model.names import amount, output_names, shown
from gradwood._model.trees import Tree
from gradwood._params.rules import Whole
from gradwood.plot._canvas import GREY, PLAIN, Axes, open_axes, shortened


def tree(model: Any, index: int = 0, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """The top of one tree. A leaf shows what it adds to the margin."""
    model = data_of(model_in(model))
    model.require_trees("plot.tree")
    Whole(1).check("max_depth", max_depth)
    if not Whole(0).accepts(index) or index >= model.engine.forest.n_trees:
        raise ValueError(
            f"index is {index!r}, but the model has {model.engine.forest.n_trees} trees"
        )
    nodes = Tree.of(model.engine.forest, index).nodes()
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
        if node not in ends:
            for child, answer, side in ((left, "yes", "bottom"), (left + 1, "no", "top")):
                end = places[child][1]
                ax.plot([x, x, x + 1], [y, end, end], color=GREY, linewidth=1)
                ax.text(x - 0.03, end, answer, ha="right", va=side, size=8, color="dimgrey")
        box = {"boxstyle": "round", "facecolor": "white" if left else "#dcefe8", "edgecolor": GREY}
        label = _split_label(model, nodes[node]) if left else _leaf_label(model, nodes[node])
        more = " …" * bool(left and node in ends)
        ax.text(x, y, label + more, ha="center", va="center", size=9, bbox=box, **PLAIN)
    ax.set(xlim=(-0.5, levels - 0.5), ylim=(len(ends) - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _split_label(model: ModelData, node: dict[str, Any]) -> str:
    schema, feature, codes = model.schema.wide, node["feature"], node["categories"]
    name = shortened(schema.names[feature], 26)
    if codes:
        names = [shortened(shown(schema, feature, code), 20) for code in codes[:4]]
        count = max(int(np.searchsorted(np.cumsum([len(x) + 2 for x in names]), 24)), 1)
        test = f"in {', '.join(names[:count])}" + f" +{len(codes) - count}" * (count < len(codes))
    elif node["threshold"] == -math.inf or feature in schema.categories:
        return f"{name}\nis missing"
    else:
        test = f"< {shown(schema, feature, node['threshold'])}"
    is_missing = (" " if len(test) < 14 else "\n") + "or missing"
    return f"{name}\n{test}{is_missing if node['missing_left'] else ''}"


def _leaf_label(model: ModelData, node: dict[str, Any]) -> str:
    if not node["all_values"]:
        return amount(node["value"], "+")
    best = int(np.argmax(np.abs(node["all_values"])))
    return f"{shortened(output_names(model)[best], 20)} {node['all_values'][best]:+.3g}"
