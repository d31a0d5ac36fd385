import numpy as np
import pytest
from scipy import sparse

import gradwood as gw
from samples import fit, numbers, stump, trees


def cuts_of(column, weight=None, **params):
    data = gw.Dataset(column[:, None], np.arange(len(column)), weight)
    gw.train(data, preset="plain", n_estimators=1, **params)
    return np.array(data._rows._prepared[False][1].cuts(0))


def test_few_values_are_cut_at_their_midpoints():
    assert cuts_of(np.array([4.0, 1, 2, 2, np.nan])).astype(np.float32).tolist() == [1.5, 3]


@pytest.mark.parametrize("max_bin", [2, 16, 256, 1000])
def test_bins_hold_equal_weight(max_bin):
    rng = np.random.default_rng(0)
    column = rng.lognormal(size=50_000)
    weight = 1.0 + 4 * (column > 1)
    bins = np.searchsorted(cuts_of(column, weight, max_bin=max_bin), column, "right")
    assert np.bincount(bins, weight) == pytest.approx([weight.sum() / max_bin] * max_bin, rel=0.1)


def test_a_heavy_value_does_not_waste_bins():
    column = np.maximum(np.random.default_rng(0).normal(size=20_000), 0)
    assert len(cuts_of(column)) == 255


def test_one_unusual_row_outside_the_sample_can_be_split_off():
    X = np.zeros((600_000, 1), np.int8)
    X[123_457] = 1
    assert stump(X, X[:, 0] * 3.5).predict([[1]]) == pytest.approx(3.5)


@pytest.mark.parametrize("max_bin", [5, 256, 700])
def test_validation_rows_follow_bins_as_prediction_follows_thresholds(max_bin):
    X, y = numbers(3000)
    thresholds = [n["threshold"] for tree in trees(fit(X, y, max_bin=max_bin)) for n in tree]
    edges = [*thresholds, *np.nextafter(thresholds, -9), np.nan, np.inf, -np.inf]
    new = np.random.default_rng(0).choice(edges, (2000, 4))
    seen = []
    model = fit(
        X,
        y,
        max_bin=max_bin,
        valid=(new, y[:2000]),
        eval_metric=lambda y, p, w: seen.append(p) or 0.0,
    )
    assert np.array_equal(seen[-1], model.predict(new))


@pytest.mark.parametrize("missing", [np.nan, 0, 2])
@pytest.mark.parametrize(
    "extra", [{}, {"categorical": [1, 30]}, {"max_bin": 900, "subsample": 0.7}]
)
def test_sparse_and_dense_copies_give_the_same_trees(missing, extra):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 40))
    X[:, ::2], X[:, 1] = (3 * X[:, ::2]).round(), X[:, 1].round()
    X[rng.random(X.shape) < 0.02] = np.nan
    X[rng.random(X.shape) > np.geomspace(0.9, 0.002, 40)] = 0
    y = np.nan_to_num(X, nan=1) @ np.linspace(1, 9, 40) + rng.normal(size=len(X))
    dense, csr = (
        fit(x, y, missing=missing, valid=(x[:999], y[:999]), **extra)
        for x in (X, sparse.csr_array(X))
    )
    assert trees(dense) == trees(csr)
    assert dense.history == csr.history
    assert np.array_equal(dense.predict(X), dense.predict(sparse.csc_matrix(X)))


def test_a_sparse_matrix_too_large_to_be_dense():
    rows = np.arange(100_000)
    X = sparse.coo_array(
        (np.ones(len(rows)), (rows, rows % 7 * 30_000)), shape=(len(rows), 200_000)
    )
    y = (rows % 7 == 3) * 2.5
    assert stump(X, y).predict(X) == pytest.approx(y, abs=1e-9)
