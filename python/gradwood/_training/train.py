"""The loop over rounds."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from gradwood._data.dataset import Dataset
from gradwood._model import FilePath, Model, load
from gradwood._training import presets
from gradwood._training.holdout import hold_out
from gradwood._training.parameters import explicit
from gradwood._training.rules import BadParameter, Real
from gradwood._training.run import Run, naming_set
from gradwood._training.task import Goal, Task
from gradwood.callbacks import Callback, EarlyStopping, Progress, ProgressBar

OneSet: TypeAlias = Dataset | tuple[Any, Any]
Valid: TypeAlias = OneSet | Sequence[OneSet] | Mapping[str, OneSet] | None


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
    if not isinstance(data, Dataset):
        raise TypeError(f"data is a {type(data).__name__}; wrap it as gradwood.Dataset(X, y)")
    given = explicit(given)
    sets = _name_sets(valid)
    callbacks = _list_callbacks(callbacks)
    has_stopper = any(isinstance(callback, EarlyStopping) for callback in callbacks)
    start = _open_model(init_model)
    objective = given.get("objective", "auto")
    if start is None:
        task = Task.choose(objective, data._labels, goal)
    else:
        task = Task.resume(objective, start, goal)
    situation = presets.Situation(
        rows=len(data),
        rarest_share=lambda: task.rarest_share(data),
        typical_weight=presets.typical_weight(data._weights),
        can_stop=isinstance(task.objective, str) or "eval_metric" in given,
        can_hold_out=start is None or "holdout" in start.history,
        has_valid=bool(sets),
        has_stopper=has_stopper,
    )
    params = presets.resolve(given, situation)

    if params["validation_fraction"] is not None:
        labels = task.encode(data)
        strata = None if task.classes is None else labels
        data, sets["holdout"] = hold_out(
            data, params["validation_fraction"], params["random_state"], strata
        )
    elif "eval_metric" in given and not sets:
        sets["train"] = data

    if params["early_stopping_rounds"] is not None:
        callbacks.append(EarlyStopping(params["early_stopping_rounds"]))
    if not any(isinstance(callback, ProgressBar) for callback in callbacks):
        callbacks += _default_bar(params["verbose"])
    return _loop(Run(data, sets, task, params, given, start), params, callbacks)


def _loop(run: Run, params: dict[str, Any], callbacks: list[Callback]) -> Model:
    first = run.booster.forest.rounds
    board = run.scoreboard
    progress = Progress(
        first, first + params["n_estimators"], board.best_round, board.history, run.model
    )
    keeps_best = any(isinstance(callback, EarlyStopping) for callback in callbacks)

    def result() -> Model:
        best = board.best_round if keeps_best else None
        return run.model(best or run.booster.forest.rounds)

    try:
        for index in range(first, progress.last_round):
            run.booster.boost(_rate_at(params["learning_rate"], index, run.has_own_loss))
            board.record()
            progress.round, progress.best_round = index + 1, board.best_round
            verdicts = [callback(progress) for callback in callbacks]
            if any(verdicts):
                break
    except KeyboardInterrupt as interrupt:
        interrupt.__dict__["model"] = result()
        raise
    finally:
        for finish in progress._at_end:
            finish()
    return result()


def _rate_at(learning_rate: Any, index: int, has_own_loss: bool) -> float:
    if callable(learning_rate):
        learning_rate = learning_rate(index)
        Real(0).check(f"learning_rate({index})", learning_rate)
    if learning_rate >= 2 and not has_own_loss:
        raise BadParameter(
            f"learning_rate is {learning_rate}, but from 2 up each tree overshoots by more than "
            "it corrects; use at most 1"
        )
    return float(learning_rate)


def _name_sets(valid: Valid) -> dict[str, Dataset]:
    def is_pair(entry: Any) -> bool:
        return (
            isinstance(entry, tuple | list)
            and len(entry) == 2
            and not isinstance(entry[1], Dataset | tuple)
        )

    if isinstance(valid, Mapping):
        named: dict[str, Any] = {str(name): entry for name, entry in valid.items()}
    elif isinstance(valid, list | tuple) and not (isinstance(valid, tuple) and is_pair(valid)):
        named = {"valid" if len(valid) == 1 else f"valid_{i}": x for i, x in enumerate(valid)}
    else:
        named = {} if valid is None else {"valid": valid}
    for name, entry in named.items():
        if not isinstance(entry, Dataset):
            if not is_pair(entry):
                raise TypeError(f"validation set {name!r} must be a Dataset or a pair (X, y)")
            with naming_set(name):
                named[name] = Dataset(*entry)
    return named


def _list_callbacks(callbacks: Any) -> list[Callback]:
    listed = (
        list(callbacks)
        if isinstance(callbacks, Iterable)
        else [callbacks] * (callbacks is not None)
    )
    for callback in listed:
        if not callable(callback) or isinstance(callback, type):
            raise TypeError(
                f"callbacks has {callback!r}, but each must be a function or an instance"
            )
    return listed


def _open_model(init_model: Any) -> Model | None:
    model = getattr(init_model, "model_", init_model)
    if model is None or isinstance(model, Model):
        return model
    if not isinstance(model, str) and not hasattr(model, "__fspath__"):
        raise TypeError(f"init_model is a {type(model).__name__}, but must be a Model or its file")
    return load(model)


def _default_bar(verbose: Any) -> list[Callback]:
    if verbose != "auto":
        return [ProgressBar()] if verbose else []
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return [ProgressBar(delay=2.0)] if is_watched else []
