"""How far imported and exported models are from their other home, on the 14 real tasks.

An error is the largest difference of a response, over the largest response or 1. The rows are held
out ones, and copies of them with a value at, just below and just above each threshold.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
import xgboost

import gradwood as gw
from defaults import divide, untuned
from gradwood._model.trees import trees_of
from real_tasks import TASKS, Task


def probes(model: gw.Model, X: pd.DataFrame, dtype: Any) -> pd.DataFrame:
    """All of whose numbers that type holds."""
    numeric = list(X.select_dtypes("number"))
    splits = {
        (int(feature), threshold)
        for tree in trees_of(model._engine.forest)
        for feature, threshold in zip(
            tree.feature[tree.left > 0], tree.threshold[tree.left > 0], strict=True
        )
        if X.columns[feature] in numeric and abs(threshold) < 1e30
    }
    features, thresholds = np.array(sorted(splits)).reshape(-1, 2).T
    at = thresholds.astype(dtype)
    values = np.concatenate([at, np.nextafter(at, dtype(-np.inf)), np.nextafter(at, dtype(np.inf))])
    rows = X.iloc[np.arange(len(X) + len(values)) % len(X)].astype(dict.fromkeys(numeric, dtype))
    cells = rows[numeric].to_numpy(copy=True)
    places = [numeric.index(X.columns[int(feature)]) for feature in features] * 3
    cells[len(X) + np.arange(len(values)), places] = values
    rows[numeric] = cells
    return rows


def error(ours: Any, theirs: Any) -> float:
    return float(abs(ours - theirs.reshape(ours.shape)).max() / max(abs(ours).max(), 1))


def as_matrix(model: gw.Model, X: pd.DataFrame, dtype: Any) -> Any:
    codes = {
        X.columns[i]: pd.Index(levels.values).get_indexer(X.iloc[:, i].astype(object))
        for i, levels in model._data.schema.categories.items()
    }
    return X.assign(**{k: np.where(v < 0, np.nan, v) for k, v in codes.items()}).to_numpy(dtype)


def errors(task: Task, folder: Path) -> Iterator[float]:
    data = divide(*task.load(), seed=0)
    X, X_test = data.X, data.X_test[:2000]
    for name in X.select_dtypes("category"):  # XGBoost refuses categories that it has not seen
        X[name] = X[name].cat.remove_unused_categories()
        X_test[name] = X_test[name].cat.set_categories(X[name].cat.categories)

    booster = untuned("xgboost", task.kind, X, 2).fit(X, data.y).get_booster()
    model = gw.from_xgboost(booster)
    rows = pd.concat(probes(model, X_test, dtype) for dtype in (np.float32, np.float64))
    yield error(model.predict(rows), booster.predict(xgboost.DMatrix(rows)))

    booster = untuned("lightgbm", task.kind, X, 2).fit(X, data.y).booster_
    model = gw.from_lightgbm(booster, feature_names=list(X))
    rows = probes(model, X_test, np.float64)
    yield error(model.predict(rows), booster.predict(rows))

    mixture = [{"shape": shape, "weight": 0.5, "pace": 1} for shape in ("deep", "coarse")]
    estimator = untuned("auto", task.kind, X, 2).set_params(n_estimators=50, mixture=mixture)
    model = estimator.fit(X, data.y).model_
    model.to_xgboost(folder / "model.ubj")
    rows, booster = (
        probes(model, X_test, np.float32),
        xgboost.Booster(model_file=folder / "model.ubj"),
    )
    yield error(model.predict(rows), booster.predict(xgboost.DMatrix(rows)))
    for dtype in ("float32", "float64"):
        model.to_onnx(folder / "model.onnx", dtype)
        rows = probes(model, X_test, np.dtype(dtype).type)
        session = onnxruntime.InferenceSession(folder / "model.onnx")
        yield error(
            model.predict(rows), session.run(None, {"X": as_matrix(model, rows, dtype)})[-1]
        )


def main() -> None:
    ways = ("from XGBoost", "from LightGBM", "to XGBoost", "ONNX float32", "ONNX float64")
    print(f"{'':18}" + "".join(f"{way:>15}" for way in ways))
    with tempfile.TemporaryDirectory() as folder:
        for name, task in TASKS.items():
            print(
                f"{name:18}" + "".join(f"{x:15.1e}" for x in errors(task, Path(folder))), flush=True
            )


if __name__ == "__main__":
    main()
