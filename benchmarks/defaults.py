"""Untuned Gradwood beside untuned CatBoost, LightGBM and XGBoost: held-out loss, and time.

A split takes up to 40,000 random rows, trains on three quarters and scores the rest. The peers'
results are cached for this machine, so run them while it is idle.
"""

from __future__ import annotations

import argparse
import json
import platform
import time
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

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


def measure(library: str, kind: Any, data: Split, threads: int) -> list[float]:
    """The loss and the seconds."""
    data = prepared(library, data)
    estimator = untuned(library, kind, data.X, threads)
    start = time.perf_counter()
    estimator.fit(data.X, data.y)
    seconds = time.perf_counter() - start
    return [held_out_loss(estimator, data, Settings(kind)), seconds]


def run_task(name: str, task: Task, options: argparse.Namespace) -> dict[str, tuple[float, float]]:
    """Each library's mean loss and seconds over the splits."""
    X, y = task.load()
    is_slow = task.kind == "multiclass" and X.size > 100_000
    seeds = range(options.slow_splits if is_slow or len(y) > 1_000_000 else options.splits)

    def result(library: str, seed: int) -> list[float]:
        version = import_module(library).__version__
        path = options.cache / f"{name} {seed} {library} {version} {options.threads}.json"
        if library != "gradwood" and path.exists():
            return list(json.loads(path.read_text()))
        measured = measure(library, task.kind, divide(X, y, seed), options.threads)
        path.write_text(json.dumps(measured))
        return measured

    runs = {library: [result(library, seed) for seed in seeds] for library in options.libraries}
    return {key: (mean(r[0] for r in rs), mean(r[1] for r in rs)) for key, rs in runs.items()}


def summarise(library: str, results: dict[str, Any], tasks: dict[str, Task]) -> str:
    ratios = {name: each[library][0] / each["catboost"][0] for name, each in results.items()}
    worst = max(ratios, key=ratios.__getitem__)

    def time_share(names: list[str]) -> float:
        ours, theirs = (sum(results[n][key][1] for n in names) for key in (library, "catboost"))
        return float(ours / theirs) if names else np.nan

    single = [name for name in results if tasks[name].kind != "multiclass"]
    return (
        f"{library:9} loss {geometric_mean(ratios.values()):.4f}, wins "
        f"{sum(ratio < 1 for ratio in ratios.values())} of {len(ratios)}, worst "
        f"{ratios[worst]:.3f} "
        f"({worst}); time {time_share(list(results)):.3f}, or {time_share(single):.3f} without "
        "multiclass"
    )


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
        print(f"\n{group:18}{'CatBoost':>10}{'s':>7}" + "".join(f"{n:>11}   time" for n in others))
        results = {}
        for name, task in GROUPS[group].items():
            if name in (options.tasks or [name]):
                results[name] = each = run_task(name, task, options)
                loss, seconds = each["catboost"]
                cells = (f"{each[n][0] / loss:11.3f}{each[n][1] / seconds:7.3f}" for n in others)
                print(f"{name:18}{loss:10.5g}{seconds:7.1f}{''.join(cells)}", flush=True)
        for library in others if results else []:
            print(summarise(library, results, GROUPS[group]))


if __name__ == "__main__":
    main()
