"""Every parameter as a user passes it, declared once with its rule, its plain value and its help.

The estimators, the command line and the reference page follow this. resolved.py has their values.
"""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

from gradwood import _core
from gradwood._params.ensemble import Mixture
from gradwood._params.optimizers import OPTIMIZER, Optimizer
from gradwood._params.rules import (
    OFF,
    Described,
    Folds,
    Function,
    Instance,
    Interval,
    ListOf,
    MappingTo,
    Matching,
    OneOf,
    OneOrSeveral,
    Real,
    Rule,
    Whole,
)
from gradwood._params.schedules import RATE
from gradwood._types import Auto, Metric

RANKING = ("lambdarank", "pairwise")
LOG_LINKED = ("poisson", "gamma", "tweedie")
SMOOTH = ("squared_error", "logistic", "softmax")  # and convex, with hessians that have a bound
OF_MEANS = ("squared_error", *LOG_LINKED)  # the losses that predict a mean amount
BETWEEN_ROWS = (*RANKING, "cox")  # the losses that compare rows with one another
DISTRIBUTIONS = ("normal", "lognormal", "negative_binomial", "aft")  # of a centre and a spread
SWAYED_BY_OUTLIERS = (*OF_MEANS, "normal", "lognormal", "negative_binomial")

_SHARE = Real(0, 1, "(]")
_DEPTH = Whole(1) | Described(Whole(-1, -1), "-1") | OFF
_DRAWS = Rule(  # numpy.random is imported on first use, which prediction can do without
    "a generator of NumPy's", lambda x: isinstance(x, np.random.RandomState | np.random.Generator)
)


def _declare(rule: Rule, plain: Any, meaning: str, default: Any = "auto") -> Any:
    return field(default=default, metadata={"rule": rule, "plain": plain, "meaning": meaning})


@dataclass(kw_only=True, eq=False, repr=False)
class SharedArguments:
    """Those of every kind of training."""

    class_weight: Mapping[Any, float] | Literal["auto", "balanced"] | None = _declare(
        OneOf("balanced") | MappingTo(Real(0)) | OFF,
        None,
        "For imbalanced classes: a factor on the weight of each class's rows, in validation too. "
        "'balanced' gives all classes the same total weight.",
    )
    scale_pos_weight: float | Auto | None = _declare(
        Real(0, ends="()") | OFF, None, "A factor on the weight of the second of two classes."
    )
    random_state: "int | np.random.RandomState | np.random.Generator | Auto | None" = _declare(
        Whole(0, 2**64 - 1) | _DRAWS | OFF,
        0,
        "The seed of all sampling, or what each fit draws one from. None is 0 too.",
        default=0,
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
class ValidatedArguments(SharedArguments):
    """Those of a training that is scored as it goes."""

    eval_metric: Metric | Sequence[Metric] = _declare(
        OneOrSeveral(
            OneOf(*_core.metric_names())
            | Matching(r"(ndcg|map)@[1-9][0-9]{0,8}", "'ndcg@10' and the like")
            | Function()
        ),
        "auto",
        "How validation sets are scored. A function (y, response, weight) -> float is better when "
        "lower. scikit-learn's scorers and metrics work too. Unset, it follows the objective.",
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
        "The fraction of the rows to hold out if no validation set is given.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class LossArguments(SharedArguments):
    """Settings of a loss, and of the metric of the same name."""

    quantiles: float | Sequence[float] | Auto = _declare(
        OneOrSeveral(Real(0, 1, "()")),
        0.5,
        "For 'quantile': one level, or several in ascending order.",
    )
    huber_delta: float | Sequence[float] | Auto = _declare(
        OneOrSeveral(Real(0, ends="()")),
        "auto",
        "For 'huber': the residual from which the loss is linear, or one for each target. Unset, "
        "twice the labels' median absolute deviation.",
    )
    tweedie_power: float | Auto = _declare(
        Real(1, 2, "()"), 1.5, "For 'tweedie': the variance is the mean to this power."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TreeArguments(SharedArguments):
    """Those that boosted trees and random forests share."""

    max_leaves: int | Auto | None = _declare(Whole(2) | OFF, None, "The most leaves in a tree.")
    min_samples_leaf: int | Auto = _declare(
        Whole(1), 1, "The fewest training rows in a leaf. Raise it to reduce overfitting."
    )
    leaf_penalty: float | Auto | None = _declare(
        Real(0) | OFF, 0.0, "γ, the loss that a split must remove. It is half of XGBoost's gamma."
    )
    pruning: Literal["auto", "post", "pre"] = _declare(
        OneOf("post", "pre"),
        "post",
        "'post' keeps a split below leaf_penalty if a strong one lies under it; 'pre' stops there.",
    )
    colsample_bytree: float | Auto = _declare(
        _SHARE, 1.0, "The fraction of the features that each tree may use."
    )
    colsample_bylevel: float | Auto = _declare(
        _SHARE, 1.0, "The fraction of a tree's features that each depth may use."
    )
    tree_method: str = _declare(
        OneOf(*_core.tree_method_names()),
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
        "For 'hist': the most bins for a feature, with one for missing values. Above 256 "
        "it is slower.",
    )
    monotone_constraints: Mapping[Any, int] | Sequence[int] | Auto | None = _declare(
        MappingTo(Whole(-1, 1)) | ListOf(Whole(-1, 1)) | OFF,
        None,
        "1 if the margin must not fall as a column rises, and -1 if it must not rise: by the "
        "columns' names or positions, or one for each column, with 0 for a free one.",
    )
    interaction_constraints: Sequence[Collection[str | int]] | Auto | None = _declare(
        Described(ListOf(ListOf(Instance(str, "a name") | Whole(0))), "lists of names or positions")
        | OFF,
        None,
        "The sets of columns that may share a path through a tree. Any other column acts alone.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class BoostArguments(TreeArguments, LossArguments, ValidatedArguments):
    """The value "auto" leaves a parameter to the preset, and None turns it off."""

    preset: Literal["fast", "auto", "best", "plain"] = _declare(
        OneOf("fast", "auto", "best", "plain"),
        "auto",
        "How unset parameters are chosen. 'fast', 'auto' and 'best' tune them to the data, each "
        "with more time than the last. 'plain' is textbook boosting.",
    )
    max_model_size: float | Auto | None = _declare(
        Real(1) | OFF,
        None,
        "The most bytes in the model's file. 'auto' plans for it, and any fit drops the last "
        "rounds that exceed it.",
    )
    time_limit: float | Auto | None = _declare(
        Real(0, ends="()") | OFF,
        None,
        "Seconds. 'auto' plans for them, and any fit ends with the round in which they run out.",
    )
    objective: str | Callable[..., Any] = _declare(
        OneOf(*_core.objective_names()) | Function(),
        "auto",
        "The loss, or a function (y, margin) -> (gradient, hessian). Unset, it follows the labels.",
    )
    n_estimators: int | Auto = _declare(
        Whole(1), 100, "The number of boosting rounds; with early stopping, the most."
    )
    learning_rate: float | Callable[[int], float] | Auto = _declare(
        RATE,
        0.1,
        "What each tree is multiplied by, or a schedule: a function of the round, counted from 0.",
    )
    max_depth: int | Auto | None = _declare(
        _DEPTH,
        6,
        "The most splits from the root to a leaf; -1 is off too. Unset, off for 'lossguide' with "
        "max_leaves.",
    )
    grow_policy: Literal["auto", "depthwise", "lossguide"] = _declare(
        OneOf("depthwise", "lossguide"),
        "depthwise",
        "Which splits come first under max_leaves: the shallowest, or those of highest gain.",
    )
    min_child_weight: float | Auto | None = _declare(
        Real(0) | OFF,
        1.0,
        "The least sum of weighted hessians in a leaf. Raise it to reduce overfitting.",
    )
    reg_lambda: float | Auto | None = _declare(
        Real(0) | OFF, 1.0, "λ, the L2 penalty on leaf values."
    )
    reg_alpha: float | Auto | None = _declare(
        Real(0) | OFF, 0.0, "α, the L1 penalty on leaf values."
    )
    max_delta_step: float | Auto | None = _declare(
        Real(0) | OFF,
        None,
        "The largest leaf value before the learning rate; 0 is off too. Unset, 2 for 'poisson', "
        "'gamma' and 'cox'.",
    )
    folds: Any = _declare(
        Whole(2) | Folds() | OFF,
        None,
        "How early stopping validates if no set is given: a count of folds, or a scikit-learn "
        "splitter for time-ordered or grouped rows. The model is then trained on all the rows.",
    )
    mixture: Sequence[Mapping[str, Any]] | Auto | None = _declare(
        Mixture() | OFF,
        None,
        "The ensemble of boosters whose weighted mean is the model, as 'auto' records it. None is "
        "one textbook booster.",
    )
    subsample: float | Auto = _declare(
        _SHARE,
        1.0,
        "The fraction of the rows that each round uses. Lower it to reduce overfitting.",
    )
    colsample_bynode: float | Auto = _declare(
        _SHARE,
        1.0,
        "The fraction of its depth's features that a node tries. Lower it to reduce overfitting.",
    )
    balance_totals: bool | Auto = _declare(
        OneOf(True, False),
        False,
        "Whether the predictions for the training rows add up to their labels. Under 'auto' they "
        "do for 'poisson', 'gamma' and 'tweedie', and for 'squared_error' on skewed labels.",
    )
    derive: Auto | None = _declare(
        OFF,
        None,
        "'auto' learns from the weekday and other parts of dates, and from the words of free text. "
        "None takes a date as a number and a text as a category.",
    )
    text: Sequence[str | int] | Auto | None = _declare(
        ListOf(Instance(str, "a name") | Whole(0)) | OFF,
        None,
        "Columns to read as free text, whatever they look like, besides those that 'auto' finds.",
    )
    unused_columns: Sequence[str | int] | Auto | None = _declare(
        ListOf(Instance(str, "a name") | Whole(0)) | OFF,
        None,
        "Columns that no new tree may test. 'auto' lists those that gain no more than noise, if "
        "held-out rows do clearly better without them.",
    )
    pilot_rounds: int | Auto = _declare(
        Whole(0),
        0,
        "So many first rounds, but never the last, are a pilot run's: on its rows, and at no more "
        "than its rate unless there is a schedule. 'auto' keeps such trees if `time_limit` is too "
        "short to grow them anew. It is 0 with `max_model_size`, with an `init_model` and in `cv`.",
    )
    residual_forest: float | Auto | None = _declare(
        Real(0, 2, "()") | OFF,
        None,
        "The step of a forest of deep random trees, which ends the last of the `n_estimators` "
        "rounds and learns what those have left. 'auto' adds one where rows come again "
        "with the same labels.",
    )
    drop_oversampled: bool | Auto = _declare(
        OneOf(True, False),
        False,
        "Whether to train on each row once, if a rare class has been oversampled by copying rows. "
        "'auto' does.",
    )
    quantile_shifts: Sequence[float] | Auto | None = _declare(
        ListOf(Real()) | OFF,
        None,
        "For 'quantile': what the model adds to each output, unseen by its trees. 'auto' measures "
        "them, so that the quantiles hold on new rows.",
    )
    spread_shift: float | Auto | None = _declare(
        Real(-100, 100) | OFF,
        None,
        "For a distribution: what is added to the log of every spread, whose level the trees "
        "then leave alone. 'auto' measures it on held-out rows.",
    )
    label_range: Sequence[Any] | Auto | None = _declare(
        Described(Interval() | ListOf(Interval()), "a pair (low, high), or one for each target")
        | OFF,
        None,
        "A label outside this range is learnt as the nearer end. 'auto' sets it only for a "
        "handful of outliers that no column explains.",
    )
    base_score: float | Auto = _declare(
        Real(),
        "auto",
        "The prediction before the first tree, as a value or a probability. Unset, it is the "
        "constant of least loss.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ForestArguments(TreeArguments):
    """The value "auto" gives a parameter its usual value, and None turns it off."""

    n_estimators: int | Auto = _declare(Whole(1), 100, "The number of trees, for each column of y.")
    bootstrap: bool | Auto = _declare(
        OneOf(True, False), True, "Whether a tree draws its rows with replacement."
    )
    subsample: float | Auto = _declare(_SHARE, 1.0, "How often a tree draws each row, on average.")
    colsample_bynode: float | Auto = _declare(
        _SHARE,
        "auto",
        "The fraction of the features that each node tries. Unset, half for regression, and the "
        "square root of their count for classes.",
    )
    max_depth: int | Auto | None = _declare(
        _DEPTH, None, "The most splits from the root to a leaf; -1 is off too."
    )
    min_child_weight: float | Auto | None = _declare(
        Real(0) | OFF,
        "auto",
        "The least weight in a leaf, where a row counts for each draw. Unset, a thousandth of a "
        "typical row's.",
    )
    voting: Literal["auto", "soft", "hard"] = _declare(
        OneOf("soft", "hard"),
        "soft",
        "For classes: whether a tree gives its leaf's probabilities, or one vote.",
    )
    oob_score: bool | Auto = _declare(
        OneOf(True, False),
        True,
        "Whether to keep each row's prediction by the trees that left it out.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class DescentArguments(ValidatedArguments):
    """The value "auto" has a parameter chosen from the data, and None turns it off."""

    optimizer: Optimizer | str = _declare(
        OPTIMIZER,
        "auto",
        "The update rule. A name gets a schedule that suits the data; an object is used as it is.",
    )
    batch_size: int | Auto | None = _declare(
        Whole(1) | OFF, "auto", "The number of rows in a step. None is all."
    )
    epochs: int | Auto = _declare(Whole(1), "auto", "The most passes over the rows.")
    reg_lambda: float | Auto | None = _declare(
        Real(0) | OFF,
        "auto",
        "λ, the L2 penalty on standardised coefficients, beside the mean loss. Unset, 1 / rows "
        "in the loss's own units.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class LinearArguments(DescentArguments, LossArguments):
    """The value "auto" has a parameter chosen from the data, and None turns it off."""

    objective: str = _declare(
        OneOf(
            *(name for name in _core.objective_names() if name not in BETWEEN_ROWS + DISTRIBUTIONS)
        ),
        "auto",
        "The loss. Unset, it follows the labels.",
    )
    reg_alpha: float | Auto | None = _declare(
        Real(0) | OFF, 0.0, "α, the L1 penalty, which brings weak coefficients to exactly 0."
    )


def declared_in(kind: type[SharedArguments]) -> dict[str, Mapping[str, Any]]:
    """Each parameter's rule, plain value and meaning, with the kind's own first."""
    names = [name for base in kind.__mro__ for name in inspect.get_annotations(base)]
    metadata = {declared.name: declared.metadata for declared in fields(kind)}
    return {name: metadata[name] for name in names if metadata.get(name)}


def plain_values(kind: type[SharedArguments]) -> dict[str, Any]:
    return {name: declared["plain"] for name, declared in declared_in(kind).items()}
