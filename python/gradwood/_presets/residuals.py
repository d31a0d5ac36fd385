"""Whether a model ends with a residual forest, for the sake of rows that come again.

The pilot runs keep copies together, so they choose for new rows alone. But where rows have come
again with the same labels, more may. The forest serves those, as far as new rows lose little by it.
"""

from collections.abc import Sequence

import numpy as np

from gradwood import _core
from gradwood._boosting.training_data import TrainingData
from gradwood._data.rows import Rows
from gradwood._presets.mixing import Mix, margins_of, training_margins_of
from gradwood._presets.race import PreparedFold
from gradwood._types import Array

_STEPS = np.arange(9) / 8
_MOST_HARM = 0.02  # to the loss of new rows
_TRUST = 0.5  # that copies will be as common as they have been
_LEAST_GAIN, _GAIN_FOR_A_VALUE = 0.003, 1e-6  # of the loss, and more for each row and output


def may_gain(folds: Sequence[PreparedFold]) -> bool:
    """Whether the copies are many enough to be worth a forest's size."""
    return all(_share_of_copies(prepared) > 4 * _needed_gain(prepared) for prepared, _ in folds)


def step_and_margins(mix: Mix, folds: Sequence[PreparedFold]) -> tuple[float | None, list[Array]]:
    """The step, if any, and each fold's held-out margins with it."""
    held, learnt = margins_of(mix), training_margins_of(mix)
    trainers = min(mix, key=lambda pilot: pilot.is_unencoded).trainers
    changes, of_new, of_copies = list[Array](), np.zeros(len(_STEPS)), np.zeros(len(_STEPS))
    for (prepared, sets), trainer, own, other in zip(folds, trainers, learnt, held, strict=True):
        copies, new = _last_copies(prepared), np.unique(_originals(sets["valid"], prepared))
        on_own, on_other = trainer.residual_steps(own, left_out=copies)
        of_copies += _losses(prepared, prepared.data, copies, own, on_own)
        of_new += _losses(prepared, sets["valid"], new, other, on_other)
        changes.append(on_other)

    share = _share_of_copies(first := folds[0][0])
    losses = (1 - share) * of_new + share * of_copies
    best = np.argmin(np.where(of_new <= (1 + _MOST_HARM) * of_new[0], losses, np.inf))
    if not losses[best] < (1 - _needed_gain(first)) * losses[0]:
        return None, held
    step = float(_STEPS[best])
    return step, [margins + step * change for margins, change in zip(held, changes, strict=True)]


def _needed_gain(prepared: TrainingData) -> float:
    return _LEAST_GAIN + _GAIN_FOR_A_VALUE * len(prepared.data) * prepared.task.outputs


def _share_of_copies(prepared: TrainingData) -> float:
    """Among later rows. It would be that of the rows that have copies now (Good 1953)."""
    return _TRUST * len(_last_copies(prepared)) / len(prepared.data)


def _last_copies(prepared: TrainingData) -> Array:
    """For each row that has copies, the position of the last of them, to stand for the next."""
    originals = _originals(prepared.data, prepared)
    lasts = np.zeros(len(originals), np.intp)
    np.maximum.at(lasts, originals, np.arange(len(originals)))
    rows: Array = lasts[originals[lasts[originals] != originals]]
    return rows


def _originals(data: Rows, prepared: TrainingData) -> Array:
    originals = data.originals(prepared.threads)
    return np.arange(len(data)) if originals is None else originals


def _losses(
    prepared: TrainingData, data: Rows, rows: Array, margins: Array, change: Array
) -> list[float]:
    """Of those rows, after each of the steps."""
    task, objective, part = prepared.task, prepared.objective, data.subset(rows)
    targets = task.targets(part, task.encode(part))
    stepped = (margins[:, rows] + step * change[:, rows] for step in _STEPS)
    return [
        objective.score(objective.metric, targets, _core.respond(objective.link, each))
        for each in stepped
    ]
