"""Which pilot runs make up the ensemble, and with what weights."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from gradwood._boosting.boosting import Boosting
from gradwood._params.ensemble import WHOLE_WEIGHT
from gradwood._presets import auto
from gradwood._presets.race import Pilot, Race
from gradwood._presets.situation import Situation
from gradwood._types import Array

Mix: TypeAlias = dict[Pilot, int]  # their weights, in 32nds
_PICKS = 8


def mix_of(race: Race, situation: Situation, *, can_mix: bool) -> Mix:
    """Pilot runs with and without target encoding may have had different tables."""
    leader = race.leader
    pilots = [x for x in race.kept if can_mix or x.is_unencoded == leader.is_unencoded]
    effort = situation.effort
    is_worth_it = effort.bags if situation.is_large else effort.compares
    if not is_worth_it or len(pilots) == 1 or race.is_full(leader):
        return {leader: WHOLE_WEIGHT}
    if (most := auto.most_boosters(situation)) < _PICKS:
        best = sorted(pilots, key=lambda x: x.board.best_loss)[:most]
        pilots = [x for x in pilots if x in best]
    parts = _weigh(pilots)
    parts = auto.evened(parts, [pilot.board.best_loss for pilot in pilots], situation)
    mix = {pilot: part for pilot, part in zip(pilots, parts, strict=True) if part}
    return _trimmed(mix, race, situation)


def margins_of(mix: Mix) -> list[Array]:
    """For each fold, the weighted mean of the pilot runs' margins at their best rounds."""
    return _mean_of([pilot.margins for pilot in mix], list(mix.values()))


def training_margins_of(mix: Mix) -> list[Array]:
    """The same for the rows that they trained on."""
    return _mean_of([pilot.training_margins for pilot in mix], list(mix.values()))


def _mean_of(margins: list[list[Array]], parts: list[int]) -> list[Array]:
    shares = [part / sum(parts) for part in parts]
    return [
        sum((share * x for share, x in zip(shares, fold, strict=True) if share), np.zeros(1))
        for fold in zip(*margins, strict=True)
    ]


def _loss(mix: Mix) -> float:
    boards = list(map(Boosting.scoreboard_at, next(iter(mix)).trainers, margins_of(mix)))
    for board in boards:
        board.enter_start()
    return sum(board.best_loss for board in boards)


def _weigh(pilots: Sequence[Pilot]) -> list[int]:
    """Each eighth of the weight goes to the run that best adds to the mean so far (Caruana and
    others, 2004)."""
    picks = Counter[Pilot]()
    for _ in range(_PICKS):
        picks[min(pilots, key=lambda pilot: _loss(picks + Counter([pilot])))] += 1
    return [picks[pilot] * WHOLE_WEIGHT // _PICKS for pilot in pilots]


def _trimmed(mix: Mix, race: Race, situation: Situation) -> Mix:
    """Without the boosters that gain too little for their size, or that a budget cannot hold."""

    def with_size(each: Mix) -> float:
        loss = _loss(each)
        return loss + abs(loss) * auto.size_penalty(
            cost_of(each, race, situation), situation.effort
        )

    while len(mix) > 1:
        fits = race.rounds_allowed(list(mix), situation.rows) >= max(x.best_round for x in mix)
        if fits and not auto.size_penalty(cost_of(mix, race, situation), situation.effort):
            break
        fewer = min((_without(mix, pilot) for pilot in mix), key=with_size)
        if fits and with_size(mix) <= with_size(fewer):
            break
        mix = fewer
    return mix


def cost_of(mix: Mix, race: Race, situation: Situation) -> float:
    """The ensemble's `auto.cost_of_round`, for as many rounds as its pilot runs took."""
    rounds = sum(race.far_enough(x) * part for x, part in mix.items()) / WHOLE_WEIGHT
    return rounds * math.fsum(
        auto.cost_of_round(x.ensemble, x.leaves_a_round, situation) for x in mix
    )


def _without(mix: Mix, dropped: Pilot) -> Mix:
    left = WHOLE_WEIGHT - mix[dropped]
    rest = {x: part * WHOLE_WEIGHT // left for x, part in mix.items() if x is not dropped}
    rest[max(rest, key=rest.__getitem__)] += WHOLE_WEIGHT - sum(rest.values())
    return rest
