"""A quick booster on some folds, whose held-out rows tell whether features help."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._boosting.boosting import Boosting, advance_together
from gradwood._boosting.training_data import prepare
from gradwood._data.joining import detached
from gradwood._data.rows import Rows
from gradwood._fit.folds import Fold
from gradwood._fit.holdout import validation_folds
from gradwood._fit.loop import Callbacks
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.task import Task
from gradwood._fit.validation import Problem
from gradwood._params.arguments import SWAYED_BY_OUTLIERS
from gradwood._params.resolved import BoostParams
from gradwood._presets import auto
from gradwood._presets.outliers import fences
from gradwood._presets.situation import Situation
from gradwood._types import Array

_ENOUGH_TO_SCORE = 8_000  # rows
_PATIENCE, _HALVINGS = 8, 24


def few_ordinary(data: Rows, task: Task, most: int) -> Array:
    """Enough rows to judge by, without any outlier, which would hide all gains."""
    rows = _core.sampled_rows(0, len(data), min(most / len(data), 1))
    if task.objective in SWAYED_BY_OUTLIERS and data.offsets is None:
        for labels in task.encode(data).reshape(len(data), -1).T:
            low, high = fences(labels, len(data))
            is_ordinary = (labels[rows] >= low) & (labels[rows] <= high)
            rows = rows[is_ordinary] if is_ordinary.mean() > 0.9 else rows
    return rows


def quick_params(data: Rows, task: Task, given: BoostParams, **settings: Any) -> BoostParams:
    quick = BoostParams.of(
        {
            "n_estimators": 80,
            "learning_rate": 0.5 if task.objective == "softmax" else 0.25,
            "reg_lambda": 3.0,
            "max_bin": 64,
            "eval_metric": "auto" if isinstance(task.objective, str) else given.eval_metric,
            "random_state": given.random_state,
            "n_jobs": given.n_jobs,
            **settings,
        }
    )
    return auto.choose(quick, Situation.of(Problem(task, data, {}), "auto", None, Callbacks()))


def trial_folds(data: Rows, task: Task, params: BoostParams, *, minds_time: bool) -> list[Fold]:
    used = math.ceil(5 * _ENOUGH_TO_SCORE / len(data))
    return validation_folds(data, params, task, used, minds_time=minds_time)


class Trial:
    """Each fold has a table, with the same rows as the others. The rows must be few."""

    def __init__(
        self, tables: Sequence[Rows], folds: Sequence[Fold], task: Task, params: BoostParams
    ) -> None:
        self._held, self._trainers, self._threads = list[Rows](), list[Boosting](), params.threads
        for data, (train, valid) in zip(tables, folds, strict=True):
            self._held.append(held := detached(data.subset(valid)))
            prepared = prepare(data.fold(train), task, params, None)
            self._trainers.append(Boosting(prepared, {"valid": held}, params))
        rounds = self._train(params.n_estimators) if folds else 0
        self.models = [trainer.model(rounds) for trainer in self._trainers]
        self.margins = [self.shuffled(fold, ()) for fold in range(len(folds))]
        self.loss = self.loss_at(self.margins)  # 0 without folds

    def shuffled(self, fold: int, features: Collection[int]) -> Array:
        """A fold's margins, with those features of each row taken from another."""
        model, held = self.models[fold], self._held[fold]
        own, order = held.source, np.argsort(_core.holdout_draws(len(held), 0))
        moved = {feature: own.fetch(feature).take(order) for feature in features}
        table = model.schema.wide.encode(own.rearranged(range(own.width), moved, own.names))
        offsets = model.for_margins(held.offsets)
        return model.engine.predict(table, offsets, model.n_rounds, True, self._threads).T

    def loss_of(self, fold: int, margins: Array) -> float:
        (board := self._trainers[fold].scoreboard_at(margins)).enter_start()
        return board.best_loss

    def loss_at(self, margins: Sequence[Array]) -> float:
        return sum(self.loss_of(fold, each) for fold, each in enumerate(margins))

    def gain(self, margins: Sequence[Array], rival: Sequence[Array]) -> tuple[float, float]:
        """And its standard error, from how it differs between random halves of the rows."""
        differences = []
        for seed in range(_HALVINGS):
            halves = [_core.holdout_draws(len(x), seed) % 2 == 0 for x in self._held]
            one, other = (map(np.where, halves, *x) for x in ((margins, rival), (rival, margins)))
            differences.append(self.loss_at(list(one)) - self.loss_at(list(other)))
        error = float(np.sqrt(np.mean(np.square(differences))))
        return self.loss_at(rival) - self.loss_at(margins), error

    def _train(self, rounds: int) -> int:
        """Returns the best round."""
        board = Scoreboard.mean_of([each.scoreboard for each in self._trainers])
        for index in range(rounds):
            advance_together(self._trainers, index)
            board.record()
            if index - (board.best_round or 0) >= _PATIENCE:
                break
        return board.best_round or 1
