"""Pilot runs side by side: quick boosters on part of the rows, which are scored on the rest."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from gradwood._boosting.boosting import Boosting, advance_together
from gradwood._boosting.budget import Budget, size_of
from gradwood._boosting.training_data import TrainingData
from gradwood._data.rows import Rows
from gradwood._fit.scoreboard import Scoreboard
from gradwood._model.data import ModelData
from gradwood._params.ensemble import has_vector_leaves, sees_all_columns
from gradwood._params.resolved import BoostParams
from gradwood._presets import auto, rates
from gradwood._presets.situation import Search, Situation
from gradwood._types import Array

PreparedFold: TypeAlias = tuple[TrainingData, dict[str, Rows]]  # to train on, and one set to score

_FEWEST = 40  # rounds, before their cost ends the runs
_BYTES_OF_A_SCORE = 24  # in a model's history
_SHARE_OF_SIZE = 0.75  # that a pilot run may fill. The final rounds go further, on more rows
_SAFE_SIZE, _SAFE_TIME = 0.9, 0.85  # the shares of what a budget seems to allow that a plan takes
_TIME_FOR_ALL = 0.25  # of a time limit
_TIME_FOR_LEADER, _TIME_IF_REUSED = 0.4, 0.6  # of what the first round leaves of that


class Pilot:
    """One ensemble, on every fold. It keeps the first fold's trees of so many rounds."""

    def __init__(
        self,
        folds: Sequence[PreparedFold],
        params: BoostParams,
        kept: int,
        *,
        keeps_training_margins: bool = False,
    ) -> None:
        self.ensemble, self.kept = params.mixture, kept
        self.is_unencoded = sees_all_columns(self.ensemble)
        self.trainers = [
            Boosting(prepared.unencoded if self.is_unencoded else prepared, sets, params)
            for prepared, sets in folds
        ]
        for each in self.trainers:
            each.engine.keep_only(kept if each is self.trainers[0] else 0)
        self.board = Scoreboard.mean_of([each.scoreboard for each in self.trainers])
        self.losses: list[float] = []  # the best so far, after each round
        self.margins: list[Array] = []  # at the best round
        self.training_margins: list[Array] = []  # likewise, if it keeps them
        self._keeps_training_margins = keeps_training_margins
        self.rows = sum(len(prepared.data) for prepared, _ in folds)
        self.start_size = 0.0  # the bytes of any additive start, once `sizes` has seen one round
        self._first = folds[0][0].forest.rounds
        self._sizes: dict[int, int] = {}  # of its model, after some rounds

    @property
    def best_round(self) -> int:
        return self.board.best_round or 1

    @property
    def leaves_a_round(self) -> float:
        return self.trainers[0].engine.leaves / len(self.losses)

    def record(self) -> None:
        self.board.record()
        self.losses.append(self.board.best_loss)
        if self.best_round == len(self.losses):
            self.margins = [each.last_margins() for each in self.trainers]
            if self._keeps_training_margins:
                self.training_margins = [each.training_margins() for each in self.trainers]

    def model(self, rounds: int) -> ModelData:
        """Of the first fold, for training to go on from."""
        model = self.trainers[0].model(rounds, keeps_categories=True)
        history = {"valid": self.board.history["fold_0"]}
        return model.revised(metadata=replace(model.metadata, history=history))

    def squared_errors(self) -> Array:
        return np.hstack(list(map(Boosting.squared_errors, self.trainers, self.margins)))

    def sizes(self) -> tuple[float, float]:
        """The bytes of its model's file without any round, and for each, as lately measured."""
        last = 1 << len(self.losses).bit_length() - 1
        for rounds in {last // 2, last} - self._sizes.keys():
            model = self.trainers[0].model(self._first + rounds)
            self._sizes[rounds] = size_of(model) + rounds * _BYTES_OF_A_SCORE
        each = max((self._sizes[last] - self._sizes[last // 2]) / (last - last // 2), 1)
        if last == 1 and not self._first and any(x.additive_penalty for x in self.ensemble or ()):
            engine = self.trainers[0].engine
            self.start_size = each * (1 - engine.leaves / engine.forest(1).n_leaves)
            each -= self.start_size
        return self._sizes[last] - last * each, each


def _rounds_within(size: float, pilots: Sequence[Pilot]) -> float:
    """That an ensemble of these can have in so many bytes."""
    if size == math.inf:
        return size
    fixed, each = zip(*(pilot.sizes() for pilot in pilots), strict=True)
    own = sum(pilot.start_size for pilot in pilots) - max(x.start_size for x in pilots)
    return float((size - max(fixed) - own) / sum(each))


class Race:
    """A `Trainer` of several pilot runs, which drops those that fall behind."""

    def __init__(
        self, search: Search, situation: Situation, start: ModelData | None, budget: Budget
    ) -> None:
        self.running, self.kept, self.entered = list[Pilot](), list[Pilot](), list[Pilot]()
        self._search, self._situation, self._start, self._budget = search, situation, start, budget
        self._heat = list[Pilot]()  # those that entered last
        self.scoreboard = Scoreboard({}, higher_is_better=False)
        self._seconds, self._rows = 0.0, 0  # that the boosters have spent, and passed over
        self._deadline = math.inf  # for the leader, as a share of the time

    @property
    def leader(self) -> Pilot:
        return min(self.kept, key=lambda pilot: pilot.board.best_loss)

    @property
    def is_pressed_for_time(self) -> bool:
        return self._budget.spent > _TIME_FOR_ALL

    def enter(self, pilots: list[Pilot]) -> None:
        self.running, self.kept = pilots, [*self.kept, *pilots]
        self.entered, self._heat = [*self.entered, *pilots], pilots

    def advance(self, index: int) -> None:
        began, trainers = time.monotonic(), [x for each in self.running for x in each.trainers]
        advance_together(trainers, index)
        self._seconds += time.monotonic() - began
        if not self._rows:
            # However slow the start was, the leader must run long enough to tell how far to go.
            share = _TIME_IF_REUSED if self._search.may_be_reused else _TIME_FOR_LEADER
            self._deadline = share + (1 - share) * self._budget.spent
        self._rows += sum(pilot.rows for pilot in self.running)
        for pilot in self.running:
            pilot.record()
        if self._budget.size < math.inf and len(self.running[0].losses) == 1:
            sizes = {pilot: sum(pilot.sizes()) for pilot in self.kept}
            most = max(_SAFE_SIZE * self._budget.size, min(sizes.values()))
            self.kept = [pilot for pilot in self.kept if sizes[pilot] <= most]
        self.kept = [x for x in self.kept if not self._is_out(x)] or self.kept
        if self.is_pressed_for_time and len(self.running) > 1:
            self.kept = [self.leader]
        self.running = [x for x in self.running if x in self.kept and self._goes_on(x)]
        rounds = len(self.running[0].losses) if self.running else 0
        if rounds == self._search.rounds or (rounds >= _FEWEST and self.has_spent(self._heat)):
            self.running = []

    def has_spent(self, pilots: Sequence[Pilot], times: int = 1) -> bool:
        """Whether those have cost so many times what the search allows."""
        costs = (
            auto.cost_of_round(x.ensemble, x.leaves_a_round, self._situation)
            * (len(x.losses) * len(x.trainers))
            for x in pilots
        )
        return sum(costs) > times * self._search.most_cost

    def rounds_allowed(self, pilots: Sequence[Pilot], rows: int) -> float:
        """By the budget, for an ensemble of these on so many rows."""
        seconds = len(pilots) * rows * self._seconds / self._rows
        left = _SAFE_TIME * self._budget.seconds * (1 - self._budget.spent)
        by_time = left / seconds if seconds else math.inf
        return min(_SAFE_SIZE * _rounds_within(self._budget.size, pilots), by_time)

    def drop_neglectful_vectors(self) -> bool:
        """Drops those with vector leaves, and says so, if their best lets down some output."""
        if not (vectors := [x for x in self.kept if has_vector_leaves(x.ensemble)]):
            return False
        errors = min(vectors, key=lambda pilot: pilot.board.best_loss).squared_errors()
        rivals = (x for x in self.entered if not has_vector_leaves(x.ensemble))
        if not any(auto.neglects_an_output(errors, x.squared_errors()) for x in rivals):
            return False
        self.kept = [pilot for pilot in self.kept if pilot not in vectors]
        return True

    def far_enough(self, pilot: Pilot) -> int:
        """Its best round, or a guess at that if it was cut short while it still gained."""
        is_cut = self._is_gaining(pilot) and not self.is_full(pilot)
        return auto.extrapolated(pilot.losses, pilot.best_round) if is_cut else pilot.best_round

    def rounds_needed(self, pilot: Pilot) -> float:
        """For nearly all that it can gain, which is unknown if it was cut short."""
        return math.inf if self._is_gaining(pilot) else rates.rounds_needed(pilot.losses)

    def is_full(self, pilot: Pilot) -> bool:
        rounds, most = len(pilot.losses), _rounds_within(self._budget.size, [pilot])
        return rounds >= _SHARE_OF_SIZE * most or rounds + 1 > _SAFE_SIZE * most

    def _goes_on(self, pilot: Pilot) -> bool:
        has_time = self._budget.spent < self._deadline
        return has_time and self._is_gaining(pilot) and not self.is_full(pilot)

    def _is_gaining(self, pilot: Pilot) -> bool:
        return len(pilot.losses) - pilot.best_round < self._search.patience

    def _is_out(self, pilot: Pilot) -> bool:
        if not (others := [x.losses for x in self.kept if x is not pilot]):
            return False
        rival = min(others, key=lambda losses: losses[-1])
        is_hopeless = pilot in self.running and auto.is_hopeless(pilot.losses, rival)
        return is_hopeless or auto.is_unneeded(pilot.ensemble, pilot.losses, rival)

    def model(self, rounds: int) -> ModelData | None:
        """For Ctrl-C: the init_model, or the leader's first rounds as a draft."""
        if not self.running or self._start is not None:
            return self._start
        leader, trainer = self.leader, self.leader.trainers[0]
        trainer.metadata = replace(trainer.metadata, is_draft=True)
        return trainer.model(min(leader.best_round, len(leader.losses)))
