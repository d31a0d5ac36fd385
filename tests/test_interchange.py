import json
import pickle

import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from gradwood._model.trees import trees_of
from samples import fit, numbers, shops


def table():
    frame, y = shops(800)
    frame = frame.drop(columns="receipt").astype(
        {"price": "float32", "shop": "category", "till": "category"}
    )
    return frame, y


LABELS = {
    "number": lambda y: y,
    "positive": np.exp,
    "two": lambda y: (y > 0.5).astype(int),
    "three": lambda y: np.digitize(y, [0, 1]),
    "columns": lambda y: np.column_stack([y, -y * y]),
}


def beside_thresholds(model, X, dtype):
    """With the first column at, just below and just above each of its thresholds."""
    cuts = [t.threshold[(t.left > 0) & (t.feature == 0)] for t in trees_of(model._engine.forest)]
    at = np.unique(np.concatenate(cuts)).clip(-1e30, 1e30).astype(dtype)
    values = np.concatenate(
        [at, np.nextafter(at, dtype(-np.inf)), np.nextafter(at, dtype(np.inf)), X["price"]]
    )
    return X.iloc[np.arange(len(values)) % len(X)].assign(price=values)


def assert_agree(ours, theirs):
    assert_allclose(ours, np.reshape(theirs, ours.shape), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize(
    ("labels", "params"),
    [
        ("number", {}),
        ("number", {"rate_drop": 0.5}),
        ("number", {"num_parallel_tree": 3, "subsample": 0.5}),
        ("number", {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]}),
        ("positive", {"objective": "count:poisson"}),
        ("positive", {"objective": "reg:tweedie"}),
        ("two", {"objective": "binary:logistic"}),
        ("three", {"objective": "multi:softprob", "num_class": 3}),
        ("columns", {"multi_strategy": "multi_output_tree"}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*dart")
def test_a_model_from_xgboost_predicts_as_there(labels, params, suffix, tmp_path):
    X, y = table()
    X = X.assign(till=X["till"].cat.rename_categories({"größe": "c"}))
    X = X[["price"]] if labels == "columns" else X
    params = params | {"booster": "dart"} if "rate_drop" in params else params
    booster = xgboost.train(
        params, xgboost.DMatrix(X, LABELS[labels](y), enable_categorical=True), 6
    )
    booster.save_model(tmp_path / f"m.{suffix}")
    gw.from_xgboost(tmp_path / f"m.{suffix}").save(tmp_path / "m.gw")
    model = gw.load(tmp_path / "m.gw")
    for dtype in (np.float32, np.float64):
        rows = beside_thresholds(model, X, dtype)
        assert_agree(
            model.predict(rows), booster.predict(xgboost.DMatrix(rows, enable_categorical=True))
        )
    if labels != "columns":
        theirs = booster.predict(
            xgboost.DMatrix(X[:50], enable_categorical=True), pred_contribs=True
        )
        assert_agree(model.explain(X[:50]), theirs)


def test_an_xgboost_estimator_keeps_its_best_round_and_its_sparse_missing_values():
    X, y = numbers()
    X = sparse.csr_matrix(np.where(X < 0, 0, X - 1))
    theirs = xgboost.XGBRegressor(early_stopping_rounds=3).fit(
        X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False
    )
    model = gw.from_xgboost(theirs)
    assert model.n_rounds == theirs.best_iteration + 1
    assert_agree(model.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    ("labels", "params"),
    [
        ("number", {}),
        ("number", {"zero_as_missing": True}),
        ("number", {"use_missing": False}),
        ("number", {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1}),
        ("positive", {"objective": "gamma"}),
        ("two", {"objective": "binary", "sigmoid": 0.5}),
        ("three", {"objective": "multiclass", "num_class": 3}),
    ],
    ids=str,
)
def test_a_model_from_lightgbm_predicts_as_there(labels, params, tmp_path):
    X, y = table()
    X.loc[::11, "price"] = 0
    booster = lightgbm.train(
        params | {"verbose": -1, "min_data_per_group": 5}, lightgbm.Dataset(X, LABELS[labels](y)), 6
    )
    booster.save_model(tmp_path / "m.txt")
    model = gw.from_lightgbm(tmp_path / "m.txt")
    rows = beside_thresholds(model, X, np.float64)
    rows = (
        rows[~rows["price"].abs().between(0, 1e-30, "right")]
        if "zero_as_missing" in params
        else rows
    )
    assert_allclose(model.predict(rows), booster.predict(rows), rtol=1e-12)
    if not params:
        assert_agree(model.explain(X[:50]), booster.predict(X[:50], pred_contrib=True))


def test_a_lightgbm_classifier_keeps_its_labels():
    X, y = numbers()
    theirs = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(
        X, np.where(y > 0, "yes", "no")
    )
    assert_array_equal(
        gw.from_lightgbm(theirs).predict(X, "label"),
        np.where(theirs.booster_.predict(X) > 0.5, "yes", "no"),
    )


@pytest.mark.filterwarnings("ignore:.*gblinear")
def test_what_has_no_equal_is_refused_by_name():
    X, y = numbers()
    for name, params in [
        ("gblinear", {"booster": "gblinear"}),
        ("hinge", {"objective": "binary:hinge"}),
    ]:
        with pytest.raises(ValueError, match=name):
            gw.from_xgboost(xgboost.train(params, xgboost.DMatrix(X, y > 0), 2))
    with pytest.raises(ValueError, match="linear_tree"):
        gw.from_lightgbm(
            lightgbm.train({"linear_tree": True, "verbose": -1}, lightgbm.Dataset(X, y), 2)
        )


def test_a_damaged_foreign_file_is_an_ordinary_error(tmp_path):
    X, y = numbers()
    booster = xgboost.train({"max_depth": 2}, xgboost.DMatrix(X, y), 1)
    text = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 1).model_to_string().encode()
    for read, content in [
        (gw.from_xgboost, booster.save_raw("ubj")),
        (gw.from_xgboost, booster.save_raw("json")),
        (gw.from_lightgbm, text[: text.index(b"end of trees")]),
    ]:
        for length in range(0, len(content), 37):
            (tmp_path / "m").write_bytes(content[:length])
            with pytest.raises(ValueError, match="damaged"):
                read(tmp_path / "m")


OURS = {
    "plain": lambda X, y: fit(X, y),
    "auto": lambda X, y: gw.train(gw.Dataset(X[:400], y[:400])),
    "two": lambda X, y: fit(X, y > 0.5),
    "three": lambda X, y: fit(X, LABELS["three"](y), objective="softmax"),
    "gamma": lambda X, y: fit(X, np.exp(y), objective="gamma"),
    "columns": lambda X, y: fit(X, LABELS["columns"](y)),
    "forest": lambda X, y: gw.ForestClassifier(n_estimators=3).fit(X, LABELS["three"](y)).model_,
}


@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize("name", OURS)
def test_xgboost_predicts_our_model_in_batches_and_row_by_row(name, suffix, tmp_path):
    X, y = table()
    X = X.assign(till=X["till"].cat.rename_categories({"größe": "c"}))
    model = OURS[name](X, y)
    model.to_xgboost(tmp_path / f"m.{suffix}")
    booster = xgboost.Booster(model_file=tmp_path / f"m.{suffix}")
    rows = beside_thresholds(model, X[:400], np.float32)
    rows["shop"] = rows["shop"].cat.remove_unused_categories()
    expected = model.predict(rows)
    assert_agree(expected, booster.predict(xgboost.DMatrix(rows, enable_categorical=True)))
    assert_agree(expected[:20], [booster.inplace_predict(rows[i : i + 1]) for i in range(20)])
    assert_agree(expected, gw.from_xgboost(tmp_path / f"m.{suffix}").predict(rows))


def run_onnx(path, X, dtype, **inputs):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    listed = json.loads(session.get_modelmeta().custom_metadata_map["categories"])
    codes = {
        name: pd.Index(values).get_indexer(X[name].astype(object))
        for name, values in listed.items()
    }
    cells = X.assign(**{k: np.where(v < 0, np.nan, v) for k, v in codes.items()}).to_numpy(dtype)
    return session.run(None, {"X": cells} | inputs)[-1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*OURS, "quantiles"])
def test_onnx_runtime_predicts_our_model(name, dtype, tmp_path):
    X, y = table()
    model = OURS.get(
        name, lambda X, y: fit(X, y, objective="quantile", quantiles=[0.45, 0.5, 0.55])
    )(X, y)
    model.to_onnx(tmp_path / "m.onnx", dtype.__name__)
    rows = beside_thresholds(model, X, dtype)
    assert_agree(model.predict(rows), run_onnx(tmp_path / "m.onnx", rows, dtype))


def test_onnx_takes_linear_models_and_offsets(tmp_path):
    X, y = table()
    model = gw.LinearRegressor(epochs=3).fit(X, y, offset=y / 2).model_
    model.to_onnx(tmp_path / "m.onnx", "float64")
    assert_agree(
        model.predict(X, offset=y), run_onnx(tmp_path / "m.onnx", X, float, offset=y[:, None])
    )


def run_default_onnx(model, X, path):
    model.to_onnx(path)
    is_double = onnxruntime.InferenceSession(path).get_inputs()[0].type == "tensor(double)"
    return run_onnx(path, X, np.float64 if is_double else np.float32), is_double


def test_a_threshold_that_float32_cannot_hold_is_never_exported_unasked(tmp_path):
    X, path = pd.DataFrame({"time": 1_700_000_000 + np.arange(60.0)}), tmp_path / "m"
    model = fit(X, 1.0 * (np.arange(60) >= 30), objective="squared_error")
    with pytest.raises(ValueError, match=r"float32 cannot hold.*'time'"):
        model.to_xgboost(path)
    for export in (
        lambda: model.to_xgboost(path, exact=False),
        lambda: model.to_onnx(path, "float32"),
    ):
        with pytest.warns(UserWarning, match=r"float32 cannot hold.*'time'"):
            export()
    for each in (model, gw.LinearRegressor().fit(X, np.arange(60.0)).model_):
        assert_agree(each.predict(X), run_default_onnx(each, X, path)[0])


@pytest.mark.parametrize(
    "make",
    [
        gw.BoostedRegressor(preset="plain", n_estimators=30),
        gw.BoostedRegressor(preset="plain", n_estimators=30, tree_method="approx"),
        gw.BoostedRegressor(preset="plain", n_estimators=30, tree_method="exact"),
        gw.ForestRegressor(n_estimators=3, max_depth=10),
    ],
    ids=["hist", "approx", "exact", "forest"],
)
def test_no_cut_lies_between_values_that_differ_only_by_rounding(make, tmp_path):
    rng = np.random.default_rng(0)
    hours = rng.integers(24 * 30, size=20_000)
    X = pd.DataFrame({"sin": np.sin(hours * np.pi / 12), "cos": np.cos(hours * np.pi / 12)})
    if getattr(make, "tree_method", "hist") in ("hist", "auto"):
        X = X.assign(dense=100 + rng.normal(size=20_000), time=rng.uniform(1.6e9, 1.7e9, 20_000))
    model = make.fit(X, hours % 24 + hours / 99 + rng.normal(size=20_000)).model_
    predicted, is_double = run_default_onnx(model, X, tmp_path / "m")
    assert not is_double
    assert_agree(model.predict(X), predicted)
    model.to_xgboost(tmp_path / "m.ubj")
    assert_agree(
        model.predict(X), xgboost.Booster(model_file=tmp_path / "m.ubj").inplace_predict(X)
    )
    if "time" in X:
        assert_array_equal(model.predict(X.round({"sin": 9, "cos": 9})), model.predict(X))


LEVELS = {
    "accents": ["Zürich", "Zug", "Århus", "Oslo", "東京", "z"],
    "many": np.arange(70_000),
    "negative": [-5, 3, 0, 99, -1, 7],
    "large": [10**12, 5, 2**62, 0, 1, 2],
    **{
        dtype: np.array([np.iinfo(dtype).max // (2 if dtype == "u8" else 1), 3, 0, 9, 1, 7], dtype)
        for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "u8")
    },
}


def with_categories(levels, **options):
    """The second level is declared, but no row has it."""
    codes = np.random.default_rng(0).integers(-1, len(levels), max(600, 2 * len(levels)))
    codes[codes == 1] = 0
    column = pd.Categorical.from_codes(codes, levels, **options)
    return pd.DataFrame({"kind": column, "x": codes % 2}), np.sin(codes * 2.0)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize("name", LEVELS)
def test_categories_of_every_dtype_pass_both_ways(name, suffix, tmp_path):
    (X, y), path = with_categories(LEVELS[name], ordered=suffix == "json"), tmp_path / f"m.{suffix}"
    if name == "accents" and xgboost.__version__ < "3.4":
        pytest.skip("this XGBoost cuts such text short")
    if name in ("u2", "u4", "u8") and xgboost.__version__ < "3.4":
        pytest.skip("this XGBoost cannot train on such categories, nor read them from UBJSON")
    model = fit(X, y, n_estimators=3, max_depth=3)
    (model if name == "many" else pickle.loads(pickle.dumps(model))).to_xgboost(path)
    assert_agree(model.predict(X), xgboost.Booster(model_file=path).inplace_predict(X))
    theirs = xgboost.train({}, xgboost.DMatrix(X, y, enable_categorical=True), 3)
    theirs.save_model(path)
    assert_agree(gw.from_xgboost(path).predict(X), theirs.inplace_predict(X))
    gw.from_xgboost(path).to_xgboost(path)
    assert_agree(xgboost.Booster(model_file=path).inplace_predict(X), theirs.inplace_predict(X))


@pytest.mark.parametrize(
    "levels",
    [
        [0.5, 1, 2],
        [0.0, 1, 2],
        [False, True],
        pd.date_range("2020", periods=3),
        np.array([2**64 - 1, 0, 1], "u8"),
    ],
    ids=["fractions", "floats", "truths", "dates", "huge"],
)
def test_categories_that_xgboost_lacks_are_refused_but_lightgbm_s_are_read(levels, tmp_path):
    X, y = with_categories(levels)
    with pytest.raises(ValueError, match=r"'kind'.*make them text"):
        fit(X, y).to_xgboost(tmp_path / "m.json")
    if not isinstance(levels, pd.DatetimeIndex):
        theirs = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 3)
        assert_agree(gw.from_lightgbm(theirs).predict(X), theirs.predict(X))


def test_xgboost_predicts_a_sparse_table_and_plain_categories_as_we_do(tmp_path):
    (X, y), path = numbers(), tmp_path / "m.json"
    X[abs(X) < 0.8], X[:, 3] = 0, np.arange(400) % 5 * 20_000
    y = y + np.sin(X[:, 3])
    for table in (
        X,
        sparse.csr_matrix(X),
        pd.DataFrame(X, columns=list("abcd")).astype({"d": int}),
    ):
        model = fit(table, y, categorical=[3])
        model.to_xgboost(path)
        matrix = xgboost.DMatrix(table, enable_categorical=True)
    assert_agree(model.predict(table), xgboost.Booster(model_file=path).predict(matrix))
    for cause, model in {
        "missing=0": fit(X, y, missing=0),
        "for codes": fit(X - 1, y, categorical=[3]),
        "absent entries": fit(sparse.csr_matrix(np.where(X < 0, np.nan, X)), y),
        "far from zero": fit(X, y + 1e9),
    }.items():
        with pytest.raises(ValueError, match=cause):
            model.to_xgboost(path)


def test_lightgbm_s_categories_are_never_put_on_another_column():
    rng = np.random.default_rng(0)
    for shops_count in (3, 9):
        grade, shop = rng.integers(3, size=600), rng.integers(shops_count, size=600)
        X = pd.DataFrame(
            {"grade": pd.Categorical.from_codes(grade, [2, 0, 1], ordered=True), "shop": shop}
        )
        data = lightgbm.Dataset(X, grade + np.sin(shop), categorical_feature=["shop"])
        with pytest.raises(ValueError, match="ordered categor"):
            gw.from_lightgbm(lightgbm.train({"verbose": -1}, data, 3)).predict(X)


def test_the_json_is_enough_to_predict(tmp_path):
    X, y = table()
    model = OURS["auto"](X, y)
    assert model.to_json(tmp_path / "m.json") == (tmp_path / "m.json").read_text(encoding="utf-8")
    document = json.loads(model.to_json())

    def leaf(nodes, row):
        node = nodes[0]
        while "left" in node:
            cell, known = (
                row[node["feature"]],
                document["features"][node["feature"]].get("categories"),
            )
            if pd.isna(cell) or (known and cell not in known):
                is_left = node["missing_left"]
            elif "category_set" in node:
                is_left = cell in document["category_sets"][node["category_set"]]
            else:
                is_left = not known and cell < float(node["threshold"])
            node = nodes[node["left" if is_left else "right"]]
        return node["value"]

    sums = [
        sum(leaf(tree["nodes"], row) for tree in document["trees"]) for row in X[-30:].to_numpy()
    ]
    assert_allclose(model.predict(X[-30:]), document["base"][0] + np.array(sums))


def test_xgboost_is_told_of_the_categories_that_the_model_has_no_use_for(tmp_path):
    X, y = shops(400)
    X = X.drop(columns="till").astype({"shop": "category", "receipt": "category"})
    model = gw.train(gw.Dataset(X, y), n_estimators=5)
    model.to_xgboost(tmp_path / "m.json")
    theirs = xgboost.Booster(model_file=tmp_path / "m.json")
    assert_allclose(theirs.inplace_predict(X), model.predict(X), atol=1e-5)
    model.save(tmp_path / "m.gw")
    with pytest.raises(ValueError, match="only the categories of 'receipt' that it needs"):
        gw.load(tmp_path / "m.gw").to_xgboost(tmp_path / "m.json")
    with pytest.warns(UserWarning, match="only the categories of 'receipt' that it needs"):
        gw.load(tmp_path / "m.gw").to_xgboost(tmp_path / "m.json", exact=False)
    theirs = xgboost.Booster(model_file=tmp_path / "m.json")
    assert_allclose(theirs.inplace_predict(X.assign(receipt=np.nan)), model.predict(X), atol=1e-5)


@pytest.mark.parametrize("dtype", ["int64", "category"])
def test_xgboost_reads_declared_integers_by_value_in_either_dtype(dtype, tmp_path):
    X = pd.DataFrame({"shop": [4, 17, 230] * 50})
    model = fit(X, 3.0 * (X["shop"] == 17), categorical=["shop"])
    model.to_xgboost(tmp_path / "m.json")
    matrix = xgboost.DMatrix(X.astype(dtype), enable_categorical=True)
    theirs = xgboost.Booster(model_file=tmp_path / "m.json").predict(matrix)
    assert_allclose(theirs, model.predict(X), atol=1e-5)
