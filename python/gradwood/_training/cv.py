"""Cross-validation of boosted trees, with all the folds a round at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood._data.column import Array
from gradwood._data.dataset import Dataset, check_dataset, takes_one_dataset
from gradwood._model import History, Model
from gradwood._threads import thread_count
from gradwood._training.boosting import Boosting, advance_together
from gradwood._training.folds import check_queries, make_folds
from gradwood._training.given import explicit
from gradwood._training.loop import list_callbacks, run_rounds
from gradwood._training.oversampling import without_oversampling
from gradwood._training.parameters import RANKING, Parameters
from gradwood._training.planning import Planner
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Task
from gradwood._training.trials import Arena
from gradwood._training.validation import check_undivided, weigh_classes
from gradwood.callbacks import Callback, Checkpoint


@dataclass(frozen=True, repr=False)
class CrossValidation:
    """What `cv` returns.

    Attributes:
        history: `history["valid"][metric][i]` is the mean over the folds after i + 1 rounds. Each
            fold's own scores are under "fold_0" and so on.
        best_round: The number of rounds at which that mean was best, for the first metric.
        predictions: For each row of X, the response of the models that validated on it, or NaN.
        models: One for each fold. With early stopping, they end at the best round.
    """

    history: History
    best_round: int
    predictions: Array
    models: list[Model]

    def __repr__(self) -> str:
        metric, scores = next(iter(self.history["valid"].items()))
        best = f"{metric} {scores[self.best_round - 1]:.5g} at round {self.best_round}"
        return f"<CrossValidation: {len(self.models)} folds, {best}>"


@takes_one_dataset
def cv(
    data: Dataset, *, folds: Any = 5, callbacks: Iterable[Callback] | None = None, **params: Any
) -> CrossValidation:
    """Cross-validates boosted trees. The table is binned once, and early stopping follows the mean.

    Args:
        data: The rows to divide.
        folds: A count of random folds, which keep each group and a row's copies together, and
            share out the classes. Or a scikit-learn splitter, or pairs of row numbers to train and
            to validate on.
        callbacks: As for `train`.
        **params: As for `train`.
    """
    check_dataset(data)
    data = data._whole_for("cv")
    given = explicit(params, Parameters)
    own = list_callbacks(callbacks)
    if given.get("validation_fraction") or any(isinstance(x, Checkpoint) for x in own.all):
        raise BadParameter(
            "cv trains a model for each fold; it takes no validation_fraction or Checkpoint"
        )
    task = Task.of(given, data, None)
    whole, data = data, without_oversampling(data, task, given)
    copies = None if data is whole else _copies_in(whole)
    planner = Planner(given, data, task, own, None, has_valid=True)
    data, _ = weigh_classes(data, {}, task, given)
    check_undivided(data, task)
    planner.suit_labels(data)
    seed, threads = planner.params["random_state"], thread_count(planner.params["n_jobs"])
    made = make_folds(folds, data, task.strata(data), seed, threads)
    check_queries(made, data._group_codes() if task.objective in RANKING else None)
    params = planner.params | {"eval_metric": planner.trial_metrics}
    arenas = planner.arenas(data, made)
    if planner.chooses_rate:
        plan = planner.try_out(arenas)
        arenas = planner.arenas(data, made) if planner.follow(plan.params) else arenas
        params = params | plan.params | {"n_estimators": plan.most_rounds}
    listed = list_callbacks(own.all, params["early_stopping_rounds"], params["verbose"])
    trainer = _Folds(data, arenas, params, given)
    rounds = range(params["n_estimators"])
    result = run_rounds(trainer, rounds, listed, keeps_best=listed.stops_early)
    if copies is not None:
        rows, originals = copies
        dropped = ~np.isin(rows, np.asarray(data._rows))
        result.predictions[rows[dropped]] = result.predictions[originals[dropped]]
    return result


def _copies_in(data: Dataset) -> tuple[Array, Array]:
    """Each row's number in X, and its original's."""
    rows = np.arange(len(data)) if data._rows is None else data._rows
    return rows, rows[data._originals(1)]


class _Folds:
    def __init__(
        self, data: Dataset, arenas: list[Arena], params: dict[str, Any], given: dict[str, Any]
    ) -> None:
        self._data, self._threads = data, thread_count(params["n_jobs"])
        self._held = [sets["valid"] for _, sets in arenas]
        self._trainers = [Boosting(ground, sets, params, given) for ground, sets in arenas]
        self.scoreboard = Scoreboard.mean_of([each.scoreboard for each in self._trainers])

    def advance(self, index: int) -> None:
        advance_together(self._trainers, index)

    def model(self, rounds: int) -> CrossValidation:
        board = self.scoreboard
        for trainer, scores in zip(self._trainers, board.history.values(), strict=False):
            trainer.scoreboard.history = {"valid": scores}
            trainer.notes["validated_on"] = "valid"
        models = [trainer.model(rounds) for trainer in self._trainers]
        return CrossValidation(
            board.history, board.best_round or rounds, self._predict(models), models
        )

    def _predict(self, models: list[Model]) -> Array:
        rows = self._data._source.rows
        sums, counts = np.zeros((rows, len(models[0]._engine.forest.base))), np.zeros((rows, 1))
        for model, held in zip(models, self._held, strict=True):
            sums[held._rows] += model._engine.predict(
                held._table(model._schema), held._offsets, model.n_rounds, False, self._threads
            )
            counts[held._rows] += 1
        means: Array = sums / np.where(counts > 0, counts, np.nan)
        return means[:, 0] if means.shape[1] == 1 else means
