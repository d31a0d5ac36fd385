"""Damaged files give a ValueError or a usable model. GRADWOOD_FUZZ_RUNS makes the search longer."""

import contextlib
import os
import random
import struct
import warnings
import zlib
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import xgboost

import gradwood as gw
from mutations import damage_bytes, damage_json, damage_words
from samples import shops

RUNS = int(os.environ.get("GRADWOOD_FUZZ_RUNS", "400"))
FORMATS = sorted(Path(__file__).with_name("formats").glob("*.gw"))


@pytest.fixture(scope="module")
def table():
    frame, y = shops(300)
    return frame[["price"]].assign(till=frame["till"].str[0].astype("category")), y


def use(model):
    """Each use may be refused, as a linear model's SHAP values are, but only by a ValueError."""
    repr(model)
    row = dict.fromkeys(model.feature_names)
    for action in (
        lambda: model.predict(row),
        lambda: model.predict(row, "label"),
        lambda: model.predict(row, "leaf"),
        lambda: model.predict_interval(row),
        lambda: model.explain(row),
        model.importance,
        model.to_json,
    ):
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            action()


def search(load, files, damage, path, finish=bytes):
    refused = 0
    for seed in range(RUNS):
        rng = random.Random(seed)
        data = rng.choice(files)
        for _ in range(rng.choice([1, 1, 2, 3])):
            data = damage(data, rng)
        path.write_bytes(finish(data))  # after a failure, this is the file that caused it
        try:
            model = load(path)
        except ValueError:
            refused += 1
        else:
            use(model)
    assert 0.02 < refused / RUNS < 0.98


def sealed(data):
    body = data[:12] + struct.pack("<Q", len(data)) + data[20:-4]
    return body + struct.pack("<I", zlib.crc32(body))


def damage_notes(data, rng):
    start = data.index(b"notes.utf8") + 19
    end = start + int.from_bytes(data[start - 8 : start], "little")
    notes = damage_json(data[start:end], rng)
    old, new = (struct.pack("<Q", size) for size in (end - start, len(notes)))
    return data[:start].replace(old, new) + notes + data[end:]


@pytest.mark.parametrize("damage", [damage_bytes, damage_notes])
def test_a_model_file_behind_its_checksum(damage, tmp_path):
    search(gw.load, [path.read_bytes() for path in FORMATS], damage, tmp_path / "m.gw", sealed)


@pytest.mark.filterwarnings("ignore:.*dart")
@pytest.mark.parametrize(("kind", "damage"), [("json", damage_json), ("ubj", damage_bytes)])
def test_xgboost_s_files(kind, damage, table, tmp_path):
    X, y = table
    files = [
        bytes(
            xgboost.train(
                params | {"max_depth": 2}, xgboost.DMatrix(X, labels, enable_categorical=True), 2
            ).save_raw(kind)
        )
        for params, labels in [
            ({"booster": "dart", "rate_drop": 0.5}, y),
            ({"objective": "multi:softprob", "num_class": 3}, np.digitize(y, [0, 1])),
            ({"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8]}, y),
            ({"objective": "binary:logistic"}, y > 0),
        ]
    ]
    search(gw.from_xgboost, files, damage, tmp_path / "model")


@pytest.mark.parametrize("damage", [damage_words, damage_bytes])
def test_lightgbm_s_files(damage, table, tmp_path):
    X, y = table
    small = {"num_leaves": 4, "min_data_per_group": 1, "verbose": -1}
    files = [
        lightgbm.train(params | small, lightgbm.Dataset(X, labels), 2).model_to_string().encode()
        for params, labels in [
            ({"objective": "huber"}, y),
            ({"objective": "binary"}, y > 0),
            ({"objective": "multiclass", "num_class": 3}, np.digitize(y, [0, 1])),
        ]
    ]
    search(gw.from_lightgbm, files, damage, tmp_path / "model.txt")
