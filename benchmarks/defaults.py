"""Untuned Gradwood beside untuned CatBoost, LightGBM and XGBoost: loss, time and size.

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

import synthetic
from libraries import categories_of, held_out_loss, prepared
from more_tasks import ASIDE_TASKS, MORE_TASKS
from real_tasks import TASKS, Task
from workloads import Settings, Split

GROUPS = {
    "main": TASKS,
    "more": MORE_TASKS,
    "aside": ASIDE_TASKS,
    # Tables of numbers, on which CatBoost's models are smallest and quickest.
    "numbers": {
        name: (TASKS | MORE_TASKS | ASIDE_TASKS)[name]
        for name in ("cpu_activity", "satimage", "concrete", "power_grid", "proteins", "deliveries")
    },
    "classes": {
        "50 classes": Task("multiclass", "synthetic", lambda: synthetic.multiclass(10_667, 20, 50))
    },
    "large": {"million": Task("binary", "synthetic", lambda: synthetic.binary(1_333_334, 28))},
}
PEERS = ("catboost", "lightgbm", "xgboost")


def untuned(library: str, kind: str, X: Any, threads: int) -> Any:
    prefix, settings = {
        "gradwood": ("Boosted", {"n_jobs": threads, "verbose": False}),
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
    }[library]
    name = prefix + ("Regressor" if kind == "regression" else "Classifier")
    return getattr(import_module(library), name)(**settings)


def divide(X: Any, y: Any, seed: int) -> Split:
    order = np.random.default_rng(seed).permutation(len(y))
    order = order if len(y) > 1_000_000 else order[:40_000]
    train, test = np.split(order, [len(order) * 3 // 4])
    rows = getattr(X, "iloc", X)
    return Split(rows[train], y[train], rows[test], y[test])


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
    estimator.fit(data.X, data.y)
    seconds = time.perf_counter() - start
    return pickle.dumps(estimator), seconds


def measure(pickled: bytes, seconds: float, kind: Any, data: Split) -> Result:
    estimator = pickle.loads(pickled)
    predict = estimator.predict if kind == "regression" else estimator.predict_proba
    first, *later = timeit.repeat(lambda: predict(data.X_test), number=1, repeat=6)
    loss = held_out_loss(estimator, data, Settings(kind))
    return Result(loss, seconds, len(pickled), first, median(later))


def run_task(name: str, task: Task, options: argparse.Namespace) -> dict[str, Result]:
    """Each library's means over the splits."""
    X, y = task.load()
    is_slow = task.kind == "multiclass" and X.size > 100_000
    seeds = range(options.slow_splits if is_slow or len(y) > 1_000_000 else options.splits)

    def result(library: str, seed: int) -> Result:
        data, version = prepared(library, divide(X, y, seed)), import_module(library).__version__
        path = options.cache / f"{name} {seed} {library} {version} {options.threads}.pickle"
        if library == "gradwood" or not path.exists():
            path.write_bytes(pickle.dumps(fitted(library, task.kind, data, options.threads)))
        return measure(*pickle.loads(path.read_bytes()), task.kind, data)

    return {
        library: Result(*np.mean([result(library, seed) for seed in seeds], axis=0))
        for library in options.libraries
    }


def row(title: str, cells: Iterable[Any], form: str) -> str:
    return f"{title:28}" + "".join(f"{cell:>9{form}}" for cell in cells)


def summarise(library: str, results: list[dict[str, Result]]) -> None:
    ratios = np.array([np.divide(each[library], each["catboost"]) for each in results])
    ours, theirs = (sum(each[key].fit for each in results) for key in (library, "catboost"))
    print(row(f"{library}: geometric mean", map(geometric_mean, ratios.T), ".4f"))
    print(row(f"{library}: worst", ratios.max(axis=0), ".3f"))
    print(f"{library}: {ours:.1f} s of fits in all, {ours / theirs:.3f} of CatBoost's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--tasks", nargs="+", help="only these")
    parser.add_argument("--libraries", nargs="+", default=["gradwood", *PEERS])
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--slow-splits", type=int, default=1, help="where CatBoost takes minutes")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cache", type=Path, default=Path("build/defaults", platform.node()))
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
                print(row(f"{name}: CatBoost", each["catboost"], ".3g"))
                for library in others:
                    ratios = np.divide(each[library], each["catboost"])
                    print(row(f"  {library}", ratios, ".3f"), flush=True)
        for library in others if results else []:
            summarise(library, results)


if __name__ == "__main__":
    main()
