import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from gradwood._model import recoding
from gradwood._model.trees import Tree, trees_of
from samples import fit, mixed, numbers, shops, trees

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(scope="module")
def model():
    frame, y = mixed()
    return fit(
        frame, np.where(y > 3, "high", "low"), eval_metric="auc", max_depth=2, n_estimators=3
    )


@pytest.fixture
def saved(model):
    return model._engine.to_bytes()


def resealed(data):
    return bytes(data[:-4]) + struct.pack("<I", zlib.crc32(data[:-4]))


def test_a_model_comes_back_whole(model, tmp_path):
    frame, _ = mixed()
    model.save(tmp_path / "größe 1.gw")
    for copy in (gw.load(str(tmp_path / "größe 1.gw")), pickle.loads(pickle.dumps(model))):
        assert (copy.params, copy.history, trees(copy)) == (
            model.params,
            model.history,
            trees(model),
        )
        assert_array_equal(copy.predict(frame, "label"), model.predict(frame, "label"))


def odd_numbers(rng, count):
    return [
        rng.normal(size=count),
        rng.integers(0, 2**33, count) * 1.0,
        rng.integers(0, 300, count) * 1.0,
        np.where(rng.random(count) < 0.8, 0, rng.random(count)),
        rng.choice([0.0, -0.0, 0.5, -1, 5e-324, 2.0**-200], count),
        rng.integers(-128, 128, count) * 1e300 / 128,
    ][rng.integers(6)]


@pytest.mark.parametrize("seed", range(20))
def test_packing_keeps_every_bit_of_any_tree(seed):
    rng = np.random.default_rng(seed)
    model, forest = fit(*numbers()), gw._core.Forest([0.0, 1.0])
    for index in range(6):
        left, leaves = [0], [0]
        for _ in range(rng.integers(40)):
            left[leaves.pop(rng.integers(len(leaves)) * (index % 2))] = len(left)
            leaves += [len(left), len(left) + 1]
            left += [0, 0]
        left, count = np.array(left), len(left)
        codes = np.unique(rng.integers(rng.choice([9, 300, 2**32]), size=30))
        of_splits = {
            "gain": odd_numbers(rng, count),
            "feature": rng.integers(4, size=count),
            "threshold": rng.choice([-np.inf, -0.0, 0.0, *rng.normal(size=5)], count),
            "missing_left": rng.integers(2, size=count),
            "category_count": rng.integers(len(codes), size=count) * (rng.random(count) < 0.3),
        }
        Tree(
            output=index % 2,
            round=1000 * index,
            left=left,
            value=odd_numbers(rng, count),
            cover=np.minimum(abs(odd_numbers(rng, count)), 1e200),
            first_category=0 * left,
            categories=codes,
            all_values=odd_numbers(rng, 2 * count * (index > 3)),
            **{name: np.where(left > 0, each, 0) for name, each in of_splits.items()},
        ).add_to(forest)
    written = model._data.revised(forest=forest).engine
    read = gw._core.Model.from_bytes(written.to_bytes())
    before, after = (
        [(x.output, x.round, x.nodes()) for x in trees_of(each.forest)] for each in (written, read)
    )
    assert repr(after) == repr(before)


@pytest.mark.parametrize("weighted", [False, True])
def test_an_untuned_model_takes_under_ten_bytes_a_leaf(weighted):
    X, y = numbers(5000)
    y += X[:, 1] * X[:, 2]
    model = gw.train(gw.Dataset(X, y, np.exp(X[:, 3]) if weighted else None))
    leaves = sum((tree.left == 0).sum() for tree in trees_of(model._engine.forest))
    assert len(model._engine.to_bytes()) < 10 * leaves
    assert trees(pickle.loads(pickle.dumps(model))) == trees(model)


@pytest.mark.parametrize("name", ["1-trees", "1-linear", "1-forest", "1-intervals", "2-forest"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_every_format_opens(name, saved_again, tmp_path):
    model = gw.load(FORMATS / f"{name}.gw")
    if saved_again:
        model.save(tmp_path / "m.gw")
        model = gw.load(tmp_path / "m.gw")
    expected = pd.read_csv(FORMATS / f"{name}.csv", parse_dates=["day"], dtype=str)
    frame = expected.assign(size=expected["size"].astype(float), open=expected["open"] == "True")
    predict = model.predict_interval if model.classes is None else model.predict
    assert_array_equal(predict(frame), expected.iloc[:, 4:].astype(float))
    assert model.n_rounds == 4
    if name in ("1-trees", "1-linear"):
        assert (model.params["reg_lambda"], len(model.history["train"]["logloss"])) == (0.5, 4)


def test_a_file_cut_anywhere_says_so(saved):
    for length in range(len(saved)):
        with pytest.raises(ValueError, match="cut short"):
            gw._core.Model.from_bytes(saved[:length])


def test_a_flipped_bit_anywhere_is_noticed(saved):
    for place in range(len(saved)):
        damaged = bytearray(saved)
        damaged[place] ^= 1 << place % 8
        with pytest.raises(ValueError, match=r"damaged|cut short"):
            gw._core.Model.from_bytes(bytes(damaged))


def test_damage_behind_a_right_checksum_gives_an_error_or_a_usable_model(saved):
    table = gw._core.Table.dense(3, [(np.array([0, 9e9, np.nan]), np.nan)] * 4)
    refused = 0
    for place in range(20, len(saved) - 4):
        damaged = bytearray(saved)
        damaged[place] ^= 0x81
        try:
            engine = gw._core.Model.from_bytes(resealed(damaged))
        except ValueError:
            refused += 1
        else:
            assert engine.predict(table, None, 3, True, 1).shape == (3, 1)
    assert refused > 100


def test_a_node_s_values_must_lie_in_its_tree():
    data = bytearray(
        gw.ForestClassifier(n_estimators=1, bootstrap=False)
        .fit([[0], [1], [2]], [0, 1, 2])
        .model_._engine.to_bytes()
    )
    leaf = -5  # the file ends with each node's row, and the checksum
    data[leaf] = 3  # the last of a row of zeros and one for each class
    gw._core.Model.from_bytes(resealed(data))
    data[leaf] = 4
    with pytest.raises(ValueError, match="values do not match its nodes"):
        gw._core.Model.from_bytes(resealed(data))


def test_a_newer_or_foreign_file_says_so(saved, tmp_path):
    for data, message in [
        (resealed(saved[:8] + b"\x63" + saved[9:]), "newer Gradwood.* 99"),
        (b"{}", "not a Gradwood"),
    ]:
        (tmp_path / "m.gw").write_bytes(data)
        with pytest.raises(ValueError, match=rf"m\.gw.*{message}"):
            gw.load(tmp_path / "m.gw")


def test_a_failed_save_keeps_the_old_file(model, tmp_path, monkeypatch):
    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "m.gw"
    path.write_bytes(b"old")
    monkeypatch.setattr("os.fsync", disk_is_full)
    with pytest.raises(OSError, match=r"No space.*m\.gw"):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_saving_again_keeps_the_file_private(tmp_path):
    path = tmp_path / "m.gw"
    path.touch(0o600)
    fit([[0], [1]], [0, 1]).save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "estimator",
    [gw.BoostedRegressor(), gw.BoostedRegressor(preset="plain", n_estimators=3, max_depth=1)],
    ids=["auto", "plain"],
)
def test_values_that_no_tree_uses_are_not_stored(estimator, tmp_path):
    X, y = shops(600)
    X = X.assign(mail=[f"user{i}@example.com" for i in range(600)], phone=np.arange(600) + 5550000)
    estimator.set_params(categorical=["phone"], min_child_weight=40).fit(
        X, y + 9 * X["till"].eq("a")
    )
    estimator.save(tmp_path / "m.gw")
    assert b"example.com" not in (tmp_path / "m.gw").read_bytes()
    assert "example.com" not in estimator.model_.to_json()
    assert "5550007" not in estimator.model_.to_json()
    assert_array_equal(gw.load(tmp_path / "m.gw").predict(X), estimator.predict(X))


@pytest.mark.parametrize("params", [{}, {"preset": "plain", "max_depth": 2}], ids=["auto", "plain"])
def test_dropping_unneeded_values_changes_no_prediction_or_resumption(params, monkeypatch):
    rng = np.random.default_rng(0)
    level = np.where(rng.random(900) < 0.4, rng.integers(5, size=900), 5 + np.arange(900))
    X = pd.DataFrame({"mail": [f"user{i}" for i in level], "x": rng.normal(size=900)})
    data, params = (
        gw.Dataset(X, X["x"] + 3 * (level == 2) - (level == 3)),
        {"n_estimators": 2} | params,
    )
    model = gw.train(data, **params)
    resumed = gw.train(data, init_model=model, **params)
    monkeypatch.setattr(recoding, "_FEW", 10**9)
    whole = gw.train(data, **params | {"n_estimators": 4})
    assert len(model._data.schema.categories[0]) < len(whole._data.schema.categories[0]) / 2
    assert_array_equal(model.predict(X), whole.predict(X, rounds=2))
    assert_array_equal(resumed.predict(X), whole.predict(X))
