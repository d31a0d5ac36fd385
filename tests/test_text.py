"""Numbers and dates that are held as text. Frames and files must read them alike."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from gradwood._core import Kind
from samples import fit

RNG = np.random.default_rng(0)
AMOUNTS = np.append(RNG.integers(-300_000, 300_000, 59), 120_000_050) / 100
DAYS = pd.Series(pd.to_datetime("1995-01-01") + pd.to_timedelta(RNG.integers(0, 12_000, 60), "D"))
TIMES = DAYS + pd.to_timedelta(RNG.integers(0, 1440, 60), "min")


@pytest.fixture(params=["pandas", "polars", "file"])
def read(request, tmp_path):
    """The kind and the values that a column of these cells gets."""

    def read(cells):
        frame, y = pd.DataFrame({"x": list(cells)}), np.arange(len(cells)) % 3
        if request.param == "file":
            frame.assign(y=y).to_csv(tmp_path / "t.tsv", index=False, sep="\t")
            data = gw.Dataset.from_file(tmp_path / "t.tsv", "y")
        else:
            data = gw.Dataset(pl.from_pandas(frame) if request.param == "polars" else frame, y)
        return data._rows.schema().kinds[0], data._rows.table(data._rows.schema()).column(0)

    return read


def european(text):
    return text.translate(str.maketrans(".,", ",."))


NUMBERS = {
    "plain": str,
    "padded": " {} ".format,
    "exponent": "{:.10e}".format,
    "thousands": "{:,.2f}".format,
    "decimal comma": lambda x: european(f"{x}"),
    "points and comma": lambda x: european(f"{x:,.2f}"),
    "spaces": lambda x: european(f"{x:,.2f}").replace(".", "\u202f"),
    "apostrophes": lambda x: f"{x:,.2f}".replace(",", "\u2019"),
    "dollars": lambda x: f"{'-' * int(x < 0)}${abs(x):,.2f}",
    "euros": lambda x: european(f"{x:,.2f} €"),
    "accounting": lambda x: f"{x:,.2f}" if x > 0 else f"({-x:,.2f})",
    "trailing minus": lambda x: f"{abs(x)}{'-' * int(x < 0)}",
    "percent": lambda x: f"{100 * x:.0f}%",
    "unit": "{} sq. ft.".format,
    "square metres": "{} m²".format,
}


@pytest.mark.parametrize("form", NUMBERS)
def test_numbers_are_read_as_numbers(form, read):
    kind, values = read([*map(NUMBERS[form], AMOUNTS.tolist()), "n/a", None])
    assert kind is Kind.NUMBER
    assert_array_equal(values, [*AMOUNTS, np.nan, np.nan])


def seconds(times):
    return (times - pd.Timestamp(0)).dt.total_seconds()


@pytest.mark.parametrize(
    ("times", "form"),
    [
        *(
            (DAYS, x)
            for x in ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y")
        ),
        *((DAYS, x) for x in ("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y")),
        *((DAYS, x) for x in ("%G-W%V-%u", "%Y年%m月%d日")),
        *((TIMES, x) for x in ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M UTC", "%m/%d/%Y %I:%M:%S %p")),
        *((TIMES, x) for x in ("%a, %d %b %Y %H:%M:%S GMT", "%d/%b/%Y:%H:%M:%S +0000")),
        *((DAYS.dt.to_period("M").dt.start_time, x) for x in ("%Y-%m", "%m/%Y", "%b %Y", "%YM%m")),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_dates_are_read_as_dates(times, form, read):
    kind, values = read([time.strftime(form) for time in times])
    assert kind is Kind.DATE
    assert_array_equal(values, seconds(times))


@pytest.mark.parametrize("span", "QMW")
def test_periods_are_their_first_days(span, read):
    periods = DAYS.dt.to_period(span)
    assert_array_equal(read(periods.astype(str))[1], seconds(periods.dt.start_time))


def test_times_of_day_zones_and_truth_values(read):
    assert read(["8:30 PM", "12:15 am", "1 days 02:00:00"])[1].tolist() == [73800, 900, 93600]
    assert read(["1970-01-01 01:00", "1970-01-01 03:00+02:00"])[1].tolist() == [3600, 3600]
    assert read(["1/13/1970 0:00 -0130", "Jan 2nd, 1970"])[1].tolist() == [1042200, 86400]
    assert read(["TRUE", "false", " True"])[1].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "4+"] * 9,
        ["3G", "4G", "5G"] * 9,
        ["1 year", "2 years", "10+ years", "< 1 year"] * 9,
        ["18-24", "25-34", "65+"] * 9,
        ["yes", "no"],
        ["May", "June"],
        ["Q1", "Q2"],
        [f"{i:05}" for i in range(990, 1050)],
        [f"s{i}" for i in range(60)],
        [f"{i} {chr(65 + i % 26)}ton Road" for i in range(1, 60)],
        [f"10.0.{i}.1" for i in range(60)],
        [f"555-01{i:02}" for i in range(60)],
        [f"PC {i}" if i % 4 == 0 else str(1000 + i) for i in range(200)],
    ],
    ids=lambda cells: cells[-1],
)
def test_categories_that_have_digits_stay_categories(cells, read):
    assert read(cells)[0] is Kind.CATEGORY


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*map(str, AMOUNTS), "?"], r"numbers, but row 6\d .* has '\?'"),
        ([*map(str, AMOUNTS), "<0.5"], "'<0.5'"),
        ([*map(str, AMOUNTS), "12k"], "'12k', whose unit"),
        (["$5.10", "$7", "€6"], "'€6', whose unit"),
        (["1", "2", "3"] * 30 + ["two"], "'two'"),
        (["586", "1.393", "421"], "could be 1393 or 1.393"),
        (["586", "1,393", "421"], "could be 1393 or 1.393"),
        (["1,5", "2.5"], "marks do not fit"),
        (["01/02/2024", "03/04/2024"] * 9, "order of day, month and year"),
        (["13/02/2024", "02/13/2024"], "do not fit the other dates"),
        (["2024-01-31", "2024-02-30", "2024-03-31"], "dates, but row .* has '2024-02-30'"),
        (["1/31/55", "1/31/99"], "century"),
        (["3 März 2024", "4 März 2024"], "month"),
        (["Jan-24", "Feb-24"], "unclear"),
        (["2024-01-31 10:00 EST"], "time zone"),
    ],
    ids=lambda x: x[-1] if isinstance(x, list) else "",
)
def test_what_is_unclear_is_refused_with_its_cell(cells, cause, read):
    with pytest.raises(ValueError, match=f"column 'x'.*{cause}.*categorical"):
        read(cells)


def test_declared_categories_are_never_parsed():
    cells = pd.Series(["1", "2", "?"] + ["1"] * 90)
    for data in (
        gw.Dataset(cells.to_frame("x"), cells.index, categorical=["x"]),
        gw.Dataset(cells.astype("category").to_frame("x"), cells.index),
    ):
        assert data._rows.schema().categories[0].values.tolist() == ["1", "2", "?"]


def test_a_model_remembers_the_notation_of_its_training_text():
    typed = pd.DataFrame({"day": DAYS, "sum": AMOUNTS, "size": abs(AMOUNTS)})
    text = pd.DataFrame(
        {
            "day": DAYS.dt.strftime("%d/%m/%Y"),
            "sum": [european(f"{x:,.2f}") for x in AMOUNTS],
            "size": [f"{x} kg" for x in abs(AMOUNTS)],
        }
    )
    y = DAYS.dt.year + AMOUNTS.clip(max=3000) / 300
    model, expected = pickle.loads(pickle.dumps(fit(text, y))), fit(typed, y)
    assert_array_equal(model.predict(typed), expected.predict(typed))
    assert_array_equal(expected.predict(text.assign(size=abs(AMOUNTS))), expected.predict(typed))
    row, meant = {"day": "01/12/2010", "sum": "1.500", "size": "3 kg"}, {"sum": 1500, "size": 3}
    assert model.predict(row) == expected.predict(meant | {"day": pd.Timestamp("2010-12-01")})
    with pytest.raises(ValueError, match="'3 lb', whose unit"):
        model.predict(row | {"size": "3 lb"})
    with pytest.raises(ValueError, match="order of day"):
        expected.predict(row | meant)


def test_batches_must_agree_on_the_order_of_day_and_month():
    parts = [(pd.DataFrame({"day": [cell]}), [1.5]) for cell in ("13/01/2024", "01/13/2024")]
    with pytest.raises(ValueError, match="'day' is of another type or notation"):
        gw.Dataset.from_batches(lambda: parts)
