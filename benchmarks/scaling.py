"""Training time against the number of threads."""

from __future__ import annotations

import argparse
import statistics
import time

import gradwood as gw
from workloads import WORKLOADS, Settings, Split

OBJECTIVES = {"regression": "squared_error", "binary": "logistic", "multiclass": "softmax"}


def seconds(data: Split, settings: Settings, threads: int) -> float:
    start = time.perf_counter()
    gw.train(
        gw.Dataset(data.X, data.y),
        preset="plain",
        tree_method=settings.method,
        objective=OBJECTIVES[settings.kind],
        n_estimators=settings.rounds,
        max_depth=settings.depth,
        max_leaves=settings.leaves,
        grow_policy="lossguide" if settings.leaves else "depthwise",
        n_jobs=threads,
        verbose=False,
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["tall", "deep", "wide", "sparse", "classes"]
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=default)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2, 4, 8, 16])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows")
    options = parser.parse_args()
    print(f"{'threads':13}" + "".join(f"{threads:>10}" for threads in options.threads))
    for name in options.workloads:
        make, settings = WORKLOADS[name]
        data = make(0.05 if options.quick else 1.0)
        runs = [
            [seconds(data, settings, n) for n in options.threads] for _ in range(options.repeats)
        ]
        medians = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:13}" + "".join(f"{median:8.2f} s" for median in medians), flush=True)


if __name__ == "__main__":
    main()
