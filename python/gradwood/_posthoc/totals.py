"""The labels' totals beside the predictions': as a table, and as the factor that aligns them."""

import numbers
from itertools import pairwise
from typing import Any

import numpy as np

from gradwood._core import Kind, Link
from gradwood._data.rows import Rows
from gradwood._fit.task import Task
from gradwood._model.data import ModelData
from gradwood._model.names import amount, output_index
from gradwood._params.arguments import BETWEEN_ROWS, DISTRIBUTIONS
from gradwood._params.rules import Whole
from gradwood._table.categories import Categories
from gradwood._table.column import Column
from gradwood._table.frames import check_same_order
from gradwood._table.positions import positions_of
from gradwood._table.source import read_vector
from gradwood._threads import thread_count
from gradwood._types import Array


def labels_and_responses(model: ModelData, data: Rows, threads: int) -> tuple[Array, Array]:
    """Each with a column for each output."""
    responses = model.responses(data, threads)
    columns = 1 if model.is_multiclass else responses.shape[1]
    labels = Task(model.params["objective"], model.classes, columns).encode(data)
    labels = labels.reshape(len(data), -1)
    return labels == np.arange(responses.shape[1]) if model.is_multiclass else labels, responses


def balancing_shifts(model: ModelData, data: Rows, threads: int, errors: float = 0) -> Array:
    """What to add to each margin of a log link, for the predictions to add up to the labels.

    It is 0 where they differ by no more than so many standard errors."""
    labels, responses = labels_and_responses(model, data, threads)
    weights = np.ones((1, 1)) if data.weights is None else data.weights[:, None]
    weights = weights / weights.max()
    actual, expected = (weights * labels).sum(axis=0), (weights * responses).sum(axis=0)
    error = np.linalg.norm(weights * (labels - responses * actual / expected), axis=0)
    is_off = (actual > 0) & (np.abs(actual - expected) > errors * error)
    shifts: Array = np.log(np.where(is_off, actual / expected, 1))
    return shifts


def actual_vs_expected(
    model: ModelData, data: Rows, by: Any, bands: int, output: Any
) -> dict[str, Array]:
    Whole(1).check("bands", bands)
    data, objective = data.whole_for("actual_vs_expected"), model.params["objective"]
    if objective in BETWEEN_ROWS + DISTRIBUTIONS or model.engine.link is Link.SORTED:
        raise ValueError(f"actual_vs_expected needs means or classes, which {objective!r} lacks")
    index = output_index(model, output)
    labels, responses = (x[:, index] for x in labels_and_responses(model, data, thread_count(None)))
    weights = np.ones(len(data)) if data.weights is None else data.weights
    if by is None:
        # An exposure would decide the band, where the rate is what the model has learnt.
        exposures = np.ones(1)
        if data.offsets is not None and model.engine.link is Link.LOG:
            exposures = np.exp(data.offsets[:, index])
        rates = Column(Kind.NUMBER, responses / exposures)
        names, band_of = _cut(rates, weights * exposures, bands)
    else:
        names, band_of = _cut(_column(by, model, data), weights, bands)
    rows = np.bincount(band_of, minlength=len(names))
    weight, actual, expected = (
        np.bincount(band_of, weights * x, len(names)) for x in (1, labels, responses)
    )
    table = {
        "band": np.array(names, dtype=object),
        "rows": rows,
        "weight": weight,
        "actual": actual,
        "expected": expected,
        "ratio": actual / np.where(expected == 0, np.nan, expected),
    }
    return {name: values[rows > 0] for name, values in table.items()}


def _column(by: Any, model: ModelData, data: Rows) -> Column:
    source, schema = data.source, model.schema
    if not isinstance(by, str | numbers.Integral):
        check_same_order(X=source.table, by=by)
        return read_vector(by, "by", source.rows).take(data.row_ids)
    names = source.names or schema.names
    [position] = positions_of([by], names, source.width, "by")
    is_matched_by_name = schema.named and source.names is not None
    categories = [schema.names[i] if is_matched_by_name else names[i] for i in schema.categories]
    is_category = names[position] in categories
    column = source.column(position, as_category=is_category).take(data.row_ids)
    if is_category and column.categories is None:
        return Column(Kind.CATEGORY, *column.as_codes())
    if column.kind is Kind.NUMBER and not np.isnan(schema.missing):
        values = column.as_numbers()
        return Column(Kind.NUMBER, np.where(values == schema.missing, np.nan, values))
    return column


def _cut(column: Column, weights: Array, bands: int) -> tuple[list[str], Array]:
    """The bands' names, and each row's band. The last is of the missing values."""
    categories = Categories.used_in(column)
    codes, values = categories.encode(column).astype(np.intp), categories.values.tolist()

    def shown(value: Any) -> str:
        if column.kind is Kind.DATE:
            return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00")
        return str(value) if column.kind is Kind.CATEGORY else amount(value)

    starts = np.arange(len(values))
    if column.kind is not Kind.CATEGORY and len(values) > bands:
        totals = np.bincount(codes[codes >= 0], weights[codes >= 0])
        middles = (totals.cumsum() - totals / 2) / totals.sum()
        starts = np.unique(
            (middles * bands).astype(np.intp).clip(max=bands - 1), return_index=True
        )[1]
    names = [
        " to ".join(dict.fromkeys([shown(values[first]), shown(values[end - 1])]))
        for first, end in pairwise([*starts, len(values)])
    ]
    band_of = np.where(codes < 0, len(names), np.searchsorted(starts, codes, "right") - 1)
    return [*names, "missing"], band_of
