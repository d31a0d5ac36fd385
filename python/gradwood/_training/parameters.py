"""Every parameter, declared once: `train`, the estimators and the reference page follow this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._training.rules import (
    BadParameter,
    Function,
    OneOf,
    OneOrSeveral,
    Real,
    Rule,
    Whole,
    suggestion,
)

Auto: TypeAlias = Literal["auto"]
Metric: TypeAlias = str | Callable[..., float]

_OFF = OneOf(None)
_SHARE = Real(0, 1, "(]")


def _declare(rule: Rule, plain: Any, meaning: str, default: Any = "auto") -> Any:
    return field(default=default, metadata={"rule": rule, "plain": plain, "meaning": meaning})


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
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
    eval_metric: Metric | Sequence[Metric] = _declare(
        OneOrSeveral(OneOf(*_core.metric_names()) | Function()),
        "auto",
        "How validation sets are scored. A function (y, response, weight) -> float is better when "
        "lower. Unset, it follows the objective.",
    )
    n_estimators: int | Auto = _declare(Whole(1), 100, "The most rounds to add.")
    learning_rate: float | Callable[[int], float] | Auto = _declare(
        Real(0, ends="(]") | Function(),
        0.1,
        "What each tree is multiplied by, or a function of the round, counted from 0.",
    )
    max_depth: int | Auto | None = _declare(
        Whole(1) | _OFF,
        6,
        "The most splits from the root to a leaf. Unset, off for 'lossguide' with max_leaves.",
    )
    max_leaves: int | Auto | None = _declare(Whole(2) | _OFF, None, "The most leaves in a tree.")
    grow_policy: Literal["auto", "depthwise", "lossguide"] = _declare(
        OneOf("depthwise", "lossguide"),
        "depthwise",
        "Which splits come first under max_leaves: the shallowest, or those of highest gain.",
    )
    min_child_weight: float | Auto | None = _declare(
        Real(0) | _OFF, 1.0, "The least sum of weighted hessians in a leaf."
    )
    min_samples_leaf: int | Auto = _declare(Whole(1), 1, "The fewest training rows in a leaf.")
    reg_lambda: float | Auto | None = _declare(
        Real(0) | _OFF, 1.0, "λ, the L2 penalty on leaf values."
    )
    reg_alpha: float | Auto | None = _declare(
        Real(0) | _OFF, 0.0, "α, the L1 penalty on leaf values."
    )
    leaf_penalty: float | Auto | None = _declare(
        Real(0) | _OFF, 0.0, "γ, the loss that a split must remove. It is half of XGBoost's gamma."
    )
    pruning: Literal["auto", "post", "pre"] = _declare(
        OneOf("post", "pre"),
        "post",
        "'post' keeps a split below leaf_penalty if a strong one lies under it; 'pre' stops there.",
    )
    max_delta_step: float | Auto | None = _declare(
        Real(0) | _OFF, None, "The largest leaf value before the learning rate; 0 is off too."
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
    early_stopping_rounds: int | Auto | None = _declare(
        Whole(1) | _OFF,
        None,
        "Stop after so many rounds without a better score on the last validation set's first "
        "metric, and keep the best round.",
    )
    validation_fraction: float | Auto | None = _declare(
        Real(0, 1, "()") | _OFF,
        None,
        "The share of rows to hold out if no validation set is given.",
    )
    base_score: float | Auto = _declare(
        Real(),
        "auto",
        "The prediction before the first tree, as a value or a probability. Unset, it is the "
        "constant of least loss.",
    )
    random_state: int | Auto | None = _declare(
        Whole(0, 2**64 - 1) | _OFF, 0, "The seed of all sampling. None is 0 too.", default=0
    )
    n_jobs: int | Auto | None = _declare(
        Whole(1) | Whole(-1024, -1) | _OFF,
        None,
        "The number of threads, which never changes the model. Unset or -1 is every CPU.",
    )
    verbose: bool | Auto | None = _declare(
        OneOf(True, False, None),
        "auto",
        "Whether to show a progress bar. Unset, long work in a terminal or notebook has one.",
    )


DECLARED = {declared.name: declared.metadata for declared in fields(Parameters)}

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


def check_names(names: Iterable[str], known: Collection[str] = DECLARED) -> None:
    for name in names:
        if name not in known:
            hint = _ELSEWHERE.get(name) or suggestion(name, known)
            raise BadParameter(f"there is no parameter {name!r}{hint}")


def explicit(params: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are set, checked and as Python's own types."""
    check_names(params)
    given = {}
    for name, value in params.items():
        if not (isinstance(value, str) and value == "auto"):
            DECLARED[name]["rule"].check(name, value)
            given[name] = value.item() if isinstance(value, np.generic) else value
    return given


def for_the_record(params: dict[str, Any]) -> dict[str, Any]:
    """What a model keeps: those that shape it, with each function as its name."""

    def recorded(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [recorded(item) for item in value]
        return name_of(value) if callable(value) else value

    return {k: recorded(v) for k, v in params.items() if k not in ("n_jobs", "verbose", "_probe")}


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
