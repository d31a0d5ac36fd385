"""The untuned fit on awkward tables: its test loss over that of the best simple rival.

The rivals are LightGBM's defaults and preset="plain". Where copies or a useless column spoil a
table, the untuned fit to the clean table is a rival too. Each case runs at its usual size, half of
it and twice it, with another seed for each.
"""

from __future__ import annotations

import argparse
import inspect
import time
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
from sklearn.metrics import log_loss

import gradwood as gw
from awkward_tasks import FIRST, MORE, Case, Maker


def loss_of(model: Any, case: Case) -> float:
    model.fit(case.X[: case.cut], case.y[: case.cut])
    X, y = case.X[case.cut :], case.y[case.cut :]
    if case.classifies:
        is_known = np.isin(y, model.classes_)
        return float(log_loss(y[is_known], model.predict_proba(X)[is_known], labels=model.classes_))
    errors = np.abs(model.predict(X) - y)
    return float(np.median(errors) if case.by_median else np.sqrt(np.mean(errors**2)))


def compare(case: Case, preset: str) -> tuple[float, float, float]:
    """The loss over the best rival's, the expected loss over the true one, and the seconds."""
    role = "Classifier" if case.classifies else "Regressor"
    ours, theirs = getattr(gw, f"Boosted{role}"), getattr(lightgbm, f"LGBM{role}")
    start, untuned = time.perf_counter(), ours(preset=preset, verbose=False)
    loss = loss_of(untuned, case)
    seconds = time.perf_counter() - start
    rivals = [loss_of(ours(preset="plain"), case), loss_of(theirs(verbose=-1), case)]
    rivals += [loss_of(ours(preset=preset, verbose=False), case.clean)] if case.clean else []
    [expected] = untuned.model_.expected_loss.values()
    return loss / min(rivals), np.nan if case.by_median else expected / loss, seconds


def run(make: Maker, sizes: list[float], first_seed: int, preset: str) -> list[float]:
    usual = inspect.signature(make).parameters["rows"].default
    ratios, honesty, seconds = zip(
        *(
            compare(make(np.random.default_rng(first_seed + i), int(usual * size)), preset)
            for i, size in enumerate(sizes)
        ),
        strict=True,
    )
    cells = "".join(f"{x:7.3f}" for x in ratios) + "  " + "".join(f"{x:6.2f}" for x in honesty)
    print(f"{make.__name__:30}{cells}{seconds[0]:7.1f}", flush=True)
    return list(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="only these")
    parser.add_argument("--sizes", nargs="+", type=float, default=[1, 0.5, 2])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--preset", default="auto")
    options = parser.parse_args()
    print(f"{'':30}loss over the rival's; expected over true loss; seconds at the first size")
    for group in (FIRST, MORE):
        chosen = [make for make in group if make.__name__ in (options.cases or [make.__name__])]
        if ratios := [
            x for make in chosen for x in run(make, options.sizes, options.seed, options.preset)
        ]:
            print(f"geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}\n")


if __name__ == "__main__":
    main()
