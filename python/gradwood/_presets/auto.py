"""The rules of preset="auto", all of which docs/defaults.md explains.

They see only the table's shape and the validation losses.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gradwood._params.arguments import LOG_LINKED
from gradwood._params.ensemble import VECTOR_TREES, WHOLE_WEIGHT, Member, Members, has_vector_leaves
from gradwood._params.resolved import BoostParams
from gradwood._params.schedules import rate_at
from gradwood._presets import plain
from gradwood._presets.situation import Search, Situation
from gradwood._types import Array

FEWEST_ROWS_TO_VALIDATE = 10
_SMALL, _MEDIUM = 2_500, 10_000  # rows
_ENOUGH_FOR_PILOTS, _ENOUGH_OF_A_CLASS = 300_000, 10_000
_MOST_PILOT_CELLS = 2**27  # for the sake of a rare class
_MUCH_WORK = 1e7
_MOST_TREES, _FEWEST_ROUNDS = 20_000, 100  # to which that limit may cut a model
_MOST_BINS = 256
_CLOSE = 0.25  # to the leading loss
_SLOWER, _LEAST_SLOWER = 3.5, 2.0  # the final rounds, than the pilot runs
_COST_OF_A_TREE = 400
_FREE_COST, _HEAVY_COST = 250_000, 2_000_000  # of the pilot runs' trees; of the final ones
_GAIN_TO_DOUBLE = 0.002
_MANY_OUTPUTS = 8
_VECTORS = ("vector", "vector_shallow", "vector_symmetric")
_FURTHER = 1.25  # smaller steps and more rows allow a longer way before the fit overfits
_PLAIN = (Member("plain"),)
_SAMPLING = ("subsample", "colsample_bylevel")  # which the tree type "plain" goes without
_SHAPING = (
    "max_depth",
    "max_leaves",
    "grow_policy",
    "colsample_bytree",
    "colsample_bylevel",
    "colsample_bynode",
)


def choose(params: BoostParams, situation: Situation) -> BoostParams:
    params = plain.choose(params, situation).filled(
        drop_oversampled=situation.objective in ("logistic", "softmax"),
        balance_totals=situation.objective in LOG_LINKED,
    )
    if situation.patience or params.is_given("early_stopping_rounds"):
        stops = situation.own_patience(params) is not None
    else:
        stops = _should_stop(params, situation)
        params = params.filled(early_stopping_rounds=50 if stops else None)
    return _with_limits(_learning_slowly(params, situation) if stops else params, situation)


def search(params: BoostParams, situation: Situation) -> Search:
    is_new = not situation.is_continued
    shifts = is_new and situation.tail is not None and not params.is_given("quantile_shifts")
    if params.is_given("learning_rate", "n_estimators", "mixture"):
        return replace(plain.search(params, situation), chooses_shifts=shifts)
    types = ["deep", "shallow", "symmetric", "coarse", "random"]
    types = ["deep", "shallow", "coarse"] if situation.work > _MUCH_WORK else types
    types = ["deep", "symmetric"] if situation.is_large else types
    is_shaped = params.is_given(*_SHAPING) or params.tree_method != "hist"
    if is_shaped or not is_new or situation.width > 2000:
        types = ["deep"]
    # Where "plain" has won, a few columns hold the signal, and less depth may overfit less.
    follow_ups: dict[Members, list[Members]] = {_PLAIN: _alone(["small"])}
    for_each_output = _alone(types)
    if is_new and not is_shaped and _suits_vector_leaves(params, situation):
        # Each target must be right by itself, which it may take any of the types to show.
        if situation.targets == 1:
            scout, *others = sorted(types, key=lambda each: each != "shallow")
            types, follow_ups[(Member(scout),)] = [scout], _alone(others)
        types = [*_VECTORS, *types]
    if is_new and all(getattr(params, x) == 1 for x in _SAMPLING if params.is_given(x)):
        types.append("plain")
    # The hessian of several classes is doubled, which halves each step.
    rate = (0.25 if situation.is_large else 0.15) * (2 if situation.objective == "softmax" else 1)
    return Search(
        _alone(types),
        rate,
        rounds=max(_FEWEST_ROUNDS, min(400, _MOST_TREES // situation.outputs)),
        patience=situation.own_patience(params) or 20,
        chooses_rate=True,
        chooses_shifts=shifts,
        follow_ups=follow_ups,
        for_each_output=for_each_output,
    )


def folds_to_use(situation: Situation) -> int:
    """Of five."""
    labels = situation.rows * situation.targets
    if labels >= _MEDIUM or situation.work > _MUCH_WORK:
        return 1
    return 5 if labels < _SMALL else 2


def most_boosters(situation: Situation) -> int:
    """That have room for their fewest rounds."""
    return max(_MOST_TREES // (_FEWEST_ROUNDS * situation.outputs), 1)


def pilot_share(situation: Situation, rows: int) -> float:
    """That the pilot runs use, of a training or validation set of so many rows."""
    if rows <= _ENOUGH_FOR_PILOTS:
        return 1.0
    wanted = min(_ENOUGH_OF_A_CLASS / situation.rarest_share(), _MOST_PILOT_CELLS / situation.width)
    return min(max(_ENOUGH_FOR_PILOTS, wanted) / rows, 1.0)


def is_hopeless(losses: Sequence[float], leading: float) -> bool:
    """Whether a run would still be well behind after gaining again what its last half gained."""
    gain = losses[len(losses) // 2] - losses[-1]
    return len(losses) >= 30 and losses[-1] - gain > leading + 0.15 * abs(leading)


def is_unneeded(ensemble: Members, losses: Sequence[float], rival: Sequence[float]) -> bool:
    """The type "plain" is there for tables on which the others fail, so it must lead or leave.

    It may lag a few rounds behind its best rival, while that still gains quickly."""
    if ensemble != _PLAIN or len(losses) < 10:
        return False
    earlier = rival[min(len(losses) * 2 // 3, len(rival) - 1)]
    return losses[-1] > earlier - 0.01 * abs(earlier)


def neglects_an_output(errors: Array, rival: Array) -> bool:
    """From squared errors by output and row. Splits that serve most outputs may not serve all."""
    excess = errors - rival
    noise = excess.std(axis=1) / math.sqrt(excess.shape[1])
    return bool((excess.mean(axis=1) > np.maximum(0.1 * rival.mean(axis=1), 2.5 * noise)).any())


def evened(parts: Sequence[int], losses: Sequence[float], situation: Situation) -> list[int]:
    """Weights that were fitted to a validation set are drawn toward equal ones.

    A pilot run that is far behind gains nothing by that."""
    is_small = situation.rows < _MEDIUM
    close = min(losses) + _CLOSE * abs(min(losses))
    members = [i for i, part in enumerate(parts) if part or (is_small and losses[i] <= close)]
    share = 0.5 if is_small else 0.25
    even = [
        int((1 - share) * part + share * WHOLE_WEIGHT / len(members)) * (i in members)
        for i, part in enumerate(parts)
    ]
    even[parts.index(max(parts))] += WHOLE_WEIGHT - sum(even)
    return even


def cost_of_round(ensemble: Members, leaves: float, situation: Situation) -> float:
    """In bytes of the file, and for each tree as many more as its prediction is worth."""
    values = situation.outputs if has_vector_leaves(ensemble) else 1
    return leaves * (5.5 + 2 * values) + _COST_OF_A_TREE * _trees(ensemble, situation)


def size_penalty(cost: float) -> float:
    """The share of the loss that a model must gain to be worth the cost of its pilot runs."""
    return _GAIN_TO_DOUBLE * math.log2(max(cost / _FREE_COST, 1))


def final_rounds(
    best_rounds: dict[Member, int], cost: float, share: float, situation: Situation
) -> int:
    """From pilot runs of that cost, on that share of the rows. A heavy model takes longer steps."""
    slower = min(max(_HEAVY_COST / cost, _LEAST_SLOWER), 2.0 if situation.is_large else _SLOWER)
    wanted = slower * _further(share) * sum(x * each.weight for each, x in best_rounds.items())
    most = max(_MOST_TREES // _trees(tuple(best_rounds), situation), _FEWEST_ROUNDS)
    return int(min(max(wanted, 50), most))


def raised(rate: float) -> float:
    """For a budget that allows too few rounds."""
    return min(3 * rate, 0.8)


def slowed(
    params: BoostParams,
    best_rounds: dict[Member, int],
    rounds: int,
    share: float,
    pilot_and_most_rate: tuple[float, float],
) -> BoostParams:
    """With the final ensemble, and rates that take it as far in so many rounds as it should go."""
    rate, most = pilot_and_most_rate
    rates = {
        x: min(rate * _further(share) * best / rounds, most) for x, best in best_rounds.items()
    }
    top = max(rates.values())
    members = tuple(replace(x, pace=round(rate / top, 3) or 0.001) for x, rate in rates.items())
    # Coarse bins suit many weak columns. Where "plain" leads, a few strong ones need fine bins.
    if sum(each.weight for each in members if each.tree_type.sees_all_columns) >= 0.5:
        params = params.filled(max_bin=_MOST_BINS)
    return params.filled(mixture=members, learning_rate=float(f"{top:.3g}"))


def hastened(params: BoostParams, rounds: int, share: float) -> tuple[BoostParams, int]:
    """A plan in fewer and longer steps, for a score on that share of the rows."""
    rate = rate_at(params.learning_rate, 0)
    quicker = min(max(0.2 / rate, 1), _SLOWER)
    return replace(params, learning_rate=rate * quicker), math.ceil(
        rounds * math.cbrt(share) / quicker
    )


def _alone(types: Sequence[str]) -> list[Members]:
    return [(Member(each),) for each in types]


def _further(share: float) -> float:
    return _FURTHER / math.cbrt(share)


def _trees(ensemble: Members, situation: Situation) -> int:
    """In a round."""
    kinds = [each.tree_type for each in ensemble or _PLAIN]
    return sum(VECTOR_TREES if each.has_vector_leaves else situation.outputs for each in kinds)


def _suits_vector_leaves(params: BoostParams, situation: Situation) -> bool:
    """Their splits follow a projection of the gradients, which these parameters do not speak of."""
    is_free = not (
        params.balance_totals
        or params.monotone_constraints
        or params.leaf_penalty
        or params.reg_alpha
    )
    has_curvature = situation.objective in ("softmax", "logistic", "squared_error")
    return situation.outputs >= _MANY_OUTPUTS and has_curvature and is_free


def _should_stop(params: BoostParams, situation: Situation) -> bool:
    """A number of rounds is an order, unless rows to validate on were set aside too."""
    is_offered = params.validation_fraction is not None or params.folds is not None
    is_wanted = is_offered or not params.is_given("n_estimators")
    has_metric = isinstance(situation.objective, str) or params.is_given("eval_metric")
    has_rows = situation.rows >= FEWEST_ROWS_TO_VALIDATE
    can_hold_out = has_rows and not params.is_given("validation_fraction")
    return is_wanted and has_metric and (situation.has_valid or is_offered or can_hold_out)


def _learning_slowly(params: BoostParams, situation: Situation) -> BoostParams:
    """For a fit that validation will stop, and that can so afford it."""
    bins = _MOST_BINS
    while bins > 32 and bins * situation.width > 32 * situation.rows:
        bins //= 2
    if params.max_leaves is None:
        params = params.filled(max_depth=10 if situation.is_tall else 8)
    return params.filled(
        n_estimators=2000,
        mixture=(Member("deep"),),
        subsample=0.7,
        reg_lambda=3.0,
        max_bin=bins,
        colsample_bylevel=round(min(10 / situation.width**0.5, 1.0), 3),
    )


def _with_limits(params: BoostParams, situation: Situation) -> BoostParams:
    least = 0.1
    if situation.tail is not None:
        # A leaf of few rows has none in the tail, and takes a value that is too near the middle.
        least = min(1.5 / situation.tail, situation.rows / 20)
    if (share := situation.rarest_share()) < 0.01:
        # Hessians start at about this share, which would forbid splits and make steps huge.
        least, params = min(20 * share, least), params.filled(max_delta_step=5.0)
    if (weight := situation.typical_weight) < 0.1:
        # A few rows hold most of the weight, and the others must still be worth a leaf.
        least, params = least * weight, params.filled(reg_lambda=(params.reg_lambda or 0) * weight)
    return params.filled(min_child_weight=least)
