"""Writes the models in this folder with each release of XGBoost and LightGBM, beside what they
predict there. It installs those releases in a temporary folder: `python tests/foreign/write.py`.
"""

import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
OF_THEIR_TIME = ["narwhals", "numpy<2", "pandas<2.3", "scikit-learn<1.6", "scipy<1.14"]
RELEASES = [
    "xgboost==1.7.6",
    "xgboost-cpu==2.1.4",
    "xgboost-cpu==3.0.5",
    "xgboost-cpu==3.1.3",
    "xgboost-cpu==3.4.1",
    "lightgbm==3.3.5",
    "lightgbm==4.7.0",
]


def tables():
    """By name. They come from arithmetic, so that every release of NumPy makes the same."""
    row = np.arange(120)
    frame = pd.DataFrame(
        {
            "size": np.where(row % 11 == 0, np.nan, (row * 37 % 101) / 10),
            "town": pd.Categorical.from_codes(row * 5 % 7 - 1, list("fcadeb")),
            "shop": pd.Categorical.from_codes(row * row % 13 % 5, [30, 2, 10, 0, 1]),
            "age": np.where(row % 4 == 0, -999, row * 7 % 23),
        }
    )
    codes = {name: frame[name].cat.codes.replace(-1, np.nan) for name in ("town", "shop")}
    y = frame["size"].fillna(9) / 5 + codes["town"].fillna(1) % 2 + (codes["shop"] % 3 == 1)
    y = (y + (frame["age"] < 0) + frame["age"].clip(0) / 20).to_numpy()
    numbers = frame[["size", "age"]].to_numpy()
    return {"frame": frame, "codes": frame.assign(**codes).to_numpy(float), "numbers": numbers}, y


def xgboost_models(X, y):
    """Each one's name, its table's, the estimator and its labels."""
    import xgboost

    small = {"n_estimators": 3, "max_depth": 3, "tree_method": "hist"}
    sets = small | {"enable_categorical": True, "max_cat_to_onehot": 1}
    yield "categories", "frame", xgboost.XGBRegressor(**sets), y
    yield "one-hot", "frame", xgboost.XGBRegressor(**sets | {"max_cat_to_onehot": 9}), y
    yield "codes", "codes", xgboost.XGBRegressor(**sets, feature_types=list("qccq")), y
    yield "classes", "frame", xgboost.XGBClassifier(**sets), np.digitize(y, [2, 3])
    yield "binary", "numbers", xgboost.XGBClassifier(**small, booster="dart", rate_drop=0.5), y > 2
    yield "counts", "numbers", xgboost.XGBRegressor(**small, objective="count:poisson"), y
    if xgboost.__version__ < "2":
        yield "missing", "numbers", xgboost.XGBRegressor(**small, missing=-999), y
    else:
        vectors = xgboost.XGBRegressor(**small, multi_strategy="multi_output_tree")
        yield "vectors", "numbers", vectors, np.column_stack([y, -y * y])


def write_xgboost(release):
    (X, y), predictions = tables(), {}
    for index, (name, table, model, labels) in enumerate(xgboost_models(X, y)):
        file = f"{release}-{name}.{'json' if index % 2 else 'ubj'}"
        model.fit(X[table], labels).save_model(HERE / file)
        predicted = getattr(model, "predict_proba", model.predict)(X[table][:40])
        predictions[file] = table, predicted[:, 1] if name == "binary" else predicted
    return predictions


def write_lightgbm(release):
    import lightgbm

    (X, y), predictions = tables(), {}
    params = {"num_leaves": 6, "min_data_in_leaf": 3, "min_data_per_group": 3, "verbose": -1}
    for table, declared in (("frame", "auto"), ("codes", [1, 2])):
        model = lightgbm.train(
            params, lightgbm.Dataset(X[table], y, categorical_feature=declared), 3
        )
        model.save_model(HERE / (file := f"{release}-{table}.txt"))
        predictions[file] = table, model.predict(X[table][:40])
    return predictions


def write(package):
    library = package.removesuffix("-cpu")
    release = f"{library}-{version(package)}"
    written = (write_xgboost if library == "xgboost" else write_lightgbm)(release)
    listed = {
        file: [table, values.astype(float).round(7).tolist()]
        for file, (table, values) in written.items()
    }
    (HERE / f"{release}.predictions").write_text(json.dumps(listed) + "\n")


def main():
    with tempfile.TemporaryDirectory() as folder:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target"]
        subprocess.run([*install, f"{folder}/shared", *OF_THEIR_TIME], check=True)
        for index, release in enumerate(RELEASES):
            subprocess.run([*install, f"{folder}/{index}", "--no-deps", release], check=True)
            paths = {"PYTHONPATH": os.pathsep.join([f"{folder}/{index}", f"{folder}/shared"])}
            command = [sys.executable, "-S", __file__, release.partition("==")[0]]
            subprocess.run(command, env=os.environ | paths, check=True)


if __name__ == "__main__":
    write(sys.argv[1]) if sys.argv[1:] else main()
