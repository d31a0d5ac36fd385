"""The rules of preset="auto", all of which docs/defaults.md explains.

They see only the table's shape and the validation losses.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gradwood._training.mixture import PARTS, SHAPES, UNSAMPLED
from gradwood._training.parameters import LOG_LINKED

FEWEST_ROWS_TO_VALIDATE = 10
_SMALL, _MEDIUM, _LARGE = 2_500, 10_000, 200_000  # rows
_ENOUGH_FOR_TRIALS, _ENOUGH_OF_A_CLASS = 300_000, 10_000
_MOST_TRIAL_CELLS = 2**27  # for the sake of a rare class
_MUCH_WORK, _TOO_MUCH_WORK = 1e7, 1e8
_MOST_TREES, _FEWEST_ROUNDS = 20_000, 100  # to which that limit may cut a model
_MOST_BINS = 256
_CLOSE = 0.25  # to the leading loss
_SLOWER = 3.5  # the final rounds, than the trials
_FURTHER = 1.25  # smaller steps and more rows allow a longer way before the fit follows noise
_SAMPLING = ("subsample", "colsample_bylevel")  # which the shape "plain" goes without
_SHAPING = (
    "max_depth",
    "max_leaves",
    "grow_policy",
    "colsample_bytree",
    "colsample_bylevel",
    "colsample_bynode",
)


@dataclass(frozen=True)
class Situation:
    objective: Any
    rows: int
    width: int  # the values in a row
    outputs: int
    targets: int  # the columns of y
    tail: float | None  # for quantiles, the least share of the labels beyond any of them
    rarest_share: Callable[[], float]  # of the lightest class
    typical_weight: float  # the median, once rescaled, times any small hessian of the labels
    can_stop: bool  # whether there is a fitting metric
    is_continued: bool  # from an init_model
    has_valid: bool
    has_stopper: bool  # an early-stopping callback

    @property
    def work(self) -> int:
        return self.rows * self.width * self.outputs

    @property
    def is_large(self) -> bool:
        return self.rows >= _LARGE or self.work > _TOO_MUCH_WORK


@dataclass(frozen=True)
class Search:
    """How the trials run."""

    mixtures: list[Any]  # one for each trial
    rate: Any
    rounds: int
    patience: int
    is_free: bool  # whether they choose the rate, or only the rounds
    situation: Situation
    chooses_shifts: bool  # of the quantiles
    chooses_bins: bool = False


def choose(given: dict[str, Any], situation: Situation) -> dict[str, Any]:
    """What differs from "plain", before any trial."""
    chosen = _choose_rounds(given, situation)
    if chosen.get("n_estimators"):
        chosen |= _choose_trees(given, situation)
    chosen["drop_oversampled"] = situation.objective in ("logistic", "softmax")
    chosen["balance_totals"] = situation.objective in LOG_LINKED
    return chosen | _choose_limits(situation, chosen.get("reg_lambda", 1.0))


def fold_counts(situation: Situation) -> tuple[int, int]:
    """Into how many folds the rows are dealt, and how many of those are validated on."""
    labels = situation.rows * situation.targets
    if labels >= _MEDIUM or situation.work > _MUCH_WORK:
        return 5, 1
    return 5, 5 if labels < _SMALL else 2


def most_boosters(situation: Situation) -> int:
    """That have room for their fewest rounds."""
    return max(_MOST_TREES // (_FEWEST_ROUNDS * situation.outputs), 1)


def trial_share(situation: Situation, rows: int) -> float:
    """That the trials use, of a training or validation set of so many rows."""
    if rows <= _ENOUGH_FOR_TRIALS:
        return 1.0
    wanted = min(_ENOUGH_OF_A_CLASS / situation.rarest_share(), _MOST_TRIAL_CELLS / situation.width)
    return min(max(_ENOUGH_FOR_TRIALS, wanted) / rows, 1.0)


def search_for(
    params: dict[str, Any], given: dict[str, Any], patience: int | None, situation: Situation
) -> Search:
    """`patience` is the user's, if any."""
    is_new = params["preset"] == "auto" and not situation.is_continued
    chooses_shifts = is_new and situation.tail is not None and "quantile_shifts" not in given
    if params["preset"] == "plain" or {"learning_rate", "n_estimators", "mixture"} & set(given):
        rounds = params["n_estimators"]
        return Search(
            [params["mixture"]],
            params["learning_rate"],
            rounds,
            patience or params["early_stopping_rounds"],
            False,
            situation,
            chooses_shifts,
        )
    shapes = list(SHAPES)
    shapes = ["deep", "shallow", "coarse"] if situation.work > _MUCH_WORK else shapes
    shapes = ["deep", "symmetric"] if situation.is_large else shapes
    is_shaped = bool(set(_SHAPING) & set(given)) or params["tree_method"] != "hist"
    if is_shaped or situation.is_continued or situation.width > 2000:
        shapes = ["deep"]
    if not situation.is_continued and all(given.get(name, 1) == 1 for name in _SAMPLING):
        shapes.append("plain")
    # The hessian of several classes is doubled, which halves each step.
    rate = (0.25 if situation.is_large else 0.15) * (2 if situation.objective == "softmax" else 1)
    rounds = max(_FEWEST_ROUNDS, min(400, _MOST_TREES // situation.outputs))
    mixtures = [[_alone(shape)] for shape in shapes]
    chooses_bins = "max_bin" in params and "max_bin" not in given
    return Search(
        mixtures, rate, rounds, patience or 20, True, situation, chooses_shifts, chooses_bins
    )


def with_patience_for_wild_labels(search: Search) -> Search:
    """Under a log link, the other rows gain nothing until the trees have climbed to those."""
    return replace(search, patience=max(search.patience, 80))


def is_hopeless(losses: Sequence[float], leading: float) -> bool:
    """Whether a trial would still be well behind after gaining again what its last half gained."""
    gain = losses[len(losses) // 2] - losses[-1]
    return len(losses) >= 30 and losses[-1] - gain > leading + 0.15 * abs(leading)


def is_unneeded(mixture: Any, losses: Sequence[float], rival: Sequence[float]) -> bool:
    """The shape "plain" is there for tables on which the others fail, so it must lead or leave.

    It may lag a few rounds behind its best rival, while that still gains quickly."""
    if mixture != [_alone("plain")] or len(losses) < 10:
        return False
    earlier = rival[min(len(losses) * 2 // 3, len(rival) - 1)]
    return losses[-1] > earlier - 0.01 * abs(earlier)


def follow_ups(leader: Any, search: Search) -> list[Any]:
    """Where "plain" has won, a few columns hold the signal, and less depth may fit less noise."""
    return [[_alone("small")]] if search.is_free and leader == [_alone("plain")] else []


def evened(parts: Sequence[int], losses: Sequence[float], search: Search) -> list[int]:
    """Weights that were fitted to a validation set are drawn toward equal ones.

    A trial that is far behind gains nothing by that."""
    is_small = search.situation.rows < _MEDIUM
    close = min(losses) + _CLOSE * abs(min(losses))
    members = [i for i, part in enumerate(parts) if part or (is_small and losses[i] <= close)]
    share = 0.5 if is_small else 0.25
    even = [
        int((1 - share) * part + share * PARTS / len(members)) * (i in members)
        for i, part in enumerate(parts)
    ]
    even[parts.index(max(parts))] += PARTS - sum(even)
    return even


def refined(mixture: Sequence[dict[str, Any]], search: Search) -> dict[str, Any]:
    """Coarse bins suit many weak columns. Where "plain" leads, a few strong ones need fine bins."""
    is_plain = sum(each["weight"] for each in mixture if each["shape"] in UNSAMPLED) >= 0.5
    return {"max_bin": _MOST_BINS} if is_plain and search.chooses_bins else {}


def slowed(
    trials: Sequence[tuple[int, float]], share: float, search: Search
) -> tuple[int, list[float]]:
    """From each trial's best round and weight: the rounds, and each booster's rate.

    The trials trained and validated on that share of the rows."""
    further = _FURTHER / math.cbrt(share)
    situation = search.situation
    slower = 2.0 if situation.is_large else _SLOWER
    wanted = slower * further * sum(best * weight for best, weight in trials)
    most = max(_MOST_TREES // (len(trials) * situation.outputs), _FEWEST_ROUNDS)
    rounds = int(min(max(wanted, 50), most))
    return rounds, [search.rate * min(further * best / rounds, 1.0) for best, _ in trials]


def _alone(shape: str) -> dict[str, Any]:
    return {"shape": shape, "weight": 1.0, "pace": 1.0}


def _choose_rounds(given: dict[str, Any], situation: Situation) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    fraction, folds = given.get("validation_fraction"), given.get("folds")
    is_offered = fraction is not None or folds is not None
    can_hold_out = "validation_fraction" not in given and situation.rows >= FEWEST_ROWS_TO_VALIDATE
    if situation.has_stopper or "early_stopping_rounds" in given:
        stops = situation.has_stopper or given["early_stopping_rounds"] is not None
    else:
        # A number of rounds is an order, unless rows to validate on were set aside too.
        is_wanted = "n_estimators" not in given or is_offered
        stops = (
            is_wanted and situation.can_stop and (situation.has_valid or is_offered or can_hold_out)
        )
        chosen["early_stopping_rounds"] = 50 if stops else None
    return chosen | ({"n_estimators": 2000} if stops else {})


def _choose_trees(given: dict[str, Any], situation: Situation) -> dict[str, Any]:
    """For a training that validation will stop, and that can so afford to learn slowly."""
    bins = _MOST_BINS
    while bins > 32 and bins * situation.width > 32 * situation.rows:
        bins //= 2
    chosen = {
        "mixture": [_alone("deep")],
        "subsample": 0.7,
        "reg_lambda": 3.0,
        "max_bin": bins,
        "colsample_bylevel": round(min(10 / situation.width**0.5, 1.0), 3),
    }
    if given.get("max_leaves") is None:
        chosen["max_depth"] = 10 if situation.rows >= _LARGE else 8
    return chosen


def _choose_limits(situation: Situation, reg_lambda: float) -> dict[str, Any]:
    chosen = {"min_child_weight": 0.1}
    if situation.tail is not None:
        # A leaf of few rows has none in the tail, and takes a value that is too near the middle.
        chosen["min_child_weight"] = min(1.5 / situation.tail, situation.rows / 20)
    share = situation.rarest_share()
    if share < 0.01:
        # Hessians start at about this share, which would forbid splits and make steps huge.
        chosen = {
            "min_child_weight": min(20 * share, chosen["min_child_weight"]),
            "max_delta_step": 5.0,
        }
    if situation.typical_weight < 0.1:
        # A few rows hold most of the weight, and the others must still be worth a leaf.
        chosen["min_child_weight"] *= situation.typical_weight
        chosen["reg_lambda"] = reg_lambda * situation.typical_weight
    return chosen
