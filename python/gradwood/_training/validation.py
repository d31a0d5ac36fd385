"""The sets that a training is scored on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from gradwood import _core
from gradwood._data.dataset import Dataset
from gradwood._data.schema import Schema
from gradwood._training.class_weights import class_weigher
from gradwood._training.holdout import hold_out
from gradwood._training.scoreboard import Watched
from gradwood._training.task import Task

OneSet: TypeAlias = Dataset | tuple[Any, Any]
Valid: TypeAlias = OneSet | Sequence[OneSet] | Mapping[str, OneSet] | None


def name_sets(valid: Valid) -> dict[str, Dataset]:
    def is_pair(entry: Any) -> bool:
        return (
            isinstance(entry, tuple | list)
            and len(entry) == 2
            and not isinstance(entry[1], Dataset | tuple)
        )

    if isinstance(valid, Mapping):
        named: dict[str, Any] = {str(name): entry for name, entry in valid.items()}
    elif isinstance(valid, list | tuple) and not (isinstance(valid, tuple) and is_pair(valid)):
        named = {"valid" if len(valid) == 1 else f"valid_{i}": x for i, x in enumerate(valid)}
    else:
        named = {} if valid is None else {"valid": valid}
    for name, entry in named.items():
        if not isinstance(entry, Dataset):
            if not is_pair(entry):
                raise TypeError(f"validation set {name!r} must be a Dataset or a pair (X, y)")
            with naming_set(name):
                named[name] = Dataset(*entry)
    return named


def complete_sets(
    data: Dataset, sets: dict[str, Dataset], task: Task, params: dict[str, Any]
) -> tuple[Dataset, dict[str, Dataset]]:
    """The rows to train on and the sets: those given, else a holdout, else the rows themselves."""
    if sets:
        return data, sets
    if params["validation_fraction"] is None:
        return data, {} if params["eval_metric"] == "auto" else {"train": data}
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
            watch(valid._table(schema), valid, labels)
        watched.append(Watched(name, labels, valid._weights))
    return watched


@contextmanager
def naming_set(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in validation set {name!r}: {error}") from None
