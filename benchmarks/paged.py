"""Training on a table that comes in batches, beside the whole table and XGBoost's external memory.

Each way runs in a process of its own, from files of a million rows to the model. It needs Linux.
"""

from __future__ import annotations

import argparse
import hashlib
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import synthetic
from one_fit import megabytes

BATCH_ROWS, COLUMNS = 1_000_000, 28
Predict = Callable[[Any], Any]


def make_batch(index: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(index + 1)
    X = rng.standard_normal((BATCH_ROWS, COLUMNS), dtype=np.float32)
    return X, synthetic.coin_flips(synthetic.signal(X, np.random.default_rng(0)), rng)


def batches(options: argparse.Namespace) -> Iterator[tuple[Any, Any]]:
    for index in range(options.millions):
        yield np.load(options.folder / f"X{index}.npy"), np.load(options.folder / f"y{index}.npy")


def gradwood(way: str, options: argparse.Namespace, cache: str) -> tuple[float, Predict]:
    import gradwood as gw

    if way == "whole":
        rows = options.millions * BATCH_ROWS
        X, y = np.empty((rows, COLUMNS), np.float32), np.empty(rows, np.float32)
        for first, batch in zip(range(0, rows, BATCH_ROWS), batches(options), strict=True):
            X[first : first + BATCH_ROWS], y[first : first + BATCH_ROWS] = batch
        start = time.perf_counter()
        data = gw.Dataset(X, y)
    else:
        start = time.perf_counter()
        data = gw.Dataset.from_batches(lambda: batches(options), cache if way == "paged" else None)
    model = gw.train(data, preset="plain", n_estimators=options.rounds, verbose=False)
    return time.perf_counter() - start, model.predict


def xgboost(options: argparse.Namespace, cache: str) -> tuple[float, Predict]:
    import xgboost as xgb

    class Batches(xgb.DataIter):
        def reset(self) -> None:
            self.rest = batches(options)

        def next(self, input_data: Callable[..., None]) -> bool:
            if (batch := next(self.rest, None)) is not None:
                input_data(data=batch[0], label=batch[1])
            return batch is not None

    start, source = time.perf_counter(), Batches(cache_prefix=f"{cache}/xgboost")
    source.reset()
    params = {"objective": "binary:logistic", "eta": 0.1, "max_depth": 6}
    booster = xgb.train(params, xgb.ExtMemQuantileDMatrix(source), options.rounds)
    return time.perf_counter() - start, booster.inplace_predict


def run(way: str, options: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory(dir=options.folder) as cache:
        seconds, predict = (
            xgboost(options, cache) if way == "xgboost" else gradwood(way, options, cache)
        )
    peak, (X, y) = megabytes("VmHWM"), make_batch(-1)
    shares = predict(X)
    loss = -np.log(np.where(y == 1, shares, 1 - shares)).mean()
    digest = hashlib.sha256(shares.tobytes()).hexdigest()[:12]
    return f"{way:10}{seconds:9.1f}{peak:9.0f}{loss:10.5f}  {digest}"


def main() -> None:
    ways = ["whole", "batches", "paged", "xgboost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--ways", nargs="+", choices=ways, default=ways)
    parser.add_argument("--folder", type=Path, default=Path("build/paged"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for index in range(options.millions):
        if not (options.folder / f"y{index}.npy").exists():
            for name, values in zip("Xy", make_batch(index), strict=True):
                np.save(options.folder / f"{name}{index}.npy", values)
    print(f"{'':10}  seconds peak MiB  log loss  predictions")
    for way in options.ways:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(process.submit(run, way, options).result(), flush=True)


if __name__ == "__main__":
    main()
