"""What is to be learnt: the objective, and the classes if there are any."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._core import Kind, Link
from gradwood._data.classes import Classes
from gradwood._data.per_row import NOT_FINITE, for_each_margin, reject_rows, to_floats
from gradwood._data.rows import Rows
from gradwood._fit.custom_loss import adapt_objective
from gradwood._fit.loss_settings import LOSS_OF, LossSettings
from gradwood._model.data import ModelData
from gradwood._params.arguments import DISTRIBUTIONS, LOG_LINKED, RANKING, SMOOTH
from gradwood._params.resolved import LossParams
from gradwood._params.rules import BadParameter
from gradwood._table.categories import Categories
from gradwood._table.column import Column
from gradwood._types import Array

Goal: TypeAlias = Literal["classes", "numbers", "ranks"] | None  # what an estimator insists on

_ROWS_FOR_A_QUANTILE = 20_000
_ESTIMATOR_OF = {"classes": "classifier", "numbers": "regressor", "ranks": "ranker"}


@dataclass(frozen=True)
class Task:
    objective: str | Callable[..., Any]
    classes: Classes | None
    columns: int = 1  # of y
    settings: LossSettings = field(default_factory=LossSettings)
    is_one_query: bool = False  # whether rows without a group are ranked all together
    large_mean: float = np.inf  # see Gamma in cpp/objective/deviance.h

    @classmethod
    def of(cls, params: LossParams, data: Rows, goal: Goal, start: ModelData | None = None) -> Task:
        """To go on from a `start`, whose loss carries over unless the user gives another."""
        if start is None:
            task = cls.choose(params.objective, data.labels, goal, data.unweighted_labels)
        else:
            params = _with_loss_of(start, params, goal)
            task = cls(params.objective, start.classes, data.labels.values[0].size)
        return replace(
            task,
            settings=LossSettings.of(task.objective, params, data),
            is_one_query=goal == "ranks" and data.groups is None,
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
            classes = Classes(Categories([0, 1]), labels.values.dtype.name)
        else:
            classes = Classes.of(labels)
        if goal is None and objective == "logistic" and set(classes.categories.values) < {0, 1}:
            classes = Classes(Categories([0, 1]), classes.dtype)
        _check_classes(classes, labels, objective)
        # Numbers are taken for classes only while they are two.
        is_inferred_pair = goal is None and objective == "auto" and labels.kind is Kind.NUMBER
        if objective != "logistic" and not is_inferred_pair:
            classes = classes.with_unweighted(unweighted)
        if objective == "auto":
            objective = "logistic" if len(classes) == 2 else "softmax"
        return cls(objective, classes, columns)

    @property
    def outputs(self) -> int:
        classes = 0 if self.classes is None else len(self.classes)
        return max(
            classes * (classes > 2 or self.objective == "softmax"),
            2 if self.objective in DISTRIBUTIONS else self.columns,
            len(self.settings.levels),
        )

    @property
    def tail(self) -> float | None:
        """Of a quantile objective: the least share of the labels that lies beyond any level."""
        tails = (min(level, 1 - level) for level in self.settings.levels)
        return min(tails) if self.objective == "quantile" else None

    @property
    def is_smooth(self) -> bool:
        """Whether an additive start and a residual forest can be fitted to its loss."""
        return self.objective in SMOOTH and self.columns == 1

    @property
    def shift_name(self) -> str | None:
        """The parameter for what held-out rows should add to the margins, if they should."""
        if self.objective in DISTRIBUTIONS:
            return "spread_shift"
        return "quantile_shifts" if self.objective == "quantile" else None

    def shaping(self, params: LossParams) -> dict[str, Any]:
        """The parameters for a model to keep, with the loss as it was settled."""
        rest = {name: value for name, value in params.shaping().items() if name not in LOSS_OF}
        settings = {name: x for name, x in vars(self.settings).items() if x is not None}
        return rest | {"objective": self.objective} | settings

    def metrics(self, objective: _core.Objective, eval_metric: Any) -> Any:
        """Unless the user's are given, the loss's own. Several targets count alike in any units."""
        if not isinstance(eval_metric, str) or eval_metric != "auto":
            return eval_metric
        has_units = self.classes is None and objective.link in (Link.IDENTITY, Link.LOG)
        is_several = self.columns > 1 and self.objective not in ("cox", *DISTRIBUTIONS)
        return ["relative_loss", objective.metric] if has_units and is_several else objective.metric

    def encode(self, data: Rows, label_range: Any = None) -> Array:
        """The labels as the engine, and a user's functions, see them."""
        if (columns := data.labels.values[0].size) != self.columns:
            raise ValueError(f"y has {columns} columns, but training had {self.columns}")
        if self.classes is None or columns > 1:
            labels = to_floats(data.labels, "y").view()
            if columns == 2 and self.objective != "aft":
                reject_rows(np.isinf(labels), "y", *NOT_FINITE, data.row_ids)
        else:
            labels = self.classes.encode(data.labels, data.row_ids)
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
        self, data: Rows, labels: Array, scale: float | Array = 1.0, offsets: Array | None = None
    ) -> _core.Targets:
        """With the weights times `scale`, and these offsets in place of the data's."""
        keys = data.group_codes()
        if self.objective == "cox":
            keys = labels[:, 0] if self.columns == 2 else None
        elif self.is_one_query and keys is None:
            keys = np.zeros(len(labels))
        weights = None if data.weights is None else data.weights * scale
        offsets = for_each_margin(data.offsets, self.objective) if offsets is None else offsets
        return _core.Targets(labels.T, weights, offsets, data.row_ids, *_runs(keys))

    def check_learnable(self, data: Rows) -> None:
        """Names slips that would train without complaint, and predict nonsense."""
        is_exponent = self.objective in (*LOG_LINKED, "lognormal", "negative_binomial", "aft")
        if is_exponent and data.offsets is not None and (span := np.ptp(data.offsets)) > 50:
            raise ValueError(
                f"offset spans {span:.4g}, but it is added to the log of the prediction; for an "
                "exposure, pass its np.log"
            )
        ranks_here = self.objective in RANKING and self.columns == 1 and data.peers is None
        if ranks_here and (groups := data.group_codes()) is not None:
            grades, one_of = self.encode(data), np.empty(int(groups.max()) + 1)
            one_of[groups] = grades
            if np.array_equal(one_of[groups], grades):
                raise ValueError(
                    "no query has two different grades, so there is nothing to order; check that "
                    "group has the queries' ids, and y the rows' grades"
                )

    def strata(self, data: Rows) -> Array | None:
        """What validation shares out: each class, or the rows with and without an event."""
        if self.objective in ("poisson", "tweedie", "negative_binomial") and self.columns == 1:
            return np.asarray(self.encode(data) > 0, dtype=np.intp)
        if self.objective == "cox" and self.columns == 2:
            return np.asarray(self.encode(data)[:, 1] == 1, dtype=np.intp)
        if self.objective == "aft" and self.columns == 2:
            return np.asarray(np.isfinite(self.encode(data)[:, 1]), dtype=np.intp)
        is_by_class = self.classes is not None and self.columns == 1
        return self.encode(data).astype(np.intp) if is_by_class else None

    def rarest_share(self, data: Rows) -> float:
        """The lightest class's share of the weight; 1 without classes."""
        if self.classes is None:
            return 1.0
        if self.columns > 1:
            shares = np.average(data.labels.values, axis=0, weights=data.weights)
            both = np.append(shares, 1 - shares)
            return float(both[both > 0].min())
        totals = np.bincount(self.classes.categories.encode(data.labels).clip(0), data.weights)
        return float(totals[totals > 0].min() / totals.sum())

    def balancing(self, data: Rows) -> Task:
        """For a fit whose totals are balanced."""
        if self.objective != "gamma":
            return self
        labels = self.encode(data.sample(_ROWS_FOR_A_QUANTILE / len(data)))
        return replace(self, large_mean=2 * float(np.quantile(labels, 0.9, axis=0).max()))

    def curvature(self, data: Rows) -> float:
        """A typical hessian, of a loss for which that grows with the labels; else 1."""
        if self.objective not in ("poisson", "tweedie"):
            return 1.0
        mean = np.average(np.abs(self.encode(data)), axis=0, weights=data.weights).min()
        return float(mean ** (2 - self.variance_power)) or 1.0

    @property
    def variance_power(self) -> float:
        """Of a loss with a log link."""
        fixed = {"poisson": 1.0, "gamma": 2.0}
        return fixed.get(str(self.objective)) or self.settings.tweedie_power or np.nan

    def engine_objective(
        self, labels: Array, *, keeps_spread_level: bool = False
    ) -> _core.Objective:
        settings = _core.LossSettings(
            0 if self.classes is None else len(self.classes),
            self.columns,
            self.settings.levels,
            self.settings.deltas,
            self.settings.tweedie_power or np.nan,
            self.large_mean,
        )
        settings.keeps_spread_level = keeps_spread_level
        if isinstance(self.objective, str):
            return _core.Objective.named(self.objective, settings)
        return _core.Objective.custom(adapt_objective(self.objective, labels), settings)


def _with_loss_of(model: ModelData, params: LossParams, goal: Goal) -> LossParams:
    if goal is not None and (goal == "classes") != (model.classes is not None):
        raise ValueError(f"init_model does not predict {goal}; use the other estimator")
    old = model.params
    objective = (params := params.inheriting(objective=old["objective"])).objective
    if isinstance(objective, str) and objective not in _core.objective_names():
        raise BadParameter(
            f"the model's objective was {objective}, which is not a built-in loss; only "
            "init_model can go on from a function, if you pass that function again"
        )
    kept = [name for name, loss in LOSS_OF.items() if loss == objective == old["objective"]]
    return params.inheriting(**{name: old[name] for name in kept})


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


def _classifies(objective: Any, labels: Column, goal: Goal) -> bool:
    if goal is not None:
        return goal == "classes"
    if isinstance(objective, str) and objective not in ("auto", "logistic"):
        return bool(objective == "softmax")
    if labels.kind is Kind.CATEGORY:
        return True
    values = labels.values if labels.categories is None else Categories.used_in(labels).values
    low, high = values.min(), values.max()
    is_whole = values.dtype.kind != "f" or bool(np.all(values == np.trunc(values)))
    is_binary = is_whole and bool(np.all((values == low) | (values == high)))
    if values.ndim == 2:
        return objective in ("auto", "logistic") and is_binary and (low, high) == (0, 1)
    if objective == "logistic":  # other labels are probabilities, and the engine checks them
        return is_binary
    return objective == "auto" and is_binary and (low, high) in ((0, 1), (1, 2), (-1, 1))


def _check_classes(classes: Classes, labels: Column, objective: Any) -> None:
    values = classes.categories.values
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
