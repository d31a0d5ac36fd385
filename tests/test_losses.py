import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from sklearn.linear_model import (
    GammaRegressor,
    PoissonRegressor,
    QuantileRegressor,
    TweedieRegressor,
)
from sklearn.preprocessing import scale

import gradwood as gw
from reference_losses import LOSSES, ROW_BY_ROW, engine_loss, huber, problem
from samples import every_method, fit, numbers, r2, stump
from test_distributions import FAMILIES


def test_every_loss_is_tested():
    assert sorted([*LOSSES, *FAMILIES, "aft"]) == sorted(gw._core.objective_names())


@pytest.mark.parametrize("name", [name for name in LOSSES if LOSSES[name].total])
def test_the_gradient_is_the_slope_and_the_hessian_its_slope(name):
    _, y, group, params = problem(name, 40)
    rng = np.random.default_rng(1)
    weight = rng.uniform(0.5, 2, 40)[group if name == "pairwise" else ...]
    objective, targets = engine_loss(y, weight, group, **params)
    margin = rng.normal(size=(40, objective.outputs))
    grad, hess = objective.derivatives(targets, margin.T).T
    for place in np.ndindex(margin.shape):
        step = np.zeros(margin.shape)
        step[place] = 1e-4
        low, middle, high = (
            LOSSES[name].total(y.reshape(40, -1) * 1.0, margin + k * step, weight, group)
            for k in (-1, 0, 1)
        )
        assert grad[place] == pytest.approx((high - low) / 2e-4, abs=1e-6)
        factor = LOSSES[name].curvature
        if factor:
            assert hess[place] == pytest.approx(factor * (high + low - 2 * middle) / 1e-8, abs=1e-4)
    if not factor:
        distance = abs(y[:, None] - margin)
        nearness = (np.average(distance, axis=0, weights=weight) / distance).clip(max=1)
        assert_allclose(hess, weight[:, None] * nearness)


@pytest.mark.parametrize("name", [name for name in LOSSES if LOSSES[name].total])
@pytest.mark.parametrize("has_offsets", [False, True])
def test_the_start_is_the_optimum(name, has_offsets):
    X, y, group, params = problem(name)
    rng = np.random.default_rng(1)
    weight, outputs = rng.uniform(0.5, 2, len(y)), 3 if name in ("softmax", "quantile") else 1
    offset = rng.normal(size=(len(y), outputs)) if has_offsets else None
    model = gw.train(
        gw.Dataset(X, y, weight, group, offset), preset="plain", n_estimators=1, **params
    )
    start = model.predict(X, "margin", offset=offset, rounds=0).reshape(len(y), -1)

    def total(shift):
        return LOSSES[name].total(y.reshape(len(y), -1) * 1.0, start + shift, weight, group)

    for shift in 1e-4 * np.vstack([np.eye(outputs), -np.eye(outputs)]):
        assert total(0) <= total(shift) + 1e-10


@every_method
@pytest.mark.parametrize("name", LOSSES)
def test_every_loss_learns_and_is_saved_whole(name, method, tmp_path):
    X, y, group, params = problem(name, 1500)
    data, valid = (gw.Dataset(X[s], y[s], group=group[s]) for s in (group < 100, group >= 100))
    model = gw.train(data, valid=valid, max_depth=2, n_estimators=60, **params, **method)
    [(metric, scores)] = model.history["valid"].items()
    assert scores[-1] > scores[0] + 0.03 if metric == "ndcg" else scores[-1] < 0.96 * scores[0]
    model.save(tmp_path / "m.gw")
    assert_array_equal(gw.load(tmp_path / "m.gw").predict(X), model.predict(X))


@pytest.mark.parametrize("name", LOSSES)
def test_resuming_keeps_the_loss_and_its_settings(name):
    X, y, group, params = problem(name)
    data = gw.Dataset(X, y, group=group)
    shared = {"preset": "plain", "subsample": 0.7}
    half = gw.train(data, n_estimators=3, **params, **shared)
    whole = gw.train(data, n_estimators=6, **params, **shared)
    assert_array_equal(
        gw.train(data, n_estimators=3, init_model=half, **shared).predict(X), whole.predict(X)
    )


@pytest.mark.parametrize("seed", range(6))
def test_leaves_take_their_loss_s_own_optimum(seed):
    rng = np.random.default_rng(seed)
    side = np.arange(101) < 40
    y = 9 * side + rng.standard_cauchy(101)
    weight = rng.integers(1, 4, 101)
    for params, loss in [
        ({"objective": "absolute_error"}, lambda y, m: abs(y - m)),
        (
            {"objective": "quantile", "quantiles": 0.7},
            lambda y, m: np.maximum(0.7 * (y - m), 0.3 * (m - y)),
        ),
        ({"objective": "huber", "huber_delta": 0.7}, huber),
    ]:
        fitted = stump(side[:, None], y, weight=weight, **params).predict(side[:, None])
        for rows in (side, ~side):
            best = minimize_scalar(lambda m, r=rows, f=loss: weight[r] @ f(y[r], m), tol=1e-12)
            assert weight[rows] @ loss(y[rows], fitted[rows]) <= best.fun + 1e-9


@pytest.mark.parametrize("name", ["absolute_error", "huber", "quantile"])
@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.LinearRegressor])
def test_the_labels_units_do_not_matter(name, make):
    X, y = numbers()
    plain = make(objective=name).fit(X, y).predict(X)
    assert r2(y, plain) > 0.6
    for factor in (2.0**-30, 2.0**60):
        assert_allclose(
            make(objective=name).fit(X, y * factor).predict(X) / factor, plain, atol=1e-6
        )


def test_huber_learns_with_a_delta_far_below_the_residuals():
    X, y = numbers()
    model = fit(X, 100 * y + 1000, objective="huber", huber_delta=1, n_estimators=60)
    assert r2(100 * y + 1000, model.predict(X)) > 0.9


@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.LinearRegressor])
def test_quantiles_cover_their_shares_and_never_cross(make):
    X, y = numbers(6000)
    levels = [0.1, 0.5, 0.51, 0.9]
    model = make(objective="quantile", quantiles=np.array(levels)).fit(X[:4000], y[:4000])
    assert_allclose((y[4000:, None] < model.predict(X[4000:])).mean(axis=0), levels, atol=0.06)
    assert (np.diff(model.predict(100 * X)) >= 0).all()
    assert 0.3 < model.score(X, y) < 1


@pytest.mark.parametrize("name", ["poisson", "tweedie"])
def test_exposure_is_an_offset(name):
    rng = np.random.default_rng(0)
    risky, exposure = rng.random(20_000) < 0.5, rng.uniform(0.1, 2, 20_000)
    claims = rng.poisson(exposure * np.where(risky, 0.6, 0.2))
    model = fit(risky[:, None], claims, offset=np.log(exposure), objective=name, n_estimators=99)
    assert_allclose(model.predict([[0], [1]], offset=np.log([1, 10])), [0.2, 6], rtol=0.05)


@pytest.mark.parametrize("name", ["poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("factor", [1e-6, 1, 1e9])
def test_means_that_span_orders_of_magnitude(name, factor):
    X, _ = numbers(3000)
    y = factor * np.exp(2 * X[:, 0])
    predicted = gw.BoostedRegressor(objective=name, n_estimators=200).fit(X, y).predict(X)
    assert r2(np.log(y), np.log(predicted)) > 0.9


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("poisson", PoissonRegressor(alpha=0.02, tol=1e-8)),
        ("gamma", GammaRegressor(alpha=0.02, tol=1e-8)),
        ("tweedie", TweedieRegressor(power=1.3, alpha=0.02, tol=1e-8)),
        ("absolute_error", QuantileRegressor(alpha=0)),
    ],
)
def test_linear_models_reach_scikit_learn_s_optimum(name, theirs):
    X, y, _, params = problem(name, 1000)
    X = scale(X)
    ours = gw.LinearRegressor(reg_lambda=theirs.alpha, **params).fit(X, y)
    assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=0.01)


@pytest.mark.parametrize(
    "name", [name for name in ROW_BY_ROW if name not in ("softmax", "quantile")]
)
def test_each_of_several_targets_gets_the_trees_that_it_would_alone(name):
    X, first, _, params = problem(name)
    Y = np.column_stack([first, first[::-1]])
    together = fit(X, Y, eval_metric="rmse", **params)
    alone = [fit(X, y, eval_metric="rmse", **params) for y in Y.T]
    assert_array_equal(together.predict(X), np.column_stack([model.predict(X) for model in alone]))
    assert_allclose(
        together.history["train"]["rmse"],
        np.mean([m.history["train"]["rmse"] for m in alone], axis=0),
    )


@pytest.mark.parametrize("family", ["Boosted", "Forest", "Linear"])
def test_estimators_take_several_targets_and_labels(family, tmp_path):
    X, _ = numbers()
    Y = X[:, :3] * [1e-3, 1, 1e6]
    assert getattr(gw, f"{family}Regressor")().fit(X, Y).score(X, Y) > 0.95
    classifier = getattr(gw, f"{family}Classifier")().fit(X, Y > 0)
    classifier.save(tmp_path / "m.gw")
    labels = type(classifier).load(tmp_path / "m.gw").predict(X)
    assert labels.dtype == bool
    assert (labels == (Y > 0)).mean() > 0.97
    assert classifier.predict_proba(X).shape == Y.shape


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_refit_follows_new_rows_under_every_loss(name):
    X, y, _, params = problem(name, 2000)
    model = fit(X[:200], y[:200], max_depth=2, **params)
    objective, targets = engine_loss(y, **params)
    before, after = (
        objective.score(objective.metric, targets, m.predict(X).T)
        for m in (model, model.refit(gw.Dataset(X, y)))
    )
    assert after < 0.95 * before


@pytest.mark.parametrize(
    ("y", "params", "message"),
    [
        ([1, -2, -3], {"objective": "poisson"}, r"y\[1\] is -2 \(2 such rows"),
        ([0, 0, 0], {"objective": "tweedie"}, "needs a label above 0"),
        ([1, 0, 3], {"objective": "gamma"}, r"use 'tweedie'.*y\[1\] is 0"),
        ([[1, 1], [1, -1], [1, 1]], {"objective": "poisson"}, r"y\[1, 1\] is -1"),
        ([[1, 1], [1, np.nan], [1, 1]], {}, "NaN or infinite in 1 row, first in row 1"),
        ([1, 2, 3], {"objective": "cox"}, "two columns"),
        ([[1, 0], [2, 5], [3, 1]], {"objective": "cox"}, r"y\[1, 1\] is 5"),
        ([[1, 0], [2, 0], [3, 0]], {"objective": "cox"}, "all 3 rows are censored"),
        ([1, 2, 3], {"objective": "lambdarank"}, "group="),
        ([1, 2, 3], {"quantiles": 0.9}, "only to objective='quantile'"),
        ([1, 2, 3], {"objective": "quantile", "quantiles": [0.9, 0.1]}, "must ascend"),
        (
            [[1, 0], [2, 0], [3, 0]],
            {"objective": "quantile", "quantiles": [0.1, 0.9]},
            "one column",
        ),
        ([1, 2, 3], {"objective": "tweedie", "tweedie_power": 2}, "below 2"),
        ([1, 2, 3], {"objective": "poisson", "base_score": 0}, "above 0"),
        ([1, 2, 3], {"class_weight": "balanced"}, "one column of classes"),
        (["a", "b", "c"], {"scale_pos_weight": 2}, "needs 2 classes"),
        (["a", "b", "c"], {"class_weight": {"d": 2}}, "'d', which is not among"),
    ],
)
def test_what_a_loss_cannot_take_is_named(y, params, message):
    with pytest.raises(ValueError, match=message):
        fit([[0], [1], [2]], y, **params)


@pytest.mark.parametrize("make", [gw.BoostedClassifier, gw.ForestClassifier, gw.LinearClassifier])
def test_class_weights_are_row_weights(make, tmp_path):
    X, signal = numbers()
    y = np.where(signal > 1, 7, 3)
    balanced = len(y) / 2 / np.where(y == 7, (y == 7).sum(), (y == 3).sum())
    for params, weight in [
        ({"scale_pos_weight": 3}, np.where(y == 7, 3, 1)),
        ({"class_weight": "balanced"}, balanced),
        ({"class_weight": {3: 2}}, np.where(y == 3, 2, 1)),
    ]:
        expected = make().fit(X, y, weight).predict_proba(X)
        make(**params).fit(X, y).save(tmp_path / "m.gw")
        assert_array_equal(make.load(tmp_path / "m.gw").fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.LinearRegressor])
def test_an_exposure_without_its_log_is_noticed(make):
    X, y, _, params = problem("poisson")
    with pytest.raises(ValueError, match=r"pass its np\.log"):
        make(**params).fit(X, y, offset=np.linspace(1, 365, len(y)))
