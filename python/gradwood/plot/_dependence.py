"""A picture of how the mean prediction follows one feature."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood import _core
from gradwood._api.model import data_of, model_in
from gradwood._data.per_row import read_offsets
from gradwood._model.data import ModelData
from gradwood._model.names import output_names, shown
from gradwood._table.positions import positions_of
from gradwood._table.source import open_table
from gradwood._threads import thread_count
from gradwood._types import Array
from gradwood.plot._canvas import GREEN, PLAIN, Axes, add_legend, open_axes, open_rows

_MOST_ROWS, _MOST_POINTS, _MOST_CATEGORIES = 1000, 50, 20


def partial_dependence(
    model: Any, X: Any, feature: str | int, *, offset: Any = None, ax: Axes | None = None
) -> Axes:
    """The mean response of at most 1,000 evenly spaced rows, with one feature set to each value.

    The values are its quantiles in X, or its 20 commonest categories. Offsets are 0 unless given.
    """
    model = data_of(model_in(model))
    schema = model.schema
    [index] = positions_of([feature], schema.names, len(schema.names), "feature")
    if schema.kinds[index] is _core.Kind.TEXT:
        raise ValueError(f"column {schema.names[index]!r} is free text; use shap_summary")
    table = schema.encode(open_table(X))
    column = table.column(index)
    if not len(present := column[np.isfinite(column)]):
        raise ValueError(f"column {schema.names[index]!r} has no values in X to plot")
    if is_category := index in schema.categories:
        codes, counts = np.unique(present, return_counts=True)
        grid = np.sort(codes[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]])
    else:
        grid = np.unique(
            np.quantile(present, np.linspace(0.01, 0.99, _MOST_POINTS), method="nearest")
        )
    rows = np.arange(0, table.rows, 1 + (table.rows - 1) // _MOST_ROWS)
    offsets = None if offset is None else read_offsets(offset, table.rows)[rows]
    means = _mean_responses(model, table.select(rows), model.for_margins(offsets), index, grid)

    what = "mean prediction" if model.classes is None else "mean probability"
    if model.classes is not None and means.shape[1] == 1:
        what += f" of {model.classes.values()[1]}"
    style: dict[str, Any] = {"color": GREEN} if means.shape[1] == 1 else {}
    if is_category:
        ax = open_rows(ax, [shown(schema, index, code) for code in grid])
        lines = ax.plot(means, np.arange(len(grid)), "o", **style)
        ax.grid(axis="y", alpha=0.3)
        if len(grid) < len(codes):
            ax.set_title(f"the {len(grid)} commonest of {len(codes)}", loc="left", size="medium")
    else:
        ax = open_axes(ax)
        is_date = schema.kinds[index] is _core.Kind.DATE
        x = grid.astype("datetime64[s]") if is_date else grid
        lines = ax.plot(x, means, _line_format(len(grid)), **style)
        if len(grid) < 3:
            ax.set_xticks(x)
        ax.tick_params(axis="x", labelrotation=30 * is_date)
    across, up = (what, schema.names[index]) if is_category else (schema.names[index], what)
    ax.set_xlabel(across, **PLAIN)
    ax.set_ylabel(up, **PLAIN)
    for line in lines[10:]:  # the colours have come round again
        line.set(marker="x", markersize=4)
    if len(lines) > 1:
        add_legend(ax, lines, output_names(model))
    return ax


def _line_format(points: int) -> str:
    if points < 3:
        return "o"
    return ".-" if points < 15 else "-"


def _mean_responses(
    model: ModelData, table: _core.Table, offsets: Array | None, feature: int, grid: Array
) -> Array:
    columns = [table.column(index) for index in range(len(model.schema.wide.names))]
    dense = _core.Table.dense(table.rows, [(column, np.nan) for column in columns])
    engine, means = model.engine, []
    for value in grid:
        columns[feature][:] = value
        for derived, places in model.schema.derived_features():
            if feature in derived.sources and not isinstance(derived.recipe, _core.TextModel):
                operands: Any = [*(columns[each] for each in derived.sources), 1]
                for place, part in zip(places, derived.recipe.derive(*operands), strict=True):
                    columns[place][:] = part
        responses = engine.predict(dense, offsets, engine.forest.rounds, False, thread_count(None))
        means.append(responses.mean(axis=0))
    return np.array(means)
