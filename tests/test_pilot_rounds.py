"""A fit that is short of time keeps the trees of its pilot run."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from gradwood._api.model import data_of
from gradwood._presets import auto
from gradwood._presets.planning import Planner
from gradwood._presets.race import Race
from samples import fit, loans, mixed, numbers, reviews, rmse, sales, shops, trees


def products(seed, rows=4000):
    """They take many rounds to learn."""
    table, y = numbers(rows, seed=seed)
    return table, y + table[:, 0] * table[:, 2] + np.sin(3 * table[:, 1]) * table[:, 3]


def with_products(table, y, seed=0):
    more, term = products(seed + 9, len(y))
    return table.assign(**dict(zip("abcd", more.T, strict=True))), y + term


def towns(seed=0):
    """Its categories are target-encoded, and have many rows each."""
    table, y = shops(8000, seed)
    return with_products(table.drop(columns="receipt"), y, seed)


(X, Y), NEW = products(0), products(1)
RANKS = np.argsort(np.argsort(Y))


@pytest.fixture
def hurried(monkeypatch):
    """Trains as if the pilot runs had left time for three rounds."""
    monkeypatch.setattr(Race, "rounds_allowed", lambda *_: 3)

    def train(data, **params):
        model = gw.train(data, time_limit=10**6, **params)
        assert model.params["pilot_rounds"]
        return model

    return train


@pytest.fixture
def delay(clock, monkeypatch):
    """Makes the folds take so many seconds to prepare."""
    prepare = Planner.prepare_folds

    def by(seconds):
        def slowly(*args, **kwargs):
            clock[0] += seconds
            return prepare(*args, **kwargs)

        monkeypatch.setattr(Planner, "prepare_folds", slowly)

    return by


@pytest.mark.parametrize(("limit", "most"), [(40, 0.97), (100, 1), (250, 0.97)])
def test_reused_trees_cost_no_time_and_lower_the_loss(clock, limit, most):
    data = gw.Dataset(X, Y)
    model, seconds = gw.train(data, time_limit=limit, preset="fast"), clock[0]
    assert seconds <= limit
    assert model.n_rounds == model.params["n_estimators"] > model.params["pilot_rounds"] > 0
    anew = gw.train(data, time_limit=limit, preset="fast", pilot_rounds=0)
    assert anew.n_rounds < model.n_rounds
    assert rmse(model, *NEW) < most * rmse(anew, *NEW)
    assert 0.5 < rmse(model, *NEW) / model.expected_loss["rmse"] < 1.05
    assert len(model.history["holdout"]["rmse"]) == model.n_rounds
    assert trees(gw.train(data, **model.params)) == trees(model)


CASES = {
    "numbers": (X, Y, {}, {}),
    "fast": (X, Y, {}, {"preset": "fast"}),
    "categories": (*towns(), {}, {}),
    "dates": (*with_products(*sales(3000, every="3h")), {}, {}),
    "text": (*with_products(*reviews()), {}, {}),
    "sparse": (sparse.csr_array(X * (X > 0)), Y, {}, {}),
    "classes": (X, RANKS // 1000, {}, {"objective": "softmax"}),
    "vectors": (X, RANKS // 400, {}, {"objective": "softmax"}),
    "balanced": (X, RANKS > 3000, {}, {"objective": "logistic", "class_weight": "balanced"}),
    "counts": (X, RANKS // 300, {"offset": X[:, 3] / 9}, {"objective": "poisson"}),
    "quantiles": (X, Y, {}, {"objective": "quantile", "quantiles": [0.2, 0.8]}),
    "normal": (X, Y, {}, {"objective": "normal"}),
    "weights": (X, Y, {"weight": np.exp(X[:, 3]), "group": np.arange(4000) // 8}, {}),
    "monotone": (X, Y, {}, {"monotone_constraints": {0: 1}}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_params_grow_the_same_trees_again(hurried, case):
    table, y, extras, params = CASES[case]
    model = hurried(data := gw.Dataset(table, y, **extras), **params)
    again = gw.train(data, **model.params)
    assert trees(again) == trees(model)
    offset = extras.get("offset")
    assert_array_equal(again.predict(table, offset=offset), model.predict(table, offset=offset))
    assert again.params == model.params


def test_the_params_know_the_sample_of_a_long_table(hurried, monkeypatch):
    monkeypatch.setattr(auto, "_ENOUGH_FOR_PILOTS", 1500)
    monkeypatch.setattr(auto, "_ENOUGH_OF_A_CLASS", 100)
    model = hurried(data := gw.Dataset(X, Y))
    assert trees(gw.train(data, **model.params)) == trees(model)


@pytest.mark.parametrize("make", [mixed, shops])
def test_with_a_validation_set_the_history_has_every_round_s_true_score(hurried, make):
    table, y = with_products(*make(5000))
    data, valid = gw.Dataset(table[:4000], y[:4000]), (table[4000:], y[4000:])
    model = hurried(data, valid=valid)
    scores = model.history["valid"]["rmse"][: model.n_rounds]
    errors = [model.predict(valid[0], rounds=i + 1) - valid[1] for i in range(model.n_rounds)]
    assert_allclose(scores, np.sqrt(np.mean(np.square(errors), axis=1)), rtol=1e-6)
    again = gw.train(data, valid=valid, **model.params)
    assert trees(again) == trees(model)


def test_the_params_repeat_a_fit_whose_best_round_was_a_pilot_round(clock):
    data, valid = gw.Dataset(X, Y), (NEW[0], NEW[1] / 2)
    params = {"learning_rate": 0.5, "early_stopping_rounds": 500, "pilot_rounds": 90}
    model = gw.train(data, valid=valid, time_limit=95, **params)
    assert model.n_rounds < model.params["pilot_rounds"]
    assert trees(gw.train(data, valid=valid, **model.params)) == trees(model)


def test_a_pilot_run_on_all_the_rows_has_the_trees_of_any_fit(hurried):
    model = hurried(data := gw.Dataset(X, Y), valid=NEW)
    assert model.params["pilot_rounds"] < model.n_rounds
    assert trees(gw.train(data, valid=NEW, **model.params | {"pilot_rounds": 0})) == trees(model)


@pytest.mark.parametrize(
    "params", [{"folds": 3}, {"validation_fraction": 0.1}, {"max_model_size": 10**6}]
)
def test_no_trees_are_kept_that_the_params_could_not_repeat_or_that_waste_a_size(clock, params):
    model = gw.train(gw.Dataset(X, Y), time_limit=40, preset="fast", **params)
    assert not model.params["pilot_rounds"]


def test_nor_are_those_of_a_fold_with_its_own_pairs(delay):
    delay(10**6)
    model = gw.train(gw.Dataset(*loans()), preset="best", time_limit=10**6)
    assert data_of(model).schema.derived
    assert (model.params["pilot_rounds"], model.n_rounds) == (0, 1)


@pytest.mark.parametrize("ordered", [True, False])
def test_nor_those_of_a_fold_that_lacks_many_categories(clock, ordered):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(1500, size=3000), rng.normal(size=3000)
    table = pd.DataFrame({"code": pd.Categorical(codes, range(1500), ordered), "x": x})
    model = gw.train(gw.Dataset(table, np.sin(codes / 100) + x), time_limit=60)
    assert not model.params["pilot_rounds"]


def test_the_model_knows_every_category_for_an_export(tmp_path):
    table, y = shops(3000)
    model = gw.train(gw.Dataset(table, y), n_estimators=6, pilot_rounds=3)
    model.to_xgboost(tmp_path / "model.json")
    assert_allclose(
        gw.from_xgboost(tmp_path / "model.json").predict(table), model.predict(table), atol=1e-5
    )


def test_ctrl_c_in_the_pilot_rounds_leaves_their_model():
    def rate(index):
        if index == 2:
            raise KeyboardInterrupt
        return 0.1

    with pytest.raises(KeyboardInterrupt) as caught:
        fit(X, Y, n_estimators=9, pilot_rounds=5, learning_rate=rate)
    assert caught.value.model.n_rounds == 2


def test_a_fit_that_is_stopped_midway_can_be_finished(hurried):
    whole = hurried(data := gw.Dataset(*towns()))
    first = whole.params["pilot_rounds"] + 1
    part = hurried(data, callbacks=[lambda progress: progress.round >= first])
    assert part.n_rounds == first < whole.n_rounds
    finished = gw.train(data, init_model=part)
    assert finished.n_rounds == whole.n_rounds
    assert rmse(finished, *towns(1)) == pytest.approx(rmse(whole, *towns(1)), rel=0.02)


def test_only_the_later_rounds_learn_from_all_the_rows():
    model = fit(X, Y, n_estimators=5, pilot_rounds=3)
    assert [tree[0]["cover"] for tree in trees(model)] == [3200] * 3 + [4000] * 2
    assert fit(X, Y, n_estimators=3, pilot_rounds=9).params["pilot_rounds"] == 2
    assert fit(X[:1], Y[:1], n_estimators=3, pilot_rounds=2).params["pilot_rounds"] == 0


@pytest.mark.parametrize("pilot_rounds", [3, 5])
def test_a_residual_forest_still_ends_the_last_round(pilot_rounds):
    model = fit(X, Y, n_estimators=5, pilot_rounds=pilot_rounds, residual_forest=1)
    assert rmse(model, X, Y) < rmse(fit(X, Y, n_estimators=5, pilot_rounds=3), X, Y) / 2


@pytest.mark.parametrize(("limit", "pilot_rounds", "rounds"), [(6.5, 7, 8), (24.5, 20, 25)])
def test_a_time_limit_holds_for_the_pilot_rounds(clock, limit, pilot_rounds, rounds):
    model = fit(X, Y, n_estimators=50, pilot_rounds=20, time_limit=limit)
    assert (model.params["pilot_rounds"], model.n_rounds) == (pilot_rounds, rounds)
    assert trees(gw.train(gw.Dataset(X, Y), **model.params)) == trees(model)


def test_there_are_none_with_an_init_model_or_a_size_or_in_cv():
    start, data = fit(X, Y, n_estimators=2), gw.Dataset(X, Y)
    longer = fit(X, Y, n_estimators=4, pilot_rounds=3, init_model=start)
    assert trees(longer) == trees(fit(X, Y, n_estimators=6))
    assert 0 < fit(X, Y, n_estimators=50, pilot_rounds=20, max_model_size=20_000).n_rounds < 20
    [model, *_] = gw.cv(data, n_estimators=4, pilot_rounds=3).models
    assert (model.n_rounds, model.params["pilot_rounds"]) == (4, 0)


def test_a_slow_start_does_not_cut_the_pilot_run_and_so_the_plan_short(delay):
    whole = gw.train(data := gw.Dataset(X, Y), max_depth=6)
    delay(600)
    assert rmse(gw.train(data, max_depth=6, time_limit=1000), *NEW) < 1.3 * rmse(whole, *NEW)


@pytest.mark.parametrize("limit", [45, 60, 80])
def test_little_time_does_not_make_a_small_noisy_table_overfit(clock, limit):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(5300, 6))
    y = 0.3 * table[:, 0] + rng.normal(size=5300)
    model = gw.train(gw.Dataset(table[:300], y[:300]), time_limit=limit)
    assert rmse(model, table[300:], y[300:]) < 1.01 * np.std(y[300:])
