"""Setting rows aside to validate on."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._training import auto
from gradwood._training.folds import Fold, check_queries, make_folds
from gradwood._training.parameters import RANKING


def hold_out(
    data: Dataset, fraction: float, seed: int, strata: Array | None
) -> tuple[Dataset, Dataset]:
    """The rows to train on and the rest."""
    return data._divide(_held_rows(data, fraction, seed, strata))


def _held_rows(data: Dataset, fraction: float, seed: int, strata: Array | None) -> Array:
    """Groups stay whole, or else each stratum gives a share."""
    if (group_of := data._group_codes()) is not None:
        is_held = _draw(np.zeros(int(group_of.max()) + 1, np.intp), fraction, seed)[group_of]
        if strata is not None:
            is_unlearnt = ~np.isin(strata, strata[~is_held])
            is_held &= ~np.isin(group_of, group_of[is_unlearnt])
    else:
        is_held = _draw(
            np.zeros(len(data), np.intp) if strata is None else strata,
            fraction,
            seed,
        )
        if data._weights is not None:
            # A row that outweighs the rest of the holdout would decide its score alone.
            is_light = is_held & (data._weights < fraction / 2 * data._weights.sum())
            is_held = is_light if is_light.any() else is_held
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
    seed, groups = params["random_state"], data._group_codes()
    if params["folds"] is not None:
        folds = make_folds(params["folds"], data, strata, seed)
        check_queries(folds, groups if situation.objective in RANKING else None)
        is_given = not isinstance(params["folds"], int)
        return _fair(folds, data, strata, may_move=not is_given)
    if params["validation_fraction"] is not None:
        is_held = _held_rows(data, params["validation_fraction"], seed, strata)
        return [(np.flatnonzero(~is_held), np.flatnonzero(is_held))]
    count, used = auto.fold_counts(situation)
    if strata is not None and len(sizes := np.bincount(strata)) == 2:
        count = min(count, max(int(sizes.min()), 2))  # so that each fold has both
    count = min(count, len(data) if groups is None else int(groups.max()) + 1)
    return (
        _fair(make_folds(count, data, strata, seed), data, strata, may_move=True)[:used]
        if count > 1
        else []
    )


def _fair(folds: list[Fold], data: Dataset, strata: Array | None, *, may_move: bool) -> list[Fold]:
    """Without scoring a class that was not trained on, or a row that outweighs the rest."""
    fair, groups = [], data._group_codes()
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
