"""One training of boosted trees, from its rows to the engine's boosters and back to a model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.source import Source
from gradwood._model import Model, assemble
from gradwood._training.given import for_the_record
from gradwood._training.ground import Ground
from gradwood._training.mixture import members_of
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Task
from gradwood._training.validation import watch_sets
from gradwood.optim._schedules import rate_at


class Boosting:
    def __init__(
        self,
        ground: Ground,
        sets: dict[str, Dataset],
        params: dict[str, Any],
        given: Collection[str],
        scoreboard_of: Callable[..., Scoreboard] = Scoreboard.of,
    ) -> None:
        self._ground, self._rate = ground, params["learning_rate"]
        task, objective, start = ground.task, ground.objective, ground.init_model
        self._drops_unneeded = params.get("_drops_unneeded", True)
        self._shifts = _checked_shifts(params, task)
        first_forest = ground.start
        if start is not None and self._shifts and start.params.get("quantile_shifts"):
            first_forest = _with_base(first_forest, start._notes()["unshifted_base"])
        params = ground.constrained(params)
        members = members_of(params)
        self._paces = [member["_pace"] for member in members]
        self.engine = _core.Mixture(
            ground.table,
            ground.targets,
            objective,
            first_forest,
            members,
            params["random_state"],
            ground.threads,
            ground.data._peers,
            ground.data._table(ground.schema) if ground.unencoded_rounds else None,
        )
        if ground.served is not None:
            self.engine.count_rows_in(ground.served)
        self._targets: list[_core.Targets] = []
        self._sets = list(sets.values())
        self._watched = watch_sets(
            sets,
            ground.data,
            ground.schema,
            task,
            lambda X, rows, y: self._watch(X, task.targets(rows, y, offsets=self._shifted(rows))),
        )
        self._metrics = task.metrics(objective, params["eval_metric"])
        self.notes = for_the_record(
            task.recorded_in(params) | {"eval_metric": self._metrics}, given
        )
        if ground.schema.levels and not ground.replaces_categories:
            self.notes["has_raw_categories"] = True
        if task.is_one_query:
            self.notes["is_one_query"] = True
        self.scoreboard = scoreboard_of(self.engine, objective, self._watched, self._metrics)
        if sets and start is not None and start.n_rounds > 0:
            self.scoreboard.resume(start.history, start.n_rounds)

    def advance(self, index: int) -> None:
        advance_together([self], index)

    def rates(self, index: int) -> list[float]:
        rate = rate_at(self._rate, index)
        if rate >= 2 and not callable(self._ground.task.objective):
            raise BadParameter(
                f"learning_rate is {rate:g}, but from 2 up each tree overshoots by more than it "
                "corrects; use at most 1"
            )
        return [rate * pace for pace in self._paces]

    def follow(self, source: Source, offsets: Array | None) -> Callable[[], Array]:
        """What gives the margins of more rows, as they are after the latest round."""
        self._watch(
            self._ground.schema.encode(source),
            _core.Targets(np.zeros(0), None, offsets, None, None, None),
        )
        return partial(self.engine.margins, len(self._targets) - 1)

    def last_margins(self) -> Array:
        """Of the set that decides."""
        return self.engine.margins(len(self._watched) - 1)

    def best_shifts(self, margins: Array) -> list[float]:
        """What to add to these margins of the set that decides, for the least loss."""
        task, valid = self._ground.task, self._sets[-1]
        targets = task.targets(valid, task.encode(valid), offsets=margins.T)
        return self._ground.objective.intercept(targets, 1)

    def scoreboard_at(self, margins: Array) -> Scoreboard:
        """Of the set that decides, at other margins."""
        objective = self._ground.objective
        scored = _Scored(objective, self._targets[-1], _core.respond(objective.link, margins))
        return Scoreboard.of(scored, objective, self._watched[-1:], self._metrics)

    def model(self, rounds: int) -> Model:
        ground = self._ground
        forest = ground.on_own_columns(self.engine.forest(rounds))
        notes = {"history": self.scoreboard.for_the_record} | self.notes
        if self._shifts:
            notes["unshifted_base"] = forest.base
            forest = _with_base(forest, np.add(forest.base, self._shifts).tolist())
        return assemble(
            forest,
            ground.objective.link,
            ground.schema,
            ground.task.classes,
            needs_offsets=ground.data._offsets is not None,
            notes=notes,
            trained_rows=ground.data._rows_of_all_peers() if self._drops_unneeded else None,
        )

    def _shifted(self, valid: Dataset) -> Array | None:
        """Its offsets, with what the model adds to the trees."""
        if not self._shifts:
            return None
        shifts: Array = np.tile(self._shifts, (len(valid), 1))
        return shifts if valid._offsets is None else shifts + valid._offsets

    def _watch(self, table: _core.Table, targets: _core.Targets) -> None:
        original = table if self._ground.unencoded_rounds else None
        self.engine.watch(self._ground.restated(table), targets, original)
        self._targets.append(targets)


def _checked_shifts(params: dict[str, Any], task: Task) -> list[float]:
    if (shifts := params["quantile_shifts"]) is None:
        return []
    if task.objective != "quantile" or len(shifts) != task.outputs:
        raise BadParameter("quantile_shifts needs objective='quantile', and one value an output")
    return list(shifts)


def _with_base(forest: _core.Forest, base: list[float]) -> _core.Forest:
    return forest.mapped([1.0] * len(base), base)


def advance_together(trainings: Sequence[Boosting], index: int) -> None:
    """A round of each, shared among the threads."""
    _core.Mixture.boost(
        [each.engine for each in trainings],
        [rate for each in trainings for rate in each.rates(index)],
    )


class _Scored:
    def __init__(
        self, objective: _core.Objective, targets: _core.Targets, responses: Array
    ) -> None:
        self._objective, self._targets, self._responses = objective, targets, responses

    def score(self, watched: int, metric: str, /) -> float:
        return self._objective.score(metric, self._targets, self._responses)

    def responses(self, watched: int, /) -> Array:
        return self._responses
