"""The exact and approximate methods."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from gradwood._params import growth
from problems import awkward_problem, picker
from reference_booster import ReferenceBooster
from samples import METHODS, every_method, fit, mixed, numbers, stump, trees


@pytest.fixture
def probe(monkeypatch):
    probe = gw._core.ScanProbe()
    monkeypatch.setattr(growth, "Growth", partial(growth.Growth, probe=probe))
    return probe


@pytest.mark.parametrize("seed", range(40))
def test_exact_matches_brute_force_with_the_bound_on_and_off(seed, probe):
    X, y, weight, params = awkward_problem(seed)
    expected = ReferenceBooster(**params).margins(X, y, weight)
    for probe.bounds in (True, False):
        model = fit(X, y, weight=weight, tree_method="exact", **params)
        assert_allclose(model.predict(X, "margin"), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["exact", "local"])
@pytest.mark.parametrize("seed", range(20))
def test_the_switches_never_change_a_tree(seed, name, probe):
    rng = np.random.default_rng(seed)
    pick = picker(rng)
    X, y = numbers(pick(3000, 30_000), 5, seed)
    X[:, 1], X[:, 2] = X[:, 1].round(pick(1, 2, 3)), X[:, 2].clip(pick(-9, 0), 0.8)
    y += X[:, 2] + rng.standard_cauchy(len(y)) * pick(0, 1)
    X[rng.random(X.shape) < pick(0, 0.2)] = np.nan
    params = METHODS[name] | {
        "weight": rng.lognormal(0, pick(0, 1, 6), len(y)),
        "n_estimators": 3,
        "max_depth": pick(3, 10),
        "reg_lambda": pick(0, 1, 100),
        "reg_alpha": pick(0, 5),
        "max_delta_step": pick(None, 0.3),
        "min_child_weight": pick(0, 30),
        "min_samples_leaf": pick(1, 40),
        "subsample": pick(1, 0.5),
    }
    y = pick(y, y > 0)
    bounded = trees(fit(X, y, **params))
    walked = probe.counts[1]
    probe.bounds = probe.prefetches = False
    assert trees(fit(X, y, **params)) == bounded
    assert probe.counts[1] - walked > walked


def best_threshold(x, y):
    order = np.argsort(x)
    x, left, count = x[order], np.cumsum(y[order] - y.mean())[:-1], np.arange(1, len(x))
    place = np.argmax(left**2 / (count * count[::-1]) * (x[1:] > x[:-1]))
    return (x[place] + x[place + 1]) / 2


@pytest.mark.parametrize("decimals", [2, 4, 12])
def test_thresholds_are_midpoints_within_the_node_also_in_bins_of_many_chunks(decimals):
    rng = np.random.default_rng(decimals)
    side, x = rng.integers(0, 2, 700_000), rng.normal(size=700_000).round(decimals)
    y = 50 * side + (x > side - 0.3) + rng.normal(size=len(x)) / 3
    root, *children = trees(stump(np.c_[side, x], y, max_depth=2, tree_method="exact"))[0][:3]
    expected = [best_threshold(x[side == k], y[side == k]) for k in (0, 1)]
    assert np.float32(root["threshold"]) == 0.5
    assert_allclose([child["threshold"] for child in children], expected, rtol=2**-23)


@pytest.mark.parametrize("name", ["exact", "global", "local"])
def test_infinities_and_missing_values_split_off(name):
    X = np.array([[-np.inf], [-1e308], [5e-324], [0], [1e308], [np.inf], [np.nan]])
    y = np.arange(7.0) ** 2
    assert_allclose(stump(X, y, max_depth=None, **METHODS[name]).predict(X), y, atol=1e-12)


@every_method
@pytest.mark.parametrize("missing", [np.nan, 0])
def test_a_sparse_matrix_gives_the_trees_of_its_dense_copy(method, missing):
    rng = np.random.default_rng(0)
    X, y = numbers(3000, 8)
    X[rng.random(X.shape) < 0.05] = np.nan
    X[rng.random(X.shape) > np.geomspace(0.9, 0.01, 8)[::-1]] = 0
    y += 3 * np.nan_to_num(X).sum(axis=1)
    stored = sparse.csr_array(X)
    stored.data[::50] = 0
    stored.data[stored.indices == 1] = stored.data[stored.indices == 1].round()
    models = [
        fit(table, y, missing=missing, categorical=[1], **method)
        for table in (stored, stored.toarray())
    ]
    assert trees(models[0]) == trees(models[1])


@every_method
def test_validation_and_resuming_on_a_frame(method):
    frame, y = mixed(1500)
    new, truth = mixed(seed=1)
    options = {"valid": (new, truth), "subsample": 0.8, **method}
    whole = fit(frame, y, n_estimators=20, **options)
    assert trees(fit(frame, y, init_model=fit(frame, y, **options), **options)) == trees(whole)
    rmse = np.sqrt(np.mean((whole.predict(new) - truth) ** 2))
    assert whole.history["valid"]["rmse"][-1] == pytest.approx(rmse, rel=1e-12)


def test_a_dataset_is_sorted_once(monkeypatch):
    made, make = [], gw._core.TrainingTable
    monkeypatch.setattr(gw._core, "TrainingTable", lambda *args: made.append(1) or make(*args))
    data = gw.Dataset(*numbers())
    for method in [*METHODS.values()] * 2:
        gw.train(data, n_estimators=3, **method)
    assert len(made) == 2  # binned, and sorted


def thresholds(tree):
    return [node["threshold"] for node in tree if node["left"]]


def test_global_cuts_are_quantiles_of_each_round_s_hessians():
    x = np.arange(1.0, 10_001)
    hessians = [np.ones_like(x), x, x[::-1] ** 2]
    rounds = iter(hessians)
    options = {"max_depth": None, "reg_lambda": 0, "base_score": 0, "n_estimators": 3}

    def objective(y, margin):
        hess = next(rounds)
        return -y * hess, hess

    model = fit(x[:, None], x, objective=objective, tree_method="approx", sketch_eps=0.1, **options)
    for tree, hess in zip(trees(model), hessians, strict=True):
        ranks = sorted(hess[x < cut].sum() / hess.sum() for cut in thresholds(tree))
        assert_allclose(ranks[:9], np.arange(1, 10) / 10, atol=1e-3)
        assert len(ranks) <= 10


def test_local_cuts_are_quantiles_of_each_node():
    x = np.arange(1.0, 6401)
    options = {"max_depth": 3, "sketch_eps": 0.25} | METHODS["local"]
    cuts = sorted(thresholds(trees(stump(x[:, None], x, **options))[0]))
    assert_allclose(cuts, np.arange(1, 8) * 800, atol=2)
    y = (x > 2000) * 1.5
    cuts = thresholds(trees(stump(x[:, None], y, **options))[0])
    assert_allclose(cuts[:2], [1600, 2800], atol=2)


@pytest.mark.parametrize(
    "params",
    [{"sketch_eps": 0.1}, {"proposal": "local"}, {"max_bin": 9, "tree_method": "exact"}],
)
def test_a_parameter_of_another_method_is_refused(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} applies only to"):
        fit(*numbers(), **params)


def test_exact_ignores_the_units_of_a_column():
    X, y = numbers(2000)
    plain, warped = (fit(x, y, tree_method="exact").predict(x) for x in (X, np.exp(X) * 1e-200))
    assert_array_equal(plain, warped)
