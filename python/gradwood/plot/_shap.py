"""Pictures of SHAP values."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood._api.model import data_of, model_in
from gradwood._model.data import ModelData
from gradwood._model.names import amount, margin_name, output_index, shown
from gradwood._params.rules import Whole
from gradwood._table.source import open_table
from gradwood._threads import thread_count
from gradwood._types import Array
from gradwood.plot._canvas import BLUE, GREY, PLAIN, RED, Axes, open_rows, shortened

_MOST_DOTS = 2000


def shap_summary(
    model: Any, X: Any, *, output: Any = None, max_features: int = 15, ax: Axes | None = None
) -> Axes:
    """A dot for each row's SHAP value of each feature, for at most 2,000 evenly spaced rows.

    Its colour is the feature's value; missing values and categories are grey. With several
    outputs, `output` names a class or a position.
    """
    model = data_of(model_in(model))
    Whole(1).check("max_features", max_features)
    index = output_index(model, output)
    table = model.schema.encode(open_table(X))
    table = table.select(np.arange(0, table.rows, 1 + (table.rows - 1) // _MOST_DOTS or 1))
    values = _explain(model, table, index)[:, :-1]
    features = np.argsort(-np.abs(values).sum(axis=0), kind="stable")[:max_features]

    ax = open_rows(ax, [model.schema.names[feature] for feature in features])
    ax.axvline(0, color=GREY, linewidth=0.7, zorder=0)
    style: dict[str, Any] = {"s": 7, "linewidths": 0}
    for row, feature in enumerate(features):
        x, column = values[:, feature], table.column(feature)
        y = row + _swarm(x)
        is_grey = np.isnan(column) | (feature in model.schema.categories)
        ranks = _ranks(column[~is_grey])
        ax.scatter(x[is_grey], y[is_grey], color=GREY, **style)
        dots = ax.scatter(
            x[~is_grey], y[~is_grey], c=ranks, cmap="viridis", vmin=0, vmax=1, **style
        )
    ax.figure.colorbar(dots, ax=ax, aspect=40).set_ticks([0, 1], labels=["low", "high"])
    ax.set_xlabel(f"effect on the {margin_name(model, index)}", **PLAIN)
    return ax


def waterfall(
    model: Any,
    X: Any,
    row: int = 0,
    *,
    output: Any = None,
    max_features: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """How one row's features lead from the mean margin to its own, before any offset.

    With several outputs, `output` names a class or a position.
    """
    model = data_of(model_in(model))
    Whole(1).check("max_features", max_features)
    schema, index = model.schema, output_index(model, output)
    table = schema.encode(open_table(X))
    if not Whole(0).accepts(row) or row >= table.rows:
        raise ValueError(f"row is {row!r}, but must be a position among the {table.rows} rows")
    table = table.select(np.array([row]))
    [values] = _explain(model, table, index)
    order = np.argsort(-np.abs(values[:-1]), kind="stable")
    features, others = order[:max_features], order[max_features:]
    labels = [
        f"{shortened(schema.names[i], 24)} = {shown(schema, i, table.column(i)[0])}"
        for i in features
    ]
    steps = values[features]
    if len(others):
        labels.append(f"the other {len(others)}")
        steps = np.append(steps, values[others].sum())

    ax = open_rows(ax, labels)
    starts = values[-1] + steps.cumsum() - steps
    bars = ax.barh(range(len(steps)), steps, left=starts, color=np.where(steps > 0, RED, BLUE))
    ax.bar_label(bars, [amount(step, "+") for step in steps], padding=3, size=9)
    for margin, style in ((values[-1], ":"), (values.sum(), "-")):
        ax.axvline(margin, color=GREY, linestyle=style, linewidth=1, zorder=0)
    ax.use_sticky_edges = False
    ax.margins(x=0.25)
    ends = f"from {amount(values[-1])} on average to {amount(values.sum())}"
    ax.set_xlabel(f"{margin_name(model, index)},\n{ends}", **PLAIN)
    return ax


def _explain(model: ModelData, table: Any, output: int) -> Array:
    model.require_trees("a plot of SHAP values")
    values = np.zeros((table.rows, len(model.engine.forest.base), len(model.schema.names) + 1))
    model.engine.explain(table, False, thread_count(None), values)
    return values[:, output]


def _ranks(values: Array) -> Array:
    """From 0 to 1, and the same for equal values."""
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks / max(len(distinct) - 1, 1)


def _swarm(x: Array) -> Array:
    """Spreads dots up and down, the further the more of them lie close together."""
    counts, edges = np.histogram(x, 60)
    crowd = counts[np.searchsorted(edges[1:-1], x, side="right")] / counts.max(initial=1)
    offsets: Array = np.random.default_rng(0).uniform(-0.4, 0.4, len(x)) * np.sqrt(crowd)
    return offsets
