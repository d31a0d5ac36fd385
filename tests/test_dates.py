"""The parts of dates, and rows in time order."""

import json
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from gradwood import _core
from gradwood._table.zones import offsets_of
from samples import numbers, rmse, sales

QUICK = {"n_estimators": 20}


def parts_of(model):
    return [each["parts"] for each in json.loads(model.to_json()).get("derived", [])]


def by_pandas(dates):
    in_a_leap_year = dates.day_of_year - 1 + (~dates.is_leap_year & (dates.month > 2))
    return [
        3600 * dates.hour + 60 * dates.minute + dates.second,
        dates.day_of_week,
        dates.day - 1,
        dates.days_in_month - dates.day,
        in_a_leap_year,
        in_a_leap_year,
        35 * (dates.month - 1) + (dates.day - 1) // 7 * 7 + dates.day_of_week,
    ]


@pytest.mark.parametrize("zone", [None, "America/St_Johns", "Australia/Lord_Howe", "+05:45"])
def test_the_parts_are_pandas_s(zone):
    calendar = _core.Calendar((list(_core.CalendarPart), *offsets_of(zone)))
    low, high = (0, 2.1e9) if zone else (-1e10, 1.5e10)
    seconds = np.random.default_rng(0).integers(low, high, 200_000)
    changes = np.array([x for x in calendar.transitions if low < x < high], np.int64)
    seconds = np.concatenate([seconds, changes, changes - 1])
    dates = pd.DatetimeIndex(seconds.astype("M8[s]"), tz="UTC").tz_convert(zone)
    assert_array_equal(calendar.derive(seconds + 0.5, 2), by_pandas(dates))
    assert np.isnan(calendar.derive(np.array([np.nan, np.inf, -1e300]), 1)).all()


def test_an_untuned_fit_forecasts_by_weekday_and_hour():
    X, y = sales(2000, zone="America/Denver")
    data = gw.Dataset(X[:1500], y[:1500])
    model = gw.train(data)
    assert rmse(model, X[1500:], y[1500:]) < 0.37
    assert model.feature_names == list(model.importance()) == ["price", "when"]
    assert_array_equal(gw.train(data, **model.params).predict(X), model.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    for params in ({"derive": None}, {"preset": "plain"}):
        assert rmse(gw.train(data, **params | QUICK), X[1500:], y[1500:]) > 1.3


def test_a_holiday_is_learnt():
    days = pd.date_range("2000", "2011-12-31")
    is_thanksgiving = (days.month == 11) & (days.day_of_week == 3) & ((days.day - 1) // 7 == 3)
    holiday = 1.0 * (is_thanksgiving | ((days.month == 7) & (days.day == 4)))
    y = 5 * holiday + np.random.default_rng(0).normal(size=len(days))
    X = pd.DataFrame({"day": days})
    predicted = gw.BoostedRegressor().fit(X[:-365], y[:-365]).predict(X[-365:])
    assert predicted[holiday[-365:] == 1].min() > 3


FORMS = {
    "polars": lambda X: pl.from_pandas(X),
    "arrow": pa.table,
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype({"when": object}),
    "text": lambda X: X.astype({"when": str}),
    "other text": lambda X: X.assign(when=X["when"].dt.strftime("%d %b %Y %H:%M %z")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_zone_is_read_from_any_form(form):
    X, y = sales(zone="Europe/Berlin")
    later = sales(3000, zone="Europe/Berlin")[0]
    expected = gw.train(gw.Dataset(X, y), **QUICK).predict(later)
    model = gw.train(gw.Dataset(FORMS[form](X), y), **QUICK)
    assert_array_equal(model.predict(FORMS[form](later)), expected)
    assert_array_equal(
        model.predict(later.assign(when=later["when"].dt.tz_convert("UTC"))), expected
    )
    assert model.predict(later.iloc[7].to_dict()) == expected[7]


@pytest.mark.parametrize(("trained", "given"), [("Asia/Tokyo", None), (None, "Asia/Tokyo")])
def test_a_zone_on_one_side_only_is_refused(trained, given):
    model = gw.train(gw.Dataset(*sales(zone=trained)), **QUICK)
    with pytest.raises(ValueError, match=r"column 'when' has (a|no) time zone"):
        model.predict(sales(5, zone=given)[0])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2021-01-01 09:00+01:00", "2021-01-01 09:00"], "with and without a time zone"),
        (["2021-07-01 09:00+02:00"], "another offset from UTC"),
    ],
)
def test_unclear_offsets_are_refused(cells, message):
    X, y = sales(900, zone="Europe/Berlin", every="h")
    model = gw.train(gw.Dataset(X.astype({"when": str}), y), **QUICK)
    with pytest.raises(ValueError, match=message):
        model.predict(pd.DataFrame({"price": 0, "when": cells}))


@pytest.mark.parametrize(("first", "seed"), [(1975, 0), (1940, 0), (1940, 1), (1940, 2)])
def test_a_level_that_has_just_changed_is_followed(first, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=2200), "x": rng.normal(size=2200)})
    y = X["x"] + 3 * (X.index >= first) + 0.3 * rng.normal(size=2200)
    assert rmse(gw.train(gw.Dataset(X[:2000], y[:2000]), n_estimators=60), X[2000:], y[2000:]) < 0.8


def test_a_column_may_have_a_derived_feature_s_name():
    X, y = sales()
    X = X.rename(columns={"price": "when: weekday"})
    assert rmse(gw.train(gw.Dataset(X, y), **QUICK), X, y) < 0.5


def test_missing_dates_and_a_missing_number_that_is_also_a_weekday():
    X, y = sales()
    X.loc[::10, "when"], y[::10] = pd.NaT, 9
    model = gw.train(gw.Dataset(X, y, missing=5), **QUICK)
    assert_array_equal(model.predict(X), gw.train(gw.Dataset(X, y), **QUICK).predict(X))
    assert rmse(model, X, y) < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_a_useless_date_is_left_out(seed, tmp_path):
    X, y = numbers(1000, seed=seed)
    when = pd.to_datetime(np.random.default_rng(seed).integers(10**9, size=1000), unit="s")
    model = gw.train(gw.Dataset(pd.DataFrame(X).assign(when=when), y), **QUICK)
    assert model.importance("count")["when"] == 0
    model.to_xgboost(tmp_path / "model.json")


def test_a_wild_label_hides_no_weekday():
    X, y = sales()
    y[::500] = 1e6
    assert "weekday" in parts_of(gw.train(gw.Dataset(X, y), **QUICK))[0]


def test_only_parts_that_vary_and_come_round_are_derived():
    assert parts_of(gw.train(gw.Dataset(*sales(600, every="h")), **QUICK)) == [
        ["time_of_day", "weekday"]
    ]
    assert "time_of_day" not in parts_of(gw.train(gw.Dataset(*sales(every="D")), **QUICK))[0]


def test_constraints_are_on_the_user_s_columns():
    X, y = sales()
    data = gw.Dataset(X, y + X["price"] * (X["when"].dt.day_of_week > 4))
    apart = gw.train(
        data, interaction_constraints=[["price"]], monotone_constraints=[1, 0], **QUICK
    )
    assert abs(apart.explain(X[:50], interactions=True)[:, 0, 1]).max() < 1e-12
    assert abs(gw.train(data, **QUICK).explain(X[:50], interactions=True)[:, 0, 1]).max() > 0.05
    assert apart.params["monotone_constraints"] == {"price": 1}
    assert (
        np.diff(apart.refit(data).predict(X.assign(price=np.sort(y), when=X["when"][0]))).min() >= 0
    )
    rising = gw.train(data, monotone_constraints={"when": 1}, **QUICK)
    assert np.diff(rising.predict(X.assign(price=0))).min() >= 0


def test_shap_values_take_a_date_and_its_parts_as_one_column():
    X, y = sales(every="31h")
    model = gw.train(gw.Dataset(X, y * X["price"]), n_estimators=3, max_depth=5)
    document, cells = json.loads(model.to_json()), model._encode(X[:1])
    row = [cells.column(i)[0] for i in range(len(document["features"]))]

    def mean(nodes, known, index=0):
        if "value" in (node := nodes[index]):
            return node["value"]
        sides = [node["left"], node["right"]]
        if min(node["feature"], 1) not in known:
            covers = [nodes[side]["cover"] for side in sides]
            return np.average([mean(nodes, known, side) for side in sides], weights=covers)
        value = row[node["feature"]]
        if "threshold" in node:
            return mean(nodes, known, sides[int(value >= float(node["threshold"]))])
        return mean(
            nodes, known, sides[value not in document["category_sets"][node["category_set"]]]
        )

    neither, price, when, both = (
        sum(mean(tree["nodes"], known) for tree in document["trees"])
        for known in ([], [0], [1], [0, 1])
    )
    expected = [(price - neither + both - when) / 2, (when - neither + both - price) / 2]
    assert_allclose(model.explain(X[:1])[0, :2], expected, atol=1e-12)
    assert_allclose(model.explain(X).sum(axis=1), model.predict(X), atol=1e-9)


def test_partial_dependence_moves_the_parts_with_the_date():
    X, y = sales()
    model = gw.train(gw.Dataset(X, y), **QUICK)
    dates, means = gw.plot.partial_dependence(model, X[:900], "when").lines[0].get_data()
    assert_allclose(means, [model.predict(X[:900].assign(when=x)).mean() for x in dates])


@pytest.mark.parametrize("zone", [None, "America/Denver"])
def test_onnx_computes_the_parts(zone, tmp_path):
    X, y = sales(3000, zone=zone, every="17h")
    X.loc[::50, "when"] = pd.NaT
    y = y + (X["when"].dt.day_of_year * 7919 % 13 / 4 + X["when"].dt.is_month_end * 5).fillna(0)
    model = gw.train(gw.Dataset(X, y), n_estimators=40)
    assert len(parts_of(model)[0]) == len(_core.CalendarPart)
    model.to_onnx(path := tmp_path / "model.onnx")
    X = pd.concat([X, sales(9000, zone=zone, every="83h")[0]], ignore_index=True)
    seconds = (pd.to_datetime(X["when"], utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    cells = np.column_stack([X["price"], seconds])
    [response] = onnxruntime.InferenceSession(path).run(["response"], {"X": cells})
    assert_allclose(response[:, 0], model.predict(X), atol=1e-5)
    with pytest.raises(ValueError, match="float32 is too coarse"):
        model.to_onnx(path, dtype="float32")
    with pytest.raises(ValueError, match=r"'when' is a date .* derive=None"):
        model.to_xgboost(tmp_path / "model.json", exact=False)


@pytest.mark.parametrize("order", ["rising", "falling", "by shop"])
def test_the_expected_loss_of_rows_in_time_order_is_that_of_later_rows(order):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=660).repeat(3), "shop": [0, 1, 2] * 660})
    y = np.arange(len(X)) / 100 + X["shop"].to_numpy() + 0.1 * rng.normal(size=len(X))
    rows = {
        "rising": np.arange(1800),
        "falling": np.arange(1800)[::-1],
        "by shop": np.argsort(X["shop"][:1800], kind="stable"),
    }[order]
    model = gw.train(gw.Dataset(X.iloc[rows], y[rows]))
    assert model.expected_loss["rmse"] == pytest.approx(rmse(model, X[1800:], y[1800:]), rel=0.2)
    rows = rng.permutation(1800)
    assert gw.train(gw.Dataset(X.iloc[rows], y[rows])).expected_loss["rmse"] < 0.2


def test_a_class_that_comes_only_early_leaves_the_folds_random():
    X, y = sales(600)
    model = gw.train(gw.Dataset(X, (y > 2) & (np.arange(600) < 40)), eval_metric="auc")
    assert model.expected_loss["auc"] > 0.9
