"""The pilot runs of one fit: from their races to its plan, and the loss to expect of that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from gradwood._boosting.boosting import Boosting, advance_together
from gradwood._boosting.budget import Budget
from gradwood._fit.loop import Callbacks, run_rounds
from gradwood._fit.scoreboard import Scoreboard
from gradwood._model.data import ModelData
from gradwood._params.ensemble import Members
from gradwood._params.resolved import BoostParams
from gradwood._params.schedules import rate_at
from gradwood._presets import auto, rates, residuals
from gradwood._presets.mixing import margins_of, mix_of
from gradwood._presets.race import Pilot, PreparedFold, Race
from gradwood._presets.selection import useless_columns
from gradwood._presets.situation import Search, Situation
from gradwood._presets.steps import Steps, final_steps
from gradwood._types import Array, History
from gradwood.callbacks import ProgressBar

_DRAFT_TREES = 1000  # that a pilot run keeps for the sake of Ctrl-C
_MOST_MOVES = 2  # from a leader to a neighbour


@dataclass(frozen=True)
class Outcome:
    params: BoostParams  # with what the pilot runs chose
    rounds: int
    history: History  # for each round, what they measured at the same stage
    reused: ModelData | None = None  # the first of those rounds, from a pilot run

    @property
    def most_rounds(self) -> int:
        """For a fit that early stopping will end, with room for the pilot runs to be wrong."""
        return max(3 * self.rounds // 2, 100)


def run_pilots(
    folds: Sequence[PreparedFold],
    params: BoostParams,
    metrics: Any,
    search: Search,
    situation: Situation,
    callbacks: Callbacks,
    budget: Budget,
    share: float,
) -> Outcome:
    """Each fold has that share of the table's rows."""
    quick = replace(params, eval_metric=metrics, residual_forest=None)
    may_gain = search.tries_residual_forest and residuals.may_gain(folds)
    search = replace(search, tries_residual_forest=may_gain or bool(params.residual_forest))
    race = _raced(folds, quick, search, situation, callbacks, budget)
    if search.drops_columns and not race.is_pressed_for_time:
        columns = useless_columns(race.leader, folds, replace(quick, learning_rate=search.rate))
        if columns:
            params, quick = (x.filled(unused_columns=columns) for x in (params, quick))
            race = _raced(folds, quick, search, situation, callbacks, budget)
    if search.chooses_rate and race.is_full(race.leader) and not race.is_pressed_for_time:
        # Longer steps may get further in the same bytes.
        bolder = replace(search, rate=rates.raised(rate_at(search.rate, 0)))
        rival = _raced(folds, quick, bolder, situation, callbacks, budget)
        if rival.leader.board.best_loss < race.leader.board.best_loss:
            race, search = rival, bolder

    mix = mix_of(race, situation, can_mix=not any(x.replaces_categories for x, _ in folds))
    if search.tries_residual_forest and not race.is_pressed_for_time:
        step, margins = residuals.step_and_margins(mix, folds, params.residual_forest)
        params = params.filled(residual_forest=step)
    else:
        margins = margins_of(mix)
    params, expected = _measure(next(iter(mix)).trainers, margins, params, search.shift_name)
    leader = race.leader
    if search.chooses_rate:
        steps = final_steps(race, mix, params, search, situation, share)
        scores = _at_each_round(leader, steps.reached, steps.rounds)
    else:
        steps = Steps(params, leader.best_round, leader.best_round)
        scores = leader.board.history["valid"]
    for name, score in () if steps.falls_short else expected.items():
        scores[name][steps.rounds - 1] = score
    _allow_for_seen_rows(scores, steps.rounds, leader, folds[0][0].start)
    unscored = [np.nan] * folds[0][0].forest.rounds
    history = {"holdout": {name: unscored + each for name, each in scores.items()}}
    return Outcome(steps.params, steps.rounds, history, steps.reused)


def shifts_after(
    rounds: int, folds: Sequence[PreparedFold], params: BoostParams
) -> list[list[float]]:
    """By how much so many rounds miss each margin of each fold's held-out rows."""
    trainers = _after(rounds, folds, params).trainers
    return [each.best_shifts(each.last_margins()) for each in trainers]


def scores_after(
    rounds: int, folds: Sequence[PreparedFold], params: BoostParams
) -> dict[str, float]:
    (board := _after(rounds, folds, params).board).record()
    return {name: score for name, [score] in board.history["valid"].items()}


def _raced(
    folds: Sequence[PreparedFold],
    params: BoostParams,
    search: Search,
    situation: Situation,
    callbacks: Callbacks,
    budget: Budget,
) -> Race:
    start, first = folds[0][0].start, folds[0][0].forest.rounds
    rounds = range(first, first + search.rounds)
    drafted = max(_DRAFT_TREES // situation.outputs, 1) if start is None else 0
    kept = drafted if budget.size == budget.seconds == math.inf else rounds.stop
    race = Race(search, situation, start, budget)
    bars = [x for x in callbacks.completed(None, params.verbose).all if isinstance(x, ProgressBar)]
    shown = replace(callbacks, all=[*bars, lambda progress: not race.running])
    pilot = partial(Pilot, folds, kept=kept, keeps_training_margins=search.tries_residual_forest)

    def run(ensembles: Sequence[Members]) -> None:
        quick = replace(params, learning_rate=search.rate)
        if ensembles:
            race.enter([pilot(replace(quick, mixture=x)) for x in ensembles])
            run_rounds(race, rounds, shown, stage="pilot runs")

    run(search.ensembles)
    if race.is_pressed_for_time:
        return race
    if search.chooses_rate and race.drop_neglectful_vectors():
        more = [x for x in search.for_each_output if all(x != y.ensemble for y in race.kept)]
    else:
        more = search.follow_ups.get(race.leader.ensemble, [])
    run(more)
    for _ in range(_MOST_MOVES if search.tries_neighbours else 0):
        if race.is_pressed_for_time or race.has_spent(race.entered, times=2):
            break
        leader, tried = race.leader, [each.ensemble for each in race.entered]
        run([x for x in auto.neighbours(leader.ensemble, params) if x not in tried])
        if not auto.has_moved(leader.board.best_loss, race.leader.board.best_loss):
            break
    return race


def _after(rounds: int, folds: Sequence[PreparedFold], params: BoostParams) -> Pilot:
    pilot = Pilot(folds, params, kept=0)
    for index in range(rounds):
        advance_together(pilot.trainers, index)
    return pilot


def _measure(
    trainers: Sequence[Boosting], margins: list[Array], params: BoostParams, shift_name: str | None
) -> tuple[BoostParams, dict[str, float]]:
    """With any shifts of the margins, and the scores of the ensemble with those."""
    if shift_name:
        params = params.shifted(shift_name, list(map(Boosting.best_shifts, trainers, margins)))
        margins = [x + np.array(params.shifts)[:, None] for x in margins]
    board = Scoreboard.mean_of(list(map(Boosting.scoreboard_at, trainers, margins)))
    board.record()
    return params, {name: score for name, [score] in board.history["valid"].items()}


def _allow_for_seen_rows(
    scores: dict[str, list[float]], rounds: int, pilot: Pilot, start: ModelData | None
) -> None:
    """An init_model that does better on the held-out rows than it expects may have learnt them.

    The last scores then move by that difference, and are NaN if it expects nothing."""
    if start is None or not start.n_rounds:
        return
    histories = [each.scoreboard.history["valid"] for each in pilot.trainers]
    gaps = {
        name: start.expected_loss.get(name, math.nan) - fmean(x[name][-1] for x in histories)
        for name in scores
    }
    first = next(iter(gaps.values())) * (-1 if pilot.board.higher_is_better else 1)
    if math.isnan(first) or first > 0:
        for name, gap in gaps.items():
            scores[name][rounds - 1] += gap


def _at_each_round(pilot: Pilot, reached: int, rounds: int) -> dict[str, list[float]]:
    """Its scores up to the round that is reached, each repeated for the rounds that go as far."""
    stages = [max((index + 1) * reached // rounds - 1, 0) for index in range(rounds)]
    return {name: [x[i] for i in stages] for name, x in pilot.board.history["valid"].items()}
