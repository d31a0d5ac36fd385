"""The rules of preset="auto" for what to try and what to keep, as docs/defaults.md has them.

They see only the table's shape and the validation losses.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gradwood._data.rows import Rows
from gradwood._params.arguments import LOG_LINKED
from gradwood._params.ensemble import VECTOR_TREES, WHOLE_WEIGHT, Member, Members, has_vector_leaves
from gradwood._params.resolved import BoostParams
from gradwood._presets import plain
from gradwood._presets.effort import FIRM, Effort, alone
from gradwood._presets.situation import Search, Situation
from gradwood._types import Array

FEWEST_ROWS_TO_VALIDATE = 10
SMALL = 10_000  # rows
_ENOUGH_FOR_PILOTS, _ENOUGH_OF_A_CLASS = 300_000, 10_000
_MOST_PILOT_CELLS = 2**27  # for the sake of a rare class
_LITTLE_WORK, _MUCH_WORK = 100_000, 1e7
_MOST_TREES, _FEWEST_ROUNDS = 20_000, 100  # to which that limit may cut a model
MOST_BINS, _MOST_MEMBERS = 256, 10
_CLOSE = 0.05  # to the leading loss
_COST_OF_A_TREE = 400
_GAIN_TO_DOUBLE = 0.002
_LONGEST_HEAD_START = 10  # rounds
_MANY_OUTPUTS = 8
_PLAIN = (Member("plain"),)
OF_CLASSES = ("logistic", "softmax")
_SAMPLING = ("subsample", "colsample_bylevel")  # which the tree type "plain" goes without
_OF_LEAVES = ("leaf_penalty", "reg_alpha", "reg_lambda", "max_delta_step")
_MOST_TERMS, _ROWS_FOR_A_TERM = 1000, 30  # of an additive model
_ROOM_FOR_A_TERM, _TIME_FOR_A_TERM = 4000, 0.002  # of max_model_size and time_limit
_RAREST_IN_A_SAMPLE = 0.005  # the share of a class, where that is fitted to part of the rows
_MOST_IN_A_FOREST = 16_384  # rows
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
        drop_oversampled=situation.objective in OF_CLASSES,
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
    shift_name = situation.shift_name
    shift_name = shift_name if is_new and not params.is_given(str(shift_name)) else None
    if params.is_given("learning_rate", "n_estimators", "mixture"):
        return replace(plain.search(params, situation), shift_name=shift_name)
    effort = situation.effort
    is_shaped = params.is_given(*_SHAPING) or params.tree_method != "hist"
    is_fixed = is_shaped or not is_new or situation.width > 2000
    ensembles = alone("deep") if is_fixed else _candidates(situation)
    may_start = _suits_additive_start(params, situation)
    plain_types = _plain_types(situation, may_start=not is_fixed and may_start)
    # Where "plain" has won, a few columns hold the signal, and less depth may overfit less.
    follow_ups: dict[Members, list[Members]] = {
        (each,): [(replace(each, shape="small"),)] for each in plain_types
    }
    for_each_output = ensembles
    if is_new and not is_shaped and _suits_vector_leaves(params, situation):
        # Each target must be right by itself, which it may take any of the types to show.
        if situation.outputs < _MANY_OUTPUTS:
            ensembles = [_for_few_classes(each, situation) for each in ensembles]
        elif not effort.compares:
            ensembles = effort.vectors if situation.targets == 1 else ensembles
        elif situation.targets == 1:
            scout, *others = sorted(ensembles, key=lambda each: not _is_of(each, "shallow"))
            ensembles, follow_ups[scout] = [*effort.vectors, scout], others
        else:
            ensembles = [*effort.vectors, *ensembles]
    if situation.has_pairs and len(ensembles) > 1:
        twins = [x[0] for x in ensembles if x and x[0].shape in ("symmetric", "random")]
        ensembles = [*ensembles, *((x.having(uses_pairs=False),) for x in twins)]
    may_see_all = all(getattr(params, x) == 1 for x in _SAMPLING if params.is_given(x))
    if is_new and may_see_all:
        ensembles = [*ensembles, *((each,) for each in plain_types)]
    found = Search(
        ensembles,
        pilot_rate(situation),
        rounds=min(effort.rounds, max(_FEWEST_ROUNDS, _MOST_TREES // situation.outputs)),
        patience=situation.own_patience(params) or effort.patience,
        chooses_rate=True,
        shift_name=shift_name,
        follow_ups=follow_ups,
        for_each_output=for_each_output,
        most_cost=effort.pilot_cost * situation.outputs,
        drops_columns=is_new and not params.is_given("unused_columns"),
        tries_neighbours=effort.tries_neighbours and is_new,
        tries_residual_forest=not is_fixed and _suits_residual_forest(params, situation),
        may_be_reused=is_new and _suits_reuse(params, situation),
    )
    return found if may_start else found.without("additive_penalty")


def pilot_rate(situation: Situation) -> float:
    """The hessian of several classes is doubled, which halves each step."""
    rate = max(situation.effort.rate, 0.25) if situation.is_large else situation.effort.rate
    return rate * (2 if situation.objective == "softmax" else 1)


def prolonged(search: Search) -> Search:
    """For trees that must climb to a few outliers, at a pace that the other rows' gains hide.

    An additive model or a residual forest would spread those over other rows."""
    if not search.chooses_rate:
        return search
    search = search.without("additive_penalty")
    search = replace(search, tries_residual_forest=False, may_be_reused=False)
    return replace(
        search, rate=0.15, rounds=400, patience=max(search.patience, 20), most_cost=math.inf
    )


def folds_to_use(situation: Situation) -> int:
    """Of five."""
    labels = situation.rows * situation.targets
    counts = [count for rows, count in situation.effort.folds if labels < rows]
    return counts[0] if counts and situation.work <= _MUCH_WORK else 1


def most_boosters(situation: Situation) -> int:
    """That have room for their fewest rounds."""
    return max(_MOST_TREES // (_FEWEST_ROUNDS * situation.outputs), 1)


def most_rounds(ensemble: Members, situation: Situation) -> int:
    """That a model of those boosters has room for."""
    return max(_MOST_TREES // _trees(ensemble, situation), _FEWEST_ROUNDS)


def pilot_share(situation: Situation, rows: int) -> float:
    """That the pilot runs use, of a training or validation set of so many rows."""
    if rows <= _ENOUGH_FOR_PILOTS:
        return 1.0
    wanted = min(_ENOUGH_OF_A_CLASS / situation.rarest_share(), _MOST_PILOT_CELLS / situation.width)
    return min(max(_ENOUGH_FOR_PILOTS, wanted) / rows, 1.0)


def pilot_sample(situation: Situation, data: Rows) -> Rows:
    """Those rows, in memory."""
    return data.sample(pilot_share(situation, len(data)))


def is_hopeless(losses: Sequence[float], rival: Sequence[float]) -> bool:
    """Whether a run would still be well behind after gaining again what its last half gained.

    One that began later than its rival must also be behind where that was after as many rounds."""
    gain, lags = losses[len(losses) // 2] - losses[-1], losses[-1] > rival[: len(losses)][-1]
    return len(losses) >= 20 and lags and losses[-1] - gain > rival[-1] + 0.08 * abs(rival[-1])


def extrapolated(losses: Sequence[float], best_round: int) -> int:
    """Where a run that was cut short would be best, by the share that its last half gained."""
    gain = (losses[len(losses) // 2] - losses[-1]) / (abs(losses[-1]) or 1)
    return int(best_round * min(1 + 20 * gain, 3))


def is_unneeded(ensemble: Members, losses: Sequence[float], rival: Sequence[float]) -> bool:
    """The type "plain" is there for tables on which the others fail, so it must lead or leave.

    It may lag a few rounds behind its best rival, while that still gains quickly, and as many
    more as it took to reach where that began."""
    head_start = sum(loss > rival[0] for loss in losses[:_LONGEST_HEAD_START])
    if not _is_of(ensemble, "plain") or (rounds := len(losses) - head_start) < 10:
        return False
    earlier = rival[min(rounds * 2 // 3, len(rival) - 1)]
    return losses[-1] > earlier - 0.01 * abs(earlier)


def neglects_an_output(errors: Array, rival: Array) -> bool:
    """From squared errors by output and row. Splits that serve most outputs may not serve all."""
    excess = errors - rival
    noise = excess.std(axis=1) / math.sqrt(excess.shape[1])
    return bool((excess.mean(axis=1) > np.maximum(0.1 * rival.mean(axis=1), 2.5 * noise)).any())


def evened(parts: Sequence[int], losses: Sequence[float], situation: Situation) -> list[int]:
    """Weights that were fitted to a validation set are drawn toward equal ones.

    A pilot run that is far behind gains nothing by that."""
    is_small = situation.rows < SMALL
    close = min(losses) + _CLOSE * abs(min(losses))
    others = [i for i, loss in enumerate(losses) if is_small and loss <= close and not parts[i]]
    members = [*np.flatnonzero(parts), *others][:_MOST_MEMBERS]
    share, wanted = 0.35 if is_small else 0.25, np.array(parts, float)
    wanted[members] += share * (WHOLE_WEIGHT / len(members) - wanted[members])
    return list(np.diff(np.round(np.cumsum(wanted)), prepend=0).astype(int).tolist())


def cost_of_round(ensemble: Members, leaves: float, situation: Situation) -> float:
    """In bytes of the file, and for each tree as many more as its prediction is worth."""
    values = situation.outputs if has_vector_leaves(ensemble) else 1
    return leaves * (5.5 + 2 * values) + _COST_OF_A_TREE * _trees(ensemble, situation)


def size_penalty(cost: float, effort: Effort) -> float:
    """The share of the loss that a model must gain to be worth the cost of its pilot runs."""
    return _GAIN_TO_DOUBLE * math.log2(max(cost / effort.free_cost, 1))


def neighbours(ensemble: Members, params: BoostParams) -> list[Members]:
    """Of one booster: others like it, each with a change to what the user left unset."""
    [member] = ensemble or _PLAIN
    kind, own = member.tree_type, dict(member.settings)
    depth = own.get("max_depth", min(filter(None, (kind.max_depth, params.max_depth)), default=8))
    ridge = own.get("reg_lambda", params.reg_lambda or 0.0)
    lightest = own.get("min_child_weight", params.min_child_weight or 0.0)
    changes = [
        {"max_depth": max(depth - 2, 1)},
        {"max_depth": min(depth + 2, 8 if kind.is_symmetric else 10)},
        # Once the rows are classed rightly, either would hold back the small hessians alone.
        {"reg_lambda": ridge / 10, "min_child_weight": lightest / 10},
        {"reg_lambda": ridge * 10},
        {"min_child_weight": lightest * 30},
        {"subsample": 0.5},
        {"colsample_bynode": 1.0 if own.get("colsample_bynode", kind.node_columns) < 1 else 0.4},
    ]
    allowed = (
        {name: x for name, x in each.items() if not params.is_given(*_alike(name))}
        for each in changes
    )
    return [(member.having(**x),) for x in allowed if x and x != {"max_depth": depth}]


def has_moved(before: float, after: float) -> bool:
    """Whether the leading loss has fallen so far that the new leader's neighbours may gain too."""
    return after < before - 0.02 * abs(before)


def _alike(name: str) -> tuple[str, ...]:
    return _SHAPING if name in _SHAPING else (name,)


def _trees(ensemble: Members, situation: Situation) -> int:
    """In a round."""
    kinds = [each.tree_type for each in ensemble or _PLAIN]
    return sum(VECTOR_TREES if each.has_vector_leaves else situation.outputs for each in kinds)


def _candidates(situation: Situation) -> list[Members]:
    by_work = situation.work > _MUCH_WORK
    ensembles = situation.effort.candidates[2 if situation.is_large else by_work]
    # It is the slowest type, and adds least to the others where rows are few.
    skips_deep = situation.work < _LITTLE_WORK
    return [x for x in ensembles if not (skips_deep and _is_of(x, "deep"))]


def _for_few_classes(ensemble: Members, situation: Situation) -> Members:
    """Where rows are few, a split that serves all the classes rests on more of them."""
    shape, rows = situation.effort.for_few_classes
    return ensemble and tuple(
        replace(x, shape="vector_coarse")
        if x.shape == shape and not x.settings and situation.rows < rows
        else x
        for x in ensemble
    )


def _plain_types(situation: Situation, *, may_start: bool) -> list[Member]:
    """An additive start would blur sharp steps, and among many columns add only noise."""
    own = Member.of("plain", uses_pairs=False) if situation.has_pairs else Member("plain")
    is_narrow = situation.rows >= _ROWS_FOR_A_TERM * situation.width
    return [own, own.having(additive_penalty=FIRM)] if may_start and is_narrow else [own]


def _is_of(ensemble: Members, shape: str) -> bool:
    return [each.shape for each in ensemble or ()] == [shape]


def _suits_additive_start(params: BoostParams, situation: Situation) -> bool:
    """No penalty or limit that the user puts on the leaves would hold for its trees."""
    is_free = params.allows_additive_start and not params.is_given(*_OF_LEAVES)
    most_terms = min(
        (params.max_model_size or math.inf) / _ROOM_FOR_A_TERM,
        (params.time_limit or math.inf) / _TIME_FOR_A_TERM,  # as its fit is never cut short
        _MOST_TERMS,
    )
    has_room = situation.width * situation.outputs <= most_terms
    if not (situation.is_smooth and is_free and has_room) or situation.is_large:
        return False
    return situation.rows < SMALL or situation.rarest_share() >= _RAREST_IN_A_SAMPLE


def _suits_residual_forest(params: BoostParams, situation: Situation) -> bool:
    """A validation set tells whether rows come again. Kept oversampling is meant as weights."""
    if situation.has_valid or (situation.objective in OF_CLASSES and not params.drop_oversampled):
        return False
    is_free = params.allows_residual_forest and not (
        params.is_given("residual_forest", *_OF_LEAVES) or params.max_model_size
    )
    is_small = situation.rows <= _MOST_IN_A_FOREST and situation.work <= _MUCH_WORK / 2
    return is_free and situation.allows_residual_forest and is_small


def _suits_reuse(params: BoostParams, situation: Situation) -> bool:
    """The parameters alone must tell which rows a pilot run had. Slow steps waste a size."""
    has_own_rows = situation.has_valid or params.folds is params.validation_fraction is None
    return has_own_rows and not (params.is_given("pilot_rounds") or params.max_model_size)


def _suits_vector_leaves(params: BoostParams, situation: Situation) -> bool:
    """Their splits follow a projection of the gradients, which these parameters do not speak of."""
    is_free = not (
        params.balance_totals
        or params.monotone_constraints
        or params.leaf_penalty
        or params.reg_alpha
    )
    if situation.outputs < _MANY_OUTPUTS:
        return situation.objective == "softmax" and is_free
    return situation.objective in ("softmax", "logistic", "squared_error") and is_free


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
    bins = MOST_BINS
    while bins > 32 and bins * situation.width > 32 * situation.rows:
        bins //= 2
    if params.max_leaves is None:
        params = params.filled(max_depth=10 if situation.is_tall else 8)
    return params.filled(
        n_estimators=2000,
        mixture=(Member("deep"),),
        subsample=0.8,
        reg_lambda=2.0,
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
