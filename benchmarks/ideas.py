"""What each idea of preset="auto" is worth: the held-out loss and the CPU time without it."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from statistics import geometric_mean
from typing import Any
from unittest import mock

import numpy as np

from defaults import divide, measure
from gradwood._data.dataset import Dataset
from gradwood._training import auto, planning, train
from gradwood._training.holdout import hold_out
from gradwood._training.mixture import SHAPES
from more_tasks import MORE_TASKS
from real_tasks import TASKS

Change = AbstractContextManager[Any]


def only(*shapes: str) -> Change:
    return mock.patch.dict(SHAPES, {name: SHAPES[name] for name in shapes}, clear=True)


def choosing(**params: Any) -> Change:
    choose = auto._choose_trees
    return mock.patch.object(auto, "_choose_trees", lambda *given: choose(*given) | params)


def on_four_fifths() -> Change:
    plan, run = train._Training._plan, train._Training.run_planned

    def run_on_part(training: Any, data: Dataset, sets: Any) -> Any:
        with mock.patch.object(train._Training, "_plan", return_value=plan(training, data)):
            part = hold_out(data, 0.2, training.planner.params, training.task.strata(data))[0]
            return run(training, part, sets)

    return mock.patch.object(train._Training, "run_planned", run_on_part)


WITHOUT: dict[str, Callable[[], Change]] = {
    "stand-ins for categories": lambda: mock.patch.object(
        planning, "fit_encoding", return_value=None
    ),
    "several shapes": lambda: only("deep"),
    "symmetric trees": lambda: only("deep", "shallow", "random"),
    "random thresholds": lambda: only("deep", "shallow", "symmetric"),
    "smoothed leaves": lambda: mock.patch.dict(
        SHAPES, {name: shape | {"_smoothing": 0.0} for name, shape in SHAPES.items()}
    ),
    "slower final rounds": lambda: mock.patch.multiple(auto, _SLOWER=1.0, _FURTHER=1.0),
    "sampled rows": lambda: choosing(subsample=1.0),
    "all rows at the end": on_four_fifths,
}


def main() -> None:
    tasks = {k: v for k, v in (TASKS | MORE_TASKS).items() if k not in ("rodents", "mnist_5k")}
    splits = {name: divide(*task.load(), seed=0) for name, task in tasks.items()}

    def run(change: Change) -> tuple[Any, float]:
        start = time.process_time()
        with change:
            losses = [measure("gradwood", tasks[x].kind, splits[x], threads=1)[0] for x in tasks]
        return np.array(losses), time.process_time() - start

    losses, seconds = run(nullcontext())
    print(f"{len(tasks)} tasks\n{'Without':26}{'loss':>7}{'time':>7}  worst")
    for idea, change in WITHOUT.items():
        own_losses, own_seconds = run(change())
        ratios = own_losses / losses
        print(
            f"{idea:26}{geometric_mean(ratios):7.3f}{own_seconds / seconds:7.2f}  "
            f"{ratios.max():.3f} ({list(tasks)[ratios.argmax()]})",
            flush=True,
        )


if __name__ == "__main__":
    main()
