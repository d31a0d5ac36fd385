"""Setting rows aside to validate on."""

from __future__ import annotations

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset


def hold_out(
    data: Dataset, fraction: float, seed: int, strata: Array | None
) -> tuple[Dataset, Dataset]:
    """The rows to train on and the rest. Groups stay whole, or else each stratum gives a share."""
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
    return data._divide(is_held)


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
