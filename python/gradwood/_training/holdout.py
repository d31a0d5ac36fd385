"""Setting rows aside to validate on."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._threads import thread_count
from gradwood._training import auto
from gradwood._training.folds import Fold, check_queries, kept_together, make_folds
from gradwood._training.parameters import RANKING


def hold_out(
    data: Dataset, fraction: float, params: dict[str, Any], strata: Array | None
) -> tuple[Dataset, Dataset]:
    """The rows to train on and the rest."""
    return data._divide(_held_rows(data, fraction, params, strata))


def _held_rows(
    data: Dataset, fraction: float, params: dict[str, Any], strata: Array | None
) -> Array:
    """Groups stay whole. Or else copies do, and each stratum gives a share."""
    seed, group_of = params["random_state"], kept_together(data, thread_count(params["n_jobs"]))
    kinds = np.zeros(len(data), np.intp) if strata is None else strata
    weights = data._weights
    if group_of is not None:
        of_rows, kinds = kinds, np.zeros(int(group_of.max()) + 1, np.intp)
        kinds[group_of] = of_rows if data._groups is None else 0
        weights = None if weights is None else np.bincount(group_of, weights)
    is_held = _draw(kinds, fraction, seed)
    if weights is not None and data._groups is None:
        # A row that outweighs the rest of the holdout would decide its score alone.
        is_light = is_held & (weights < fraction / 2 * weights.sum())
        is_held = is_light if is_light.any() else is_held
    if group_of is not None:
        is_held = is_held[group_of]
        if strata is not None:
            is_unlearnt = ~np.isin(strata, strata[~is_held])
            is_held &= ~np.isin(group_of, group_of[is_unlearnt])
    if not is_held.any():
        raise ValueError(
            "there are too few rows or groups to hold any out; give a validation set, or set "
            "early_stopping_rounds=None and validation_fraction=None"
        )
    return is_held


def _draw(strata: Array, fraction: float, seed: int) -> Array:
    """Marks each stratum's lowest lots, but never all of them."""
    lots = _core.holdout_lots(len(strata), seed)
    is_held = np.zeros(len(strata), dtype=bool)
    by_stratum = np.argsort(strata, kind="stable")
    for members in np.split(by_stratum, np.cumsum(np.bincount(strata))[:-1]):
        count = min(max(round(fraction * len(members)), 1), len(members) - 1)
        if count > 0:
            is_held[members[np.argpartition(lots[members], count)[:count]]] = True
    return is_held


def trial_folds(
    data: Dataset, params: dict[str, Any], strata: Array | None, situation: auto.Situation
) -> list[Fold]:
    """Those of `folds`, of `validation_fraction`, or else as many as the rows need. Maybe none."""
    seed, threads = params["random_state"], thread_count(params["n_jobs"])
    groups = kept_together(data, threads)
    if params["folds"] is not None:
        folds = make_folds(params["folds"], data, strata, seed, threads)
        check_queries(folds, data._group_codes() if situation.objective in RANKING else None)
        if isinstance(params["folds"], int):
            return _fair(folds, data, groups, strata, may_move=True)
        return _fair(folds, data, data._group_codes(), strata, may_move=False)
    if params["validation_fraction"] is not None:
        is_held = _held_rows(data, params["validation_fraction"], params, strata)
        return [(np.flatnonzero(~is_held), np.flatnonzero(is_held))]
    count, used = auto.fold_counts(situation)
    if strata is not None and len(sizes := np.bincount(strata)) == 2:
        count = min(count, max(int(sizes.min()), 2))  # so that each fold has both
    count = min(count, len(data) if groups is None else int(groups.max()) + 1)
    folds = make_folds(count, data, strata, seed, threads) if count > 1 else []
    return _fair(folds, data, groups, strata, may_move=True)[:used]


def _fair(
    folds: list[Fold], data: Dataset, groups: Array | None, strata: Array | None, *, may_move: bool
) -> list[Fold]:
    """Without scoring a class that was not trained on, or a row that outweighs the rest."""
    fair = []
    for train, valid in folds:
        is_unfair = np.zeros(len(valid), bool)
        if strata is not None:
            is_unfair |= np.bincount(strata[train], minlength=strata.max() + 1)[strata[valid]] == 0
        if data._weights is not None and len(valid) > 2:
            is_unfair |= data._weights[valid] > data._weights.sum() / 3
        if groups is not None:
            is_unfair = np.isin(groups[valid], groups[valid[is_unfair]])
        if not is_unfair.all():
            fair.append((np.sort(np.append(train, valid[is_unfair & may_move])), valid[~is_unfair]))
    return fair
