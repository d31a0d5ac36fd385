"""Linear models beside scikit-learn's: untuned loss on real tables, and the time of an epoch."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from sklearn import compose, impute, linear_model, pipeline, preprocessing

import gradwood as gw
import synthetic
from bandwidth import read_bandwidth
from libraries import held_out_loss
from real_tasks import TASKS
from workloads import Settings, Split, split

EPOCHS = 5
SPEED_TABLES: dict[str, Callable[[float], Any]] = {
    "tall": lambda scale: synthetic.binary(int(1_200_000 * scale), 28),
    "wide": lambda scale: synthetic.binary(int(120_000 * scale), 1000),
    "sparse": lambda scale: synthetic.sparse_binary(int(240_000 * scale), 10_000, 50),
}


def solved(kind: str, X: Any) -> Any:
    """The same encoding and penalty, solved to convergence."""
    categories = list(X.select_dtypes("category"))
    numbers = [name for name in X if name not in categories]
    standard = pipeline.make_pipeline(
        preprocessing.StandardScaler(), impute.SimpleImputer(strategy="constant", fill_value=0)
    )
    encoding = compose.make_column_transformer(
        (standard, numbers),
        (impute.MissingIndicator(features="all"), numbers),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), categories),
    )
    ridge = linear_model.Ridge(alpha=1, tol=1e-8)
    logistic = linear_model.LogisticRegression(solver="newton-cg", tol=1e-6, max_iter=500)
    return pipeline.make_pipeline(encoding, ridge if kind == "regression" else logistic)


def timed_loss(estimator: Any, data: Split, kind: Any) -> tuple[float, float]:
    start = time.perf_counter()
    estimator.fit(data.X, data.y)
    return time.perf_counter() - start, held_out_loss(estimator, data, Settings(kind))


def accuracy() -> None:
    print(f"{'':18}{'loss':>10}{'ratio':>8}{'seconds':>9}{'theirs':>8}")
    for name, task in TASKS.items():
        data = split(*task.load())
        make = gw.LinearRegressor if task.kind == "regression" else gw.LinearClassifier
        seconds, loss = timed_loss(make(verbose=False), data, task.kind)
        their_seconds, theirs = timed_loss(solved(task.kind, data.X), data, task.kind)
        print(
            f"{name:18}{loss:10.5g}{loss / theirs:8.4f}{seconds:9.2f}{their_seconds:8.2f}",
            flush=True,
        )


def speed(scale: float, threads: int) -> None:
    bandwidth = read_bandwidth(threads)
    print(f"A fit of {EPOCHS} epochs, over {EPOCHS}. Memory is read at {bandwidth / 1e9:.1f} GB/s.")
    for (name, make), stops in product(SPEED_TABLES.items(), (False, True)):
        data = split(*make(scale))
        X, name = data.X, name + ", stopping" * stops
        stopping = {"batch_size": 256, "early_stopping_rounds": EPOCHS} if stops else {}
        estimators = [
            gw.LinearClassifier(
                epochs=EPOCHS, reg_lambda=1e-4, n_jobs=threads, verbose=False, **stopping
            ),
            linear_model.SGDClassifier(
                "log_loss",
                alpha=1e-4,
                max_iter=EPOCHS,
                tol=None,
                early_stopping=stops,
                random_state=0,
            ),
        ]
        runs = [[timed_loss(each, data, "binary") for each in estimators] for _ in range(5)]
        ours, theirs = (statistics.median(run[i][0] for run in runs) / EPOCHS for i in (0, 1))
        size = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes
        print(
            f"{name:17} gradwood {1e3 * ours:6.1f} ms, loss {runs[0][0][1]:.4f}; SGDClassifier "
            f"{1e3 * theirs:6.1f} ms, loss {runs[0][1][1]:.4f}; {theirs / ours:.1f}×, and "
            f"{size / ours / bandwidth:.0%} of the bandwidth",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--quick", action="store_true", help="speed on a twentieth of the rows")
    options = parser.parse_args()
    if options.part == "accuracy":
        accuracy()
    else:
        speed(0.05 if options.quick else 1.0, options.threads)


if __name__ == "__main__":
    main()
