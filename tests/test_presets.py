"""What "fast", "auto" and "best" have in common, and how they differ."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from gradwood import _core
from gradwood._presets import auto
from gradwood._table.schema import Schema
from samples import loans, numbers, reviews, rmse, sales

OTHERS = ["fast", "best"]


def test_each_takes_more_trees_for_a_lower_loss(monkeypatch):
    boost, trees, losses = _core.Ensemble.boost, [], []

    def counted(ensembles, rates):
        trees[-1] += len(rates)
        boost(ensembles, rates)

    monkeypatch.setattr(_core.Ensemble, "boost", counted)
    for preset in ("fast", "auto", "best"):
        trees.append(0)
        model = gw.train(gw.Dataset(*loans()), preset=preset)
        losses.append(rmse(model, *loans(4000, seed=1)))
        assert model.expected_loss["rmse"] == pytest.approx(losses[-1], rel=0.25)
    assert 1.5 * trees[0] < trees[1] < trees[2] / 1.5
    assert losses[0] > losses[1] > 2 * losses[2]


@pytest.mark.parametrize("preset", OTHERS)
def test_one_seed_gives_one_model_however_the_fit_goes(preset, tmp_path):
    X, y = loans(400)
    data = gw.Dataset(X, y > np.median(y))
    params = {"preset": preset, "objective": "logistic"}
    model = gw.train(data, n_jobs=1, **params)
    assert pickle.dumps(gw.train(data, n_jobs=2, **params)) == pickle.dumps(model)
    assert_array_equal(gw.train(data, **model.params).predict(X), model.predict(X))
    gw.train(data, callbacks=[lambda x: x.round == 5], **params).save(tmp_path / "m.gw")
    resumed = gw.train(data, init_model=tmp_path / "m.gw", **params)
    assert_array_equal(resumed.predict(X), model.predict(X))


@pytest.mark.parametrize("preset", OTHERS)
@pytest.mark.parametrize("make", [sales, reviews])
def test_dates_and_text_count(preset, make):
    X, y = make(1000)
    data, new = gw.Dataset(X[:800], y[:800]), (X[800:], y[800:])
    without = gw.train(data, preset="fast", derive=None)
    assert rmse(gw.train(data, preset=preset), *new) < 0.8 * rmse(without, *new)


def test_fast_finds_the_few_columns_that_matter():
    X = np.random.default_rng(0).normal(size=(600, 500))
    y = 3.0 * (X[:, 7] > 0.3) + (X[:, 300] > 0)
    assert rmse(gw.train(gw.Dataset(X[:400], y[:400]), preset="fast"), X[400:], y[400:]) < 0.25


@pytest.mark.parametrize("preset", OTHERS)
@pytest.mark.parametrize(
    "params",
    [
        {"objective": "softmax"},
        {"objective": "poisson"},
        {"objective": "quantile", "quantiles": [0.3, 0.6]},
        {"max_leaves": 8},
        {"tree_method": "exact"},
        {"max_model_size": 30_000},
        {"validation_fraction": 0.2},
    ],
    ids=str,
)
def test_other_losses_and_settings(preset, params):
    X, y = numbers(600)
    y = np.digitize(y, np.quantile(y, np.arange(1, 9) / 9))
    model = gw.train(gw.Dataset(X[:300], y[:300]), preset=preset, **params)
    predicted = model.predict(X[300:], "label" if model.classes is not None else "response")
    assert np.corrcoef(predicted.reshape(300, -1)[:, 0], y[300:])[0, 1] > 0.6


def test_best_searches_and_bags_but_leaves_the_user_s_settings():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    data = gw.Dataset(X, X[:, 0] + 2 * rng.normal(size=400))
    boosters = gw.train(data, preset="best").params["mixture"]
    assert any(boosters.count(each) > 1 for each in boosters)
    assert any(len(each) > 3 for each in boosters)
    given = {"reg_lambda": 1.0, "subsample": 0.9, "max_depth": 3, "min_child_weight": 1.0}
    boosters = gw.train(data, preset="best", **given).params["mixture"]
    assert all(len(each) == 3 for each in boosters)


def test_a_booster_has_its_own_settings_and_draws():
    data, half = gw.Dataset(*numbers()), {"shape": "random", "weight": 0.5, "pace": 1.0}
    model = gw.train(data, mixture=[half, half], n_estimators=1)
    first, second = model.predict(numbers()[0], "leaf").T
    assert (first != second).any()
    model = gw.train(data, mixture=[half, half | {"max_depth": 1}], n_estimators=1)
    assert [len(set(x)) > 2 for x in model.predict(numbers()[0], "leaf").T] == [True, False]
    with pytest.raises(ValueError, match="its own max_depth"):
        gw.train(data, mixture=[half, half | {"max_bin": 4}])


@pytest.mark.parametrize("preset", ["fast", "auto"])
def test_columns_of_noise_are_left_out_where_that_pays(preset):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (5000, 30))).add_prefix("x")
    y = X["x3"] * np.sin(2 * X["x7"]) + rng.normal(size=5000) / 30
    data, new = gw.Dataset(X[:3000], y[:3000]), (X[3000:], y[3000:])
    model, whole = gw.train(data, preset=preset), gw.train(data, preset=preset, unused_columns=None)
    unused = model.params["unused_columns"]
    assert len(unused) > 15
    assert not any(model.importance("count")[name] for name in unused)
    assert rmse(model, *new) < 0.95 * rmse(whole, *new)
    assert_array_equal(gw.train(data, **model.params).predict(X), model.predict(X))


@pytest.mark.parametrize("shape", ["deep", "symmetric", "vector"])
def test_no_tree_tests_an_unused_column_or_what_comes_of_it(shape):
    X, y = loans()
    mixture = [{"shape": shape, "weight": 1.0, "pace": 1.0}]
    params = {"mixture": mixture, "n_estimators": 9, "unused_columns": ["paid", 6]}
    counts = gw.train(gw.Dataset(X, np.c_[y, y]), preset="best", **params).importance("count")
    assert [name for name, count in counts.items() if not count] == ["paid", "bank"]


def test_best_searches_on_toward_less_penalty_where_the_classes_are_certain():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(2400, 6))
    score = np.minimum(X[:, 0], X[:, 1]) + X[:, 2] * (X[:, 3] > 1) + (X[:, 4] > X[:, 5])
    y = np.digitize(score, [1, 3])
    model = gw.BoostedClassifier(preset="best").fit(X[:400], y[:400]).model_
    assert min(each.get("reg_lambda", 2) for each in model.params["mixture"]) < 0.1
    assert np.mean(model.predict(X[400:], "label") == y[400:]) > 0.98


def test_a_late_pilot_run_is_kept_while_it_is_ahead_of_where_its_rival_was():
    rival = [1 - index / 250 for index in range(200)]
    assert not auto.is_hopeless([x - 0.01 for x in rival[:20]], rival)
    assert auto.is_hopeless([x + 0.01 for x in rival[:20]], rival)


def noisy_rows(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    return X, np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 2] + rng.normal(size=rows) / 2


@pytest.mark.parametrize(
    "params",
    [
        {"folds": 3},
        {"validation_fraction": 0.2},
        {"early_stopping_rounds": 5},
        {"folds": 3, "n_estimators": 400},
        {"folds": 3, "early_stopping_rounds": 5, "preset": "plain"},
    ],
    ids=str,
)
def test_the_params_repeat_a_fit_that_was_planned_on_the_user_s_folds(params):
    X, y = noisy_rows(500)
    model = gw.train(gw.Dataset(X, y), **params)
    assert_array_equal(gw.train(gw.Dataset(X, y), **model.params).predict(X), model.predict(X))


@pytest.mark.parametrize("new_rows", [0, 300, 1500])
def test_the_expected_loss_allows_for_rows_that_an_init_model_has_learnt(new_rows):
    X, y = noisy_rows(3000)
    start = gw.train(gw.Dataset(X[:1500], y[:1500]), residual_forest=1)
    data = gw.Dataset(X[new_rows:][:1500], y[new_rows:][:1500])
    model = gw.train(data, init_model=start)
    loss = rmse(model, *noisy_rows(10_000, seed=1))
    assert model.expected_loss["rmse"] == pytest.approx(loss, rel=0.12)


def test_nothing_is_expected_after_an_init_model_that_expects_nothing():
    data = gw.Dataset(*noisy_rows(500))
    assert gw.train(data, init_model=gw.train(data, n_estimators=50)).expected_loss == {}


def test_the_folds_share_one_encoding_of_the_table(monkeypatch):
    encode, calls = Schema.encode, []
    monkeypatch.setattr(Schema, "encode", lambda *args: calls.append(1) or encode(*args))
    gw.train(gw.Dataset(*noisy_rows(300)))
    assert len(calls) == 2  # and once before, to find copies
