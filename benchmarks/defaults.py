"""The three presets beside untuned CatBoost, LightGBM and XGBoost, and tuned LightGBM.

A split takes up to 40,000 random rows, trains on three quarters and scores the rest. The peers'
fits are cached for this machine, so run them while it is idle. Predictions are timed in every run.
"""

from __future__ import annotations

import argparse
import pickle
import platform
import time
import timeit
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame
from pandas.util import hash_pandas_object

import synthetic
from aside_tasks import ASIDE_TASKS
from chart import draw_loss_against_time
from further_tasks import FURTHER_TASKS
from libraries import categories_of, held_out_loss, prepared
from more_tasks import MORE_TASKS
from real_tasks import TASKS, Task
from tuned_lightgbm import tuned_lightgbm
from workloads import Settings, Split

GROUPS = {
    "main": TASKS,
    "more": MORE_TASKS,
    "further": FURTHER_TASKS,
    "aside": ASIDE_TASKS,
    # Tables of numbers, on which CatBoost's models are smallest and quickest.
    "numbers": {
        name: (TASKS | MORE_TASKS)[name]
        for name in ("cpu_activity", "satimage", "concrete", "power_grid", "proteins", "deliveries")
    },
    "classes": {
        "50 classes": Task("multiclass", "synthetic", lambda: synthetic.multiclass(10_667, 20, 50))
    },
    "large": {"million": Task("binary", "synthetic", lambda: synthetic.binary(1_333_334, 28))},
}
ALL_TASKS = {name: task for group in GROUPS.values() for name, task in group.items()}
PRESETS, PEERS, TUNED = ("fast", "auto", "best"), ("catboost", "lightgbm", "xgboost"), "tuned"


def package_of(library: str) -> str:
    return "gradwood" if library in PRESETS else "lightgbm" if library == TUNED else library


def untuned(library: str, kind: str, X: Any, threads: int) -> Any:
    """A preset's name stands for Gradwood."""
    prefix, settings = {
        "gradwood": ("Boosted", {"preset": library, "n_jobs": threads, "verbose": False}),
        "lightgbm": ("LGBM", {"n_jobs": threads, "verbose": -1}),
        "xgboost": ("XGB", {"n_jobs": threads, "enable_categorical": True}),
        "catboost": (
            "CatBoost",
            {
                "thread_count": threads,
                "verbose": False,
                "allow_writing_files": False,
                "cat_features": categories_of(X),
            },
        ),
    }[package_of(library)]
    name = prefix + ("Regressor" if kind == "regression" else "Classifier")
    return getattr(import_module(package_of(library)), name)(**settings)


def divide(X: Any, y: Any, seed: int) -> Split:
    order = np.random.default_rng(seed).permutation(len(y))
    order = order if len(y) > 1_000_000 else order[:40_000]
    train, test = np.split(order, [len(order) * 3 // 4])
    rows = getattr(X, "iloc", X)
    return Split(rows[train], y[train], rows[test], y[test])


def without_copies(data: Split) -> Split:
    """Without the held-out rows that training has too, which a model can learn by heart."""
    seen, held_out = (hash_pandas_object(DataFrame(X), index=False) for X in (data.X, data.X_test))
    is_new = ~np.isin(held_out, seen)
    return Split(data.X, data.y, data.X_test[is_new], data.y_test[is_new])


class Result(NamedTuple):
    loss: float
    fit: float  # seconds
    size: float  # bytes, pickled
    first: float  # seconds of the first prediction of the held-out rows, after loading
    predict: float  # and of later ones


def fitted(library: str, kind: Any, data: Split, threads: int) -> tuple[bytes, float]:
    """The pickled estimator, and the seconds that it took."""
    estimator = untuned(library, kind, data.X, threads)
    start = time.perf_counter()
    if library == TUNED:
        estimator = tuned_lightgbm(kind, data.X, data.y, threads)
    else:
        estimator.fit(data.X, data.y)
    seconds = time.perf_counter() - start
    return pickle.dumps(estimator), seconds


def measure(pickled: bytes, seconds: float, kind: Any, data: Split) -> Result:
    estimator = pickle.loads(pickled)
    predict = estimator.predict if kind == "regression" else estimator.predict_proba
    first, *later = timeit.repeat(lambda: predict(data.X_test), number=1, repeat=6)
    loss = held_out_loss(estimator, data, Settings(kind))
    return Result(loss, seconds, len(pickled), first, median(later))


Results = dict[str, list[Result]]  # of each library, for each split


def run_task(name: str, task: Task, options: argparse.Namespace) -> Results:
    X, y = task.load()
    is_slow = (task.kind == "multiclass" and X.size > 100_000) or len(y) > 1_000_000

    def result(library: str, seed: int) -> Result:
        data = prepared(library, divide(X, y, seed))
        version = import_module(package_of(library)).__version__
        path = options.cache / f"{name} {seed} {library} {version} {options.threads}.pickle"
        if library in PRESETS or not path.exists():
            path.write_bytes(pickle.dumps(fitted(library, task.kind, data, options.threads)))
        scored = without_copies(data) if options.without_copies else data
        return measure(*pickle.loads(path.read_bytes()), task.kind, scored)

    return {
        library: [
            result(library, seed)
            for seed in range(
                options.slow_splits if is_slow or library == TUNED else options.splits
            )
        ]
        for library in options.libraries
    }


def ratios(results: Results, library: str, rival: str) -> Result:
    """Of their means over the splits that both had."""
    ours, theirs = np.mean(list(zip(results[library], results[rival], strict=False)), axis=0)
    return Result(*ours / theirs)


def row(title: str, cells: Iterable[Any], form: str) -> str:
    return f"{title:36}" + "".join(f"{cell:>9{form}}" for cell in cells)


def summarise(results: list[Results], library: str, rival: str) -> Result:
    each = np.array([ratios(task, library, rival) for task in results])
    means = Result(*map(geometric_mean, each.T))
    print(row(f"{library} over {rival}: mean", means, ".4f"))
    print(row(f"{library} over {rival}: worst", each.max(axis=0), ".3f"))
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--tasks", nargs="+", help="only these")
    parser.add_argument("--libraries", nargs="+", default=[*PRESETS, *PEERS, TUNED])
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--slow-splits", type=int, default=1, help="where a peer takes minutes")
    parser.add_argument("--without-copies", action="store_true", help="score new rows alone")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cache", type=Path, default=Path("build/defaults", platform.node()))
    parser.add_argument("--chart", help="a file for the last group's loss against time")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    others = [library for library in options.libraries if library != "catboost"]
    options.libraries = ["catboost", *others]

    for group in options.groups:
        print("\n" + row(f"{group}, over CatBoost's", Result._fields, ""))
        results = []
        for name, task in GROUPS[group].items():
            if name in (options.tasks or [name]):
                results.append(each := run_task(name, task, options))
                print(row(f"{name}: CatBoost", np.mean(each["catboost"], axis=0), ".3g"))
                for library in others:
                    print(row(f"  {library}", ratios(each, library, "catboost"), ".3f"), flush=True)
        if not results:
            continue
        means = {library: summarise(results, library, "catboost") for library in others}
        for pair in (("fast", "lightgbm"), ("best", TUNED)):
            if {*pair} <= {*others}:
                summarise(results, *pair)
        if options.chart:
            points = {library: (x.fit, x.loss) for library, x in means.items()}
            draw_loss_against_time(points | {"catboost": (1, 1)}, len(results), options.chart)


if __name__ == "__main__":
    main()
