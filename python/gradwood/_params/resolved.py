"""The parameters of one fit, checked and typed. arguments.py says what each means.

A value is the user's, or else the preset's, or else the plain one. `of` starts from the first and
the last, and a preset adds its own by `filled`, which never touches the user's. Only a value that
the rows must settle is still "auto".
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from gradwood._params.arguments import (
    BoostArguments,
    ForestArguments,
    LinearArguments,
    SharedArguments,
    declared_in,
    plain_values,
)
from gradwood._params.ensemble import Member, Members
from gradwood._params.given import explicit
from gradwood._params.metrics import name_of
from gradwood._params.optimizers import Optimizer
from gradwood._params.rules import BadParameter
from gradwood._params.schedules import Rate, Schedule
from gradwood._threads import thread_count
from gradwood._types import Auto, Metric

_METHOD_OF = {"max_bin": "hist", "proposal": "approx", "sketch_eps": "approx"}


@dataclass(frozen=True, kw_only=True)
class Params:
    declared: ClassVar[type[SharedArguments]]
    given: frozenset[str]  # the names that the user set

    class_weight: Mapping[Any, float] | Literal["balanced"] | None
    scale_pos_weight: float | None
    random_state: int
    n_jobs: int | None
    verbose: bool | Auto | None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        given = explicit(arguments, cls.declared)
        values = plain_values(cls.declared) | given
        values["random_state"] = values["random_state"] or 0
        if values.get("mixture"):
            values["mixture"] = tuple(Member.of(**each) for each in values["mixture"])
        return cls(given=frozenset(given), **values)

    def filled(self, **chosen: Any) -> Self:
        """With these values for the parameters that the user left unset."""
        return replace(self, **{name: x for name, x in chosen.items() if name not in self.given})

    def inheriting(self, **earlier: Any) -> Self:
        """As `filled`, with an earlier model's values, which then count as the user's."""
        return replace(self.filled(**earlier), given=self.given.union(earlier))

    def is_given(self, *names: str) -> bool:
        """Whether the user set any of these."""
        return not self.given.isdisjoint(names)

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs)

    def shaping(self) -> dict[str, Any]:
        """Those that shape the model, by name."""
        names = (name for name in declared_in(self.declared) if name not in ("n_jobs", "verbose"))
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class LossParams(Params):
    """Of a fit that has a loss to choose, and that is scored as it goes."""

    objective: str | Callable[..., Any]
    quantiles: float | Sequence[float]
    huber_delta: float | Sequence[float] | Auto
    tweedie_power: float
    eval_metric: Metric | Sequence[Metric]
    early_stopping_rounds: int | None
    validation_fraction: float | None
    reg_alpha: float | None


@dataclass(frozen=True, kw_only=True)
class TreeParams(Params):
    """Of boosted trees and of random forests."""

    n_estimators: int
    max_depth: int | None
    max_leaves: int | None
    min_samples_leaf: int
    min_child_weight: float | None
    leaf_penalty: float | None
    pruning: Literal["post", "pre"]
    subsample: float
    colsample_bytree: float
    colsample_bylevel: float
    colsample_bynode: float
    tree_method: str
    proposal: Literal["global", "local"]
    sketch_eps: float
    max_bin: int
    monotone_constraints: Mapping[Any, int] | Sequence[int] | None
    interaction_constraints: Sequence[Collection[str | int]] | None

    def __post_init__(self) -> None:
        for name in filter(self.is_given, self._of_other_methods()):
            raise BadParameter(
                f"{name} applies only to tree_method={_METHOD_OF[name]!r}, not to "
                f"{self.tree_method!r}; leave it unset or change the method"
            )

    @property
    def bins(self) -> int | None:
        """None if the method sorts the columns instead."""
        return self.max_bin if self.tree_method == "hist" else None

    def shaping(self) -> dict[str, Any]:
        unused = self._of_other_methods()
        return {name: x for name, x in super().shaping().items() if name not in unused}

    def _of_other_methods(self) -> list[str]:
        return [name for name, method in _METHOD_OF.items() if method != self.tree_method]


@dataclass(frozen=True)
class AsXGBoost:
    """What only `gradwood.xgboost` sets. Trees then also grow and explain as XGBoost's do."""

    num_parallel_tree: int
    max_cat_threshold: int
    max_cat_to_onehot: int
    feature_weights: Sequence[float] = ()


@dataclass(frozen=True, kw_only=True)
class BoostParams(TreeParams, LossParams):
    declared = BoostArguments

    preset: Literal["fast", "auto", "best", "plain"]
    learning_rate: Rate
    grow_policy: Literal["depthwise", "lossguide"]
    reg_lambda: float | None
    max_delta_step: float | None
    folds: Any
    mixture: Members
    balance_totals: bool
    derive: Auto | None
    text: Sequence[str | int] | None
    unused_columns: Sequence[str | int] | None
    pilot_rounds: int
    residual_forest: float | None
    drop_oversampled: bool
    quantile_shifts: Sequence[float] | None
    spread_shift: float | None
    label_range: Sequence[Any] | None
    base_score: float | Auto
    max_model_size: float | None
    time_limit: float | None
    as_xgboost: AsXGBoost | None = None

    @property
    def is_plain(self) -> bool:
        """Textbook boosting takes weights, categories and labels as they are."""
        return self.preset == "plain"

    @property
    def allows_additive_start(self) -> bool:
        """Its trees are cut from bins, and do not count their rows or leaves."""
        return self.tree_method == "hist" and self.min_samples_leaf == 1 and not self.max_leaves

    @property
    def allows_residual_forest(self) -> bool:
        """Nor do its trees, and their splits are random."""
        is_constrained = self.monotone_constraints or self.interaction_constraints
        return self.allows_additive_start and not is_constrained

    @property
    def derives(self) -> bool:
        return not self.is_plain and not self.is_given("derive")

    @property
    def shifts(self) -> list[float]:
        """What the model adds to each margin besides the trees, if anything."""
        return (
            list(self.quantile_shifts or ())
            if self.spread_shift is None
            else [0.0, self.spread_shift]
        )

    @property
    def shifts_spread(self) -> bool:
        """Whether the level of a distribution's spreads is `spread_shift`'s to set."""
        return self.spread_shift is not None or not (self.is_plain or self.is_given("spread_shift"))

    def shifted(self, name: str, by_fold: Sequence[list[float]]) -> Self:
        """With the parameter of that name filled in from each margin's best shift."""
        if name == "quantile_shifts":
            return self.filled(quantile_shifts=np.mean(by_fold, axis=0).tolist())
        variance = math.fsum(math.exp(2 * shift) for _, shift in by_fold) / len(by_fold)
        # Rounded, since these functions' last bits differ between machines.
        return self.filled(spread_shift=round(math.log(variance) / 2, 4))

    def shaping(self) -> dict[str, Any]:
        return super().shaping() | {
            # The other parameters repeat what these led to.
            "max_model_size": None,
            "time_limit": None,
            "derive": "auto" if self.derives else None,
            "mixture": self.mixture and [each.as_dict() for each in self.mixture],
            "folds": self.folds if isinstance(self.folds, int | None) else name_of(self.folds),
        }


@dataclass(frozen=True, kw_only=True)
class ForestParams(TreeParams):
    declared = ForestArguments

    bootstrap: bool
    voting: Literal["soft", "hard"]
    oob_score: bool


@dataclass(frozen=True, kw_only=True)
class LinearParams(LossParams):
    """Also of `refit`, which fits a linear function of the leaves."""

    declared = LinearArguments

    optimizer: Optimizer | str
    batch_size: int | Auto | None
    epochs: int | Auto
    reg_lambda: float | Auto | None


def as_json(value: Any) -> Any:
    """A parameter as a model keeps it, with objects as text."""
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Optimizer | Schedule):
        return repr(value)
    return name_of(value) if callable(value) else value
