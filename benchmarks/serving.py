"""Prediction and SHAP values of a model that XGBoost trained, there and imported.

Set GRADWOOD_ISA to time another instruction set. The models are cached.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import xgboost

import gradwood as gw
from libraries import LIBRARIES
from workloads import WORKLOADS, Settings, Split

NAMES = ("tall", "deep", "flights", "classes", "wide", "sparse")


def seconds(
    calls: Mapping[str, Callable[[], Any]], repeats: int, times: int = 1
) -> dict[str, float]:
    """The median for each, in turns, after one call to warm up."""

    def timed(call: Callable[[], Any]) -> float:
        time.sleep(0.05)  # until another library's threads have stopped spinning
        start = time.perf_counter()
        for _ in range(times):
            call()
        return (time.perf_counter() - start) / times

    runs = [{name: timed(call) for name, call in calls.items()} for _ in range(repeats + 1)]
    return {name: median(run[name] for run in runs[1:]) for name in calls}


def trained(path: Path, data: Split, settings: Settings, threads: int) -> xgboost.Booster:
    if not path.exists():
        estimator = LIBRARIES["xgboost"](settings, threads, data.X).fit(data.X, data.y)
        estimator.get_booster().save_model(path)
    return xgboost.Booster({"nthread": threads}, model_file=path)


def time_batches(name: str, booster: xgboost.Booster, X: Any, threads: int) -> None:
    model, few = gw.from_xgboost(booster), X[:500]
    ours, theirs = partial(model.predict, X, n_jobs=threads), partial(booster.inplace_predict, X)
    np.testing.assert_allclose(ours(), theirs(), rtol=1e-4, atol=1e-3)
    batch = seconds({"ours": ours, "theirs": theirs}, 5)
    shap = seconds(
        {
            "ours": partial(model.explain, few, n_jobs=threads),
            "theirs": partial(booster.predict, xgboost.DMatrix(few), pred_contribs=True),
        },
        3,
    )
    each = 1e9 * batch["ours"] / X.shape[0] / model.n_trees
    print(
        f"{name:9}{model.n_trees:6}{each:16.2f}{batch['theirs'] / batch['ours']:9.1f}x"
        f"{1e6 * shap['ours'] / 500:15.0f}{shap['theirs'] / shap['ours']:9.1f}x",
        flush=True,
    )


def time_background(name: str, booster: xgboost.Booster, data: Split) -> None:
    """Interventional values of 100 rows against 100 others. shap has one thread, and so have we."""
    import shap

    rows, background = data.X_test[:100], data.X[:100]
    ours = partial(gw.from_xgboost(booster).explain, rows, background=background, n_jobs=1)
    theirs = partial(shap.TreeExplainer(booster, background).shap_values, rows)
    np.testing.assert_allclose(np.moveaxis(ours(), -1, 1)[:, :-1], theirs(), atol=1e-3)
    each = seconds({"ours": ours, "theirs": theirs}, 3)
    print(f"{name}, against a background: {each['theirs'] / each['ours']:.1f}x shap's speed")


def time_one_row(booster: xgboost.Booster, data: Split, settings: Settings) -> None:
    """The other peers get trees of their own, as many and as deep. Each has one thread."""
    import pandas as pd

    model, row, X, y = gw.from_xgboost(booster), data.X_test[:1], data.X[:100_000], data.y[:100_000]
    lightgbm, catboost = (LIBRARIES[x](settings, 2, X).fit(X, y) for x in ("lightgbm", "catboost"))
    booster.set_param({"nthread": 1})
    cells = dict(zip(model.feature_names, row[0].tolist(), strict=True))
    calls = {
        "gradwood": partial(model.predict, row),
        "gradwood, dict": partial(model.predict, cells),
        "gradwood, frame": partial(model.predict, pd.DataFrame([cells])),
        "xgboost": partial(booster.inplace_predict, row),
        "lightgbm": partial(lightgbm.booster_.predict, row, num_threads=1),
        "catboost": partial(catboost.predict, row, "Probability", thread_count=1),
    }
    print("\nOne row of tall, in microseconds")
    for name, each in seconds(calls, 5, 2000).items():
        print(f"{name:16}{1e6 * each:7.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--no-one-row", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cache", type=Path, default=Path("build/serving"))
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    print(f"{gw.build_info()['isa']:9} trees  ns a row, tree    faster  SHAP µs a row    faster")
    last, scale = None, 0.05 if options.quick else 1.0
    for name in options.workloads:
        make, settings = WORKLOADS[name]
        data, settings = make(scale), replace(settings, rounds=500) if name == "tall" else settings
        booster = trained(options.cache / f"{name}-{scale}.ubj", data, settings, options.threads)
        time_batches(name, booster, data.X_test, options.threads)
        if name in ("tall", "deep", "classes"):
            time_background(name, booster, data)
        last = (booster, data, settings) if name == "tall" else last
    if last and not options.no_one_row:
        time_one_row(*last)


if __name__ == "__main__":
    main()
