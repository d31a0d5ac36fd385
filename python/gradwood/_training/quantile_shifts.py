"""Quantiles that hold on new rows, although the user has set the number of rounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwood._training.boosting import Boosting, advance_together
from gradwood._training.trials import Arena


def shifts_after(rounds: int, arenas: Sequence[Arena], params: dict[str, Any]) -> list[float]:
    """By how much so many rounds miss each quantile of the rows that they were not trained on."""
    trainings = [Boosting(ground, sets, params, params) for ground, sets in arenas]
    for each in trainings:
        each.engine.keep_only(0)
    for index in range(rounds):
        advance_together(trainings, index)
    shifts = [each.best_shifts(each.last_margins()) for each in trainings]
    return list(np.mean(shifts, axis=0).tolist())
