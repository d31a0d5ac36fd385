"""Every parameter, declared once: `train`, the estimators and the reference page follow this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._training.rules import (
    OFF,
    BadParameter,
    Function,
    OneOf,
    OneOrSeveral,
    Real,
    Rule,
    Whole,
    suggestion,
)
from gradwood._training.scoreboard import Metric, name_of
from gradwood.optim._rules import OPTIMIZER, Optimizer
from gradwood.optim._schedules import RATE, Schedule

Auto: TypeAlias = Literal["auto"]

_SHARE = Real(0, 1, "(]")


def _declare(rule: Rule, plain: Any, meaning: str, default: Any = "auto") -> Any:
    return field(default=default, metadata={"rule": rule, "plain": plain, "meaning": meaning})


@dataclass(kw_only=True, eq=False, repr=False)
class SharedParameters:
    """Those of every kind of training."""

    eval_metric: Metric | Sequence[Metric] = _declare(
        OneOrSeveral(OneOf(*_core.metric_names()) | Function()),
        "auto",
        "How validation sets are scored. A function (y, response, weight) -> float is better when "
        "lower. Unset, it follows the objective.",
    )
    early_stopping_rounds: int | Auto | None = _declare(
        Whole(1) | OFF,
        None,
        "Stop after so many rounds or epochs without a better score on the last validation set's "
        "first metric, and keep the best.",
    )
    validation_fraction: float | Auto | None = _declare(
        Real(0, 1, "()") | OFF,
        None,
        "The share of rows to hold out if no validation set is given.",
    )
    random_state: int | Auto | None = _declare(
        Whole(0, 2**64 - 1) | OFF, 0, "The seed of all sampling. None is 0 too.", default=0
    )
    n_jobs: int | Auto | None = _declare(
        Whole(1) | Whole(-1024, -1) | OFF,
        None,
        "The number of threads, which never changes the model. Unset or -1 is every CPU.",
    )
    verbose: bool | Auto | None = _declare(
        OneOf(True, False, None),
        "auto",
        "Whether to show a progress bar. Unset, long work in a terminal or notebook has one.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters(SharedParameters):
    """The value "auto" leaves a parameter to the preset, and None turns it off."""

    preset: Literal["auto", "plain"] = _declare(
        OneOf("auto", "plain"),
        "plain",
        "Who fills in what is unset: 'auto' chooses from the data, 'plain' is textbook boosting.",
    )
    objective: str | Callable[..., Any] = _declare(
        OneOf(*_core.objective_names()) | Function(),
        "auto",
        "The loss, or a function (y, margin) -> (gradient, hessian). Unset, it follows the labels.",
    )
    n_estimators: int | Auto = _declare(Whole(1), 100, "The most rounds to add.")
    learning_rate: float | Callable[[int], float] | Auto = _declare(
        RATE,
        0.1,
        "What each tree is multiplied by, or a schedule: a function of the round, counted from 0.",
    )
    max_depth: int | Auto | None = _declare(
        Whole(1) | OFF,
        6,
        "The most splits from the root to a leaf. Unset, off for 'lossguide' with max_leaves.",
    )
    max_leaves: int | Auto | None = _declare(Whole(2) | OFF, None, "The most leaves in a tree.")
    grow_policy: Literal["auto", "depthwise", "lossguide"] = _declare(
        OneOf("depthwise", "lossguide"),
        "depthwise",
        "Which splits come first under max_leaves: the shallowest, or those of highest gain.",
    )
    min_child_weight: float | Auto | None = _declare(
        Real(0) | OFF, 1.0, "The least sum of weighted hessians in a leaf."
    )
    min_samples_leaf: int | Auto = _declare(Whole(1), 1, "The fewest training rows in a leaf.")
    reg_lambda: float | Auto | None = _declare(
        Real(0) | OFF, 1.0, "λ, the L2 penalty on leaf values."
    )
    reg_alpha: float | Auto | None = _declare(
        Real(0) | OFF, 0.0, "α, the L1 penalty on leaf values."
    )
    leaf_penalty: float | Auto | None = _declare(
        Real(0) | OFF, 0.0, "γ, the loss that a split must remove. It is half of XGBoost's gamma."
    )
    pruning: Literal["auto", "post", "pre"] = _declare(
        OneOf("post", "pre"),
        "post",
        "'post' keeps a split below leaf_penalty if a strong one lies under it; 'pre' stops there.",
    )
    max_delta_step: float | Auto | None = _declare(
        Real(0) | OFF, None, "The largest leaf value before the learning rate; 0 is off too."
    )
    subsample: float | Auto = _declare(_SHARE, 1.0, "Each row's chance to be used in a round.")
    colsample_bytree: float | Auto = _declare(_SHARE, 1.0, "The share of the features for a tree.")
    colsample_bylevel: float | Auto = _declare(_SHARE, 1.0, "The share of a tree's for a level.")
    colsample_bynode: float | Auto = _declare(_SHARE, 1.0, "The share of a level's for a node.")
    tree_method: Literal["auto", "hist", "exact", "approx"] = _declare(
        OneOf("hist", "exact", "approx"),
        "hist",
        "Which thresholds are tried: those between fixed bins, all, or hessian-weighted quantiles.",
    )
    proposal: Literal["auto", "global", "local"] = _declare(
        OneOf("global", "local"),
        "global",
        "For 'approx': quantiles of each tree's rows, or of each node's.",
    )
    sketch_eps: float | Auto = _declare(
        Real(0, 1, "()"), 0.004, "For 'approx': the share of the hessian between two quantiles."
    )
    max_bin: int | Auto = _declare(
        Whole(2, 65536),
        256,
        "For 'hist': the most bins for a feature, with the one for gaps. Above 256 it is slower.",
    )
    base_score: float | Auto = _declare(
        Real(),
        "auto",
        "The prediction before the first tree, as a value or a probability. Unset, it is the "
        "constant of least loss.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class DescentParameters(SharedParameters):
    """The value "auto" has a parameter chosen from the data, and None turns it off."""

    optimizer: Optimizer | str = _declare(
        OPTIMIZER,
        "auto",
        "The update rule. A name gets a schedule that suits the data; an object is used as it is.",
    )
    batch_size: int | Auto | None = _declare(
        Whole(1) | OFF, "auto", "The rows in a step. None is all."
    )
    epochs: int | Auto = _declare(Whole(1), "auto", "The most passes over the rows.")
    reg_lambda: float | Auto | None = _declare(
        Real(0) | OFF,
        "auto",
        "λ, the L2 penalty on standardised coefficients, beside the mean loss. Unset, 1 / rows.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class LinearParameters(DescentParameters):
    """The value "auto" has a parameter chosen from the data, and None turns it off."""

    objective: str = _declare(
        OneOf(*_core.objective_names()), "auto", "The loss. Unset, it follows the labels."
    )
    reg_alpha: float | Auto | None = _declare(
        Real(0) | OFF, 0.0, "α, the L1 penalty, which brings weak coefficients to exactly 0."
    )


def declared_in(kind: type[SharedParameters]) -> dict[str, Mapping[str, Any]]:
    """Each parameter's rule, plain value and meaning, with the shared ones last."""
    shared = [declared.name for declared in fields(SharedParameters)]
    ordered = sorted(fields(kind), key=lambda declared: declared.name in shared)
    return {declared.name: declared.metadata for declared in ordered if declared.metadata}


def plain_values(kind: type[SharedParameters]) -> dict[str, Any]:
    return {name: declared["plain"] for name, declared in declared_in(kind).items()}


METHOD_OF = {"max_bin": "hist", "proposal": "approx", "sketch_eps": "approx"}

_ELSEWHERE = {
    "gamma": "; use leaf_penalty, which is half of XGBoost's gamma",
    "categorical": "; give it to Dataset",
    "missing": "; give it to Dataset",
    "eta": "; use learning_rate",
    "lambda": "; use reg_lambda",
    "alpha": "; use reg_alpha",
    "seed": "; use random_state",
    "nthread": "; use n_jobs",
    "num_boost_round": "; use n_estimators",
    "num_leaves": "; use max_leaves with grow_policy='lossguide'",
    "enable_categorical": "; categories need no flag",
}
_BESIDE_DESCENT = {
    "learning_rate": "; give it to the optimizer, as in optimizer=gradwood.optim.Adam(0.01)",
    "alpha": "; use reg_lambda for an L2 penalty, or reg_alpha for L1",
    "C": "; use reg_lambda, which is 1 / (C × rows)",
    "max_iter": "; use epochs",
    "patience": "; use early_stopping_rounds",
}


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = (_ELSEWHERE if "n_estimators" in known else _BESIDE_DESCENT).get(name)
            raise BadParameter(f"there is no parameter {name!r}{hint or suggestion(name, known)}")


def explicit(params: dict[str, Any], kind: type[SharedParameters]) -> dict[str, Any]:
    """The parameters that are set, checked and as Python's own types."""
    declared = declared_in(kind)
    check_names(params, declared)
    given = {}
    for name, value in params.items():
        if not (isinstance(value, str) and value == "auto"):
            declared[name]["rule"].check(name, value)
            given[name] = value.item() if isinstance(value, np.generic) else value
    return given


def for_the_record(params: dict[str, Any], given: Collection[str]) -> dict[str, Any]:
    """A model's notes: the parameters that shape it, with objects as text, and which were unset."""

    def recorded(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [recorded(item) for item in value]
        if isinstance(value, Optimizer | Schedule):
            return repr(value)
        return name_of(value) if callable(value) else value

    kept = {k: recorded(v) for k, v in params.items() if k not in ("n_jobs", "verbose", "_probe")}
    return {"params": kept, "chosen": [name for name in kept if name not in given]}
