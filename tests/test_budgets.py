"""max_model_size and time_limit. Time is told by a made-up clock."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from gradwood._presets import rates
from samples import fit, numbers, reviews, rmse, shops


def size(model, tmp_path):
    model.save(tmp_path / "m.gw")
    return (tmp_path / "m.gw").stat().st_size


@pytest.mark.parametrize(("most", "slack"), [(8_000, 1.25), (30_000, 1.06), (55_000, 1.02)])
@pytest.mark.parametrize("make", [numbers, shops])
def test_an_untuned_fit_plans_for_the_size(make, most, slack, tmp_path):
    X, y = make(8000)
    data, new = gw.Dataset(X[:4000], y[:4000]), (X[4000:], y[4000:])
    whole, model = gw.train(data), gw.train(data, max_model_size=most)
    assert most / 4 < size(model, tmp_path) <= most < size(whole, tmp_path)
    assert rmse(model, *new) < slack * rmse(whole, *new)
    assert model.expected_loss["rmse"] == pytest.approx(rmse(model, *new), rel=0.1)
    assert_array_equal(gw.train(data, **model.params).predict(X), model.predict(X))


@pytest.mark.parametrize("params", [{}, {"preset": "auto"}, {"validation_fraction": 0.2}])
def test_a_set_number_of_rounds_keeps_as_many_as_fit(params, tmp_path):
    X, y = numbers()
    whole = fit(X, y, n_estimators=40, **params)
    model = fit(X, y, n_estimators=40, max_model_size=9000, **params)
    assert 7500 < size(model, tmp_path) <= 9000
    assert model.params["n_estimators"] == model.n_rounds < whole.n_rounds
    assert_array_equal(model.predict(X), whole.predict(X, rounds=model.n_rounds))
    assert gw.train(gw.Dataset(X, y), **model.params).n_rounds == model.n_rounds


def test_training_stops_soon_after_the_size_is_spent(clock):
    model = fit(*numbers(), n_estimators=1000, max_model_size=9e3)
    assert clock[0] <= 2 * model.n_rounds


def test_the_least_size_is_that_of_the_smallest_type_of_tree(tmp_path):
    data = gw.Dataset(*numbers(2000, 8))
    assert size(gw.train(data, max_model_size=3150), tmp_path) <= 3150
    with pytest.raises(ValueError, match="smaller init_model"):
        gw.train(data, init_model=gw.train(data, n_estimators=20), max_model_size=3000)


def test_the_size_holds_with_a_validation_set_and_with_an_init_model(tmp_path):
    X, y = numbers(3000)
    data, valid = gw.Dataset(X[:2000], y[:2000]), (X[2000:], y[2000:])
    model = gw.train(data, valid=valid, max_model_size=12_000)
    assert size(model, tmp_path) <= 12_000
    assert model.expected_loss["rmse"] == pytest.approx(rmse(model, *valid))
    longer = gw.train(gw.Dataset(X, y + X[:, 2]), init_model=model, max_model_size=20_000)
    assert model.n_rounds < longer.n_rounds
    assert size(longer, tmp_path) <= 20_000


@pytest.mark.parametrize(("make", "most"), [(numbers, 500), (reviews, 3000)])
def test_a_size_that_one_round_exceeds_is_refused(make, most):
    with pytest.raises(ValueError, match=r"max_model_size is [\d,]+ bytes.* after one round"):
        gw.train(gw.Dataset(*make()), max_model_size=most)


def test_budgets_that_do_not_bind_change_nothing():
    X, y = shops()
    free = gw.BoostedRegressor().fit(X, y)
    bound = gw.BoostedRegressor(max_model_size=10**9, time_limit=10**6).fit(X, y)
    assert_array_equal(bound.predict(X), free.predict(X))


@pytest.mark.parametrize(("limit", "slack"), [(100, 1.3), (400, 1.05)])
def test_an_untuned_fit_plans_for_the_time(clock, limit, slack):
    X, y = numbers(16_000)
    data, new = gw.Dataset(X[:12_000], y[:12_000]), (X[12_000:], y[12_000:])
    model, seconds = gw.train(data, time_limit=limit), clock[0]
    whole = gw.train(data)
    assert limit / 3 < seconds <= limit < clock[0] - seconds
    assert rmse(model, *new) < slack * rmse(whole, *new)
    assert_array_equal(gw.train(data, **model.params).predict(X), model.predict(X))


@pytest.mark.parametrize(("limit", "rounds"), [(6.5, 7), (0.001, 1)])
def test_a_fit_ends_with_the_round_in_which_time_runs_out(clock, limit, rounds):
    X, y = numbers()
    model = fit(X, y, n_estimators=50, time_limit=limit)
    assert model.n_rounds == model.params["n_estimators"] == rounds
    assert_array_equal(gw.train(gw.Dataset(X, y), **model.params).predict(X), model.predict(X))


def test_an_untuned_fit_with_no_time_at_all_still_gives_a_model():
    X, y = numbers()
    model = gw.train(gw.Dataset(X, y), time_limit=1e-9)
    assert model.n_rounds == 1
    assert rmse(model, X, y) < np.std(y)


@pytest.mark.parametrize("budget", [{"time_limit": 9}, {"max_model_size": 10**6}])
def test_cv_refuses_a_budget(budget):
    with pytest.raises(ValueError, match="no max_model_size or time_limit"):
        gw.cv(gw.Dataset(*numbers()), **budget)


@pytest.mark.parametrize(("rounds", "rate"), [(5, 0.6), (15, 0.4), (30, 0.2), (40, 0.2)])
def test_too_few_rounds_take_no_longer_steps_than_the_pilot_run_needed(rounds, rate):
    losses = [*np.linspace(2, 1.02, 29), *np.linspace(1.009, 1, 30)]
    assert rates.hurried(0.2, rates.rounds_needed(losses), rounds) == pytest.approx(rate)
