"""Held-out loss on real tables, as a ratio to XGBoost's at the settings of preset="plain"."""

from __future__ import annotations

import argparse
import statistics

import gradwood as gw
from libraries import LIBRARIES, held_out_loss
from real_tasks import TASKS
from workloads import Settings, split


def losses(name: str, splits: int) -> dict[str, float]:
    task = TASKS[name]
    X, y = task.load()
    settings = Settings(task.kind)
    untuned = gw.BoostedRegressor if task.kind == "regression" else gw.BoostedClassifier
    estimators = {
        "xgboost": LIBRARIES["xgboost"](settings, 2, X),
        "plain": LIBRARIES["gradwood"](settings, 2, X),
        "auto": untuned(verbose=False),
    }
    all_data = [split(X, y, seed) for seed in range(splits)]
    return {
        key: statistics.mean(held_out_loss(estimator.fit(d.X, d.y), d, settings) for d in all_data)
        for key, estimator in estimators.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    print(f"{'':18}{'XGBoost':>10}{'plain':>8}{'auto':>8}")
    ratios = []
    for name in options.tasks:
        loss = losses(name, options.splits)
        plain, auto = loss["plain"] / loss["xgboost"], loss["auto"] / loss["xgboost"]
        ratios.append((plain, auto))
        print(f"{name:18}{loss['xgboost']:10.5g}{plain:8.3f}{auto:8.3f}", flush=True)
    plain, auto = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':28}{plain:8.3f}{auto:8.3f}")


if __name__ == "__main__":
    main()
