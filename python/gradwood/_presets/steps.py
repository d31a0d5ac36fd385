"""The rates and the rounds of the real fit, from how far its pilot runs went."""

import math
from dataclasses import dataclass, replace

from gradwood._model.data import ModelData
from gradwood._params.ensemble import WHOLE_WEIGHT
from gradwood._params.resolved import BoostParams
from gradwood._params.schedules import rate_at
from gradwood._presets import rates
from gradwood._presets.mixing import Mix, cost_of
from gradwood._presets.race import Race
from gradwood._presets.situation import Search, Situation


@dataclass(frozen=True)
class Steps:
    params: BoostParams  # with the ensemble and its rates
    rounds: int
    reached: int  # the leading pilot run's round that they match, up to its best
    falls_short: bool = False  # of that best, for the sake of a budget
    reused: ModelData | None = None  # the first rounds, from a pilot run


def final_steps(
    race: Race, mix: Mix, params: BoostParams, search: Search, situation: Situation, share: float
) -> Steps:
    """After pilot runs on that share of the rows."""
    best_rounds = {
        replace(member, weight=member.weight * part / WHOLE_WEIGHT): race.far_enough(pilot)
        for pilot, part in mix.items()
        for member in pilot.ensemble or ()
    }
    leader, rate, cost = race.leader, rate_at(search.rate, 0), cost_of(mix, race, situation)
    further = rates.how_much_further(best_rounds, rate, share, situation)
    wanted = rates.final_rounds(best_rounds, further, cost, situation)
    rounds = int(max(min(wanted, race.rounds_allowed(list(mix), situation.rows)), 1))
    is_hurried, needed, [pilot, *others] = rounds < wanted, race.rounds_needed(leader), mix

    far = int(further * race.far_enough(pilot))  # in rounds at the pilot run's own rate
    if search.may_be_reused and is_hurried and rounds < far and not others:
        kept = min(far - rounds, pilot.best_round)
        rate = rates.rate_after_reuse(rate, min(needed, far), kept, rounds)
        params = params.filled(mixture=pilot.ensemble, learning_rate=rate, pilot_rounds=kept)
        return Steps(params, kept + rounds, leader.best_round, reused=pilot.model(kept))

    most = rates.hurried(rate, needed, rounds) if is_hurried else rate
    params = rates.slowed(params, best_rounds, rounds, further, (rate, most), situation)
    if race.rounds_allowed([*mix, *mix], situation.rows) > rounds:
        params = rates.bagged(params, cost, situation)
    reached = min(leader.best_round, math.ceil(rounds * most / rate))
    return Steps(params, rounds, reached, falls_short=is_hurried and reached < leader.best_round)
