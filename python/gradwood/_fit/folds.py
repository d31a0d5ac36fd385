"""Dividing rows into folds to train and to validate on."""

import numbers
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._data.rows import Rows
from gradwood._params.rules import BadParameter, Whole
from gradwood._types import Array

Fold: TypeAlias = tuple[Array, Array]  # positions among a dataset's rows


def kept_together(data: Rows, threads: int) -> Array | None:
    """Each row's group, or else its set of copies, by number. None if all are alone."""
    if (groups := data.group_codes()) is not None:
        return groups
    if (originals := data.originals(threads)) is None:
        return None
    numbers: Array = np.cumsum(originals == np.arange(len(originals)))[originals] - 1
    return numbers


def make_folds(
    folds: Any, data: Rows, strata: Array | None, seed: int, threads: int = 1
) -> list[Fold]:
    if isinstance(folds, numbers.Integral):
        Whole(2).check("folds", folds)
        fold_of = _deal(int(folds), kept_together(data, threads), strata, len(data), seed)
        return [
            (np.flatnonzero(fold_of != i), np.flatnonzero(fold_of == i)) for i in np.unique(fold_of)
        ]
    if isinstance(folds, str) or not (hasattr(folds, "split") or isinstance(folds, Iterable)):
        raise BadParameter(
            f"folds is {folds!r}, but must be a count, a scikit-learn splitter such as "
            "TimeSeriesSplit(), or pairs of row numbers"
        )
    pairs = _ask(folds, data, strata) if hasattr(folds, "split") else folds
    made = [_to_fold(pair, index, data) for index, pair in enumerate(pairs)]
    if not made:
        raise BadParameter("folds is empty; if it is a generator, it may have been used already")
    return made


def check_queries(folds: list[Fold], queries: Array | None) -> None:
    if queries is not None and any(
        np.isin(queries[valid], queries[train]).any() for train, valid in folds
    ):
        raise BadParameter("folds divides the rows of a query; use a count, or GroupKFold")


def _deal(count: int, groups: Array | None, strata: Array | None, rows: int, seed: int) -> Array:
    """Shuffles the rows or groups, sorts them by stratum, and deals them out in turn."""
    units = rows if groups is None else int(groups.max()) + 1
    if units < count:
        what = "rows" if groups is None else "groups, or different rows"
        raise BadParameter(f"folds is {count}, but there are only {units} {what}; lower it")
    kinds = np.zeros(rows) if strata is None else strata
    if groups is not None:
        kinds = np.bincount(groups, kinds) / np.bincount(groups)
    fold_of = np.empty(units, np.intp)
    fold_of[np.lexsort([_core.holdout_draws(units, seed), kinds])] = np.arange(units) % count
    return fold_of if groups is None else fold_of[groups]


def _ask(splitter: Any, data: Rows, strata: Array | None) -> Iterable[Any]:
    """A splitter sees every row of X, so that its row numbers are the user's."""

    def of_all_rows(values: Array) -> Array:
        if data.row_ids is None:
            return values
        nearest = np.searchsorted(data.row_ids, np.arange(data.source.rows))
        filled: Array = values.take(nearest, axis=0, mode="clip")
        return filled

    y = data.labels.values if strata is None else strata
    groups = data.group_codes()
    pairs: Iterable[Any] = splitter.split(
        data.source.table, of_all_rows(y), None if groups is None else of_all_rows(groups)
    )
    return pairs


def _to_fold(pair: Any, index: int, data: Rows) -> Fold:
    rows = data.source.rows
    try:
        train, valid = (np.arange(rows)[np.asarray(side)] for side in pair)
    except (IndexError, TypeError, ValueError):
        raise BadParameter(
            f"fold {index} must be a pair of lists of row numbers below {rows}: those to train on, "
            "and those to validate on"
        ) from None
    if len(shared := np.intersect1d(train, valid)):
        raise BadParameter(f"fold {index} both trains and validates on row {shared[0]}")
    if data.row_ids is not None:
        train, valid = (
            np.searchsorted(data.row_ids, side[np.isin(side, data.row_ids)])
            for side in (train, valid)
        )
    if not len(train) or not len(valid):
        raise BadParameter(f"fold {index} has a side with no rows of any weight")
    return np.sort(train), np.sort(valid)
