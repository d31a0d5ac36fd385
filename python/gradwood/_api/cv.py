"""Cross-validation of boosted trees, with all the folds a round at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood._api.dataset import Dataset, checked_rows, takes_one_dataset
from gradwood._api.model import Model, callbacks_of
from gradwood._boosting.boosting import Boosting, advance_together
from gradwood._boosting.budget import Budget
from gradwood._boosting.training_data import prepares_alike
from gradwood._data.rows import Rows
from gradwood._fit.folds import check_queries, make_folds
from gradwood._fit.loop import run_rounds
from gradwood._fit.oversampling import without_oversampling
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.task import Task
from gradwood._fit.validation import Problem, check_undivided
from gradwood._model.data import ModelData
from gradwood._params.arguments import RANKING
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter
from gradwood._presets.deriving import with_derived_features
from gradwood._presets.planning import Planner
from gradwood._presets.race import PreparedFold
from gradwood._types import Array, History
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


CrossValidation.__module__ = "gradwood"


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
    whole, own = checked_rows(data).whole_for("cv"), callbacks_of(callbacks)
    given = replace(BoostParams.of(params), pilot_rounds=0)
    is_for_one = given.validation_fraction or given.max_model_size or given.time_limit
    if is_for_one or any(isinstance(x, Checkpoint) for x in own.all):
        raise BadParameter(
            "cv trains a model for each fold; it takes no validation_fraction or Checkpoint, and "
            "no max_model_size or time_limit"
        )
    task = Task.of(given, whole, None)
    whole, _ = with_derived_features(whole, {}, task, given, None, Budget())
    distinct = without_oversampling(whole, task, given)
    planner = Planner(Problem(task, distinct, {}, "valid"), given, None, own, Budget())
    rows, task, chosen = planner.problem.data, planner.problem.task, planner.params
    if not planner.stops:  # or else it has checked them
        check_undivided(rows, task)
    made = make_folds(folds, rows, task.strata(rows), chosen.random_state, chosen.threads)
    check_queries(made, rows.group_codes() if task.objective in RANKING else None)
    prepared = planner.prepare_folds(rows, made, chosen, None)
    if planner.chooses_rate:
        outcome = planner.run_pilots(prepared)
        if not prepares_alike(chosen, outcome.params):
            prepared = planner.prepare_folds(rows, made, outcome.params, None)
        chosen = outcome.params.filled(n_estimators=outcome.most_rounds)
    trainer = _Folds(rows, prepared, chosen.filled(eval_metric=planner.metrics))
    listed = own.completed(chosen.early_stopping_rounds, chosen.verbose)
    result = run_rounds(trainer, range(chosen.n_estimators), listed)
    if distinct is not whole:
        _predict_duplicates(result.predictions, whole, rows)
    return result


def _predict_duplicates(predictions: Array, whole: Rows, kept: Rows) -> None:
    """A row that was dropped gets its original's prediction."""
    ids = np.arange(len(whole)) if whole.row_ids is None else whole.row_ids
    is_dropped = ~np.isin(ids, np.asarray(kept.row_ids))
    predictions[ids[is_dropped]] = predictions[ids[whole.originals(1)][is_dropped]]


class _Folds:
    """A `Trainer` of all the folds."""

    def __init__(self, data: Rows, folds: list[PreparedFold], params: BoostParams) -> None:
        self._data, self._threads = data, params.threads
        self._held = [sets["valid"] for _, sets in folds]
        self._trainers = [Boosting(prepared, sets, params) for prepared, sets in folds]
        self.scoreboard = Scoreboard.mean_of([each.scoreboard for each in self._trainers])

    def advance(self, index: int) -> None:
        advance_together(self._trainers, index)

    def model(self, rounds: int) -> CrossValidation:
        board = self.scoreboard
        for trainer, scores in zip(self._trainers, board.history.values(), strict=False):
            trainer.scoreboard.history = {"valid": scores}
            trainer.metadata = replace(trainer.metadata, validated_on="valid")
        models = [trainer.model(rounds) for trainer in self._trainers]
        best_round, predictions = board.best_round or rounds, self._predict(models)
        return CrossValidation(board.history, best_round, predictions, list(map(Model, models)))

    def _predict(self, models: list[ModelData]) -> Array:
        rows = self._data.source.rows
        sums, counts = np.zeros((rows, len(models[0].engine.forest.base))), np.zeros((rows, 1))
        for model, held in zip(models, self._held, strict=True):
            sums[held.row_ids] += model.responses(held, self._threads)
            counts[held.row_ids] += 1
        means: Array = sums / np.where(counts > 0, counts, np.nan)
        return means[:, 0] if means.shape[1] == 1 else means
