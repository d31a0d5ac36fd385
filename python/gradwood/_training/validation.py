"""The sets that a training is scored on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from gradwood import _core
from gradwood._data.dataset import Dataset
from gradwood._data.joining import naming_part
from gradwood._data.schema import Schema
from gradwood._model import Model
from gradwood._threads import thread_count
from gradwood._training.class_weights import class_weigher
from gradwood._training.holdout import hold_out
from gradwood._training.scoreboard import Watched
from gradwood._training.task import Task
from gradwood._training.vetting import check_same_columns, is_trained_on

OneSet: TypeAlias = Dataset | tuple[Any, Any] | tuple[Any, Any, Any]
Valid: TypeAlias = OneSet | Sequence[OneSet] | Mapping[str, OneSet] | None


def name_sets(valid: Valid) -> dict[str, Dataset]:
    named = entries_of(valid, Dataset)
    for name, entry in named.items():
        with naming_set(name):
            named[name] = entry if isinstance(entry, Dataset) else Dataset(*entry)
    return named


def entries_of(valid: Any, kind: type) -> dict[str, Any]:
    """By name, each (X, y), (X, y, weight) or a dataset of that kind."""

    def is_pair(entry: Any) -> bool:
        return (
            isinstance(entry, tuple | list)
            and len(entry) in (2, 3)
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
            raise TypeError(
                f"validation set {name!r} must be a {shown}, a pair (X, y), or (X, y, weight)"
            )
    return named


def vet_sets(
    sets: dict[str, Dataset], data: Dataset, task: Task, given: dict[str, Any], start: Model | None
) -> tuple[dict[str, Dataset], bool]:
    """The sets, ending with the last one of new rows, and whether there is one.

    Rows that are trained on are only reported, and never tuned or stopped on."""
    if not sets:
        return sets, False
    threads = thread_count(given.get("n_jobs"))
    schema = data._schema() if start is None else start._schema
    for name, valid in sets.items():
        with naming_set(name):
            check_same_columns(valid, data, schema, threads)
    for name, valid in reversed(sets.items()):
        with naming_set(name):
            if not is_trained_on(valid, data, schema, task, threads):
                return {key: each for key, each in sets.items() if key != name} | {
                    name: valid
                }, True
    return sets, False


def check_undivided(data: Dataset, task: Task) -> None:
    """Before folds or a sample are drawn, in which an error would count only some of the rows."""
    if task.classes is None:
        labels = task.encode(data)
        task.engine_objective(labels).check(task.targets(data, labels))


def complete_sets(
    data: Dataset, sets: dict[str, Dataset], task: Task, params: dict[str, Any]
) -> tuple[Dataset, dict[str, Dataset]]:
    """The rows to train on, and the sets with any holdout. With none, the rows themselves."""
    if params["validation_fraction"] is None:
        is_asked = not sets and params["eval_metric"] != "auto"
        return data, {"train": data._to_score()} if is_asked else sets
    check_undivided(data, task)
    rest, held = hold_out(data, params["validation_fraction"], params, task.strata(data))
    return rest, {name: each for name, each in sets.items() if name != "holdout"} | {
        "holdout": held
    }


def validated_on(
    sets: dict[str, Dataset], params: dict[str, Any], *, has_valid: bool
) -> str | None:
    """The name of the set that speaks for new rows."""
    return list(sets)[-1] if has_valid or params["validation_fraction"] is not None else None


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
        classes = None if task.classes is None else task.classes.values()
        watched.append(Watched(name, labels, valid._weights, classes))
    return watched


def naming_set(name: str) -> AbstractContextManager[None]:
    return naming_part(f"validation set {name!r}")
