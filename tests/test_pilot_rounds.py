"""A fit that is short of time keeps the trees of its pilot run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from gradwood._api.model import data_of
from gradwood._presets import auto
from gradwood._presets.planning import Planner
from samples import fit, loans, numbers, reviews, rmse, sales, shops, trees


def products(seed):
    """They take many rounds to learn."""
    table, y = numbers(4000, seed=seed)
    return table, y + table[:, 0] * table[:, 2] + np.sin(3 * table[:, 1]) * table[:, 3]


(X, Y), NEW = products(0), products(1)
RANKS = np.argsort(np.argsort(Y))


def hurried(data, most=400, **params):
    """The fit under the longest limit, up to that, which makes it reuse trees."""
    limits = [most * 0.63**step for step in range(9)]
    models = (gw.train(data, time_limit=limit, **params) for limit in limits)
    return next(model for model in models if model.params["pilot_rounds"])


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


@pytest.mark.parametrize(("limit", "most"), [(40, 1.05), (100, 0.97), (250, 0.97)])
def test_reused_trees_cost_no_time_and_lower_the_loss(clock, limit, most):
    data = gw.Dataset(X, Y)
    model, seconds = gw.train(data, time_limit=limit, preset="fast"), clock[0]
    assert seconds <= limit
    assert model.n_rounds == model.params["n_estimators"] > model.params["pilot_rounds"] > 0
    anew = gw.train(data, time_limit=limit, preset="fast", pilot_rounds=0)
    assert anew.n_rounds < model.n_rounds
    assert rmse(model, *NEW) < most * rmse(anew, *NEW)
    assert 0.6 < rmse(model, *NEW) / model.expected_loss["rmse"] < 1.05
    assert len(model.history["holdout"]["rmse"]) == model.n_rounds


CASES = {
    "numbers": (X, Y, {}, {}),
    "fast": (X, Y, {}, {"preset": "fast"}),
    "categories": (*shops(4000), {}, {}),
    "dates": (*sales(3000), {}, {}),
    "text": (*reviews(), {}, {}),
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


@pytest.mark.parametrize("most", [400, 25])
@pytest.mark.parametrize("case", CASES)
def test_the_params_grow_the_same_trees_again(clock, case, most):
    table, y, extras, params = CASES[case]
    model = hurried(data := gw.Dataset(table, y, **extras), most, **params)
    again = gw.train(data, **model.params)
    assert trees(again) == trees(model)
    offset = extras.get("offset")
    assert_array_equal(again.predict(table, offset=offset), model.predict(table, offset=offset))
    assert again.params == model.params


def test_the_params_know_the_sample_of_a_long_table(clock, monkeypatch):
    monkeypatch.setattr(auto, "_ENOUGH_FOR_PILOTS", 1500)
    monkeypatch.setattr(auto, "_ENOUGH_OF_A_CLASS", 100)
    model = hurried(data := gw.Dataset(*shops(4000)))
    assert trees(gw.train(data, **model.params)) == trees(model)


@pytest.mark.parametrize("make", [numbers, shops])
def test_with_a_validation_set_the_history_has_every_round_s_true_score(clock, make):
    table, y = make(5000)
    data, valid = gw.Dataset(table[:4000], y[:4000]), (table[4000:], y[4000:])
    model = hurried(data, valid=valid)
    scores = model.history["valid"]["rmse"][: model.n_rounds]
    errors = [model.predict(valid[0], rounds=i + 1) - valid[1] for i in range(model.n_rounds)]
    assert_allclose(scores, np.sqrt(np.mean(np.square(errors), axis=1)), rtol=1e-6)
    again = gw.train(data, valid=valid, **model.params)
    assert trees(again) == trees(model)


def test_a_pilot_run_on_all_the_rows_has_the_trees_of_any_fit(clock):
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


def test_a_fit_that_is_stopped_midway_can_be_finished(clock):
    table, y = shops(4000)
    whole = hurried(data := gw.Dataset(table, y))
    first = whole.params["pilot_rounds"] + 1
    part = hurried(data, callbacks=[lambda progress: progress.round >= first])
    assert part.n_rounds == first
    finished = gw.train(data, init_model=part)
    assert finished.n_rounds == whole.n_rounds
    assert rmse(finished, *shops(seed=1)) == pytest.approx(rmse(whole, *shops(seed=1)), rel=0.02)


def test_only_the_later_rounds_learn_from_all_the_rows():
    model = fit(X, Y, n_estimators=5, pilot_rounds=3)
    assert [tree[0]["cover"] for tree in trees(model)] == [3200] * 3 + [4000] * 2
    assert fit(X, Y, n_estimators=3, pilot_rounds=9).params["pilot_rounds"] == 3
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


def test_they_apply_to_a_new_model_alone_and_not_in_cv():
    start, data = fit(X, Y, n_estimators=2), gw.Dataset(X, Y)
    longer = fit(X, Y, n_estimators=4, pilot_rounds=3, init_model=start)
    assert trees(longer) == trees(fit(X, Y, n_estimators=6))
    [model, *_] = gw.cv(data, n_estimators=4, pilot_rounds=3).models
    assert (model.n_rounds, model.params["pilot_rounds"]) == (4, 0)


def test_a_pilot_run_that_the_time_cut_short_does_not_shorten_the_plan(delay):
    whole = gw.train(data := gw.Dataset(X, Y), max_depth=6)
    delay(600)
    assert rmse(gw.train(data, max_depth=6, time_limit=1000), *NEW) < 1.3 * rmse(whole, *NEW)
