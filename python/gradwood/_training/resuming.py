"""Going on from an init_model."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.dataset import Dataset
from gradwood._model import Model, load
from gradwood._training.constraints import check_was_constrained
from gradwood._training.ground import Ground
from gradwood._training.rules import BadParameter
from gradwood._training.task import Task

_CONSTRAINTS = ("monotone_constraints", "interaction_constraints")
_TIMES_RARER = 10  # than expected, that a class is missing; a rare one may be absent by chance
_OF_CLASSES = (_core.Link.LOGIT, _core.Link.SOFTMAX)
_OF_TRIALS = (
    "mixture",
    "learning_rate",
    "subsample",
    "reg_lambda",
    "max_depth",
    "max_bin",
    "colsample_bylevel",
    "quantile_shifts",
)


def open_model(init_model: Any) -> Model | None:
    model = getattr(init_model, "model_", init_model)
    if model is not None and not isinstance(model, Model):
        if not isinstance(model, str) and not hasattr(model, "__fspath__"):
            raise TypeError(
                f"init_model is a {type(model).__name__}, but must be a Model or its file"
            )
        model = load(model)
    if not isinstance(model, Model):
        return None
    model._require_trees("init_model")
    # Ctrl-C in the trials leaves a draft on some of the rows. An unbroken fit never builds on one.
    return None if model._notes().get("is_draft") else model


def constraints_of(model: Model) -> dict[str, Any]:
    return {name: model.params[name] for name in _CONSTRAINTS if model.params[name]}


def unfinished_plan(
    model: Model | None, given: dict[str, Any], *, has_valid: bool
) -> tuple[dict[str, Any], int] | None:
    """If trials planned more rounds than the model has: their choices, and the last round."""
    if model is None or (plan := model._notes().get("plan")) is None:
        return None
    params, chosen = model.params, model._notes()["chosen"]
    is_same = plan["has_valid"] == has_valid and given.get("preset", "auto") == params["preset"]
    if (
        not is_same
        or model.n_rounds >= plan["last_round"]
        or any(name in given for name in _OF_TRIALS if name in chosen)
    ):
        return None
    return {name: params[name] for name in _OF_TRIALS if name in chosen}, plan["last_round"]


def check_has_the_classes(model: Model, data: Dataset, task: Task) -> None:
    """Validation on rows that lack a class rewards every round that makes the model forget it."""
    if task.classes is None or task.columns > 1 or model._engine.link not in _OF_CLASSES:
        return
    counts = np.bincount(task.encode(data).astype(np.intp), minlength=len(task.classes))
    engine = model._engine
    # Its base gives the classes' shares in its own training rows. Offsets hide those.
    shares = _core.respond(engine.link, np.array(engine.forest.base)[:, None])[:, 0]
    expected = len(data) * (shares if model._is_multiclass else np.append(1 - shares, shares))
    is_one_class = np.count_nonzero(counts) == 1
    is_rare = (expected >= _TIMES_RARER * (counts + 1)) & (not engine.needs_offsets)
    is_lacking = counts == 0 if is_one_class else is_rare
    if is_lacking.any():
        index = np.argmax(np.where(is_lacking, expected, -1))
        raise ValueError(
            f"y has {'only one class' if is_one_class else 'too little of some class'}: "
            f"{counts[index]} rows of {task.classes.values().tolist()[index]!r}, where init_model "
            f"expects {expected[index]:.0f}. More rounds would make it forget that class; add rows "
            "of every class, or set n_estimators to a few"
        )


def check_resumable(model: Model, ground: Ground, params: dict[str, Any]) -> None:
    params = ground.task.recorded_in(ground.constrained(params))
    if model._engine.link is not ground.objective.link:
        raise BadParameter(
            f"init_model was trained with objective {model.params['objective']!r}, whose margins "
            "mean something else; keep that objective"
        )
    if params["objective"] == "quantile" and not np.array_equal(
        params["quantiles"], model.params.get("quantiles", params["quantiles"])
    ):
        raise BadParameter("quantiles cannot change from those of init_model; leave it unset")
    if params["base_score"] not in ("auto", model.params.get("base_score")):
        raise BadParameter("base_score cannot change where init_model started; leave it unset")
    if model._engine.needs_offsets and ground.data._offsets is None:
        raise ValueError("init_model was trained with offsets; pass offset=, or zeros for none")
    check_was_constrained(model, params)
