"""The sets that a training is scored on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from gradwood import _core
from gradwood._data.dataset import Dataset
from gradwood._data.joining import naming_part
from gradwood._data.schema import Schema
from gradwood._training.class_weights import class_weigher
from gradwood._training.holdout import hold_out
from gradwood._training.scoreboard import Watched
from gradwood._training.task import Task

OneSet: TypeAlias = Dataset | tuple[Any, Any]
Valid: TypeAlias = OneSet | Sequence[OneSet] | Mapping[str, OneSet] | None


def name_sets(valid: Valid) -> dict[str, Dataset]:
    named = entries_of(valid, Dataset)
    for name, entry in named.items():
        with naming_set(name):
            named[name] = entry if isinstance(entry, Dataset) else Dataset(*entry)
    return named


def entries_of(valid: Any, kind: type) -> dict[str, Any]:
    """By name, each a pair (X, y) or a dataset of that kind."""

    def is_pair(entry: Any) -> bool:
        return (
            isinstance(entry, tuple | list)
            and len(entry) == 2
            and not isinstance(entry[1], kind | tuple)
        )

    if isinstance(valid, Mapping):
        named: dict[str, Any] = {str(name): entry for name, entry in valid.items()}
    elif isinstance(valid, list | tuple) and not (isinstance(valid, tuple) and is_pair(valid)):
        named = {"valid" if len(valid) == 1 else f"valid_{i}": x for i, x in enumerate(valid)}
    else:
        named = {} if valid is None else {"valid": valid}
    for name, entry in named.items():
        if not isinstance(entry, kind) and not is_pair(entry):
            shown = "gradwood.dask.Dataset" if kind is not Dataset else "Dataset"
            raise TypeError(f"validation set {name!r} must be a {shown} or a pair (X, y)")
    return named


def check_undivided(data: Dataset, task: Task) -> None:
    """Before folds or a sample are drawn, in which an error would count only some of the rows."""
    if task.classes is None:
        labels = task.encode(data)
        task.engine_objective(labels).check(task.targets(data, labels))


def complete_sets(
    data: Dataset, sets: dict[str, Dataset], task: Task, params: dict[str, Any]
) -> tuple[Dataset, dict[str, Dataset]]:
    """The rows to train on and the sets: those given, else a holdout, else the rows themselves."""
    if sets:
        return data, sets
    if params["validation_fraction"] is None:
        return data, {} if params["eval_metric"] == "auto" else {"train": data._to_score()}
    check_undivided(data, task)
    rest, held = hold_out(
        data, params["validation_fraction"], params["random_state"], task.strata(data)
    )
    return rest, {"holdout": held}


def weigh_classes(
    data: Dataset, sets: dict[str, Dataset], task: Task, params: dict[str, Any]
) -> tuple[Dataset, dict[str, Dataset]]:
    weigh = class_weigher(task, data, params)
    weighted = {}
    for name, valid in sets.items():
        with naming_set(name):
            weighted[name] = weigh(valid)
    return weigh(data), weighted


def watch_sets(
    sets: dict[str, Dataset],
    data: Dataset,
    schema: Schema,
    task: Task,
    watch: Callable[[_core.Table, Dataset, Any], object],
) -> list[Watched]:
    """Calls watch(table, set, labels) for each set, whose errors then name it."""
    watched = []
    for name, valid in sets.items():
        with naming_set(name):
            if (valid._offsets is None) != (data._offsets is None):
                raise ValueError("give an offset to both it and the training data, or to neither")
            labels = task.encode(valid)
            watch(valid._in_memory()._table(schema), valid, labels)
        watched.append(Watched(name, labels, valid._weights))
    return watched


def naming_set(name: str) -> AbstractContextManager[None]:
    return naming_part(f"validation set {name!r}")
