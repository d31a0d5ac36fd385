"""Each loss's held-out score beside XGBoost's and LightGBM's, at the settings of "plain"."""

from __future__ import annotations

import argparse
import functools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn import metrics

import gradwood as gw
import synthetic
from libraries import LIBRARIES
from real_tasks import OTHER_TASKS, TASKS
from workloads import Settings, Split, split


@dataclass(frozen=True)
class Case:
    task: str
    ours: dict[str, Any]
    xgboost: dict[str, Any]
    lightgbm: dict[str, Any] | None
    loss: Callable[[Any, Any], float]  # lower is better
    their_labels: Callable[[Any], Any] = field(default=lambda y: y)


def absolute(task: str) -> Case:
    names = ({"objective": name} for name in ("absolute_error", "reg:absoluteerror", "l1"))
    return Case(task, *names, metrics.mean_absolute_error)


def huber(task: str, delta: float) -> Case:
    def loss(y: Any, predicted: Any) -> float:
        near = np.minimum(abs(y - predicted), delta)
        return float(np.mean(near * (abs(y - predicted) - near / 2)))

    theirs = {"objective": "reg:pseudohubererror", "huber_slope": delta}
    return Case(
        task,
        {"objective": "huber", "huber_delta": delta},
        theirs,
        {"objective": "huber", "alpha": delta},
        loss,
    )


def quantile(task: str, level: float) -> Case:
    return Case(
        task,
        {"objective": "quantile", "quantiles": level},
        {"objective": "reg:quantileerror", "quantile_alpha": level},
        {"objective": "quantile", "alpha": level},
        functools.partial(metrics.mean_pinball_loss, alpha=level),
    )


def deviance(task: str, name: str) -> Case:
    power = {"poisson": 1, "tweedie": 1.5, "gamma": 2}[name]
    theirs = {"objective": f"{'count' if name == 'poisson' else 'reg'}:{name}"}
    loss = functools.partial(metrics.mean_tweedie_deviance, power=power)
    return Case(task, {"objective": name}, theirs, {"objective": name}, loss)


def cox(task: str) -> Case:
    def loss(y: Any, hazard: Any) -> float:
        at_risk = (y[:, 0] >= y[:, :1]) @ hazard
        return float(np.average(np.log(at_risk / hazard), weights=y[:, 1]))

    def signed(y: Any) -> Any:
        return np.where(y[:, 1] == 1, 1, -1) * (y[:, 0] + 1)

    return Case(task, {"objective": "cox"}, {"objective": "survival:cox"}, None, loss, signed)


CASES = [
    *map(absolute, ["diamonds", "wages", "cpu_activity", "doctor_visits"]),
    huber("diamonds", 300),
    huber("wages", 0.5),
    huber("cpu_activity", 2),
    quantile("diamonds", 0.9),
    quantile("wages", 0.1),
    quantile("cpu_activity", 0.1),
    quantile("doctor_visits", 0.9),
    deviance("doctor_visits", "poisson"),
    deviance("diamonds", "poisson"),
    deviance("diamonds", "gamma"),
    deviance("lecture_ratings", "gamma"),
    deviance("medical_costs", "tweedie"),
    deviance("doctor_visits", "tweedie"),
    *map(cox, ["liver_survival", "serum_survival"]),
]


@functools.cache
def load(task: str) -> Any:
    return (TASKS | OTHER_TASKS)[task].load()


def regress(case: Case, library: str, data: Split) -> float:
    estimator = LIBRARIES[library](Settings("regression"), 2, data.X)
    estimator.set_params(**(case.ours if library == "gradwood" else getattr(case, library)))
    estimator.fit(data.X, data.y if library == "gradwood" else case.their_labels(data.y))
    return case.loss(data.y_test, estimator.predict(data.X_test).astype(np.float64))


def rank(objective: str, library: str, seed: int) -> float:
    """NDCG@10."""
    X, y, group = synthetic.searches(2400, 28, seed)
    known = group < 1600
    shared = LIBRARIES[library](Settings("regression"), 2, X).get_params() | {
        "objective": objective
    }
    if library == "gradwood":
        ranker = gw.BoostedRanker(**shared).fit(X[known], y[known], group=group[known])
    elif library == "xgboost":
        shared["objective"] = "rank:pairwise" if objective == "pairwise" else "rank:ndcg"
        ranker = xgboost.XGBRanker(**shared).fit(X[known], y[known], qid=group[known])
    else:
        ranker = lightgbm.LGBMRanker(**shared).fit(
            X[known], y[known], group=np.bincount(group[known])
        )
    gains, scores = 2.0 ** y[~known] - 1, ranker.predict(X[~known])
    ends = np.flatnonzero(np.diff(group[~known])) + 1
    queries = zip(np.split(gains, ends), np.split(scores, ends), strict=True)
    return statistics.mean(metrics.ndcg_score([g], [s], k=10) for g, s in queries)


def report(
    title: str, libraries: list[str], run: Callable[[str, int], float], splits: int, best: Any = min
) -> None:
    scores, seconds = {}, {}
    for library in libraries:
        start = time.perf_counter()
        scores[library] = statistics.mean(run(library, seed) for seed in range(splits))
        seconds[library] = (time.perf_counter() - start) / splits
    each = "".join(f"{scores[name]:11.5g} {seconds[name]:5.2f} s" for name in libraries)
    ratio = scores["gradwood"] / best(scores[name] for name in libraries[1:])
    print(f"{title:32}{ratio:6.3f}{each}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objectives", nargs="+", help="only these")
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    libraries = ["gradwood", "xgboost", "lightgbm"]
    print(f"{'over the better peer':>38}" + "".join(f"{name:>19}" for name in libraries))
    for case in CASES:
        if case.ours["objective"] in (options.objectives or [case.ours["objective"]]):
            title = " ".join(map(str, [*case.ours.values(), case.task]))
            X, y = load(case.task)
            # A small table's score varies by several percent from one split to the next.
            count = options.splits * (20 if len(y) < 10_000 else 1)
            splits = [split(X, y, seed) for seed in range(count)]

            def run(library: str, seed: int, case: Case = case, splits: Any = splits) -> float:
                return regress(case, library, splits[seed])

            report(title, libraries[: 3 if case.lightgbm else 2], run, count)
    for objective, count in (("lambdarank", 3), ("pairwise", 2)):
        if objective in (options.objectives or [objective]):
            report(
                f"{objective}, NDCG@10",
                libraries[:count],
                functools.partial(rank, objective),
                options.splits,
                max,
            )


if __name__ == "__main__":
    main()
