"""What is to be learnt: the objective, and the classes if there are any."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._core import Kind, Link
from gradwood._data.classes import Classes
from gradwood._data.column import Array, Column
from gradwood._data.dataset import Dataset
from gradwood._data.levels import Levels
from gradwood._data.per_row import reject_rows, to_floats
from gradwood._model import Model
from gradwood._training.custom_loss import adapt_objective
from gradwood._training.loss_settings import LOSS_OF, settle_loss
from gradwood._training.parameters import LOG_LINKED, RANKING
from gradwood._training.rules import BadParameter

Goal: TypeAlias = Literal["classes", "numbers", "ranks"] | None  # what an estimator insists on

_ESTIMATOR_OF = {"classes": "classifier", "numbers": "regressor", "ranks": "ranker"}


@dataclass(frozen=True)
class Task:
    objective: str | Callable[..., Any]
    classes: Classes | None
    columns: int = 1  # of y
    settings: dict[str, Any] = field(default_factory=dict)
    is_one_query: bool = False  # whether rows without a group are ranked all together

    @classmethod
    def of(cls, given: dict[str, Any], data: Dataset, goal: Goal) -> Task:
        objective = given.get("objective", "auto")
        task = cls.choose(objective, data._labels, goal, data._unweighted_labels)
        settings = settle_loss(task.objective, given, data)
        return replace(
            task, settings=settings, is_one_query=goal == "ranks" and data._groups is None
        )

    @classmethod
    def choose(
        cls, objective: Any, labels: Column, goal: Goal, unweighted: Iterable[Column] = ()
    ) -> Task:
        _check_goal(objective, goal)
        columns = labels.values[0].size
        if not _classifies(objective, labels, goal):
            usual = "lambdarank" if goal == "ranks" else "squared_error"
            return cls(usual if objective == "auto" else objective, None, columns)

        if columns > 1:
            is_bad = (labels.values != 0) & (labels.values != 1)
            reject_rows(
                is_bad, "y", "neither 0 nor 1", "several labels a row must each be one of those"
            )
            classes = Classes(Levels([0, 1]), labels.values.dtype.name)
        else:
            classes = Classes.of(labels)
        if goal is None and objective == "logistic" and set(classes.levels.values) < {0, 1}:
            classes = Classes(Levels([0, 1]), classes.dtype)
        _check_classes(classes, labels, objective)
        is_inferred_pair = goal is None and objective == "auto" and len(classes) == 2
        if objective != "logistic" and not is_inferred_pair:
            classes = classes.with_unweighted(unweighted)
        if objective == "auto":
            objective = "logistic" if len(classes) == 2 else "softmax"
        return cls(objective, classes, columns)

    @classmethod
    def resume(cls, given: dict[str, Any], data: Dataset, model: Model, goal: Goal) -> Task:
        """To go on from a model, whose loss carries over unless `given` has another."""
        if goal is not None and (goal == "classes") != (model.classes is not None):
            raise ValueError(f"init_model does not predict {goal}; use the other estimator")
        old = model.params
        objective = given.get("objective", old["objective"])
        if isinstance(objective, str) and objective not in _core.objective_names():
            raise BadParameter(
                f"the model's objective was {objective}, which is not a built-in loss; only "
                "init_model can go on from a function, if you pass that function again"
            )
        kept = {
            name: old[name]
            for name, loss in LOSS_OF.items()
            if loss == objective == old["objective"]
        }
        settings = settle_loss(objective, kept | given, data)
        is_one_query = goal == "ranks" and data._groups is None
        return cls(objective, model._classes, data._labels.values[0].size, settings, is_one_query)

    @property
    def outputs(self) -> int:
        classes = 0 if self.classes is None else len(self.classes)
        return max(
            classes * (classes > 2 or self.objective == "softmax"),
            self.columns,
            int(np.size(self.settings.get("quantiles", 0))),
        )

    @property
    def tail(self) -> float | None:
        """Of a quantile objective: the least share of the labels that lies beyond any level."""
        levels = np.atleast_1d(self.settings.get("quantiles", 0.5))
        return float(np.minimum(levels, 1 - levels).min()) if self.objective == "quantile" else None

    def recorded_in(self, params: dict[str, Any]) -> dict[str, Any]:
        rest = {name: value for name, value in params.items() if name not in LOSS_OF}
        return rest | {"objective": self.objective} | self.settings

    def metrics(self, objective: _core.Objective, eval_metric: Any) -> Any:
        """Unless the user's are given, the loss's own. Several targets count alike in any units."""
        if not isinstance(eval_metric, str) or eval_metric != "auto":
            return eval_metric
        has_units = self.classes is None and objective.link in (Link.IDENTITY, Link.LOG)
        is_several = self.columns > 1 and objective.outputs > 1
        return ["relative_loss", objective.metric] if has_units and is_several else objective.metric

    def encode(self, data: Dataset, label_range: Any = None) -> Array:
        """The labels as the engine, and a user's functions, see them."""
        if (columns := data._labels.values[0].size) != self.columns:
            raise ValueError(f"y has {columns} columns, but training had {self.columns}")
        if self.classes is None or columns > 1:
            labels = to_floats(data._labels, "y").view()
        else:
            labels = self.classes.encode(data._labels, data._rows)
        if label_range is not None:
            ends = np.array(label_range, dtype=np.float64)
            if self.classes is not None or ends.size not in (2, 2 * columns):
                raise BadParameter(
                    "label_range needs labels that are numbers, and one pair (low, high) or one "
                    "for each column of y"
                )
            labels = labels.clip(*ends.reshape(-1, 2).T)
        labels.flags.writeable = False
        return labels

    def targets(
        self, data: Dataset, labels: Array, scale: float | Array = 1.0, offsets: Array | None = None
    ) -> _core.Targets:
        """With the weights times `scale`, and these offsets in place of the data's."""
        keys = data._group_codes()
        if self.objective == "cox":
            keys = labels[:, 0] if self.columns == 2 else None
        elif self.is_one_query and keys is None:
            keys = np.zeros(len(labels))
        weights = None if data._weights is None else data._weights * scale
        offsets = data._offsets if offsets is None else offsets
        return _core.Targets(labels.T, weights, offsets, data._rows, *_runs(keys))

    def check_learnable(self, data: Dataset) -> None:
        """Names slips that would train without complaint, and predict nonsense."""
        is_exponent = self.objective in LOG_LINKED
        if is_exponent and data._offsets is not None and (span := np.ptp(data._offsets)) > 50:
            raise ValueError(
                f"offset spans {span:.4g}, but it is added to the log of the prediction; for an "
                "exposure, pass its np.log"
            )
        if (
            self.objective in RANKING
            and self.columns == 1
            and data._peers is None
            and (groups := data._group_codes()) is not None
        ):
            grades, one_of = self.encode(data), np.empty(int(groups.max()) + 1)
            one_of[groups] = grades
            if np.array_equal(one_of[groups], grades):
                raise ValueError(
                    "no query has two different grades, so there is nothing to order; check that "
                    "group has the queries' ids, and y the rows' grades"
                )

    def strata(self, data: Dataset) -> Array | None:
        """What validation shares out: each class, or the rows with and without an event."""
        if self.objective in ("poisson", "tweedie") and self.columns == 1:
            return np.asarray(self.encode(data) > 0, dtype=np.intp)
        if self.objective == "cox" and self.columns == 2:
            return np.asarray(self.encode(data)[:, 1] == 1, dtype=np.intp)
        is_by_class = self.classes is not None and self.columns == 1
        return self.encode(data).astype(np.intp) if is_by_class else None

    def rarest_share(self, data: Dataset) -> float:
        """The lightest class's share of the weight; 1 without classes."""
        if self.classes is None:
            return 1.0
        if self.columns > 1:
            shares = np.average(data._labels.values, axis=0, weights=data._weights)
            both = np.append(shares, 1 - shares)
            return float(both[both > 0].min())
        totals = np.bincount(self.classes.levels.encode(data._labels).clip(0), data._weights)
        return float(totals[totals > 0].min() / totals.sum())

    def curvature(self, data: Dataset) -> float:
        """A typical hessian, of a loss for which that grows with the labels; else 1."""
        if self.objective not in ("poisson", "tweedie"):
            return 1.0
        mean = np.average(np.abs(self.encode(data)), axis=0, weights=data._weights).min()
        return float(mean ** (2 - self.variance_power)) or 1.0

    @property
    def variance_power(self) -> float:
        """Of a loss with a log link."""
        fixed = {"poisson": 1.0, "gamma": 2.0}
        return fixed.get(str(self.objective)) or float(self.settings["tweedie_power"])

    def engine_objective(self, labels: Array) -> _core.Objective:
        settings = _core.LossSettings(
            0 if self.classes is None else len(self.classes),
            self.columns,
            np.atleast_1d(self.settings.get("quantiles", [])).tolist(),
            np.atleast_1d(self.settings.get("huber_delta", np.nan)).tolist(),
            self.settings.get("tweedie_power", np.nan),
        )
        if isinstance(self.objective, str):
            return _core.Objective.named(self.objective, settings)
        return _core.Objective.custom(adapt_objective(self.objective, labels), settings)


def _runs(keys: Array | None) -> tuple[Array | None, Array | None]:
    """The rows in the order of their keys, and where each key starts."""
    if keys is None:
        return None, None
    order = np.argsort(keys, kind="stable")
    return order, np.concatenate([[0], np.flatnonzero(np.diff(keys[order])) + 1, [len(keys)]])


def _check_goal(objective: Any, goal: Goal) -> None:
    if goal is None or not isinstance(objective, str) or objective == "auto":
        return
    own = {"softmax": "classes", **dict.fromkeys(RANKING, "ranks")}.get(objective, "numbers")
    is_borrowed = objective == "logistic" or (goal == "ranks" and own == "numbers")
    if own != goal and not is_borrowed:
        raise BadParameter(f"objective {objective!r} predicts {own}; use a {_ESTIMATOR_OF[own]}")


def starting_forest(base_score: Any, objective: _core.Objective) -> _core.Forest:
    if base_score == "auto":
        return _core.Forest([])
    if objective.link is Link.SOFTMAX:
        raise BadParameter("base_score cannot set several classes' shares; leave it, or use offset")
    if objective.link is Link.LOGIT and not 0 < base_score < 1:
        raise BadParameter(
            f"base_score is {base_score}, but must be a probability above 0 and below 1"
        )
    if objective.link is Link.LOG and base_score <= 0:
        raise BadParameter(f"base_score is {base_score}, but this objective needs one above 0")
    return _core.Forest([_core.margin_of(objective.link, base_score)] * objective.outputs)


def _classifies(objective: Any, labels: Column, goal: Goal) -> bool:
    if goal is not None:
        return goal == "classes"
    if isinstance(objective, str) and objective not in ("auto", "logistic"):
        return bool(objective == "softmax")
    if labels.kind is Kind.CATEGORY:
        return True
    values = labels.values if labels.levels is None else Levels.used_in(labels).values
    low, high = values.min(), values.max()
    is_whole = values.dtype.kind != "f" or bool(np.all(values == np.trunc(values)))
    is_binary = is_whole and bool(np.all((values == low) | (values == high)))
    if values.ndim == 2:
        return objective in ("auto", "logistic") and is_binary and (low, high) == (0, 1)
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
