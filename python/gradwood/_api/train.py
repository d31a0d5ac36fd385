"""Training boosted trees, from the arguments to the model."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

from gradwood._api.dataset import Dataset, checked_rows, takes_one_dataset
from gradwood._api.model import Model, callbacks_of, data_of, load
from gradwood._api.valid import Valid, named_sets
from gradwood._boosting.boosting import Boosting
from gradwood._boosting.budget import Budget
from gradwood._boosting.plan import Plan
from gradwood._boosting.resuming import with_constraints_of
from gradwood._data.rows import Rows
from gradwood._fit.loop import Callbacks, Trainer
from gradwood._fit.oversampling import without_oversampling
from gradwood._fit.task import Goal, Task
from gradwood._fit.validation import Problem
from gradwood._model.data import ModelData
from gradwood._model.metadata import Metadata
from gradwood._params.resolved import BoostParams
from gradwood._presets.deriving import with_derived_features
from gradwood._presets.planning import Planner
from gradwood._types import FilePath
from gradwood.callbacks import Callback


@takes_one_dataset
def train(
    data: Dataset,
    *,
    valid: Valid = None,
    callbacks: Iterable[Callback] | None = None,
    init_model: Model | FilePath | None = None,
    **params: Any,
) -> Model:
    """Trains boosted trees.

    After Ctrl-C, the KeyboardInterrupt's `model` attribute has the finished rounds.

    Args:
        data: The rows to learn from.
        valid: What to score after each round: a `Dataset`, `(X, y)` or `(X, y, weight)`, a list of
            those, or a dict of those by name. Early stopping follows the last that is not the
            training rows.
        callbacks: Functions to call after each round; see `gradwood.callbacks`.
        init_model: A model, or its file, to add rounds to.
        **params: Those of `BoostedRegressor`, whose help lists them.
    """
    rows, sets, start = checked_rows(data), named_sets(valid), open_init_model(init_model)
    return Model(fit_boosted(rows, sets, BoostParams.of(params), callbacks_of(callbacks), start))


class BoostTrainer(Trainer[ModelData], Protocol):
    @cached_property
    def metadata(self) -> Metadata:
        """For its models."""


def fit_boosted(
    data: Rows,
    sets: dict[str, Rows],
    params: BoostParams,
    callbacks: Callbacks,
    start: ModelData | None,
    goal: Goal = None,
    trainer_of: Callable[[Plan], BoostTrainer] = Boosting.of,
) -> ModelData:
    """Every fit of boosted trees comes this way. Dask brings a trainer of its own."""
    budget = Budget.of(params)

    # What is to be learnt: the objective, and any classes.
    task = Task.of(params, data, goal, start)
    params = params if start is None else with_constraints_of(start, params)

    # From which rows, with what the preset derives from their columns, and which set speaks for
    # new rows.
    data, sets = with_derived_features(data, sets, task, params, start, budget)
    problem = Problem.of(task, data, sets, start, params.threads)
    problem = replace(problem, data=without_oversampling(data, task, params))

    # The preset fills in what the user left unset, if need be by pilot runs.
    plan = Planner(problem, params, start, callbacks, budget).plan()

    # The rows are encoded and binned, and the engine's boosters made.
    trainer = trainer_of(plan)
    trainer.metadata = plan.annotate(trainer.metadata)
    if plan.measured is not None:
        trainer.scoreboard.replay(plan.measured, plan.rounds.start)

    # This is `run_rounds`, within any limits on time and size.
    return budget.run(trainer, plan.rounds, plan.callbacks)


def open_init_model(init_model: Any) -> ModelData | None:
    if (model := getattr(init_model, "model_", init_model)) is None:
        return None
    if not isinstance(model, Model | str | os.PathLike):
        raise TypeError(f"init_model is a {type(model).__name__}, but must be a Model or its file")
    start = data_of(model if isinstance(model, Model) else load(model))
    start.require_trees("init_model")
    # Ctrl-C in the pilot runs leaves a draft on some of the rows. No fit builds on one.
    return None if start.metadata.is_draft else start
