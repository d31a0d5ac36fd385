"""Boosters that start from a smooth additive model, which the model holds as trees."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, softmax

import gradwood as gw
import gradwood.xgboost
from gradwood._model.trees import trees_of
from samples import numbers, rmse, shops, trees


def started(penalty=1.0, **params):
    mixture = [{"shape": "shallow", "weight": 1.0, "pace": 1.0, "additive_penalty": penalty}]
    return {"mixture": mixture, "n_estimators": 1, "learning_rate": 1e-9} | params


def has_start(model):
    return sum(tree.round == 0 for tree in trees_of(model._engine.forest)) > sum(
        tree.round == model.n_rounds - 1 for tree in trees_of(model._engine.forest)
    )


def levels(rows=600, seed=0):
    """Each of the few values has a bin, so that the model can be told without the bins."""
    rng = np.random.default_rng(seed)
    X = rng.integers(12, size=(rows, 3)) ** np.array([1.0, 2.0, 1.0])
    X[:, 2] += X[:, 0] // 2
    return X, X[:, 0] / 4 + np.sin(X[:, 2] / 3) + rng.normal(size=rows), rng.integers(1, 4, rows)


def basis_of(X, weights):
    functions = []
    for x in X.T:
        centred = x - np.average(x, weights=weights)
        functions.append(centred / np.sqrt(np.average(centred**2, weights=weights)))
        rank = ((x[:, None] > x) + (x[:, None] == x) / 2) @ weights / weights.sum()
        angle = np.arccos(1 - 6 * rank**2 + 4 * rank**3)
        functions += [np.cos(k * angle) / k**1.5 for k in range(1, 5)]
    return np.column_stack(functions)


@pytest.mark.parametrize("penalty", [0.3, 30])
@pytest.mark.parametrize("cuts", [None, [1.5], [1, 2]], ids=["numbers", "2 classes", "3 classes"])
def test_it_is_the_ridge_fit_on_its_basis(cuts, penalty):
    X, y, weights = levels()
    y, basis = y if cuts is None else np.digitize(y, cuts), basis_of(X, weights)
    objective, outputs, respond, losses = [
        ("squared_error", 1, lambda m: m[:, 0], lambda p: (p - y) ** 2 / 2),
        ("logistic", 1, lambda m: expit(m[:, 0]), lambda p: -np.log(np.where(y, p, 1 - p))),
        ("softmax", 3, lambda m: softmax(m, axis=1), lambda p: -np.log(p[np.arange(600), y])),
    ][len(cuts or ())]

    def responses(w):
        return respond(w[:outputs] + basis @ w[outputs:].reshape(-1, outputs))

    def loss(w):
        return weights @ losses(responses(w)) + penalty * np.sqrt(3) * w[outputs:] @ w[outputs:] / 2

    wanted = responses(minimize(loss, np.zeros(16 * outputs)).x)
    found = gw.train(gw.Dataset(X, y, weights), objective=objective, **started(penalty)).predict(X)
    assert np.sqrt(np.mean((found - wanted) ** 2)) < 0.03 * wanted.std()


def test_categories_and_gaps_get_their_own_effects():
    rng = np.random.default_rng(0)
    town, size = rng.choice(["a", "b", "c", None], 2000), rng.normal(size=2000)
    is_gap = rng.random(2000) < 0.2
    truth = pd.Series(town).map({"a": 1, "b": -2, "c": 0}).fillna(5) + np.where(is_gap, 3, size)
    X = pd.DataFrame({"town": town, "size": np.where(is_gap, np.nan, size)})
    model = gw.train(gw.Dataset(X, truth + rng.normal(size=2000) / 3), **started(0.1))
    assert rmse(model, X, truth) < 0.08


def test_a_category_that_the_sample_lacks_gets_no_effect():
    rng = np.random.default_rng(0)
    town = np.r_[np.arange(3, 23), rng.integers(3, size=100_000)][rng.permutation(100_020)]
    y = np.where(town < 3, 10.0 * (town - 1), 0) + rng.normal(size=len(town))
    model = gw.train(gw.Dataset(town[:, None], y, categorical=[0]), **started(preset="plain"))
    assert abs(model.predict(np.arange(3, 23)[:, None])).max() < 2


def test_an_offset_is_not_learnt_again():
    X, y = numbers(1000)
    model = gw.train(gw.Dataset(X, y + 5 * X[:, 2], offset=5 * X[:, 2]), **started())
    assert np.std(model.predict(X, offset=np.zeros(1000)) - y) < 0.4


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_no_unit_or_infinite_value_upsets_it(scale):
    X, y = numbers(1000)
    X[:3, 0], X[3:6, 0], X[:, 3] = np.inf, -np.inf, 7
    usual = gw.train(gw.Dataset(X, y), **started()).predict(X)
    assert np.std((usual - y)[6:]) < 0.45
    assert_allclose(
        gw.train(gw.Dataset(X * scale, y), **started()).predict(X * scale), usual, atol=0.02
    )


def test_a_weight_that_underflows_does_no_harm():
    X, y = numbers()
    weights = np.r_[5e-324, np.full(399, 10.5)]
    assert rmse(gw.train(gw.Dataset(X, y, weights), **started()), X, y) < 0.4


def test_a_size_budget_counts_the_start_of_every_booster(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 20))
    y = X.sum(axis=1) + 3 * X[:, 0] * X[:, 1] + rng.normal(size=6000)
    data = gw.Dataset(X[:2000], y[:2000])
    model = gw.train(data, max_model_size=100_000)
    assert has_start(model)
    assert rmse(model, X[2000:], y[2000:]) < 1.1 * rmse(gw.train(data), X[2000:], y[2000:])


def test_many_classes_do_not_each_get_terms_for_all_the_encoded_columns():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(60, size=3000), rng.normal(size=3000)])
    data = gw.Dataset(X, (X[:, 0] + (X[:, 1] > 1)) % 8, categorical=[0])
    assert 8 < gw.train(data, objective="softmax", **started()).n_trees <= 8 + 2 * 8


def test_the_default_learns_slopes_from_few_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 8))
    y = X.sum(axis=1) + rng.normal(size=2300)
    data = gw.Dataset(X[:300], y[:300])
    assert rmse(gw.train(data), X[300:], y[300:]) < 1.12
    assert rmse(gw.train(data, reg_lambda=2), X[300:], y[300:]) > 1.25


@pytest.mark.parametrize(
    "params",
    [{"min_samples_leaf": 5}, {"max_leaves": 8}, {"reg_alpha": 1}, {"max_model_size": 9000}],
    ids=str,
)
def test_a_limit_that_its_trees_would_break_leaves_it_out(params):
    data = gw.Dataset(*numbers())
    assert has_start(gw.train(data))
    assert not has_start(gw.train(data, **params))


def test_a_time_limit_that_its_fit_would_overrun_leaves_it_out():
    model = gw.train(gw.Dataset(*numbers()), time_limit=0.001)
    assert not any("additive_penalty" in each for each in model.params["mixture"])


def test_trees_with_vector_leaves_follow_it_too(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8))
    y = (2 * X + rng.gumbel(size=X.shape)).argmax(axis=1)
    data, mixture = gw.Dataset(X[:600], y[:600]), started()["mixture"]
    mixture[0]["shape"] = "vector_shallow"
    params = started(mixture=mixture, objective="softmax", learning_rate=0.02, n_estimators=2)
    model = gw.train(data, init_model=gw.train(data, **params), **params)
    assert_array_equal(model.predict(X), gw.train(data, **params | {"n_estimators": 4}).predict(X))
    assert abs(model.predict(X) - softmax(2 * X, axis=1)).mean() < 0.04
    assert_allclose(softmax(model.explain(X[:20]).sum(axis=2), axis=1), model.predict(X[:20]))
    model.save(tmp_path / "model.gw")
    assert_array_equal(gw.load(tmp_path / "model.gw").predict(X), model.predict(X))


def test_it_leaves_monotone_and_unused_columns_alone():
    X, y = numbers()
    params = started(monotone_constraints={1: 1}, unused_columns=[2], max_depth=3)
    *own, _ = trees_of(gw.train(gw.Dataset(X, y + X[:, 2]), **params)._engine.forest)
    assert {x for tree in own for x in tree.feature[tree.left > 0]} - {3} == {0}
    assert max(len(tree.left) for tree in own) == 15


def test_importance_is_the_same_whether_it_or_later_trees_learn_an_effect():
    X = np.random.default_rng(0).normal(size=(4000, 4))
    y = X[:, 0] + np.sqrt(2) * np.sign(X[:, 1] * X[:, 2]) + 0.2 * X[:, 1]
    model = gw.train(gw.Dataset(X, y), **started(n_estimators=600, learning_rate=0.1))
    gains = np.array(model._engine.importance()["gain"])
    assert gains[0] / gains.sum() == pytest.approx(1 / 3, abs=0.08)
    assert gains[3] < 0.01 * gains.sum()


def test_batches_and_threads_give_the_same_trees_from_a_sample(tmp_path):
    X, y = numbers(20_000)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    parts = list(map(gw.Dataset, *(np.array_split(each, 7) for each in (X, y, weights))))
    whole = gw.train(gw.Dataset(X, y, weights), n_jobs=1, **started())
    paged = gw.train(
        gw.Dataset.from_batches(lambda: parts, cache_dir=tmp_path), n_jobs=3, **started()
    )
    assert trees(paged) == trees(whole)
    assert rmse(whole, X, y) < 0.35


def test_it_resumes_explains_and_exports_like_any_trees(tmp_path):
    X, y = shops()
    params = started(learning_rate=0.1, n_estimators=6)
    model = gw.train(gw.Dataset(X, y), **params)
    half = gw.train(gw.Dataset(X, y), **params | {"n_estimators": 3})
    resumed = gw.train(gw.Dataset(X, y), init_model=half, **params | {"n_estimators": 3})
    assert has_start(model)
    assert_array_equal(resumed.predict(X), model.predict(X))
    assert_allclose(model.explain(X[:20]).sum(axis=1), model.predict(X[:20]))

    X, y = numbers()
    model = gw.train(gw.Dataset(X, y), **params)
    model.to_xgboost(tmp_path / "m.json")
    theirs, table = xgboost.Booster(model_file=tmp_path / "m.json"), xgboost.DMatrix(X)
    assert theirs.num_boosted_rounds() == 6
    assert_allclose(theirs[:2].predict(table), model.predict(X, rounds=2), atol=1e-5)
    assert theirs.predict(table, pred_leaf=True).shape == (len(X), model.n_trees)
    drop_in = gradwood.xgboost.Booster(model_file=tmp_path / "m.json")
    with pytest.raises(ValueError, match="as many trees in every round"):
        drop_in.predict(gradwood.xgboost.DMatrix(X), pred_leaf=True, strict_shape=True)
