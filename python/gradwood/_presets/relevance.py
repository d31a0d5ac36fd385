"""Whether some features help: by how a quick booster does on held-out rows if they are shuffled."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from gradwood import _core
from gradwood._boosting.boosting import Boosting, advance_together
from gradwood._boosting.training_data import prepare
from gradwood._data.joining import detached
from gradwood._data.rows import Rows
from gradwood._fit.holdout import later_folds, validation_folds
from gradwood._fit.loop import Callbacks
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.task import Task
from gradwood._fit.validation import Problem
from gradwood._params.arguments import OF_MEANS
from gradwood._params.resolved import BoostParams
from gradwood._presets import auto
from gradwood._presets.outliers import fences
from gradwood._presets.situation import Situation
from gradwood._types import Array

_MOST_ROWS, _ENOUGH_TO_SCORE = 50_000, 8_000
_MOST_ROUNDS, _PATIENCE = 80, 8
_HALVINGS = 24
# Either shows that they help. A gain on a few rows, as on holidays, has a large standard error.
_STANDARD_ERRORS, _LARGE_GAIN = 3.0, 0.1


class Relevance:
    """The rows must be few, as `few_ordinary` gives them.

    Unless they go `forward`, the folds are random, so that a change in the latest rows shows."""

    def __init__(
        self, data: Rows, task: Task, given: BoostParams, forward: Sequence[float] = ()
    ) -> None:
        quick = BoostParams.of(
            {
                "n_estimators": _MOST_ROUNDS,
                "learning_rate": 0.5 if task.objective == "softmax" else 0.25,
                "reg_lambda": 3.0,
                "max_bin": 64,
                "eval_metric": "auto" if isinstance(task.objective, str) else given.eval_metric,
                "random_state": given.random_state,
                "n_jobs": given.n_jobs,
            }
        )
        quick = auto.choose(quick, Situation.of(Problem(task, data, {}), None, Callbacks()))
        used = math.ceil(5 * _ENOUGH_TO_SCORE / len(data))
        if forward:
            folds = later_folds(data, task, forward)
        else:
            folds = validation_folds(data, quick, task, used, minds_time=False)
        self._held = [detached(data.subset(valid)) for _, valid in folds]
        self._threads = quick.threads
        self._trainers = [
            Boosting(prepare(data.fold(train), task, quick, None), {"valid": held}, quick)
            for (train, _), held in zip(folds, self._held, strict=True)
        ]
        rounds = self._train() if folds else 0
        self._models = [trainer.model(rounds) for trainer in self._trainers]
        self._true = self._margins(())
        self.loss = self._loss(self._true)  # 0 if the rows allow no folds

    def is_shown(self, features: Collection[int]) -> bool:
        """The gain's standard error comes from how it differs between random halves of the rows."""
        true, shuffled = self._true, self._margins(features)
        differences = []
        for seed in range(_HALVINGS):
            halves = [_core.holdout_draws(len(x), seed) % 2 == 0 for x in self._held]
            one, other = (map(np.where, halves, *x) for x in ((true, shuffled), (shuffled, true)))
            differences.append(self._loss(list(one)) - self._loss(list(other)))
        error = float(np.sqrt(np.mean(np.square(differences))))
        least = min(_STANDARD_ERRORS * error, _LARGE_GAIN * abs(self.loss))
        return not self._held or self._loss(shuffled) - self.loss > least

    def _train(self) -> int:
        """Returns the best round."""
        board = Scoreboard.mean_of([each.scoreboard for each in self._trainers])
        for index in range(_MOST_ROUNDS):
            advance_together(self._trainers, index)
            board.record()
            if index - (board.best_round or 0) >= _PATIENCE:
                break
        return board.best_round or 1

    def _margins(self, features: Collection[int]) -> list[Array]:
        """For each fold, with those features of each row taken from another."""
        margins = []
        for model, held in zip(self._models, self._held, strict=True):
            own, order = held.source, np.argsort(_core.holdout_draws(len(held), 0))
            moved = {feature: own.fetch(feature).take(order) for feature in features}
            source = own.rearranged(range(own.width), moved, own.names)
            table, engine = model.schema.wide.encode(source), model.engine
            margins.append(
                engine.predict(table, held.offsets, model.n_rounds, True, self._threads).T
            )
        return margins

    def _loss(self, margins: list[Array]) -> float:
        boards = list(map(Boosting.scoreboard_at, self._trainers, margins))
        for board in boards:
            board.enter_start()
        return sum(board.best_loss for board in boards)


def few_ordinary(data: Rows, task: Task) -> Array:
    """Enough rows to judge by, without any outlier, which would hide all gains."""
    rows = _core.sampled_rows(0, len(data), min(_MOST_ROWS / len(data), 1))
    if task.objective in OF_MEANS and data.offsets is None:
        for labels in task.encode(data).reshape(len(data), -1).T:
            low, high = fences(labels, len(data))
            is_ordinary = (labels[rows] >= low) & (labels[rows] <= high)
            rows = rows[is_ordinary] if is_ordinary.mean() > 0.9 else rows
    return rows
