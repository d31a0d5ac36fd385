"""Leaving out the columns that hold only noise, where held-out rows show that to pay.

The columns are picked by the first fold's training rows alone, and judged on its other rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gradwood._boosting.boosting import advance_together
from gradwood._params.resolved import BoostParams
from gradwood._presets.race import Pilot, PreparedFold

_FEWEST_ROWS = 800  # to train on; with fewer, the picks would flatter the other folds
_LIKE_NOISE = 4  # times the median column's gain, which is noise's if most columns are
_NEGLIGIBLE = 0.01  # the share of all the gain that such columns may have together
_LEAST_GAIN, _GAIN_BY_ROWS = 0.02, 1.5  # shares of the loss; the second over √(held-out rows)
_MOST_ROUNDS = 60


def useless_columns(
    leader: Pilot, folds: Sequence[PreparedFold], quick: BoostParams
) -> list[str | int] | None:
    """From the leading pilot run, which had those parameters."""
    (prepared, sets), rounds = folds[0], min(leader.best_round, leader.kept, _MOST_ROUNDS)
    if len(prepared.data) < _FEWEST_ROWS or not rounds:
        return None
    model = leader.trainers[0].model(rounds)
    gains = np.maximum(model.engine.importance()["gain"], 0)
    is_useless = gains <= _LIKE_NOISE * np.median(gains)
    if gains[is_useless].sum() >= _NEGLIGIBLE * gains.sum():
        return None
    schema, positions = model.schema, np.flatnonzero(is_useless).tolist()
    columns = [schema.names[i] if schema.named else i for i in positions]
    rival = Pilot(folds[:1], replace(quick, mixture=leader.ensemble, unused_columns=columns), 0)
    for index in range(rounds):
        advance_together(rival.trainers, index)
    rival.record()
    score = next(iter(leader.board.history["fold_0"].values()))[rounds - 1]
    loss = -score if leader.board.higher_is_better else score
    least = max(_LEAST_GAIN, _GAIN_BY_ROWS / math.sqrt(min(map(len, sets.values()))))
    return columns if rival.board.best_loss < loss - least * abs(loss) else None
