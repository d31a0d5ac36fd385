"""Rows that a join or an oversampler has copied, and equal rows that are no copies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss

import gradwood as gw
from gradwood._api import dataset
from gradwood._data import batched
from gradwood._fit import oversampling


def coin_flips(rows, seed=0, level=-1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8))
    return X, (X[:, 0] + 0.5 * X[:, 1] + level + rng.logistic(size=rows) > 0).astype(int)


def thrice(rows):
    return np.random.default_rng(0).permutation(np.tile(np.arange(rows), 3))


def originals(X, y, threads=1):
    return gw.Dataset(X, y)._rows.originals(threads)


def slow_originals(X):
    first = {}
    return [first.setdefault(repr((row + 0.0).tolist()), i) for i, row in enumerate(X)]


X, Y = coin_flips(1000)
NEW = coin_flips(10_000, seed=1)


@pytest.mark.parametrize("seed", range(6))
def test_copies_are_the_rows_with_equal_values(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(300, 8))
    table[:, 2:][rng.random((300, 6)) < 0.6] = 0
    table[rng.random(300) < 0.2, 5] = np.nan
    rows = rng.integers(300, size=900)
    table, y = table[rows], rng.normal(size=300)[rows]
    table[(table == 0) & (rng.random(table.shape) < 0.5)] = -0.0
    for form in (table, np.asfortranarray(table), sparse.csr_array(table), pd.DataFrame(table)):
        assert_array_equal(originals(form, y, threads=1 + seed % 3), slow_originals(table))


def test_equal_rows_that_chance_explains_are_no_copies():
    rng = np.random.default_rng(0)
    cells = rng.integers(10, size=(600, 2))
    exact = rng.normal(size=(10, 10))[cells[:, 0], cells[:, 1]]
    one_hot = np.hstack([np.eye(10)[each] for each in cells.T])
    product = 10 * cells[:, 0] + cells[:, 1]
    named = pd.DataFrame(rng.normal(size=(100, 2))[product]).assign(name=pd.Categorical(product))
    noisy = exact + rng.normal(size=600)
    for table, y in [(cells, exact), (cells, noisy), (one_hot, exact), (named, noisy), (X, Y)]:
        assert originals(table, y) is None


def test_a_price_list_is_learnt_to_its_noise():
    rng = np.random.default_rng(0)
    cells = rng.integers(4, size=(2600, 2))
    y = 5 * rng.normal(size=(4, 4))[cells[:, 0], cells[:, 1]] + rng.normal(size=2600)
    predicted = gw.BoostedRegressor().fit(cells[:600], y[:600]).predict(cells[600:])
    assert np.std(predicted - y[600:]) < 1.06


@pytest.mark.parametrize("has_details", [False, True])
def test_repeated_rows_give_the_clean_table_s_loss_and_an_honest_score(has_details):
    def widened(table):
        return np.column_stack([table, np.arange(len(table)) % 997]) if has_details else table

    rows = thrice(1000)
    clean = log_loss(NEW[1], gw.train(gw.Dataset(X, Y)).predict(NEW[0]))
    model = gw.train(gw.Dataset(widened(X[rows]), Y[rows]))
    loss = log_loss(NEW[1], model.predict(widened(NEW[0])))
    assert loss < 1.03 * clean
    assert model.expected_loss["logloss"] == pytest.approx(loss, rel=0.08)


def oversampled():
    table, y = coin_flips(2000, level=-3)
    rows = np.r_[np.arange(2000), np.random.default_rng(0).choice(np.flatnonzero(y), 1500)]
    return gw.Dataset(table, y), gw.Dataset(table[rows], y[rows])


def test_an_oversampled_class_gives_the_clean_table_s_model():
    clean, copied = oversampled()
    expected, model = gw.train(clean), gw.train(copied)
    assert_array_equal(model.predict(X), expected.predict(X))
    assert model.expected_loss == expected.expected_loss
    assert_array_equal(gw.train(copied, **model.params).predict(X), model.predict(X))


def test_copies_are_dropped_from_a_table_too_large_to_search_whole(monkeypatch):
    monkeypatch.setattr(batched, "MOST_CELLS_TO_GATHER", 0)
    monkeypatch.setattr(oversampling, "_ROWS_TO_LOOK_AT", 700)
    clean, copied = oversampled()
    parts = [
        dataset._wrapped(copied._rows.subset(rows))
        for rows in np.array_split(np.arange(len(copied)), 3)
    ]
    expected = gw.train(clean, n_estimators=5).predict(X)
    for data in (copied, gw.Dataset.from_batches(lambda: parts)):
        assert_array_equal(gw.train(data, n_estimators=5).predict(X), expected)


def test_cross_validation_gives_a_dropped_copy_its_original_s_prediction():
    clean, copied = (gw.cv(x, n_estimators=5).predictions for x in oversampled())
    assert_array_equal(copied[:2000], clean)
    assert set(copied[2000:]) <= set(clean)


def test_oversampling_that_is_kept_is_learnt_as_a_weight():
    new, y = coin_flips(20_000, 1, level=-3)
    model = gw.train(oversampled()[1], drop_oversampled=False)
    loss = log_loss(y, model.predict(new), sample_weight=1 + 10 * y)
    assert loss < 0.63
    assert model.expected_loss["logloss"] == pytest.approx(loss, rel=0.1)


def test_every_kind_of_validation_keeps_copies_together():
    """The labels are noise, so no honest score is far below 1."""
    rows = thrice(400)
    table, y = X[rows], np.random.default_rng(0).normal(size=400)[rows]
    data, plain = gw.Dataset(table, y), {"preset": "plain", "n_estimators": 40}
    assert gw.cv(data, **plain).history["valid"]["rmse"][-1] > 0.9
    assert gw.train(data, validation_fraction=0.3, **plain).expected_loss["rmse"] > 0.85
    forest = gw.ForestRegressor().fit(table, y)
    assert forest.oob_score_ < 0.05
    assert forest.model_.expected_loss["rmse"] > 0.9


def test_a_copy_does_not_give_its_label_to_the_target_encoding():
    rows = thrice(1000)
    frame = pd.DataFrame(X).assign(id=[f"c{i}" for i in range(1000)])
    model = gw.train(gw.Dataset(frame.iloc[rows], Y[rows]))
    assert log_loss(NEW[1], model.predict(pd.DataFrame(NEW[0]).assign(id="new"))) < 0.56


def test_an_id_that_gives_away_the_label_serves_both_known_and_new_ids():
    rng = np.random.default_rng(0)
    customer = np.r_[rng.integers(500, size=2500), 500 + np.arange(3000)]
    risk = rng.normal(size=3500)
    y = (risk + 0.5 * rng.logistic(size=3500) > 0)[customer]
    frame = pd.DataFrame(risk[customer, None] + rng.normal(size=(len(y), 3)))
    with_id = frame.assign(customer=pd.Categorical(customer))
    without, model = (gw.train(gw.Dataset(x[:2000], y[:2000])) for x in (frame, with_id))

    def ratio(rows):
        losses = [log_loss(y[rows], x.predict(with_id[rows])) for x in (model, without)]
        return losses[0] / losses[1]

    assert ratio(slice(2000, 2500)) < 0.6
    assert ratio(slice(2500, None)) < 1.08


def jittered(rng, table):
    return table + rng.normal(size=table.shape) / 100


def some_rounded(rng, table):
    return np.where(rng.random((len(table), 1)) < 0.5, table, table.astype(np.float32))


def coarse_with_a_row_id(rng, table):
    return np.column_stack([table.round(), rng.random(len(table))])


@pytest.mark.parametrize("change", [jittered, some_rounded, coarse_with_a_row_id])
def test_copies_that_differ_a_little_are_found_too(change):
    rng, rows = np.random.default_rng(0), thrice(1000)
    model = gw.train(gw.Dataset(change(rng, X[rows]), Y[rows]))
    loss = log_loss(NEW[1], model.predict(change(rng, NEW[0])))
    assert loss < 0.58
    assert model.expected_loss["logloss"] == pytest.approx(loss, rel=0.08)


def test_a_whole_number_that_decides_the_label_is_an_id_only_if_its_order_does_not():
    number = np.arange(1000) % 100
    table = np.column_stack([number, X[:, 0]])
    assert originals(table, number > 40) is None
    assert len(set(originals(table, Y[number]))) < 500
