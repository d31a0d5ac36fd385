"""Stores what a release writes, for every later one to open: `python write.py FORMAT`.

Run it with that release installed. test_stored.py says what each file must do.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gradwood as gw
import gradwood.dask
import gradwood.xgboost as xgb


def shops():
    """A table that needs no random generator, whose draws could change."""
    row = np.arange(240)
    shop, size = row * 7 % 40, np.sin(row * 12.9898)
    X = pd.DataFrame({"size": size, "shop": [f"shop {i}" for i in shop]})
    return X, size + shop * 11 % 7 + np.cos(row * 78.233) / 2


def estimators(X, y):
    rule, stop = gw.optim.Adagrad(gw.optim.StepDecay(0.5, 9)), gw.callbacks.EarlyStopping(2)
    few = {"n_estimators": 3, "max_depth": 2}
    return {
        "boosted": gw.BoostedClassifier(callbacks=[stop], **few).fit(X, np.where(y > 3, "a", "b")),
        "forest": gw.ForestRegressor(**few).fit(X, y),
        "linear": gw.LinearRegressor(optimizer=rule).partial_fit(X, y),
        "drop-in": xgb.XGBRegressor(**few).fit(X[["size"]], y),
    }


def visits():
    """With a date in a time zone, and free text."""
    row, words = np.arange(400), np.array(["late", "kind", "größe", "好", "rude", "fine", "42"])
    when = pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(row * 127, "h")
    picks = [words[row * step // 3 % 7] for step in (3, 11, 50)]
    remark = [f"{a} {b}, {c.upper()} no. {i}" for i, a, b, c in zip(row, *picks, strict=True)]
    y = (when.day_of_week > 4) + 1.0 * (picks[1] == "rude") + np.cos(row * 78.233) / 5
    return pd.DataFrame({"when": when, "remark": remark}), y


def areas():
    """With a product and a pair of categories."""
    row = np.arange(400)
    X = pd.DataFrame({"width": np.cos(row), "depth": np.cos(row * 78.233)})
    X = X.assign(shop=pd.Categorical(row % 5), day=pd.Categorical(row % 7))
    return X, 3 * X["width"] * X["depth"] + (row % 35 * 11 % 35 > 17)


def write(prefix):
    X, y = shops()
    data, fitted = gw.Dataset(X, y), estimators(X, y)
    expected = {name: each.predict(X[each.feature_names_in_]) for name, each in fitted.items()}
    folds = gw.cv(data, folds=2, n_estimators=2, max_depth=2)
    unfitted = gradwood.dask.BoostedRegressor(max_depth=2)
    stored = pickle.dumps(fitted | {"cv": folds, "dask": unfitted}, protocol=4)
    Path(f"{prefix}-estimators.pickle").write_bytes(stored)
    expected["out of bag"] = fitted["forest"].oob_prediction_
    expected["partial_fit"] = fitted["linear"].partial_fit(X, y).predict(X)
    expected["cv"] = folds.models[1].predict(X)

    def halt(progress):
        progress.model.save(f"{prefix}-checkpoint.gw")
        return progress.round == 3

    mixture = [{"shape": shape, "weight": 0.5, "pace": 1.0} for shape in ("deep", "symmetric")]
    params = {"mixture": mixture, "n_estimators": 6, "max_depth": 3}
    gw.train(data, callbacks=[halt], **params)
    expected["resumed"] = gw.train(data, **params).predict(X)
    targets = gw.Dataset(X, np.column_stack([y, y * y]), 1 + np.arange(len(X)) % 3)
    calibrated = gw.train(targets, n_estimators=2, max_depth=1).calibrate(targets)
    calibrated.save(f"{prefix}-targets.gw")
    expected["upper end"] = calibrated.predict_interval(X)[:, 1, 1]
    mixture = [{"shape": "vector", "weight": 1.0, "pace": 1.0}]
    vectors = gw.train(targets, mixture=mixture, n_estimators=1, max_depth=2)
    vectors.save(f"{prefix}-vectors.gw")
    expected["vectors"] = vectors.predict(X)
    mixture = [{"shape": "shallow", "weight": 1.0, "pace": 1.0, "additive_penalty": 2.5}]
    residual = gw.train(
        gw.Dataset(X[:30], y[:30]), mixture=mixture, n_estimators=2, residual_forest=1
    )
    residual.save(f"{prefix}-residual.gw")
    expected["residual"] = residual.predict(X)
    X, y = visits()
    derived = gw.train(gw.Dataset(X, y), n_estimators=5, max_depth=4)
    derived.save(f"{prefix}-derived.gw")
    expected["derived"] = derived.predict(X)
    X, y = areas()
    paired = gw.train(gw.Dataset(X, y), preset="best", n_estimators=5, max_depth=4)
    paired.save(f"{prefix}-pairs.gw")
    expected["pairs"] = paired.predict(X)
    first_rows = {name: values[:20].tolist() for name, values in expected.items()}
    Path(f"{prefix}-expected.json").write_text(json.dumps(first_rows) + "\n")


if __name__ == "__main__":
    write(Path(__file__).with_name(sys.argv[1]))
