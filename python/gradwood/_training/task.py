"""What is to be learnt: the objective, and the classes if there are any."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._core import Kind, Link
from gradwood._data.classes import Classes
from gradwood._data.column import Array, Column
from gradwood._data.dataset import Dataset
from gradwood._data.levels import Levels
from gradwood._data.per_row import to_floats
from gradwood._model import Model
from gradwood._training.rules import BadParameter

Goal: TypeAlias = Literal["classes", "numbers"] | None  # what an estimator insists on


@dataclass(frozen=True)
class Task:
    objective: str | Callable[..., Any]
    classes: Classes | None

    @classmethod
    def choose(cls, objective: Any, labels: Column, goal: Goal) -> Task:
        if objective == "squared_error" and goal == "classes":
            raise BadParameter("objective 'squared_error' predicts numbers; use BoostedRegressor")
        if objective == "softmax" and goal == "numbers":
            raise BadParameter("objective 'softmax' predicts classes; use BoostedClassifier")
        if not _classifies(objective, labels, goal):
            return cls("squared_error" if objective == "auto" else objective, None)

        classes = Classes.of(labels)
        if goal is None and objective == "logistic" and set(classes.levels.values) < {0, 1}:
            classes = Classes(Levels([0, 1]), classes.dtype)
        _check_classes(classes, labels, objective)
        if objective == "auto":
            objective = "logistic" if len(classes) == 2 else "softmax"
        return cls(objective, classes)

    @classmethod
    def resume(cls, objective: Any, model: Model, goal: Goal) -> Task:
        if goal is not None and (goal == "classes") != (model.classes is not None):
            raise ValueError(f"init_model does not predict {goal}; use the other estimator")
        if objective == "auto":
            objective = model.params["objective"]
            if objective not in _core.objective_names():
                raise BadParameter(
                    f"init_model had the function {objective} as its objective; pass it again"
                )
        return cls(objective, model._classes)

    def encode(self, data: Dataset) -> Array:
        """The labels as the engine, and a user's functions, see them."""
        if self.classes is None:
            labels = to_floats(data._labels, "y")
        else:
            labels = self.classes.encode(data._labels, data._rows)
        labels.flags.writeable = False
        return labels

    def rarest_share(self, data: Dataset) -> float:
        """The lightest class's share of the weight; 1 without classes."""
        if self.classes is None:
            return 1.0
        totals = np.bincount(self.classes.levels.encode(data._labels).clip(0), data._weights)
        return float(totals[totals > 0].min() / totals.sum())

    def engine_objective(self, labels: Array) -> _core.Objective:
        count = 0 if self.classes is None else len(self.classes)
        if isinstance(self.objective, str):
            return _core.Objective.named(self.objective, count)
        return _core.Objective.custom(_adapt(self.objective, labels), count)


def starting_forest(base_score: Any, objective: _core.Objective) -> _core.Forest:
    if base_score == "auto":
        return _core.Forest([])
    if objective.link is Link.SOFTMAX:
        raise BadParameter("base_score cannot set several classes' shares; leave it, or use offset")
    if objective.link is Link.LOGIT and not 0 < base_score < 1:
        raise BadParameter(
            f"base_score is {base_score}, but must be a probability above 0 and below 1"
        )
    return _core.Forest([_core.margin_of(objective.link, base_score)])


def _classifies(objective: Any, labels: Column, goal: Goal) -> bool:
    if goal is not None:
        return goal == "classes"
    if objective in ("squared_error", "softmax"):
        return bool(objective == "softmax")
    if labels.kind is Kind.CATEGORY:
        return True
    values = labels.values
    low, high = values.min(), values.max()
    is_whole = values.dtype.kind != "f" or bool(np.all(values == np.trunc(values)))
    is_binary = is_whole and bool(np.all((values == low) | (values == high)))
    if objective == "logistic":  # other labels are probabilities, and the engine checks them
        return is_binary
    return objective == "auto" and is_binary and (low, high) in ((0, 1), (1, 2), (-1, 1))


def _check_classes(classes: Classes, labels: Column, objective: Any) -> None:
    values = classes.levels.values
    if labels.kind in (Kind.DATE, Kind.DURATION):
        raise ValueError("y holds dates or durations, which cannot be classes; convert it to text")
    if labels.kind is Kind.NUMBER and values.dtype.kind == "f" and len(values) > 2:
        raise ValueError(
            f"Unknown label type: y is continuous, with {len(values)} different values that are "
            "not all whole; use regression, or convert it to text"
        )
    if len(values) < 2:
        raise ValueError(f"y has only one class, {values.tolist()[0]!r}; at least 2 are needed")
    if objective == "logistic" and len(values) > 2:
        raise ValueError(
            f"objective 'logistic' needs 2 classes, but y has {len(values)}; use 'softmax'"
        )


def _adapt(function: Callable[..., Any], labels: Array) -> Callable[[Array], tuple[Array, Array]]:
    """The engine has one row for each output, and users one column."""

    def derivatives(by_output: Array) -> tuple[Array, Array]:
        margins = by_output[0] if len(by_output) == 1 else by_output.T
        result = function(labels, margins)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ValueError(
                f"the objective must return (gradient, hessian), not a {type(result).__name__}"
            )
        grad, hess = (np.asarray(part, dtype=np.float64) for part in result)
        if grad.shape != margins.shape or hess.shape not in (margins.shape, ()):
            raise ValueError(
                f"the objective gave a gradient of shape {grad.shape} and a hessian of shape "
                f"{hess.shape}, but both must have the margin's shape, {margins.shape}"
            )
        return grad.T, np.broadcast_to(hess, grad.shape).T

    return derivatives
