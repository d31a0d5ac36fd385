"""Whether a model ends with a residual forest, for the sake of rows that come again.

The pilot runs keep copies together, so they choose for new rows alone. But where rows have come
again with the same labels, more may. The forest serves those, as far as new rows lose little by it.
"""

from collections.abc import Sequence

import numpy as np

from gradwood import _core
from gradwood._boosting.training_data import TrainingData
from gradwood._data.rows import Rows
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter
from gradwood._presets.mixing import Mix, margins_of, training_margins_of
from gradwood._presets.race import PreparedFold
from gradwood._presets.situation import Situation
from gradwood._types import Array

_STEPS = np.arange(9) / 8
_MOST_HARM = 0.02  # to the loss of new rows
_TRUST = 0.5  # that copies will be as common as they have been
_LEAST_GAIN, _GAIN_FOR_A_VALUE = 0.003, 1e-6  # of the loss, and more for each row and output


def check_is_possible(params: BoostParams, situation: Situation, *, stops: bool) -> None:
    """For a forest that the user asks for."""
    if not (situation.allows_residual_forest and params.allows_residual_forest):
        raise BadParameter(
            "residual_forest needs one column of labels under 'squared_error', 'logistic' or "
            "'softmax', tree_method='hist', and no free text. It follows no constraints, "
            "min_samples_leaf or max_leaves; set residual_forest=None"
        )
    if stops and (situation.has_valid or (params.is_plain and params.folds is None)):
        raise BadParameter(
            "residual_forest ends the last round, which early stopping on a validation set would "
            "skip; give n_estimators and no early stopping, or leave residual_forest unset"
        )


def may_gain(folds: Sequence[PreparedFold]) -> bool:
    """Whether the copies are many enough to be worth a forest's size."""
    return all(_share_of_copies(prepared) > 4 * _needed_gain(prepared) for prepared, _ in folds)


def step_and_margins(
    mix: Mix, folds: Sequence[PreparedFold], given: float | None
) -> tuple[float | None, list[Array]]:
    """The best step unless one is given, if any, and each fold's held-out margins with it."""
    held, learnt = margins_of(mix), training_margins_of(mix)
    trainers = min(mix, key=lambda pilot: pilot.is_unencoded).trainers
    changes, of_new, of_copies = list[Array](), np.zeros(len(_STEPS)), np.zeros(len(_STEPS))
    for (prepared, sets), trainer, own, other in zip(folds, trainers, learnt, held, strict=True):
        copies, new = _last_copies(prepared), np.unique(_originals(sets["valid"], prepared))
        on_own, on_other = trainer.residual_steps(own, left_out=copies)
        changes.append(on_other)
        if not given:
            of_copies += _losses(prepared, prepared.data, copies, own, on_own)
            of_new += _losses(prepared, sets["valid"], new, other, on_other)
    step = given or _best_step(of_new, of_copies, folds[0][0])
    return step or None, [x + step * change for x, change in zip(held, changes, strict=True)]


def _best_step(of_new: Array, of_copies: Array, prepared: TrainingData) -> float:
    """From the losses of both kinds of rows after each step."""
    share = _share_of_copies(prepared)
    losses = (1 - share) * of_new + share * of_copies
    best = np.argmin(np.where(of_new <= (1 + _MOST_HARM) * of_new[0], losses, np.inf))
    return float(_STEPS[best]) if losses[best] < (1 - _needed_gain(prepared)) * losses[0] else 0.0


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
