"""Random forests beside scikit-learn's: held-out error, and the median training time."""

from __future__ import annotations

import argparse
import pickle
import time
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone

import gradwood as gw
import synthetic
from real_tasks import TASKS, Task
from workloads import Split, split

TABLES = TASKS | {
    "made_numbers": Task("regression", "synthetic", lambda: synthetic.regression(60_000, 28)),
    "made_classes": Task("binary", "synthetic", lambda: synthetic.binary(60_000, 28)),
    "made_7_classes": Task("multiclass", "synthetic", lambda: synthetic.multiclass(60_000, 54, 7)),
    "made_26_classes": Task(
        "multiclass", "synthetic", lambda: synthetic.multiclass(60_000, 54, 26)
    ),
}


def as_codes(data: Split) -> Split:
    """For scikit-learn, which is faster on codes than on one-hot columns. This is not timed."""
    if isinstance(data.X, np.ndarray):
        return data
    names = list(data.X.select_dtypes("category"))
    X, X_test = (
        np.float32(x.assign(**{name: x[name].cat.codes for name in names}))
        for x in (data.X, data.X_test)
    )
    return Split(X, data.y, X_test, data.y_test)


def measure(forest: Any, data: Split) -> tuple[float, float, float]:
    """Seconds, then the RMSE twice, or the root of the Brier score and the error rate."""
    start = time.perf_counter()
    forest.fit(data.X, data.y)
    seconds = time.perf_counter() - start
    if not hasattr(forest, "classes_"):
        rmse = np.sqrt(np.mean((forest.predict(data.X_test) - data.y_test) ** 2))
        return seconds, rmse, rmse
    shares, members = forest.predict_proba(data.X_test), data.y_test[:, None] == forest.classes_
    error = np.mean(forest.classes_[shares.argmax(axis=1)] != data.y_test)
    return seconds, np.sqrt(np.mean((shares - members) ** 2)), error


def cost_of_classes(trees: int, threads: int) -> None:
    print(f"{'classes':30}{'MB':>8}{'seconds for the SHAP values of 256 rows':>42}")
    for classes in (5, 50):
        X, y = synthetic.multiclass(8000, 20, classes)
        model = gw.ForestClassifier(n_estimators=trees, n_jobs=threads).fit(X, y).model_
        start = time.perf_counter()
        model.explain(X[:256], n_jobs=threads)
        seconds = time.perf_counter() - start
        print(f"{classes:<30}{len(pickle.dumps(model)) / 1e6:8.1f}{seconds:9.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    cost_of_classes(options.trees, options.threads)
    shared = {"n_estimators": options.trees, "n_jobs": options.threads, "random_state": 0}
    print(
        f"{'':30}{'rows':>8}{'seconds':>9}{'theirs':>8}{'faster':>8}"
        "   over theirs: RMSE or √Brier, error"
    )
    for name in options.tasks:
        data = split(*TABLES[name].load())
        if TABLES[name].kind == "regression":
            ours, theirs = gw.ForestRegressor, ensemble.RandomForestRegressor(**shared)
            as_theirs = {"oob_score": False, "colsample_bynode": 1.0}
        else:
            ours, theirs = gw.ForestClassifier, ensemble.RandomForestClassifier(**shared)
            as_theirs = {"oob_score": False}
        forests = [
            (theirs, as_codes(data)),
            (ours(**shared), data),
            (ours(**shared, **as_theirs), data),
        ]
        # They take turns, so that a slow spell of the machine falls on all.
        turns = [[measure(clone(f), given) for f, given in forests] for _ in range(options.repeats)]
        (their_seconds, their_loss, their_error), *own = np.median(turns, axis=0)
        for title, (seconds, loss, error) in zip((name, "  at their settings"), own, strict=True):
            print(
                f"{title:30}{len(data.y):8}{seconds:9.2f}{their_seconds:8.2f}"
                f"{their_seconds / seconds:7.1f}×"
                f"{loss / their_loss:10.3f}{error / their_error:8.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
