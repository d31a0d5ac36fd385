"""The tall workload on Dask workers of one thread, beside xgboost.dask, and what travels."""

from __future__ import annotations

import argparse
import time
from statistics import median
from typing import Any

import dask.array as da
import numpy as np
import xgboost.dask
from distributed import Client, LocalCluster, wait

import gradwood as gw
import gradwood.dask
from workloads import WORKLOADS

PLAIN = {"preset": "plain", "verbose": False}


def spread(client: Client, values: Any) -> da.Array:
    """An equal part on each worker."""
    workers = sorted(client.nthreads())
    parts = [
        da.from_delayed(client.scatter(part, workers=[worker], hash=False), part.shape, part.dtype)
        for worker, part in zip(workers, np.array_split(values, len(workers)), strict=True)
    ]
    wait(array := da.concatenate(parts).persist())
    return array


def traffic(client: Client, X: Any, y: Any, rounds: int) -> str:
    def counts() -> Any:
        (job,) = gradwood.dask._job.JOBS.values()
        return job.exchange.collectives, job.exchange.bytes_sent

    found = []

    def count(progress: Any) -> None:
        if progress.round == rounds:
            found.extend(client.run(counts).values())

    gradwood.dask.train(client, X, y, n_estimators=rounds, callbacks=[count], **PLAIN)
    collectives, sent = np.mean(found, axis=0) / rounds
    return (
        f"A tree takes {collectives:.1f} collectives, in which a worker sends {sent / 1e6:.2f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the rows to use")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    make, settings = WORKLOADS["tall"]
    data, rounds = make(options.scale), settings.rounds
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=40,
    )
    with cluster, Client(cluster) as client:
        X, y = spread(client, data.X), spread(client, data.y)

        def theirs() -> Any:
            params = {"objective": "binary:logistic", "eta": 0.1, "max_depth": settings.depth}
            matrix = xgboost.dask.DaskQuantileDMatrix(client, X, y)
            return xgboost.dask.train(client, params, matrix, rounds)["booster"].inplace_predict

        def alone(threads: int) -> Any:
            return gw.train(
                gw.Dataset(data.X, data.y), n_estimators=rounds, n_jobs=threads, **PLAIN
            ).predict

        fits = {
            "gradwood.dask": lambda: (
                gradwood.dask.train(client, X, y, n_estimators=rounds, **PLAIN).predict
            ),
            "xgboost.dask": theirs,
            "one process, 1 thread": lambda: alone(1),
            "one process, 2 threads": lambda: alone(2),
        }
        seconds: dict[str, list[float]] = {name: [] for name in fits}
        shares = {}
        for _ in range(options.repeats + 1):  # the first imports the libraries on the workers
            for name, fit in fits.items():
                start, predict = time.perf_counter(), fit()
                seconds[name].append(time.perf_counter() - start)
                shares[name] = predict(data.X_test)
        for name, own in shares.items():
            loss = -np.log(np.where(data.y_test == 1, own, 1 - own)).mean()
            print(f"{name:24}{median(seconds[name][1:]):7.2f} s, log loss {loss:.5f}")
        np.testing.assert_array_equal(shares["gradwood.dask"], shares["one process, 2 threads"])
        print(traffic(client, X, y, rounds))


if __name__ == "__main__":
    main()
