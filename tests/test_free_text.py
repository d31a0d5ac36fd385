"""Columns of free text, and what goes for all derived features."""

import json
import pickle
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit

import gradwood as gw
import reference_text
from gradwood._cli.main import main
from gradwood._data import batched
from gradwood._presets import deriving
from parts import assert_same
from samples import reviews, rmse, sales

QUICK = {"n_estimators": 20}
SCRIPTS = {
    "latin": {},
    "cyrillic": {"letters": "абвгдежзиклмноп"},
    "arabic": {"letters": "بتثجحخدذرزسشصض"},
    "chinese": {"letters": "天地人山水火木金土日月星风云雨", "space": ""},
    "thai": {"letters": "กขคงจฉชซญดตถทน", "space": ""},
}


def kinds_of(model):
    features = json.loads(model.to_json())["features"][: len(model.feature_names)]
    return [each["kind"] for each in features]


def both(rows=1500):
    (X, y), (texts, more) = sales(rows, zone=ZoneInfo("Europe/Paris")), reviews(rows)
    return X.assign(review=texts["review"].where(np.arange(rows) % 17 > 0)), y + more


@pytest.mark.parametrize("script", SCRIPTS)
def test_an_untuned_fit_learns_from_any_script(script):
    model = gw.train(gw.Dataset(*reviews(**SCRIPTS[script])))
    loss = rmse(model, *reviews(seed=1, **SCRIPTS[script]))
    assert loss < 0.6  # and 1.05 without the text
    assert model.expected_loss["rmse"] == pytest.approx(loss, rel=0.15)


def test_features_equal_the_reference():
    X, y = reviews(letters="abcÄßжЖ天")
    X.loc[10:50, "review"] = [X["review"][i % 3] for i in range(41)]
    model = gw.train(gw.Dataset(X, np.digitize(y, [-1, 1])), objective="softmax", **QUICK)
    [recipe] = json.loads(model.to_json())["derived"]
    assert recipe["scores"] == 3
    assert recipe["words"]
    texts = [
        *X["review"][:20],
        "",
        " \t",
        "a",
        " A,b  c!\n",
        "007",
        "N/A",
        X["review"][0].upper().replace("SS", "ß"),
    ]
    texts.append(" ".join(X["review"][:40]))
    table = model._encode(pd.DataFrame({"price": 0, "review": texts}))
    found = np.transpose([table.column(2 + i) for i in range(5 + len(recipe["words"]))])
    assert_allclose(found, [reference_text.features(x, recipe) for x in texts], atol=1e-5)


@pytest.mark.parametrize("form", [str, int, float, "category"])
def test_cells_of_digits_alone_are_text_if_declared(form):
    (X, y), (new, truth) = (reviews(seed=i, letters="123456789", space="") for i in (0, 1))
    rng = np.random.default_rng(0)
    for table, labels in ((X, y), (new, truth)):
        is_marked = rng.random(len(table)) < 0.5
        table["review"] = [
            f"{x[:3]}{'7070' * int(m)}{x[3:6]}"
            for x, m in zip(table["review"], is_marked, strict=True)
        ]
        labels[:] = table["price"] + 2 * is_marked
    model = gw.BoostedRegressor(text=["review"], **QUICK).fit(X.astype({"review": form}), y)
    assert rmse(model, new, truth) < 0.3
    assert_array_equal(model.predict(new.astype({"review": form})), model.predict(new))


def test_what_is_taken_for_text():
    X, y = reviews(600)
    row = np.arange(600)
    X = X.assign(
        repeated=X["review"].to_numpy()[row % 40],
        one_word=[f"user-{i}@example.org" for i in row],
        date=pd.date_range("2020", periods=600).strftime("%d %b %Y"),
        declared=X["review"],
        as_category=X["review"].astype("category"),
    )
    model = gw.train(gw.Dataset(X, y, categorical=["declared"]), **QUICK)
    assert kinds_of(model) == ["number", "text", "category", "category", "date", "category", "text"]
    assert kinds_of(gw.train(gw.Dataset(X, y), derive=None, **QUICK))[1] == "category"


def test_copied_rows_are_still_text_and_do_not_leak():
    X, y = reviews(500)
    rows = np.random.default_rng(0).permutation(np.tile(np.arange(500), 3))
    model = gw.train(gw.Dataset(X.iloc[rows], y[rows]))
    assert kinds_of(model)[1] == "text"
    assert model.expected_loss["rmse"] == pytest.approx(rmse(model, *reviews(seed=1)), rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_useless_text_is_left_out(seed):
    X, y = reviews(seed=seed)
    model = gw.train(gw.Dataset(X.assign(review=reviews(seed=9)[0]["review"]), y), **QUICK)
    assert model.importance("count")["review"] == 0
    assert len(pickle.dumps(model)) < 100_000


def test_common_texts_are_learnt_as_categories_are():
    (X, _), rng = reviews(3000), np.random.default_rng(0)
    name, is_other = rng.integers(8, size=3000), rng.random(3000) < 0.08
    X["review"] = X["review"].where(is_other, X["review"].to_numpy()[name])
    y = np.where(is_other, 0, name % 2 * 2 - 1) * X["price"] + 0.3 * rng.normal(size=3000)
    model = gw.train(gw.Dataset(X[:2000], y[:2000]))
    assert kinds_of(model)[1] == "text"
    assert max(rmse(model, X[2000:], y[2000:]), model.expected_loss["rmse"]) < 0.4


@pytest.mark.parametrize("has_date", [False, True])
def test_a_passing_topic_does_not_flatter_the_expected_loss(has_date):
    (X, _), topic, rng = reviews(1800), np.arange(1800) // 30, np.random.default_rng(0)
    X["review"] += [f" topic{each}" for each in topic]
    X = X.assign(day=pd.date_range("2020", periods=1800, freq="6h")) if has_date else X
    y = rng.normal(size=60)[topic] + 0.3 * rng.normal(size=1800)
    model = gw.train(gw.Dataset(X, y), folds=None if has_date else TimeSeriesSplit(3))
    assert model.expected_loss["rmse"] > 0.7


def test_a_refit_to_the_training_rows_has_their_out_of_fold_scores():
    X, y = reviews(1000)
    data = gw.Dataset(X, y + np.random.default_rng(0).normal(size=1000))
    model, new = gw.train(data), reviews(seed=1)
    assert rmse(model.refit(data, valid=reviews(300, seed=2)), *new) < 1.05 * rmse(model, *new)


def test_an_accent_may_be_a_character_of_its_own():
    X, y = reviews(letters="éèüabc")
    model, apart = gw.train(gw.Dataset(X, y), **QUICK), X["review"].str.normalize("NFD")
    assert_array_equal(model.predict(X.assign(review=apart)), model.predict(X))


def test_the_model_holds_no_sentence():
    X, y = reviews()
    X.loc[:100, "review"], y[:101] = "call Anna about her diagnosis", 9
    model = gw.train(gw.Dataset(X, y), **QUICK)
    stored = pickle.dumps(model).decode("latin-1").lower() + model.to_json().lower()
    assert not any(text.lower()[:9] in stored for text in X["review"])


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "poisson"},
        {"objective": "quantile", "quantiles": [0.2, 0.8]},
        {"objective": "lambdarank"},
        {"objective": lambda y, margin: (margin - y, np.ones(len(y)))},
    ],
)
def test_any_loss_learns_from_text(params):
    (X, y), (new, truth) = reviews(), reviews(seed=1)
    labels = np.digitize(y - X["price"], [-1.5, -0.5, 0.5, 1.5])
    data = gw.Dataset(X, labels, 1 + np.arange(1200) % 3, group=np.arange(1200) // 10)
    predicted = gw.train(data, **params | QUICK).predict(new).reshape(1200, -1)[:, 0]
    assert np.corrcoef(predicted, truth - new["price"])[0, 1] > 0.7


def test_threads_and_forms_give_the_same_bits():
    X, y = both(3000)
    expected = gw.train(gw.Dataset(X, y), n_jobs=1, **QUICK)
    assert min(expected.importance("count").values()) > 0
    for table in (X, pl.from_pandas(X)):
        assert pickle.dumps(gw.train(gw.Dataset(table, y), n_jobs=3, **QUICK)) == pickle.dumps(
            expected
        )
    unnamed = gw.train(gw.Dataset(X.to_numpy(), y), **QUICK)
    assert_array_equal(unnamed.predict(X.to_numpy()), expected.predict(X))
    assert_array_equal(expected.predict(X.iloc[:, ::-1].assign(more=1)), expected.predict(X))
    assert expected.predict(X.iloc[1].to_dict()) == expected.predict(X)[1]


@pytest.mark.parametrize("rows_to_fit", [1000, 2000])
def test_pages_give_the_same_model(rows_to_fit, monkeypatch, tmp_path):
    X, y = both()
    monkeypatch.setattr(deriving, "_ROWS_TO_FIT", rows_to_fit)
    expected = gw.train(gw.Dataset(X, y), **QUICK)
    monkeypatch.setattr(batched, "MOST_CELLS_TO_GATHER", 0)
    parts = [(X[i : i + 400], y[i : i + 400]) for i in range(0, 1500, 400)]
    assert_same(gw.train(gw.Dataset.from_batches(lambda: parts, tmp_path), **QUICK), expected, X)


def test_rows_of_weight_zero_change_nothing():
    X, y = both()
    junk = X[:300].assign(review="junk junk", when=X["when"][0] - pd.Timedelta(9000, "D"))
    data = gw.Dataset(pd.concat([junk, X]), np.append(y[:300], y), np.arange(1800) >= 300)
    assert_same(gw.train(data, **QUICK), gw.train(gw.Dataset(X, y), **QUICK), X)


def test_validation_sets_are_raw_tables():
    X, y = both(2000)
    valid = {"own": (X[:1500], y[:1500]), "new": (X[1500:].iloc[:, ::-1], y[1500:])}
    model = gw.train(gw.Dataset(*valid["own"]), valid=dict(reversed(valid.items())))
    assert model.expected_loss["rmse"] == pytest.approx(rmse(model, X[1500:], y[1500:]))


def test_cv_fits_a_text_model_to_each_fold():
    X, y = reviews()
    held = np.arange(900, 1200)
    folds = [(np.arange(900), held)]
    result = gw.cv(gw.Dataset(X, y), folds=folds, **QUICK)
    assert_array_equal(result.predictions[held], result.models[0].predict(X[900:]))
    assert rmse(result.models[0], X[900:], y[900:]) < 0.7
    other = gw.cv(gw.Dataset(X, np.append(y[:900], y[900:] + 1)), folds=folds, **QUICK)
    assert_array_equal(other.predictions, result.predictions)


def test_a_fit_that_is_stopped_goes_on_to_the_same_bits(tmp_path):
    X, y = both()
    data = gw.Dataset(X, y)
    gw.train(data, callbacks=[lambda progress: progress.round == 5]).save(tmp_path / "m.gw")
    resumed = gw.train(data, init_model=tmp_path / "m.gw")
    assert_array_equal(resumed.predict(X), gw.train(data).predict(X))


def test_a_model_goes_on_with_other_rows_and_is_refitted():
    start, (X, y), new = (
        gw.train(gw.Dataset(*reviews()), n_estimators=3),
        reviews(seed=1),
        reviews(seed=2),
    )
    data = gw.Dataset(X.iloc[:, ::-1], y)
    for model in (gw.train(data, init_model=start, **QUICK), start.refit(data)):
        assert rmse(model, *new) < 0.9 * rmse(start, *new)


def test_the_command_line_reads_digits_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = both()
    X = X.assign(review=reviews(1500, letters="0012345", space="")[0]["review"])
    X.assign(y=y).to_csv("rows.csv", index=False)
    options = ["--target", "y", "--text", "review", "--n-estimators", "20", "--output", "m.gw"]
    assert not main(["train", "rows.csv", *options])
    assert not main(["predict", "m.gw", "rows.csv", "--output", "out.csv"])
    expected = gw.train(gw.Dataset(X, y), text=["review"], **QUICK)
    assert expected.importance("count")["review"] > 0
    assert_allclose(pd.read_csv("out.csv")["prediction"], expected.predict(X))


def test_plots_name_the_user_s_columns():
    X, y = both()
    model = gw.train(gw.Dataset(X, y), **QUICK)
    for ax in (
        gw.plot.shap_summary(model, X),
        gw.plot.waterfall(model, X),
        gw.plot.importance(model),
    ):
        assert {x.get_text().split(" = ")[0] for x in ax.get_yticklabels()} == set(X)
    assert any("when: weekday" in x.get_text() for x in gw.plot.tree(model).texts)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: gw.train(gw.Dataset(X, y), text=["remark"]), "text lists 'remark'"),
        (lambda X, y: gw.train(gw.Dataset(X, y), text="review"), "must be .*a list"),
        (lambda X, y: gw.train(gw.Dataset(X, y), text=[1], derive=None), "derive='auto'"),
        (lambda X, y: gw.train(gw.Dataset(sparse.eye(len(y)), y), text=[1]), "not sparse"),
        (lambda X, y: gw.train(gw.Dataset(X, y), monotone_constraints=[0, 1]), "free text"),
        (lambda X, y: gw.train(gw.Dataset(X, y), **QUICK).to_onnx("unwritten"), "derive=None"),
        (lambda X, y: gw.train(gw.Dataset(X, y), **QUICK).to_xgboost("unwritten"), "derive=None"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(*reviews(300))


@pytest.mark.parametrize("texts", [["one row"], [None] * 40, [""] * 40, ["same words"] * 40])
def test_texts_with_nothing_to_learn(texts):
    X = pd.DataFrame({"x": np.arange(len(texts)), "text": texts})
    model = gw.BoostedRegressor(text=["text"]).fit(X, X["x"])
    assert_array_equal(model.predict(X.assign(text="same words")), model.predict(X))
