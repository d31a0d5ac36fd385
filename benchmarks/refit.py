"""Held-out RMSE before and after `Model.refit`: polishing a small model, and following drift."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

import gradwood as gw
from real_tasks import TASKS
from workloads import Split, split


def report(name: str, model: gw.Model, data: Split) -> None:
    start = time.perf_counter()
    refitted = model.refit(gw.Dataset(data.X, data.y), verbose=False)
    seconds = time.perf_counter() - start
    before, after = (
        np.sqrt(np.mean((m.predict(data.X_test) - data.y_test) ** 2)) for m in (model, refitted)
    )
    print(f"{name:38}{before:8.2f} to {after:8.2f} ({after / before - 1:+.1%}) in {seconds:.2f} s")


def train(X: Any, y: Any, **params: Any) -> gw.Model:
    return gw.train(gw.Dataset(X, y), preset="plain", max_depth=5, verbose=False, **params)


def main() -> None:
    data = split(*TASKS["diamonds"].load())
    for rate in (0.1, 0.3):
        model = train(data.X, data.y, n_estimators=50, learning_rate=rate)
        report(f"diamonds, 50 trees at rate {rate}", model, data)

    X, y = TASKS["flights"].load()
    is_early, is_late = X["month"].between(1, 4).to_numpy(), X["month"].between(6, 8).to_numpy()
    model, summer = train(X[is_early], y[is_early]), split(X[is_late], y[is_late])
    for rows in (3000, len(summer.y)):
        some = np.random.default_rng(0).permutation(len(summer.y))[:rows]
        data = Split(summer.X.iloc[some], summer.y[some], summer.X_test, summer.y_test)
        report(f"flights, to summer with {rows:,} rows", model, data)


if __name__ == "__main__":
    main()
