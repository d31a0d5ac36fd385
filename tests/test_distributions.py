"""Objectives that predict a distribution for each row, and survival curves."""

import pickle

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import log_ndtr

import gradwood as gw
from gradwood import _core

FAMILIES = {
    "normal": lambda centre, spread: stats.norm(1e3 * np.log(centre), 1e3 * spread),
    "lognormal": lambda centre, spread: stats.lognorm(spread, scale=centre),
    "negative_binomial": lambda mean, spread: stats.nbinom(1 / spread, 1 / (1 + spread * mean)),
}


def draw(name, rows=2000, seed=0):
    """The rows, their labels and their true distributions."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    truth = FAMILIES[name](np.exp(2 + X[:, 0]), np.exp(X[:, 1] - 1))
    return X, truth.rvs(random_state=rng), truth


def log_likelihood(distribution, y):
    return distribution.logpdf(y) if hasattr(distribution, "pdf") else distribution.logpmf(y)


def engine(name, y):
    settings = _core.LossSettings(0, 1 + (y.ndim == 2), [], [np.nan], np.nan, np.inf)
    return _core.Objective.named(name, settings), _core.Targets(y.T, None, None, None, None, None)


def censored(times, seed=0):
    """A quarter each: exact, known to be later, known to be earlier, and known to a whole unit."""
    limit = np.random.default_rng(seed).uniform(2, 15, len(times))
    kind = np.arange(len(times)) % 4
    is_later, is_earlier = (kind == 1) & (times > limit), (kind == 2) & (times < limit)
    low = np.select([is_later, is_earlier, kind == 3], [limit, 0, np.floor(times)], times)
    high = np.select([is_later, is_earlier, kind == 3], [np.inf, limit, np.ceil(times)], times)
    return np.column_stack([low, high])


@pytest.mark.parametrize("preset", ["fast", "auto"])
@pytest.mark.parametrize("name", FAMILIES)
def test_an_untuned_fit_comes_close_to_the_true_distributions(name, preset):
    (X, y, _), (new, labels, truth) = draw(name), draw(name, 5000, seed=1)
    estimator = gw.BoostedRegressor(objective=name, preset=preset).fit(X, y)
    loss = -log_likelihood(found := estimator.predict_distribution(new), labels).mean()
    assert loss < 0.05 - log_likelihood(truth, labels).mean()
    assert estimator.model_.expected_loss["nll"] == pytest.approx(loss, abs=0.1)
    low, high = estimator.predict_interval(new, 0.8).T
    assert 0.77 < np.mean((low <= labels) & (labels <= high)) < 0.9
    assert_allclose(estimator.predict(new), found.median() if name == "lognormal" else found.mean())
    again = gw.train(gw.Dataset(X, y), n_jobs=1, **estimator.model_.params)
    assert_array_equal(again.predict(new), estimator.model_.predict(new))


@pytest.mark.parametrize(
    "params",
    [
        {"preset": "plain", "max_depth": 2},
        {"n_estimators": 60, "max_depth": 3},
        {"valid": draw("normal", 500, 2)[:2]},
    ],
    ids=lambda params: next(iter(params)),
)
def test_spreads_fit_new_rows_however_the_rounds_are_set(params):
    (X, y, _), (new, labels, _) = draw("normal"), draw("normal", 5000, seed=1)
    found = gw.train(gw.Dataset(X, y), objective="normal", **params).predict_distribution(new)
    assert np.std((labels - found.mean()) / found.std()) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("mistyped", [1, 10])
def test_mistyped_labels_do_not_widen_every_spread(name, mistyped):
    (X, y, _), (new, labels, truth) = draw(name), draw(name, 5000, seed=1)
    y[:mistyped] = 1000 * y.max()
    found = gw.train(gw.Dataset(X, y), objective=name).predict_distribution(new)
    assert log_likelihood(found, labels).mean() > log_likelihood(truth, labels).mean() - 0.06


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("has_valid", [False, True])
def test_one_column_of_offsets_moves_the_centre(name, has_valid):
    rng = np.random.default_rng(0)
    X, years = rng.uniform(-1, 1, (5000, 3)), rng.uniform(0.1, 5, 5000)
    truth = FAMILIES[name](years * np.exp(X[:, 0]), 0.5)
    y, offset = truth.rvs(random_state=rng), np.log(years) * (1e3 if name == "normal" else 1)
    data, valid = (gw.Dataset(X[x], y[x], offset=offset[x]) for x in np.s_[:2000, 2000:3000])
    model = gw.train(data, objective=name, valid=valid if has_valid else None)
    found = model.predict_distribution(X, offset=offset)
    loss, least = (-log_likelihood(each, y)[3000:].mean() for each in (found, truth))
    assert loss < least + 0.03
    assert model.expected_loss["nll"] == pytest.approx(loss, abs=0.1)
    margins = model.predict(X, "margin", offset=np.c_[offset, np.zeros(5000)])
    assert_allclose(model.explain(X, offset=offset).sum(axis=-1), margins, atol=1e-8)


def test_counts_without_extra_spread_get_none():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2000, 2))
    model = gw.train(gw.Dataset(X, rng.poisson(np.exp(1 + X[:, 0]))), objective="negative_binomial")
    assert np.mean((found := model.predict_distribution(X)).var() / found.mean()) < 1.15


@pytest.mark.parametrize("unit", [2.0**-60, 2.0**60])
def test_units_do_not_matter(unit):
    X, y, _ = draw("normal", 500)
    fits = (gw.train(gw.Dataset(X, y * k), objective="normal", n_estimators=20) for k in (1, unit))
    usual, scaled = (each.predict(X) for each in fits)
    assert np.median(np.abs(scaled / unit - usual) / usual[:, 1:]) < 0.02


def reference_loss(name, y, centre, log_spread):
    spread = np.exp(log_spread)
    if name == "normal":
        return -stats.norm(centre, spread).logpdf(y)
    if name != "aft":
        return -log_likelihood(FAMILIES[name](np.exp(centre), spread), y)
    with np.errstate(all="ignore"):
        a, b = (np.log(y.T) - centre) / spread
        a, b = np.where(a > 0, (-b, -a), (a, b))
        between = -log_ndtr(b) - np.log1p(-np.exp(log_ndtr(a) - log_ndtr(b)))
        exact = reference_loss("lognormal", y[:, 0], centre, log_spread)
    return np.where(y[:, 0] == y[:, 1], exact, between)


@pytest.mark.parametrize("name", [*FAMILIES, "aft"])
def test_losses_and_gradients_equal_scipy_s(name):
    y = censored(draw("lognormal", 400)[1]) if name == "aft" else draw(name, 400)[1].astype(float)
    margins = np.random.default_rng(0).normal([[2], [-1]], [[2], [1.2]], (2, 400))
    objective, targets = engine(name, y)
    found = objective.score("nll", targets, _core.respond(objective.link, margins))
    assert found == pytest.approx(reference_loss(name, y, *margins).mean(), rel=1e-10)
    centre, spread = objective.derivatives(targets, margins)[:, :, 0]
    spread *= 100
    if name != "negative_binomial":
        centre *= np.exp(-margins[1]) * np.exp(-margins[1]).mean()
    for grad, step in zip((centre, spread), 1e-5 * np.eye(2)[:, :, None], strict=True):
        above, below = (reference_loss(name, y, *(margins + x)) for x in (step, -step))
        assert_allclose(grad, (above - below) / 2e-5, rtol=1e-4, atol=1e-6)


def test_a_normal_model_is_stored_explained_and_exported(tmp_path):
    X, y, _ = draw("normal", 500)
    model = gw.train(gw.Dataset(X, y), objective="normal", n_estimators=20)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert model.predict_distribution(X[:1]).std() == model.predict(X)[0, 1]
    assert_allclose(model.explain(X).sum(axis=-1), model.predict(X, "margin"))
    model.to_onnx(tmp_path / "m.onnx", "float64")
    [found] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["response"], {"X": X})
    assert_allclose(found, model.predict(X), rtol=1e-6)
    for refused in (
        lambda: model.to_xgboost(tmp_path / "m"),
        lambda: model.refit(gw.Dataset(X, y)),
    ):
        with pytest.raises(ValueError, match="spread"):
            refused()


def test_failure_times_are_learnt_from_every_kind_of_censoring():
    (X, times, _), (new, later, truth) = draw("lognormal", 3000), draw("lognormal", 1000, seed=1)
    estimator = gw.BoostedRegressor(objective="aft").fit(X, censored(times))
    curves = estimator.predict_survival(new, times=[0, 4, 8, 16])
    assert np.abs(curves - truth.sf([[0], [4], [8], [16]]).T).mean() < 0.03
    margins = estimator.model_.predict(new, "margin").T
    expected = -reference_loss("aft", censored(later), *margins).mean()
    assert estimator.score(new, censored(later)) == pytest.approx(expected)


def lifetimes(rows, seed=0):
    rng = np.random.default_rng(seed)
    X, limit = rng.uniform(-1, 1, (rows, 3)), rng.uniform(0, 4, rows)
    times = rng.exponential(np.exp(-X[:, 0]))
    return X, np.column_stack([np.minimum(times, limit), times < limit])


def test_cox_curves_follow_the_truth_and_are_stored():
    model, new = gw.train(gw.Dataset(*lifetimes(4000)), objective="cox"), lifetimes(500, 1)[0]
    curves = pickle.loads(pickle.dumps(model)).predict_survival(new, times=[-1, 0.3, 1, 2])
    assert np.abs(curves - np.exp(-np.outer(np.exp(new[:, 0]), [0, 0.3, 1, 2]))).mean() < 0.025


def test_cox_s_baseline_is_breslow_s_with_ties_and_weights():
    X, y = lifetimes(300)
    y[:, 0], weights = y[:, 0].round(1), 1.0 + np.arange(300) % 3
    fitted = gw.train(gw.Dataset(X[:100], y[:100]), objective="cox", n_estimators=5)
    model = fitted.calibrate(gw.Dataset(X, y, weights))
    hazards, (times, events) = model.predict(X), y.T
    steps = [
        w * e / (weights * hazards)[times >= t].sum() for (t, e), w in zip(y, weights, strict=True)
    ]
    baseline = [np.sum(steps, where=(times <= t) & (events == 1)) for t in (0, 0.55, 1, 9)]
    assert_allclose(
        model.predict_survival(X, [0, 0.55, 1, 9]), np.exp(-np.outer(hazards, baseline))
    )


@pytest.mark.parametrize(
    ("objective", "y", "message"),
    [
        ("aft", lifetimes(50)[1], "np.where"),
        ("aft", np.ones(50), "two columns"),
        ("cox", np.full((50, 2), [1, np.inf]), "infinite"),
        ("squared_error", np.full((50, 2), [1, np.inf]), "infinite"),
        ("lognormal", np.arange(50), "from 1e-100"),
        ("negative_binomial", np.arange(50) / 2, "whole numbers"),
    ],
)
def test_labels_that_do_not_suit_are_refused(objective, y, message):
    with pytest.raises(ValueError, match=message):
        gw.train(gw.Dataset(lifetimes(50)[0], y), objective=objective)


def test_other_models_say_what_is_needed():
    X, y = lifetimes(50)
    model = gw.train(gw.Dataset(X, y[:, 0]), n_estimators=2)
    with pytest.raises(ValueError, match="'normal'"):
        model.predict_distribution(X)
    with pytest.raises(ValueError, match="'cox' or 'aft'"):
        model.predict_survival(X, [1])


@pytest.mark.parametrize("name", FAMILIES)
def test_a_constant_label_is_predicted(name):
    X = lifetimes(60)[0]
    assert_allclose(gw.BoostedRegressor(objective=name).fit(X, np.full(60, 3)).predict(X), 3)
