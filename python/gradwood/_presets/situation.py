"""What a preset is told of a fit, and what it says of the pilot runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from gradwood._data.weights import typical_weight
from gradwood._fit.loop import Callbacks
from gradwood._fit.validation import Problem
from gradwood._model.data import ModelData
from gradwood._params.ensemble import Members
from gradwood._params.resolved import BoostParams
from gradwood._params.schedules import Rate
from gradwood._presets.effort import EFFORTS, Effort

_LARGE_ROWS, _LARGE_WORK = 200_000, 1e8


@dataclass(frozen=True)
class Situation:
    effort: Effort
    objective: Any
    rows: int
    width: int  # the values in a row
    outputs: int
    targets: int  # the columns of y
    tail: float | None  # for quantiles, the least share of the labels beyond any of them
    shift_name: str | None  # see `Task`
    is_smooth: bool  # likewise
    rarest_share: Callable[[], float]  # of the lightest class
    typical_weight: float  # the median, once rescaled, times any small hessian of the labels
    is_continued: bool  # from an init_model
    has_pairs: bool  # among its derived features
    has_texts: bool  # likewise
    has_valid: bool
    patience: int | None  # of an early-stopping callback

    @classmethod
    def of(
        cls, problem: Problem, preset: str, start: ModelData | None, callbacks: Callbacks
    ) -> Situation:
        data, task = problem.data, problem.task
        return cls(
            effort=EFFORTS[preset].for_work(len(data) * data.source.width * task.outputs),
            objective=task.objective,
            rows=len(data),
            width=data.source.width,
            outputs=task.outputs,
            targets=task.columns if task.outputs > 1 else 1,
            tail=task.tail,
            shift_name=task.shift_name,
            is_smooth=task.is_smooth,
            rarest_share=lambda: task.rarest_share(data),
            typical_weight=typical_weight(data.some_weights()) * min(10 * task.curvature(data), 1),
            is_continued=start is not None,
            has_pairs=any(each.is_pair for each in data.derived),
            has_texts=any(each.is_text for each in data.derived),
            has_valid=problem.has_valid,
            patience=callbacks.patience,
        )

    @property
    def work(self) -> int:
        return self.rows * self.width * self.outputs

    @property
    def is_tall(self) -> bool:
        return self.rows >= _LARGE_ROWS

    @property
    def is_large(self) -> bool:
        return self.is_tall or self.work > _LARGE_WORK

    @property
    def allows_residual_forest(self) -> bool:
        """A text's score is out of fold in training, so a copy would not meet its row by that."""
        return self.is_smooth and not self.has_texts

    def own_patience(self, params: BoostParams) -> int | None:
        """The least that the user asked for, by a callback or by the parameter."""
        given = params.early_stopping_rounds if params.is_given("early_stopping_rounds") else None
        return min(filter(None, (self.patience, given)), default=None)


@dataclass(frozen=True)
class Search:
    """How the pilot runs go."""

    ensembles: list[Members]  # one for each
    rate: Rate
    rounds: int
    patience: int
    chooses_rate: bool = False  # and the ensemble; or else only the rounds
    shift_name: str | None = None  # of a parameter that they measure
    follow_ups: dict[Members, list[Members]] = field(default_factory=dict)  # if that one wins
    for_each_output: list[Members] = field(default_factory=list)  # if vector leaves fail one
    most_cost: float = math.inf  # of the runs that go side by side
    drops_columns: bool = False  # that hold only noise
    tries_neighbours: bool = False  # of the leader, unless the runs have cost twice that
    tries_residual_forest: bool = False
    may_be_reused: bool = False  # the leader's trees, if time is short

    def without(self, setting: str) -> Search:
        """With none of its boosters having that."""

        def changed(ensemble: Members) -> Members:
            return ensemble and tuple(each.without(setting) for each in ensemble)

        return replace(
            self,
            ensembles=list(dict.fromkeys(map(changed, self.ensembles))),
            follow_ups={changed(x): list(map(changed, y)) for x, y in self.follow_ups.items()},
            for_each_output=list(map(changed, self.for_each_output)),
        )


class Preset(Protocol):
    """A module with these two functions."""

    def choose(self, params: BoostParams, situation: Situation, /) -> BoostParams:
        """What it fills in before any pilot run."""

    def search(self, params: BoostParams, situation: Situation, /) -> Search: ...
