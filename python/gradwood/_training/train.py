"""Training boosted trees, from the arguments to the model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from gradwood._data.dataset import Dataset, check_is_dataset
from gradwood._model import FilePath, Model, load
from gradwood._training import presets
from gradwood._training.boosting import Boosting
from gradwood._training.given import explicit
from gradwood._training.loop import Callbacks, list_callbacks, run_rounds
from gradwood._training.parameters import Parameters
from gradwood._training.task import Goal, Task
from gradwood._training.validation import Valid, complete_sets, name_sets, weigh_classes
from gradwood.callbacks import Callback

_CARRIED = ("monotone_constraints", "interaction_constraints")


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
        valid: What to score after each round: a `Dataset` or `(X, y)`, a list of those, or a dict
            of those by name. Early stopping follows the last.
        callbacks: Functions to call after each round; see `gradwood.callbacks`.
        init_model: A model, or its file, to add rounds to.
        **params: Those of `BoostedRegressor`, whose help lists them.
    """
    return train_for(None, data, valid, callbacks, init_model, params)


def train_for(
    goal: Goal,
    data: Dataset,
    valid: Valid,
    callbacks: Iterable[Callback] | None,
    init_model: Any,
    given: dict[str, Any],
) -> Model:
    check_is_dataset(data)
    given = explicit(given, Parameters)
    sets = name_sets(valid)
    own = list_callbacks(callbacks)
    start = _open_model(init_model)
    if start is None:
        task = Task.of(given, data, goal)
    else:
        start._require_trees("init_model")
        task = Task.resume(given, data, start, goal)
        given = {name: start.params[name] for name in _CARRIED if start.params[name]} | given
    can_hold_out = start is None or "holdout" in start.history
    params = choose_params(given, data, task, own, has_valid=bool(sets), can_hold_out=can_hold_out)

    data, sets = complete_sets(*weigh_classes(data, sets, task, given), task, params)
    listed = list_callbacks(own.all, params["early_stopping_rounds"], params["verbose"])
    first = 0 if start is None else start.n_rounds
    rounds = range(first, first + params["n_estimators"])
    boosting = Boosting(data, sets, task, params, given, start)
    return run_rounds(boosting, rounds, listed, keeps_best=listed.stops_early)


def choose_params(
    given: dict[str, Any],
    data: Dataset,
    task: Task,
    callbacks: Callbacks,
    *,
    has_valid: bool,
    can_hold_out: bool,
) -> dict[str, Any]:
    situation = presets.Situation(
        objective=task.objective,
        rows=len(data),
        rarest_share=lambda: task.rarest_share(data),
        typical_weight=presets.typical_weight(data._weights) * min(10 * task.curvature(data), 1),
        can_stop=isinstance(task.objective, str) or "eval_metric" in given,
        can_hold_out=can_hold_out,
        has_valid=has_valid,
        has_stopper=callbacks.stops_early,
    )
    return presets.resolve(given, situation)


def _open_model(init_model: Any) -> Model | None:
    model = getattr(init_model, "model_", init_model)
    if model is None or isinstance(model, Model):
        return model
    if not isinstance(model, str) and not hasattr(model, "__fspath__"):
        raise TypeError(f"init_model is a {type(model).__name__}, but must be a Model or its file")
    return load(model)
