"""A few mistyped labels, and large labels that are real."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from samples import fit


def products(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, 10 * X[:, 0] + 5 * X[:, 1] * X[:, 2] + rng.normal(size=rows)


def spoilt(y, *values):
    return np.r_[values, y[len(values) :]]


def error_of(model):
    X, y = products(3000, seed=1)
    return np.median(np.abs(model.predict(X).reshape(3000, -1)[:, -1] - y))


X, Y = products()


@pytest.mark.parametrize("values", [[9999], [-1e9], [9999] * 5, [3000, -800, 5e4, -9999]], ids=str)
def test_a_few_outliers_leave_the_other_rows_well_fitted(values):
    model = gw.train(gw.Dataset(X, spoilt(Y, *values)))
    assert error_of(model) < error_of(fit(X, Y, n_estimators=100))
    assert model.expected_loss["rmse"] < 3
    again = gw.train(gw.Dataset(X, spoilt(Y, *values)), **model.params)
    assert_array_equal(again.predict(X), model.predict(X))


def test_an_outlier_with_copies_or_in_one_of_two_targets():
    rows = np.r_[0, 0, np.arange(len(Y))]
    y = np.column_stack([X[:, 3], spoilt(Y, 9999)])
    assert error_of(gw.train(gw.Dataset(X[rows], y[rows]))) < 1.1


@pytest.mark.parametrize("has_valid", [False, True])
def test_more_outliers_keep_their_share_of_the_mean_but_decide_nothing(has_valid):
    y, valid = spoilt(Y, *[3000] * 12), products(500, seed=2) if has_valid else None
    model = gw.train(gw.Dataset(X, y), valid=valid)
    assert error_of(model) < 1.05 * error_of(fit(X, y, n_estimators=100))
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.03)
    assert has_valid or model.expected_loss["rmse"] > 200


def test_an_outlier_in_a_tiny_table():
    model = gw.train(gw.Dataset(X[:30], spoilt(Y[:30], 9999)))
    assert error_of(model) < 1.5 * error_of(fit(X[:30], Y[:30], n_estimators=100))


@pytest.mark.parametrize("objective", ["poisson", "gamma", "tweedie"])
def test_a_large_claim_always_counts_in_the_total(objective):
    y = spoilt(np.exp(Y / 30), 5000)
    assert gw.train(gw.Dataset(X, y), objective=objective).predict(X).sum() == pytest.approx(
        y.sum()
    )


@pytest.mark.parametrize("objective", ["poisson", "tweedie"])
def test_a_wild_count_does_not_raise_the_other_rows(objective):
    means = np.exp(1 + Y / 20)
    y = spoilt(np.random.default_rng(0).poisson(means), 9999)
    predicted = gw.train(gw.Dataset(X, y), objective=objective).predict(X)
    assert np.median(predicted / means) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("count", [1, 15])
def test_wild_amounts_do_not_raise_the_other_rows_under_gamma(count):
    means = np.exp(Y / 30)
    y = np.random.default_rng(0).gamma(2, means / 2)
    y[:count] = 5000
    predicted = gw.train(gw.Dataset(X, y), objective="gamma").predict(X)
    assert np.median(predicted / means) == pytest.approx(1, abs=0.15)
    assert predicted.sum() == pytest.approx(y.sum())


def test_an_outlier_in_the_validation_set_is_reported_but_does_not_decide():
    valid = products(500, seed=2)
    model = gw.train(gw.Dataset(X, Y), valid=(valid[0], spoilt(valid[1], -9999)))
    assert min(model.history["valid"]["rmse"]) > 400
    assert model.expected_loss["rmse"] == min(model.history["valid_ordinary"]["rmse"]) < 3
    assert error_of(model) < 1.1


def test_large_labels_that_a_column_explains_are_learnt():
    flagged = np.column_stack([X, np.arange(len(X)) < 6])
    model = gw.train(gw.Dataset(flagged, Y + 5000 * flagged[:, -1]))
    assert model.params["label_range"] is None
    assert model.predict(flagged[:6]).min() > 4000


def test_large_labels_that_an_offset_explains_are_kept():
    offset = spoilt(np.zeros(len(X)), 1e4)
    assert gw.train(gw.Dataset(X, Y + offset, offset=offset)).params["label_range"] is None


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.lognormal(0, 2, n),
        lambda rng, n: rng.pareto(2, n),
        lambda rng, n: rng.lognormal(8, 1, n) * (rng.random(n) < 0.005),
        lambda rng, n: 10 + rng.normal(size=n) + 1000 * (rng.random(n) < 0.015),
    ],
    ids=["lognormal", "Pareto", "rare claims", "many jackpots"],
)
def test_a_heavy_tail_keeps_its_share_of_the_mean(draw):
    table, y = products(5000)[0], draw(np.random.default_rng(0), 5000)
    model = gw.train(gw.Dataset(table, y))
    assert model.params["label_range"] is None
    assert model.predict(table).mean() == pytest.approx(y.mean(), rel=0.03)


def test_the_user_s_range_wins():
    y = spoilt(Y, 9999)
    assert gw.train(gw.Dataset(X, y), label_range=None).predict(X).mean() > Y.mean() + 5
    assert_array_equal(fit(X, y, label_range=(-5, 5)).predict(X), fit(X, y.clip(-5, 5)).predict(X))
    for wrong, labels in [((5, -5), y), ([(0, 1)] * 3, y), ((0, 1), y > 0)]:
        with pytest.raises(ValueError, match="label_range"):
            fit(X, labels, label_range=wrong)
