"""Predictions that add up to the labels, and the table that shows whether they do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from samples import fit


def spending(objective="tweedie", rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    y = rng.lognormal(4 + X[:, 0] / 2, 1.8)
    y *= objective == "gamma" or rng.random(rows) < 0.6
    return X, np.floor(y / 100) if objective == "poisson" else y


@pytest.mark.parametrize("objective", ["poisson", "gamma", "tweedie"])
@pytest.mark.parametrize(
    "arguments", [{}, {"n_estimators": 60}, {"valid": True}], ids=["untuned", "rounds", "valid"]
)
def test_the_training_rows_add_up_with_weights_and_offsets(objective, arguments):
    X, y = spending(objective)
    weight, offset = np.linspace(0.2, 3, len(y)), np.sin(np.arange(len(y)))
    if "valid" in arguments:
        arguments = {"valid": gw.Dataset(*spending(objective, seed=1), offset=offset)}
    model = gw.train(gw.Dataset(X, y, weight, offset=offset), objective=objective, **arguments)
    for rounds in (1, model.n_rounds):
        assert weight @ model.predict(X, offset=offset, rounds=rounds) == pytest.approx(weight @ y)


def test_each_of_several_targets_adds_up():
    X, y = spending()
    y = np.column_stack([y, y[::-1] / 9])
    model = gw.train(gw.Dataset(X, y), objective="tweedie", n_estimators=20)
    assert_allclose(model.predict(X).sum(axis=0), y.sum(axis=0))


def test_a_balanced_round_is_a_plain_one_times_one_factor():
    X, y = spending()
    plain, balanced = (
        fit(X, y, objective="tweedie", n_estimators=1, learning_rate=0.9, balance_totals=x).predict(
            X
        )
        for x in (False, True)
    )
    assert plain.sum() < 0.95 * y.sum()
    assert_allclose(balanced, plain * y.sum() / plain.sum())
    with pytest.raises(ValueError, match="balance_totals applies only"):
        fit(X, y > 9, balance_totals=True)


def test_a_balanced_training_resumes_to_the_same_model():
    data, X = gw.Dataset(*spending()), spending()[0]
    whole = gw.train(data, objective="tweedie")
    part = gw.train(data, objective="tweedie", callbacks=[lambda progress: progress.round == 9])
    assert_array_equal(gw.train(data, init_model=part).predict(X), whole.predict(X))


def test_refit_and_calibrate_keep_the_totals():
    (X, y), (X_new, y_new) = spending(), spending(seed=1)
    model = gw.train(gw.Dataset(X, y), objective="tweedie")
    assert_array_equal(model.calibrate(gw.Dataset(X_new, y_new)).predict(X), model.predict(X))
    for moved in (model.calibrate, model.refit):
        predicted = moved(gw.Dataset(X_new, 3 * y_new)).predict(X_new)
        assert predicted.sum() == pytest.approx(3 * y_new.sum())


@pytest.fixture(scope="module")
def policies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(900) < 0.1, np.nan, rng.uniform(18, 90, 900)),
            "area": rng.choice(["north", "south", "$x$"], 900),
            "doors": rng.integers(2, 6, 900),
            "from": pd.date_range("2024-01-01", periods=900),
        }
    )
    years, weight = rng.uniform(0.1, 2, 900), rng.integers(0, 3, 900)
    y = rng.poisson(years * frame["doors"])
    data = gw.Dataset(frame, y, weight, offset=np.log(years))
    model = gw.train(data, objective="poisson", n_estimators=20)
    expected = model.predict(frame, offset=np.log(years))
    rows = frame.assign(rows=1, weight=weight, actual=weight * y, expected=weight * expected)
    return model, data, rows


@pytest.mark.parametrize("by", ["area", "doors"])
def test_the_table_by_a_column_is_that_of_pandas(by, policies):
    model, data, rows = policies
    sums = rows[rows["weight"] > 0].groupby(by)[["rows", "weight", "actual", "expected"]].sum()
    for given in (by, list(rows).index(by), rows[by]):
        table = pd.DataFrame(model.actual_vs_expected(data, given))
        assert list(table["band"]) == list(map(str, sums.index))
        assert_allclose(table[list(sums)], sums)
        assert_allclose(table["ratio"], sums["actual"] / sums["expected"])


def test_numbers_are_cut_into_even_bands(policies):
    model, data, rows = policies
    by_age, by_date, by_rate = (
        model.actual_vs_expected(data, x, bands=4) for x in ("age", 3, None)
    )
    assert by_age["band"][-1] == "missing"
    assert by_age["weight"][-1] == rows["weight"][rows["age"].isna()].sum()
    assert np.ptp(by_age["weight"][:-1]) <= 4
    assert by_date["band"][0].startswith("2024-01-0")
    assert by_rate["actual"].sum() == rows["actual"].sum()
    assert np.all(np.diff(by_rate["actual"]) > 0)


def test_the_table_counts_a_class():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.array(["low", "mid", "top"])[np.digitize(X[:, 0], [-1, 0.5])]
    model, data = fit(X, y), gw.Dataset(X, y)
    table = model.actual_vs_expected(data, output="top", bands=3)
    assert table["actual"].sum() == np.sum(y == "top")
    assert table["expected"].sum() == pytest.approx(model.predict(X)[:, 2].sum())
    with pytest.raises(ValueError, match="output is None"):
        model.actual_vs_expected(data)


def test_the_plot_shows_the_table_s_means(policies):
    from matplotlib.figure import Figure

    model, data, _ = policies
    table = model.actual_vs_expected(data, "area")
    ax = gw.plot.actual_vs_expected(model, data, "area", ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["$x$", "north", "south"]
    for line, name in zip(ax.lines, ("actual", "expected"), strict=True):
        assert_allclose(line.get_ydata(), table[name] / table["weight"])
