"""objective="normal" beside NGBoost and CatBoost's RMSEWithUncertainty, each with its defaults.

The peers' defaults overfit the spread, so each also runs with early stopping on a fifth of the
rows. The score is minus the mean held-out log likelihood.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import gradwood as gw
from defaults import ALL_TASKS, divide
from libraries import categories_of, prepared
from workloads import Split

NAMES = "concrete airfoils medical_costs saratoga abalone computers power_plant deliveries"


def by_gradwood(data: Split, preset: str) -> Any:
    model = gw.BoostedRegressor(objective="normal", preset=preset, verbose=False)
    return model.fit(data.X, data.y).predict_distribution(data.X_test)


def by_catboost(data: Split, *, stops: bool) -> Any:
    import catboost

    data = prepared("catboost", data)
    model = catboost.CatBoostRegressor(
        loss_function="RMSEWithUncertainty",
        cat_features=categories_of(data.X),
        verbose=False,
        allow_writing_files=False,
        **{"eval_fraction": 0.2, "early_stopping_rounds": 50} if stops else {},
    )
    mean, variance = model.fit(data.X, data.y).predict(data.X_test).T
    return stats.norm(mean, np.sqrt(variance))


def by_ngboost(data: Split, *, stops: bool) -> Any:
    import ngboost

    X, X_test = (pd.get_dummies(x).to_numpy(float) for x in (data.X, data.X_test))
    settings = {"validation_fraction": 0.2, "early_stopping_rounds": 50} if stops else {}
    with redirect_stdout(None):
        model = ngboost.NGBRegressor(random_state=0, **settings).fit(X, data.y)
    return stats.norm(**model.pred_dist(X_test).params)


FITS = {
    "fast": partial(by_gradwood, preset="fast"),
    "auto": partial(by_gradwood, preset="auto"),
    "CatBoost": partial(by_catboost, stops=False),
    "stopped": partial(by_catboost, stops=True),
    "NGBoost": partial(by_ngboost, stops=False),
    "stopped too": partial(by_ngboost, stops=True),
}


def scored(fit: Callable[[Split], Any], data: Split) -> tuple[float, float]:
    start = time.perf_counter()
    distribution = fit(data)
    return -distribution.logpdf(data.y_test).mean(), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=NAMES.split())
    print(f"{'':16}" + "".join(f"{x:>12}  seconds" for x in FITS))
    for name in parser.parse_args().tasks:
        data = divide(*ALL_TASKS[name].load(), seed=0)
        results = [scored(fit, data) for fit in FITS.values()]
        print(f"{name:16}" + "".join(f"{a:12.3f}{b:9.2f}" for a, b in results), flush=True)


if __name__ == "__main__":
    main()
