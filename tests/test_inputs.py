"""Ordinary inputs, for the kinds of model and the uses that the other tests of them leave out."""

import json
import os
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from samples import METHODS, every_method, fit, mixed, numbers, r2, shops, stump, trees

TREES = {
    **{name: partial(gw.BoostedRegressor, preset="plain", **x) for name, x in METHODS.items()},
    "auto": partial(gw.BoostedRegressor, n_estimators=60, learning_rate=0.2),
    "forest": partial(gw.ForestRegressor, n_estimators=10),
}
MODELS = TREES | {"linear": gw.LinearRegressor}
every_tree_model = pytest.mark.parametrize("make", TREES.values(), ids=TREES)
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
every_family = pytest.mark.parametrize(
    "make", [gw.BoostedClassifier, gw.ForestClassifier, gw.LinearClassifier]
)


@every_model
def test_a_new_frame_is_matched_by_name_and_value(make):
    frame, y = mixed()
    model, only_d = make().fit(frame, y), (frame["town"] == "d").to_numpy()
    new = frame[only_d].astype({"town": "category"}).iloc[:, ::-1].assign(extra=1)
    assert_array_equal(model.predict(new), model.predict(frame)[only_d])
    with pytest.raises(ValueError, match="'town'"):
        model.predict(new.drop(columns="town"))


def test_a_validation_set_is_matched_by_name_and_value():
    frame, y = mixed()
    only_d = (frame["town"] == "d").to_numpy()
    new = frame[only_d].astype({"town": "category"}).iloc[:, ::-1].assign(extra=1)
    model = fit(frame, y, valid=(new, y[only_d]))
    misses = (model.predict(frame) - y)[only_d]
    assert model.history["valid"]["rmse"][-1] == pytest.approx(np.sqrt(np.mean(misses**2)))


@every_model
def test_integer_categories_are_matched_in_an_array(make):
    frame = pd.DataFrame({"k": pd.Categorical([10, 20, 30, 40] * 50), "x": 0.5})
    y = np.tile([1, 7.5, 1, 7.5], 50)
    assert_allclose(make().fit(frame, y).predict(frame.to_numpy()), y, atol=0.2)


def test_odd_names_survive_the_exports(tmp_path):
    onnx, names = pytest.importorskip("onnx"), ["a[0]", "b<1", "km, total", "größe"]
    X, y = numbers()
    model = fit(pd.DataFrame(X, columns=names), y)
    assert [feature["name"] for feature in json.loads(model.to_json())["features"]] == names
    for file in ("m.json", "m.ubj"):
        model.to_xgboost(tmp_path / file)
        assert gw.from_xgboost(tmp_path / file).feature_names == names
    model.to_onnx(tmp_path / "m.onnx")
    metadata = {entry.key: entry.value for entry in onnx.load(tmp_path / "m.onnx").metadata_props}
    assert json.loads(metadata["features"]) == names


@every_tree_model
def test_missing_0_makes_missing_values_of_dense_and_sparse_zeros(make):
    X, y = numbers()
    X[np.abs(X) < 0.6] = 0
    expected = trees(make().fit(np.where(X == 0, np.nan, X), y).model_)
    assert trees(make().fit(X, y).model_) != expected
    for table in (X, sparse.csr_array(X)):
        assert trees(make(missing=0).fit(table, y).model_) == expected


@every_tree_model
def test_timestamps_and_infinities_are_split_correctly(make):
    steps = np.arange(600) % 60
    X, y = 1_700_000_000.0 + steps[:, None], (steps >= 30) * 2.5
    X[steps == 0], X[steps == 59] = -np.inf, np.inf
    assert_allclose(make().fit(X, y).predict(X), y, atol=0.05)


@every_model
def test_one_row_and_blank_columns_give_the_mean(make):
    X, y = numbers(30)
    assert_allclose(make().fit(X[:1], y[:1]).predict(X), y[0])
    blank = pd.DataFrame({"same": 1.0, "nan": np.nan, "none": [None] * 30, "word": "a"})
    assert_allclose(make().fit(blank, y).predict(blank), y.mean(), atol=0.2)


@every_family
@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2]])
def test_classes_come_back_as_given(make, classes, tmp_path):
    X, y = np.arange(60)[:, None] % 2, classes * 30
    make().fit(X, y).save(tmp_path / "m.gw")
    assert make.load(tmp_path / "m.gw").predict(X).tolist() == y


@every_model
def test_the_labels_units_do_not_matter(make):
    X, y = numbers()
    plain, *moved = (make().fit(X, z).score(X, z) for z in (y, y * 1e-6, y * 1e20, y + 1e9))
    assert_allclose(moved, plain, atol=2e-3)


@every_model
def test_bad_labels_and_weights_are_counted_and_located(make):
    X, y = numbers(20)
    is_bad = np.isin(np.arange(20), [7, 9])
    with pytest.raises(ValueError, match="in 2 rows, first in row 7"):
        make().fit(X, np.where(is_bad, np.inf, y))
    with pytest.raises(ValueError, match="in 2 rows, first in row 7"):
        make().fit(X, y, np.where(is_bad, -1, 1))


@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.LinearRegressor])
@pytest.mark.parametrize("objective", ["poisson", "gamma", "tweedie"])
def test_a_label_out_of_range_is_located_in_training_and_validation(make, objective):
    X, _ = numbers(200)
    good = 1 + X[:, 0] ** 2
    bad = np.where(np.isin(np.arange(200), range(107, 147)), -2, good)
    for use in (
        lambda: make(objective=objective).fit(X, bad),
        lambda: make(objective=objective).fit(X, good, eval_set=[(X, bad)]),
        lambda: make(objective=objective, validation_fraction=0.5).fit(X, bad),
        lambda: gw.cv(gw.Dataset(X, bad), objective=objective),
    ):
        with pytest.raises(ValueError, match=r"y\[107\] is -2 \(40 such rows"):
            use()


@every_model
def test_junk_rows_of_weight_zero_change_nothing(make):
    frame, y = mixed()
    padded = pd.concat([frame[:200].assign(size=1e9, town="junk"), frame])
    dirty = make().fit(padded, np.append(np.full(200, 1e9), y), np.arange(600) >= 200)
    assert_array_equal(dirty.predict(frame), make().fit(frame, y).predict(frame))


@pytest.mark.parametrize("weight", [np.full(2000, 1 / 2000), np.append(1e6, np.ones(1999))])
def test_a_forest_learns_with_odd_weights(weight):
    assert TREES["forest"]().fit(*numbers(2000), weight).score(*numbers(seed=1)) > 0.85


@pytest.mark.parametrize(("make", "least"), [(gw.BoostedRegressor, 0.8), (gw.LinearRegressor, 0.5)])
def test_huber_learns_large_labels_untuned(make, least):
    (X, y), (new, truth) = numbers(), numbers(seed=1)
    model = make(objective="huber").fit(X, 100 * y + 1000)
    assert r2(100 * truth + 1000, model.predict(new)) > least


@every_method
def test_a_few_huge_labels_leave_the_others_their_precision(method):
    X = np.append(np.arange(5000) % 8, [8] * 5)[:, None]
    y = np.where(X[:, 0] == 8, 1e6, np.sin(X[:, 0]))
    assert_allclose(stump(X, y, max_depth=9, **method).predict(X), y, atol=1e-7)


def test_no_leaf_is_below_min_samples_leaf_with_many_levels_under_auto():
    frame, y = shops()
    model = gw.train(gw.Dataset(frame, y), min_samples_leaf=20, n_estimators=20)
    sizes = [np.unique(tree, return_counts=True)[1] for tree in model.predict(frame, "leaf").T]
    assert np.concatenate(sizes).min() == 20
    assert model.importance()["shop"] > 0


def test_explain_uses_the_best_round():
    X, y = numbers()
    model = fit(
        X, y, valid=numbers(seed=1), early_stopping_rounds=5, n_estimators=99, learning_rate=0.5
    )
    best = np.argmin(model.history["valid"]["rmse"]) + 1
    assert best < len(model.history["valid"]["rmse"])
    assert_array_equal(model.explain(X), fit(X, y, n_estimators=best, learning_rate=0.5).explain(X))


def test_one_optimizer_serves_two_fits():
    def make():
        return gw.optim.Adam(gw.optim.CosineDecay(0.1, 50))

    (X, y), shared = numbers(), make()
    gw.LinearRegressor(optimizer=shared, epochs=3).fit(X, -y)
    again, fresh = (gw.LinearRegressor(optimizer=x, epochs=3).fit(X, y) for x in (shared, make()))
    assert_array_equal(again.coef_, fresh.coef_)


@every_family
def test_a_misspelt_parameter_gets_a_suggestion(make):
    with pytest.raises(ValueError, match="did you mean 'random_state'"):
        make().set_params(random_stat=2)


@pytest.mark.skipif(os.name != "posix", reason="needs to remove the working directory")
@every_model
def test_the_working_directory_need_not_take_files(make, tmp_path, monkeypatch):
    """One that is gone refuses them even to root, which a read-only one does not."""
    frame, y = mixed()
    expected = make().fit(frame, y).predict(frame)
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert_array_equal(make().fit(frame, y).predict(frame), expected)


def test_a_file_keeps_odd_names_missing_values_and_large_values(tmp_path):
    pytest.importorskip("pyarrow")
    cells = [1_700_000_000 + i for i in range(60)] + ["NA", "n/a", "#N/A"]
    y = [0.5] * 30 + [2.5] * 30 + [9] * 3
    lines = ['"km, größe[0]",y', *(f"{cell},{label}" for cell, label in zip(cells, y, strict=True))]
    (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
    data = gw.Dataset.from_file(tmp_path / "t.csv", "y")
    model = gw.train(data, preset="plain", n_estimators=1, learning_rate=1, reg_lambda=0)
    new = pd.DataFrame({"km, größe[0]": cells[:60] + [np.nan] * 3})
    assert_allclose(model.predict(new), y)


def test_a_linear_model_takes_a_sparse_column_of_missing_values_and_timestamps():
    X, y = numbers(1000)
    X[:, 3] = np.where(np.arange(1000) % 20, np.nan, 1_700_000_000 + X[:, 3])
    dense, rare = (gw.LinearRegressor().fit(t, y).score(t, y) for t in (X, sparse.csr_array(X)))
    assert rare == pytest.approx(dense, abs=1e-3)
