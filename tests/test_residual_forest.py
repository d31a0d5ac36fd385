"""The forest of random trees that ends a model, for rows that come again."""

from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax

import gradwood as gw
from gradwood._model.trees import trees_of
from samples import reviews, rmse, trees

TREES = 32
PAIR = [{"shape": x, "weight": 0.5, "pace": 1.0} for x in ("shallow", "medium")]


def noisy(rows, seed=0, columns=8):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X[:, 0] + rng.normal(size=rows)


def drawn_again(rows=900):
    """Training and later rows, both drawn from one stock."""
    X, y = noisy(rows)
    first, later = np.random.default_rng(1).integers(rows, size=(2, rows))
    return (X[first], y[first]), (X[later], y[later])


def step_of(data, **params):
    return gw.train(data, **params).params["residual_forest"]


@pytest.mark.parametrize("cuts", [None, [0], [-1, 1]], ids=["numbers", "2 classes", "3 classes"])
@pytest.mark.parametrize("mixture", [None, PAIR], ids=["one", "two"])
def test_each_leaf_takes_its_rows_newton_step(cuts, mixture):
    X, y = noisy(300)
    X[::7, 1], X[:, 2] = np.nan, np.floor(np.abs(X[:, 2]) * 3)
    y = y if cuts is None else np.digitize(y, cuts)
    weights, offset = np.arange(300) % 4, None if cuts == [-1, 1] else np.sin(np.arange(300))
    data = gw.Dataset(X, y, weight=weights, offset=offset, categorical=[2])
    objective = ["squared_error", "logistic", "softmax"][len(cuts or ())]
    params = {"objective": objective, "n_estimators": 3, "mixture": mixture, "preset": "plain"}
    before = gw.train(data, **params).predict(X, "margin", offset=offset).reshape(300, -1)
    model = gw.train(data, residual_forest=0.75, **params)

    if cuts is None:
        residuals, hess = y[:, None] - before, np.ones((300, 1))
    else:
        p = expit(before) if len(cuts) == 1 else softmax(before, axis=1)
        residuals = (y[:, None] == (1 if len(cuts) == 1 else np.arange(3))) - p
        hess = len(cuts) * p * (1 - p) + 0.15
    expected = before.copy()
    for leaves in model.predict(X, "leaf", offset=offset).T[-TREES:]:
        together = (leaves[:, None] == leaves) * weights
        expected += 0.75 / TREES * (together @ residuals) / (together @ hess)
    assert_allclose(model.predict(X, "margin", offset=offset).reshape(300, -1), expected, atol=0.01)
    assert np.abs(expected - before).mean() > 0.2


def test_a_copy_gets_its_residual_and_a_new_row_little_noise():
    (X, y), new = noisy(1000), noisy(5000, seed=1)
    models = [gw.train(gw.Dataset(X, y), residual_forest=step) for step in (None, 1)]
    assert rmse(models[1], X, y) < 0.4 * rmse(models[0], X, y)
    assert rmse(models[1], *new) < 1.03 * rmse(models[0], *new)


@pytest.mark.parametrize("preset", ["fast", "auto", "best"])
def test_a_preset_learns_rows_that_come_again(preset):
    rows, (X, y) = drawn_again()
    new = noisy(5000, seed=2)
    model = gw.train(gw.Dataset(*rows), preset=preset)
    without = gw.train(gw.Dataset(*rows), preset=preset, residual_forest=None)
    assert rmse(model, X, y) < 0.85 * rmse(without, X, y)
    loss = rmse(model, *new)
    assert loss < 1.03 * rmse(without, *new)
    assert model.expected_loss["rmse"] == pytest.approx(loss, rel=0.1)
    assert trees(gw.train(gw.Dataset(*rows), **model.params)) == trees(model)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_new_rows_lose_little_where_neighbours_are_few(columns):
    (X, y), new = noisy(1000, columns=columns), noisy(10_000, 1, columns)
    thrice = gw.Dataset(np.tile(X, (3, 1)), np.tile(y, 3))
    losses = [rmse(gw.train(thrice, residual_forest=step), *new) for step in (None, "auto", 1)]
    assert losses[1] < 1.03 * losses[0] < losses[2]


def test_a_preset_adds_none_where_rows_do_not_come_again_with_their_labels():
    (X, y), _ = drawn_again()
    assert step_of(gw.Dataset(*noisy(900))) is None
    assert step_of(gw.Dataset(X, X[:, 0] + np.random.default_rng(5).normal(size=900))) is None
    assert step_of(gw.Dataset(X, y, group=np.unique(y, return_inverse=True)[1])) is None
    assert step_of(gw.Dataset(X, y), folds=3) is None
    assert step_of(gw.Dataset(X, y), valid=gw.Dataset(*noisy(300, seed=3))) is None


@pytest.mark.parametrize(
    "params",
    [
        {"monotone_constraints": {0: 1}},
        {"interaction_constraints": [[0, 1]]},
        {"min_samples_leaf": 5},
        {"max_leaves": 8},
        {"tree_method": "exact"},
        {"objective": "absolute_error"},
    ],
    ids=str,
)
def test_what_it_cannot_follow_rules_it_out(params):
    data = gw.Dataset(*drawn_again()[0])
    assert step_of(data, preset="fast", **params) is None
    with pytest.raises(ValueError, match="residual_forest needs"):
        gw.train(data, n_estimators=2, residual_forest=1, **params)


def test_the_last_score_is_of_the_whole_model():
    rows, (X, y) = drawn_again()
    params = {"n_estimators": 5, "residual_forest": 1, "early_stopping_rounds": None}
    for mixture in (None, PAIR):
        model = gw.train(gw.Dataset(*rows), valid=gw.Dataset(X, y), mixture=mixture, **params)
        expected = [np.sqrt(np.mean((model.predict(X, rounds=n) - y) ** 2)) for n in range(1, 6)]
        assert_allclose(model.history["valid"]["rmse"], expected)
        assert expected[-1] < 0.85 * expected[-2]


def test_an_interrupted_fit_goes_on_to_the_same_model():
    data = gw.Dataset(*drawn_again()[0])
    part = gw.train(data, callbacks=[lambda progress: progress.round == 7])
    whole = gw.train(data)
    assert whole.params["residual_forest"]
    assert trees(gw.train(data, init_model=part)) == trees(whole)


def test_a_mixture_that_goes_on_grows_it_anew_and_a_finished_model_keeps_it():
    (X, y), _ = drawn_again()
    data, params = gw.Dataset(X, y), {"mixture": PAIR, "residual_forest": 1, "learning_rate": 0.1}
    part = gw.train(data, n_estimators=3, **params)
    whole = gw.train(data, n_estimators=5, **params)
    assert trees(gw.train(data, n_estimators=2, init_model=part, **params)) == trees(whole)
    longer = gw.train(data, init_model=part, n_estimators=2)
    assert_array_equal(longer.predict(X, rounds=3), part.predict(X))


def test_a_budget_that_cuts_the_last_round_is_repeated_without_it():
    data = gw.Dataset(*drawn_again()[0])
    assert step_of(data, max_model_size=100_000) is None
    model = gw.train(data, n_estimators=5, residual_forest=1, max_model_size=20_000)
    assert (model.n_rounds, model.params["residual_forest"]) == (4, None)
    assert trees(gw.train(data, **model.params)) == trees(model)


def test_it_is_the_same_for_any_threads_storage_and_unit():
    X, y = noisy(600)
    X[X < 0.5] = 0
    params = {"n_estimators": 2, "residual_forest": 1}
    expected = gw.train(gw.Dataset(X, y), n_jobs=1, **params)
    assert trees(gw.train(gw.Dataset(X, y), n_jobs=3, **params)) == trees(expected)
    assert trees(gw.train(gw.Dataset(sparse.csr_array(X), y), **params)) == trees(expected)
    huge = gw.train(gw.Dataset(X, y * 2.0**300), **params)
    assert_allclose(huge.predict(X) / 2.0**300, expected.predict(X), atol=1e-9)


def test_it_tests_no_unused_column_and_adds_no_importance():
    data, params = gw.Dataset(*noisy(400)), {"n_estimators": 2, "unused_columns": [3]}
    model, without = (gw.train(data, residual_forest=step, **params) for step in (1, None))
    last = list(trees_of(model._engine.forest))[-TREES:]
    assert {x for tree in last for x in tree.feature[tree.left > 0]} == {0, 1, 2, 4, 5, 6, 7}
    for kind in ("gain", "cover", "count"):
        assert model.importance(kind) == without.importance(kind)


def test_balanced_totals_stay_so():
    X, y = noisy(500)
    model = gw.train(gw.Dataset(X, np.exp(y)), balance_totals=True, residual_forest=1)
    assert model.predict(X).sum() == pytest.approx(np.exp(y).sum(), rel=1e-9)


@pytest.mark.parametrize("has_classes", [False, True])
def test_it_is_saved_explained_and_exported(has_classes, tmp_path):
    X, y = noisy(300)
    X[::5, 0] = np.nan
    params = {"objective": "softmax"} if has_classes else {}
    y = np.digitize(y, [-1, 1]) if has_classes else y
    model = gw.train(gw.Dataset(X, y), n_estimators=3, residual_forest=1, **params)
    expected = model.predict(X)
    model.save(tmp_path / "model.gw")
    assert_array_equal(gw.load(tmp_path / "model.gw").predict(X), expected)
    assert_allclose(model.explain(X).sum(axis=-1), model.predict(X, "margin"), atol=1e-9)
    model.to_onnx(tmp_path / "model.onnx", "float64")
    _, responses = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"X": X})
    assert_allclose(responses.squeeze(), expected, atol=1e-5)
    model.to_xgboost(tmp_path / "model.json")
    theirs = xgboost.Booster(model_file=tmp_path / "model.json")
    assert_allclose(theirs.predict(xgboost.DMatrix(X)), expected, atol=1e-5)


def test_many_categories_are_split_by_their_encoding():
    X, y = noisy(1200)
    shop = np.random.default_rng(0).integers(60, size=1200)
    frame, y = pd.DataFrame(X).assign(shop=pd.Categorical(shop)).rename(columns=str), y + shop % 3
    params = {"n_estimators": 20, "early_stopping_rounds": None}
    losses = [
        rmse(gw.train(gw.Dataset(frame, y), residual_forest=step, **params), frame, y)
        for step in (None, 1)
    ]
    assert losses[1] < 0.7 * losses[0]


def test_a_table_with_nothing_left_to_learn():
    X, params = noisy(50)[0], {"n_estimators": 2, "residual_forest": 1}
    assert_array_equal(gw.train(gw.Dataset(X, np.ones(50)), **params).predict(X), 1)
    assert_allclose(gw.train(gw.Dataset(0 * X, X[:, 0]), **params).predict(X), X[:, 0].mean())


def test_free_text_rules_it_out():
    frame, y = reviews(600)
    again = np.r_[:600, :450]
    data = gw.Dataset(frame.iloc[again].reset_index(drop=True), y[again])
    assert step_of(data, preset="fast") is None
    with pytest.raises(ValueError, match="no free text"):
        gw.train(data, residual_forest=1)


def test_the_expected_loss_counts_a_given_step():
    rows, new = noisy(1000, columns=2), noisy(10_000, 1, columns=2)
    models = [gw.train(gw.Dataset(*rows), residual_forest=step) for step in (None, 1)]
    harm = rmse(models[1], *new) / rmse(models[0], *new)
    assert harm > 1.08
    without, given = (each.expected_loss["rmse"] for each in models)
    assert given / without == pytest.approx(harm, abs=0.04)


def test_a_given_step_is_never_skipped():
    data, valid = gw.Dataset(*noisy(300)), noisy(100, seed=1)
    for fit in (partial(gw.train, valid=valid), gw.cv):
        with pytest.raises(ValueError, match="early stopping on a validation set would skip"):
            fit(data, residual_forest=1)
    model = gw.train(data, residual_forest=1, n_estimators=500, folds=3)
    assert model.n_rounds < 500
    assert model.n_trees == model.n_rounds + TREES
