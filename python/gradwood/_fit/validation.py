"""The rows that a fit learns from, and the sets that it is scored on."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from gradwood import _core
from gradwood._data.joining import naming_part
from gradwood._data.rows import Rows
from gradwood._fit.class_weights import class_weigher
from gradwood._fit.holdout import hold_out
from gradwood._fit.scoreboard import Watched
from gradwood._fit.task import Task
from gradwood._fit.vetting import check_same_columns, is_trained_on
from gradwood._model.data import ModelData
from gradwood._params.resolved import LossParams, Params
from gradwood._params.rules import BadParameter
from gradwood._table.schema import Schema


@dataclass(frozen=True)
class Problem:
    """What to learn, from which rows, and what to score."""

    task: Task
    data: Rows
    sets: dict[str, Rows]
    validated_on: str | None = None  # the last set, if it speaks for new rows

    @classmethod
    def of(
        cls, task: Task, data: Rows, sets: dict[str, Rows], start: ModelData | None, threads: int
    ) -> Problem:
        """A set of rows that are trained on is only reported, and never tuned or stopped on."""
        if not sets:
            return cls(task, data, sets)
        schema = data.schema() if start is None else start.schema_for(data)
        for name, valid in sets.items():
            with naming_set(name):
                check_same_columns(valid, data, schema, threads)
        for name, valid in reversed(sets.items()):
            with naming_set(name):
                if not is_trained_on(valid, data, schema, task, threads):
                    return cls(task, data, sets).validating_on(name, valid)
        return cls(task, data, sets)

    @property
    def has_valid(self) -> bool:
        return self.validated_on is not None

    def validating_on(self, name: str, valid: Rows) -> Problem:
        others = {key: each for key, each in self.sets.items() if key != name}
        return replace(self, sets=others | {name: valid}, validated_on=name)

    def with_class_weights(self, params: Params) -> Problem:
        weigh, weighted = class_weigher(self.task, self.data, params), {}
        for name, valid in self.sets.items():
            with naming_set(name):
                weighted[name] = weigh(valid)
        return replace(self, data=weigh(self.data), sets=weighted)

    def with_holdout(self, params: LossParams, *, minds_copies: bool = True) -> Problem:
        """Without a `validation_fraction` or any set, an `eval_metric` scores the training rows."""
        data, task = self.data, self.task
        if params.validation_fraction is None:
            is_asked = not self.sets and params.is_given("eval_metric")
            return replace(self, sets={"train": data.to_score()}) if is_asked else self
        check_undivided(data, task)
        rest, held = hold_out(
            data, params.validation_fraction, params, task.strata(data), minds_copies=minds_copies
        )
        return replace(self, data=rest).validating_on("holdout", held)


def check_can_stop(params: LossParams, *, stops: bool, has_valid: bool) -> None:
    if stops and not has_valid and params.validation_fraction is None:
        raise BadParameter(
            "early_stopping_rounds needs rows to validate on; give a validation set "
            "(valid= or eval_set=), a validation_fraction or folds"
        )


def check_undivided(data: Rows, task: Task) -> None:
    """Before folds or a sample are drawn, in which an error would count only some of the rows."""
    if task.classes is None:
        labels = task.encode(data)
        task.engine_objective(labels).check(task.targets(data, labels))


def reader(schema: Schema) -> Callable[[Rows], _core.Table]:
    """Of validation sets. It reads each once, however many trainings watch it."""
    return cache(lambda valid: valid.in_memory().table(schema))


def watch_sets(
    sets: dict[str, Rows],
    data: Rows,
    read: Callable[[Rows], _core.Table],
    task: Task,
    watch: Callable[[_core.Table, Rows, Any], object],
) -> list[Watched]:
    """Calls watch(read(set), set, labels) for each set, whose errors then name it."""
    watched = []
    for name, valid in sets.items():
        with naming_set(name):
            if (valid.offsets is None) != (data.offsets is None):
                raise ValueError("give an offset to both it and the training data, or to neither")
            labels = task.encode(valid)
            watch(read(valid), valid, labels)
        classes = None if task.classes is None else task.classes.values()
        watched.append(Watched(name, labels, valid.weights, classes))
    return watched


def naming_set(name: str) -> AbstractContextManager[None]:
    return naming_part(f"validation set {name!r}")
