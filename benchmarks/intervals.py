"""How many held-out labels lie in their 90% intervals, and how wide those are."""

from __future__ import annotations

from itertools import product

import numpy as np

import gradwood as gw
from real_tasks import TASKS
from workloads import split

LOSSES = {"squared_error": {}, "quantile": {"quantiles": [0.05, 0.95]}}


def main() -> None:
    for name, task in TASKS.items():
        if task.kind != "regression":
            continue
        data = split(*task.load())
        parts = split(data.X, data.y, seed=1)
        for preset, (objective, settings) in product(("auto", "plain"), LOSSES.items()):
            model = gw.train(
                gw.Dataset(parts.X, parts.y), preset=preset, objective=objective, **settings
            )
            model = model.calibrate(gw.Dataset(parts.X_test, parts.y_test))
            low, high = model.predict_interval(data.X_test).T
            covered = np.mean((low <= data.y_test) & (data.y_test <= high))
            at_ends = np.mean((low == data.y_test) | (data.y_test == high))
            print(
                f"{name:18}{preset:7}{objective:15}{covered:7.1%} of {len(low):6,} rows, "
                f"{at_ends:5.1%} at an end, mean width {np.mean(high - low):.4g}",
                flush=True,
            )


if __name__ == "__main__":
    main()
