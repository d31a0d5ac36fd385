"""Held-out loss on real tables, as a ratio to XGBoost's at the settings of preset="plain"."""

from __future__ import annotations

import argparse
import statistics

from libraries import LIBRARIES, held_out_loss
from real_tasks import TASKS
from workloads import Settings, split


def losses(name: str, splits: int) -> dict[str, float]:
    task = TASKS[name]
    X, y = task.load()
    settings = Settings(task.kind)
    estimators = {
        "xgboost": LIBRARIES["xgboost"](settings, 2, X),
        "plain": LIBRARIES["gradwood"](settings, 2, X),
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
    print(f"{'':18}{'XGBoost':>10}{'plain':>8}")
    ratios = []
    for name in options.tasks:
        loss = losses(name, options.splits)
        ratios.append(loss["plain"] / loss["xgboost"])
        print(f"{name:18}{loss['xgboost']:10.5g}{ratios[-1]:8.3f}", flush=True)
    print(f"{'geometric mean':28}{statistics.geometric_mean(ratios):8.3f}")


if __name__ == "__main__":
    main()
