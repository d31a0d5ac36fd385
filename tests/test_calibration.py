import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import gradwood as gw
from reference_losses import problem
from samples import fit, numbers


@pytest.mark.parametrize(
    "name", ["squared_error", "huber", "quantile", "gamma", "tweedie", "poisson"]
)
@pytest.mark.parametrize("coverage", [0.7, 0.9])
def test_intervals_cover_what_they_promise(name, coverage):
    X, y, _, params = problem(name, 16_000)
    model = fit(X[:1000], y[:1000], **params)
    calibrated = pickle.loads(pickle.dumps(model.calibrate(gw.Dataset(X[1000:8000], y[1000:8000]))))
    low, high = calibrated.predict_interval(X[8000:], coverage).T
    assert np.mean((low <= y[8000:]) & (y[8000:] <= high)) == pytest.approx(coverage, abs=0.02)
    assert_array_equal(calibrated.predict(X), model.predict(X))


def test_labels_that_tie_at_an_end_all_stay_inside():
    X, y = np.zeros((500, 1)), np.arange(500) % 5 + 1.0
    model = fit(X, y, objective="quantile", quantiles=[0.05, 0.95]).calibrate(gw.Dataset(X, y))
    assert_array_equal(model.predict_interval([[0]], 0.7), [[1, 5]])
    assert_array_equal(model.predict_interval([[0]], 0.5), [[2, 4]])


def test_the_width_is_the_conformal_rank_by_weight():
    model = fit([[0], [0]], [[0, 0], [0, 0]])
    misses = np.arange(1, 20)[:, None] * [1, -10]
    calibrated = model.calibrate(gw.Dataset(np.zeros((19, 1)), misses))
    assert_array_equal(calibrated.predict_interval([[0]]), [[[-18, 18], [-180, 180]]])
    weighted = model.calibrate(gw.Dataset(np.zeros((19, 1)), misses, [999] + [1] * 18))
    assert_array_equal(weighted.predict_interval([[0]])[0, 0], [-1, 1])
    with pytest.raises(ValueError, match="needs 99 rows to calibrate on, but there were 19"):
        weighted.predict_interval([[0]], 0.99)


@pytest.mark.parametrize("cuts", [[1], [-1, 1]])
@pytest.mark.parametrize(
    "estimator",
    [
        gw.BoostedClassifier(n_estimators=99, learning_rate=1, min_child_weight=0),
        gw.ForestClassifier(n_estimators=20, max_depth=1),
        gw.LinearClassifier(reg_lambda=1, class_weight="balanced"),
    ],
)
def test_probabilities_come_out_calibrated(estimator, cuts):
    X, signal = numbers(9000)
    y = np.digitize(signal + np.random.default_rng(1).normal(size=9000), cuts)
    model = estimator.fit(X[:1000], y[:1000]).model_
    calibrated = model.calibrate(gw.Dataset(X[1000:5000], y[1000:5000]))
    before, after = (log_loss(y[5000:], m.predict(X[5000:])) for m in (model, calibrated))
    assert after < 0.95 * before
    assert calibrated.n_trees == model.n_trees
    shares = calibrated.predict(X[1000:5000]).mean(axis=0)
    assert_allclose(shares, np.bincount(y[1000:5000])[-np.size(shares) :] / 4000, atol=0.002)


def test_a_calibrated_forest_is_still_explained_and_offsets_stay_whole():
    X, y = numbers(2000)
    offset = np.sin(2 * X[:, 1])
    model = fit(X[:500], y[:500] > 0, offset=offset[:500])
    calibrated = model.calibrate(gw.Dataset(X[500:], y[500:] > 0, offset=offset[500:]))
    assert_allclose(
        calibrated.explain(X).sum(axis=1) + offset, calibrated.predict(X, "margin", offset=offset)
    )
    assert calibrated.predict(X, offset=offset)[500:].mean() == pytest.approx(
        np.mean(y[500:] > 0), abs=0.002
    )


def test_rows_that_a_model_separates_give_finite_odds():
    X, _ = numbers()
    calibrated = fit(X, X[:, :2] > 0).calibrate(gw.Dataset(X, X[:, :2] > 0))
    assert 0.98 < calibrated.predict(X).max() < 0.9999


def test_what_cannot_be_calibrated_is_named():
    X, y = numbers()
    with pytest.raises(ValueError, match="needs a calibrated model"):
        fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="coverage is 90"):
        fit(X, y).predict_interval(X, 90)
    with pytest.raises(ValueError, match="model of numbers"):
        fit(X, y > 0).predict_interval(X)
    with pytest.raises(ValueError, match="at least 2 classes"):
        fit(X, y > 0).calibrate(gw.Dataset(X, y > 99))


def test_intervals_of_shares_stay_shares_and_tiny_margins_are_scaled_up():
    X, y = numbers()
    shares = fit(X, (y / 2).clip(0, 1), objective="logistic")
    ends = shares.calibrate(gw.Dataset(X, (y / 2).clip(0, 1))).predict_interval(X, 0.99)
    assert (ends.min(), ends.max()) == (0, 1)
    assert fit(X, y > 0, learning_rate=1e-9).calibrate(gw.Dataset(X, y > 0)).predict(X).std() > 0.4
