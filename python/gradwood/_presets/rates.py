"""The rules for how far the final rounds go and in what steps, from the pilot runs' best rounds."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gradwood._params.ensemble import WHOLE_WEIGHT, Member
from gradwood._params.resolved import BoostParams
from gradwood._params.schedules import rate_at
from gradwood._presets import auto
from gradwood._presets.situation import Situation

_FEW_ROUNDS = 40  # at a pilot run's rate, in which a clear signal is mostly learnt


def how_much_further(
    best_rounds: dict[Member, int], rate: float, share: float, situation: Situation
) -> float:
    """Than pilot runs on that share of the rows. Smaller steps and more rows overfit later.

    Under squared error, much of what the boosters overfit cancels in their mean."""
    cancels = situation.objective == "squared_error" and len(best_rounds) > 1
    return ((1.5 if cancels else 1.15) + 0.3 * _clarity(best_rounds, rate)) / math.cbrt(share)


def final_rounds(
    best_rounds: dict[Member, int], further: float, cost: float, situation: Situation
) -> int:
    """From pilot runs of that cost. A heavy model takes longer steps."""
    least, most = situation.effort.slower
    slower = min(
        max(situation.effort.heavy_cost / cost, least), 2.0 if situation.is_large else most
    )
    wanted = slower * further * _mean_rounds(best_rounds)
    return int(min(max(wanted, 50), auto.most_rounds(tuple(best_rounds), situation)))


def raised(rate: float) -> float:
    """For a budget that allows too few rounds."""
    return min(3 * rate, 0.8)


def hurried(rate: float, needed: float, rounds: int) -> float:
    """The most rate for too few rounds, if a pilot run needed so many for nearly all its gain.

    Longer steps than would get that far only overfit."""
    return min(rate * max(needed / rounds, 1), raised(rate))


def rate_after_reuse(rate: float, needed: float, kept: int, rounds: int) -> float:
    """For so many rounds after those kept of a pilot run. Only the first few gain by long steps."""
    return float(f"{hurried(rate, min(needed, _FEW_ROUNDS) - kept, rounds):.3g}")


def rounds_needed(losses: Sequence[float]) -> int:
    """To come within 1% of the last of those."""
    return 1 + sum(loss > losses[-1] + 0.01 * abs(losses[-1]) for loss in losses)


def slowed(
    params: BoostParams,
    best_rounds: dict[Member, int],
    rounds: int,
    further: float,
    pilot_and_most_rate: tuple[float, float],
    situation: Situation,
) -> BoostParams:
    """With the final ensemble, and rates that take it as far in so many rounds as it should go."""
    rate, most = pilot_and_most_rate
    rates = {x: min(rate * further * best / rounds, most) for x, best in best_rounds.items()}
    top = max(rates.values())
    members = tuple(replace(x, pace=round(rate / top, 3) or 0.001) for x, rate in rates.items())
    # Coarse bins suit many weak columns. Where "plain" leads, a few strong ones need fine bins.
    if sum(each.weight for each in members if each.tree_type.sees_all_columns) >= 0.5:
        params = params.filled(max_bin=auto.MOST_BINS)
    if params.subsample < 1:
        # Once most rows are classed rightly, a few carry the signal, and a sample would miss some.
        has_hard_rows = (
            situation.objective in auto.OF_CLASSES and 1500 <= situation.rows < auto.SMALL
        )
        sampled = 0.9 if has_hard_rows else round(0.6 + 0.3 * _clarity(best_rounds, rate), 2)
        params = params.filled(subsample=sampled)
    return params.filled(mixture=members, learning_rate=float(f"{top:.3g}"))


def hastened(params: BoostParams, rounds: int, share: float) -> tuple[BoostParams, int]:
    """A plan in fewer and longer steps, for a score on that share of the rows."""
    rate = rate_at(params.learning_rate, 0)
    quicker = min(max(0.2 / rate, 1), 3.5)
    return replace(params, learning_rate=rate * quicker), math.ceil(
        rounds * math.cbrt(share) / quicker
    )


def bagged(params: BoostParams, cost: float, situation: Situation) -> BoostParams:
    """Where rounds are cheap, a booster of much weight becomes two, each with its own samples."""
    effort, members = situation.effort, list[Member]()
    is_cheap = 2 * effort.slower[1] * cost < effort.heavy_cost
    if not effort.bags or not is_cheap or situation.outputs > 1:
        return params
    for each in params.mixture or ():
        half = each.weight * WHOLE_WEIGHT // 2 / WHOLE_WEIGHT
        weights = [half, each.weight - half] if half >= 1 / 16 else [each.weight]
        members += [replace(each, weight=weight) for weight in weights]
    return replace(params, mixture=tuple(members))


def _mean_rounds(best_rounds: dict[Member, int]) -> float:
    return math.fsum(rounds * each.weight for each, rounds in best_rounds.items())


def _clarity(best_rounds: dict[Member, int], rate: float) -> float:
    """From 0 where the pilot runs soon overfit, as on noisy labels, to 1 where they go far."""
    return min(max((rate * _mean_rounds(best_rounds) - 3) / 20, 0), 1)
