"""Setting rows aside to validate on."""

from collections.abc import Sequence

import numpy as np

from gradwood import _core
from gradwood._data.rows import Rows
from gradwood._fit.folds import Fold, check_queries, kept_together, make_folds
from gradwood._fit.task import Task
from gradwood._fit.time_order import forward_folds, stretches_of, times_of
from gradwood._params.arguments import RANKING
from gradwood._params.resolved import BoostParams, Params
from gradwood._types import Array


def hold_out(
    data: Rows, fraction: float, params: Params, strata: Array | None, *, minds_copies: bool
) -> tuple[Rows, Rows]:
    """The rows to train on and the rest."""
    group_of = kept_together(data, params.threads) if minds_copies else data.group_codes()
    return data.divide(_held_rows(data, fraction, params.random_state, strata, group_of))


def _held_rows(
    data: Rows, fraction: float, seed: int, strata: Array | None, group_of: Array | None
) -> Array:
    """Groups stay whole. Or else copies do, and each stratum gives a share."""
    kinds = np.zeros(len(data), np.intp) if strata is None else strata
    weights = data.weights
    if group_of is not None:
        of_rows, kinds = kinds, np.zeros(int(group_of.max()) + 1, np.intp)
        kinds[group_of] = of_rows if data.groups is None else 0
        weights = None if weights is None else np.bincount(group_of, weights)
    is_held = _draw(kinds, fraction, seed)
    if weights is not None and data.groups is None:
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
    """Marks each stratum's lowest draws, but never all of them."""
    draws = _core.holdout_draws(len(strata), seed)
    is_held = np.zeros(len(strata), dtype=bool)
    by_stratum = np.argsort(strata.astype(np.min_scalar_type(strata.max())), kind="stable")
    for members in np.split(by_stratum, np.cumsum(np.bincount(strata))[:-1]):
        count = min(max(round(fraction * len(members)), 1), len(members) - 1)
        if count > 0:
            is_held[members[np.argpartition(draws[members], count)[:count]]] = True
    return is_held


def validation_folds(
    data: Rows, params: BoostParams, task: Task, used: int, *, minds_time: bool = True
) -> list[Fold]:
    """Those of `folds`, of `validation_fraction`, or else so many of five. Maybe none."""
    seed, threads, strata = params.random_state, params.threads, task.strata(data)
    groups = kept_together(data, threads)
    if params.folds is not None:
        folds = make_folds(params.folds, data, strata, seed, threads)
        check_queries(folds, data.group_codes() if task.objective in RANKING else None)
        if isinstance(params.folds, int):
            return _fair(folds, data, groups, strata, may_move=True)
        return _fair(folds, data, data.group_codes(), strata, may_move=False)
    if params.validation_fraction is not None:
        is_held = _held_rows(data, params.validation_fraction, seed, strata, groups)
        return [(np.flatnonzero(~is_held), np.flatnonzero(is_held))]
    count = 5
    if strata is not None and len(sizes := np.bincount(strata)) == 2:
        count = min(count, max(int(sizes.min()), 2))  # so that each fold has both
    # A row's neighbours in time would tell the trees its noise, which later rows do not share.
    if minds_time and (times := times_of(data)) is not None:
        fold_of = (stretches_of(times) + 1) % count
        folds = [
            (np.flatnonzero(fold_of != i), np.flatnonzero(fold_of == i))
            for i in range(min(used, count))
        ]
        if _all_vary(folds, strata):
            return _fair(folds, data, groups, strata, may_move=True)
    count = min(count, len(data) if groups is None else int(groups.max()) + 1)
    folds = make_folds(count, data, strata, seed, threads) if count > 1 else []
    return _fair(folds, data, groups, strata, may_move=True)[:used]


def later_folds(data: Rows, task: Task, shares: Sequence[float]) -> list[Fold]:
    """For rows in time order, those of `forward_folds` that can be scored."""
    if (times := times_of(data)) is None:
        return []
    strata = task.strata(data)
    folds = _fair(forward_folds(times, shares), data, None, strata, may_move=False)
    return [fold for fold in folds if _all_vary([fold], strata)]


def _all_vary(folds: list[Fold], strata: Array | None) -> bool:
    """Whether each side of each has rows, and more than one stratum if the table has."""
    is_one = strata is None or not np.ptp(strata)
    sides = (side for fold in folds for side in fold)
    return all(len(side) and (is_one or np.ptp(np.asarray(strata)[side])) for side in sides)


def _fair(
    folds: list[Fold], data: Rows, groups: Array | None, strata: Array | None, *, may_move: bool
) -> list[Fold]:
    """Without scoring a class that was not trained on, or a row that outweighs the rest."""
    fair = []
    for train, valid in folds:
        is_unfair = np.zeros(len(valid), bool)
        if strata is not None:
            is_unfair |= np.bincount(strata[train], minlength=strata.max() + 1)[strata[valid]] == 0
        if data.weights is not None and len(valid) > 2:
            is_unfair |= data.weights[valid] > data.weights.sum() / 3
        if groups is not None:
            is_unfair = np.isin(groups[valid], groups[valid[is_unfair]])
        if not is_unfair.all():
            fair.append((np.sort(np.append(train, valid[is_unfair & may_move])), valid[~is_unfair]))
    return fair
