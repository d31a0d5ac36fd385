import datetime as dt
import decimal
import pickle
import tracemalloc

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from samples import fit, mixed, numbers, scattered, stump, trees

FORMS = {
    **{
        name: lambda X, name=name: X.astype(name)
        for name in ["f2", "f4", ">f8", "g", "i1", "u2", ">i4", "u8", "O"]
    },
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "list": np.ndarray.tolist,
    "coo": sparse.coo_matrix,
    "lil": sparse.lil_array,
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Int16"),
    "arrow-backed": lambda X: pd.DataFrame(X).astype("int32[pyarrow]"),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "dask": lambda X: dd.from_pandas(pd.DataFrame(X), npartitions=3),
    "polars": pl.DataFrame,
    "lazy": lambda X: pl.DataFrame(X).lazy(),
    "arrow": lambda X: pa.table(list(X.T), names=list("abcd")),
}


@pytest.fixture(autouse=True)
def without_a_cluster():
    with dask.config.set(scheduler="threads"):
        yield


@pytest.mark.parametrize("form", FORMS)
def test_the_same_values_give_the_same_model(form):
    X, y = numbers()
    X = np.abs(10 * X).round()
    model, plain = fit(FORMS[form](X), y), fit(X, y)
    assert trees(model) == trees(plain)
    assert_array_equal(model.predict(FORMS[form](X)), plain.predict(X))


def test_a_compact_table_is_not_copied_as_floats():
    X = np.random.default_rng(0).integers(0, 99, (20_000, 200), dtype=np.int8)
    tracemalloc.start()
    fit(X, X[:, 0], n_estimators=1).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2


CELLS = {
    "text": ["low", "mid", "top"],
    "boolean": [False, False, True],
    "integer": [1, 2, 3],
    "decimal": [decimal.Decimal(x) for x in ("0.1", "0.2", "0.3")],
    "date": [dt.date(1969, 1, day) for day in (1, 2, 3)],
    "instant": [dt.datetime(2024, 1, 1, 0, 0, 0, micro) for micro in (1000, 2000, 3000)],
    "zoned": [
        dt.datetime(2024, 1, 1, hour, tzinfo=dt.timezone(dt.timedelta(hours=2)))
        for hour in (1, 2, 3)
    ],
    "duration": [dt.timedelta(seconds=x) for x in (-1, 0.5, 3)],
    "time": [dt.time(hour) for hour in (1, 2, 3)],
}
FRAMES = {
    "pandas": lambda cells: pd.DataFrame({"x": cells}),
    "object": lambda cells: pd.DataFrame({"x": pd.Series(cells, dtype=object)}),
    "nullable": lambda cells: pd.DataFrame({"x": cells}).convert_dtypes(),
    "category": lambda cells: pd.DataFrame({"x": cells}).astype("category"),
    "arrow-backed": lambda cells: pa.table({"x": cells}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda cells: pl.DataFrame({"x": cells}),
    "arrow": lambda cells: pa.table({"x": cells}),
    "dictionary": lambda cells: pa.table({"x": pa.array(cells).dictionary_encode()}),
    "list": lambda cells: [[cell] for cell in cells],
}


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize("library", FRAMES)
def test_each_kind_of_column_with_missing_values_works_in_and_across_libraries(kind, library):
    cells, y = [*CELLS[kind], None] * 3, [0, 0, 5, 9.5] * 3
    model = stump(FRAMES[library](cells), y, max_depth=2)
    for other in FRAMES.values():
        assert_allclose(model.predict(other(cells)), y, atol=1e-12)
    assert_allclose(model.predict(FRAMES[library](cells[:3])), y[:3], atol=1e-12)
    assert_allclose(model.predict(pd.DataFrame({"x": [None, pd.NA, pd.NaT, np.nan]})), 9.5)


def test_dates_are_ordered_whatever_their_unit():
    days = np.arange("2020-01-01", "2020-03-01", 2, dtype="M8[D]")
    model = stump(days[:, None], (np.arange(30) >= 15) * 2.5)
    new = np.array([["2019"], ["2020-01-02T12"], ["2031"]], dtype="M8[ns]")
    assert_allclose(model.predict(new), [0, 0, 2.5])


def test_polars_categories_and_masked_arrays():
    y = [1.0, 4.5, 1.0, 4.5]
    for dtype in (pl.Categorical, pl.Enum(["z", "b", "a"])):
        frame = pl.DataFrame({"x": pl.Series(["a", "b", "a", None], dtype=dtype)})
        assert_allclose(stump(frame, y).predict([["a"], ["b"]]), y[:2])
    masked = np.ma.masked_array([[1], [1], [1], [1]], mask=[0, 1, 0, 1])
    assert_allclose(stump(masked, y).predict([[1], [np.nan]]), y[:2])


def test_categories_are_matched_by_value_not_code():
    frame, y = mixed()
    model = fit(frame.astype({"town": pd.CategoricalDtype(list("zdcba"))}), y)
    only_d = frame["town"] == "d"
    assert trees(model) == trees(fit(frame, y))
    assert_array_equal(
        model.predict(frame[only_d].astype({"town": "category"})), model.predict(frame)[only_d]
    )


def test_integer_categories_are_matched_in_an_array():
    frame = pd.DataFrame({"k": pd.Categorical([10, 20, 30, 40] * 5), "x": 0.5})
    y = [1, 7.5, 1, 7.5] * 5
    assert_allclose(stump(frame, y).predict(frame.to_numpy()), y)
    assert_allclose(stump(frame, y).predict(frame.to_numpy(float)), y)


def test_huge_integer_categories_stay_apart():
    cells, y = [2**60, 2**60 + 1, 2**60 + 2, None] * 2, [0, 3.5, 0, 0] * 2
    for frame in (pd.DataFrame({"x": pd.array(cells, "Int64")}), pl.DataFrame({"x": cells})):
        assert_allclose(stump(frame, y, categorical=["x"]).predict(frame), y, atol=1e-12)


@pytest.mark.parametrize(("low", "high", "new"), [("a", "b", ["new", None]), (1.0, 2.0, [np.nan])])
def test_the_unseen_go_with_the_missing_values_or_else_the_heavier_child(low, high, new):
    new = [[cell] for cell in new]
    for lows, expected in ((7, 0), (3, 2.5)):
        X, y = [[low]] * lows + [[high]] * (10 - lows), [0] * lows + [2.5] * (10 - lows)
        assert_allclose(stump(X, y).predict(new), expected, atol=1e-12)
        assert_allclose(
            stump([*X, [None]], [*y, 2.5 - expected]).predict(new), 2.5 - expected, atol=1e-12
        )


def test_a_million_levels():
    ids = np.arange(1_000_000)
    frame = pd.DataFrame({"id": np.append(ids, [777_777] * 99)})
    model = stump(frame, (frame["id"] == 777_777) * 2.5, categorical=["id"])
    assert_allclose(model.predict([[777_777], [5], [-1]]), [2.5, 0, 0], atol=1e-9)


def test_columns_are_aligned_by_name():
    frame, y = mixed()
    model = fit(frame, y)
    shuffled = frame[frame.columns[::-1]].assign(notes=[[1, 2]] * len(frame))
    assert_array_equal(model.predict(shuffled), model.predict(frame))
    assert_array_equal(model.predict(frame.to_numpy()), model.predict(frame))
    with pytest.raises(ValueError, match=r"lacks 1 .*'town'"):
        model.predict(frame.drop(columns="town"))


def test_names_are_kept_as_they_are(tmp_path):
    names = ["a[0]", "b<1", "km, total", "größe"]
    X, y = numbers()
    fit(pd.DataFrame(X, columns=names), y).save(tmp_path / "m.gw")
    assert list(gw.load(tmp_path / "m.gw").importance()) == names


def test_large_values_close_together_are_told_apart():
    X, y = 1_700_000_000 + np.arange(60)[:, None], (np.arange(60) >= 30) * 2.5
    assert_allclose(stump(X, y).predict(X), y)


def test_infinities_are_extreme_values():
    X, y = [[-np.inf], [-1e308], [0], [1e308], [np.inf], [np.nan]], [1.5, 2, 3, 4, 5, 6]
    assert_allclose(stump(X, y, max_depth=5).predict(X), y)


def test_missing_is_read_in_the_column_s_own_precision():
    X, y = np.array([[-1000], [-999.9], [0]], np.float32), [0, 4.5, 0]
    assert_allclose(stump(X, y, missing=-999.9).predict([[np.nan], [-999.9], [0]]), [4.5, 4.5, 0])


@pytest.mark.parametrize("preset", ["auto", "plain"])
def test_tiny_and_empty_tables_give_sensible_models(preset):
    X, y = numbers(30)
    assert gw.BoostedClassifier(preset=preset).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1
    assert fit(X[:1], y[:1], preset=preset).predict(X) == pytest.approx(y[0])
    blank = pd.DataFrame({"same": 1.0, "nan": np.nan, "none": [None] * 30, "word": "a"})
    assert fit(blank, y, preset=preset).predict(blank) == pytest.approx(y.mean())
    assert fit(X, y).predict(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (pd.DataFrame([[1, 2]] * 2, columns=["a", "a"]), {}, "2 columns named 'a'"),
        (pd.DataFrame({"a": [1.5, "n/a"]}), {}, "column 'a' holds .*'n/a'"),
        (pd.DataFrame({"a": [[1], [2]]}), {}, "column 'a' holds lists"),
        (pl.DataFrame({"a": [[1], [2]]}), {}, "column 'a' holds lists"),
        (np.ones((2, 1), complex), {}, "Complex"),
        ([1, 2], {}, "Reshape"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.ones((2, 0)), {}, "0 feature"),
        (np.ones((0, 2)), {}, "0 sample"),
        (np.ones((3, 1)), {}, "y has 2 values, but X has 3 rows"),
        ("table.csv", {}, "X is a str"),
        ([[1], [2]], {"categorical": ["b"]}, "categorical lists 'b'"),
        ([["a"], ["b"]], {"categorical": None}, "column 0 should hold numbers"),
        ([[1], [2]], {"missing": "?"}, "must be a number"),
    ],
)
def test_a_bad_table_is_named(X, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(X, [0.5, 1], **options)


@pytest.mark.parametrize(
    ("column", "cell"), [("size", "big"), ("town", 3), ("day", 3), ("size", pd.Timestamp(0))]
)
def test_a_column_that_changed_its_kind_is_named(column, cell):
    frame, y = mixed()
    with pytest.raises(ValueError, match=f"column '{column}' (holds|should hold)"):
        fit(frame, y).predict(frame.assign(**{column: cell}))


def test_duplicate_sparse_entries_are_summed_without_changing_the_matrix():
    X = sparse.csr_array(([1.0, 2, 2], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    assert trees(stump(X, [0, 2.5])) == trees(stump([[3], [2]], [0, 2.5]))
    assert X.nnz == 3


def test_float32_and_float64_name_the_same_category():
    X, y = np.tile([[0.1], [0.2], [0.3]], (9, 1)), np.tile([1.5, 9, 1.5], 9)
    for trained, given in [(X, X.astype("f4")), (X.astype("f4"), X)]:
        assert np.allclose(stump(trained, y, categorical=[0]).predict(given), y)


def test_whole_floats_among_text_are_the_integers():
    model = stump(pd.DataFrame({"a": ["x", 1, 2]}), [0.5, 9, 0.5], categorical=["a"])
    assert np.allclose(model.predict(pd.DataFrame({"a": ["x", 1.0]})), [0.5, 9])


def test_an_integer_label_is_not_taken_for_a_position():
    frame = pd.DataFrame({1: [1, 2], 0: [3, 4]})
    with pytest.raises(ValueError, match="write '0' for the label"):
        fit(frame, [0, 1], categorical=[0])


@pytest.mark.filterwarnings("error")
def test_a_category_that_no_row_holds_is_not_a_respelling():
    jobs = pd.DataFrame({"job": pd.Categorical(["fixed", "other"] * 20 + ["new", None])})
    model = fit(jobs[:40], np.arange(40.0) % 2)
    as_text = pd.DataFrame({"job": ["new", None]})
    assert np.array_equal(model.predict(jobs[40:]), model.predict(as_text))


def test_a_name_in_place_of_the_labels_is_explained():
    with pytest.raises(ValueError, match="y is the text 'b'; pass the column itself"):
        gw.Dataset(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), "b")


@pytest.mark.parametrize("cell", ["caf\udce9", b"caf\xe9"])
def test_text_that_cannot_be_saved_is_refused_before_training(cell):
    with pytest.raises(ValueError, match=r"caf.*right encoding"):
        fit(np.array([[cell], [cell]], dtype=object), [0, 1], callbacks=[pytest.fail])


@pytest.mark.parametrize(
    "frame",
    [
        pytest.param(
            pa.table({"a": pa.array(["x", None, "y", "y"], pa.string_view())}),
            marks=pytest.mark.skipif(
                int(pa.__version__.split(".")[0]) < 18, reason="Arrow cannot yet cast its views"
            ),
        ),
        pa.table({"a": [1, 2, 3, 4], "b": pa.array([None] * 4, pa.string())}),
        pl.DataFrame({"a": pl.Series([1, None, 2**70, 2**70], dtype=pl.Int128)}),
        pd.DataFrame({"a": pd.period_range("2020-01", periods=4, freq="M")}),
        pd.DataFrame({"a": pd.array([1, 2, 3, 4], pd.ArrowDtype(pa.duration("ns")))}),
    ],
)
def test_rarer_column_types(frame):
    y = [0.5, 0.5, 3, 3]
    assert np.allclose(stump(frame, y).predict(frame), y)


HUGE = [2**64 - 1, 2**64 - 2, 2**63 + 1, 7]
IDS = {
    "numpy": lambda: np.array(HUGE * 3, np.uint64)[:, None],
    "masked": lambda: np.ma.masked_equal(np.array(HUGE * 3, np.uint64), 7)[:, None],
    "lists": lambda: [[x] for x in HUGE * 3],
    "lists with a gap": lambda: [[x] for x in [2**60 + 1, 2**60 + 2, 2**60 + 3, np.nan] * 3],
    "pandas": lambda: pd.DataFrame({"x": np.array(HUGE * 3, np.uint64)}),
    "nullable": lambda: pd.DataFrame({"x": pd.array([*HUGE[:3], None] * 3, "UInt64")}),
    "category": lambda: pd.DataFrame({"x": pd.Categorical(np.array(HUGE * 3, np.uint64))}),
    "polars": lambda: pl.DataFrame({"x": pl.Series([*HUGE[:3], None] * 3, dtype=pl.UInt64)}),
    "128 bits": lambda: pl.DataFrame(
        {"x": pl.Series([x << 9 | 1 for x in HUGE * 3], dtype=pl.Int128)}
    ),
    "decimal": lambda: pa.table({"x": [decimal.Decimal(10**24 + i % 4) for i in range(12)]}),
    "long decimal": lambda: [[decimal.Decimal(f"0.{10**20 + i % 4}")] for i in range(12)],
    "sparse": lambda: sparse.csr_array(np.array(HUGE * 3, np.uint64)[:, None]),
}


@pytest.mark.parametrize("form", IDS)
def test_identifiers_that_float64_cannot_hold_stay_apart(form, tmp_path):
    X, y = IDS[form](), [0.5, 9, 3, 6] * 3
    stump(X, y, categorical=[0], max_depth=3).save(tmp_path / "m.gw")
    model = gw.load(tmp_path / "m.gw")
    assert_allclose(model.predict(X), y)
    assert_allclose(model.predict(X[3:4]), 6)
    if form not in ("sparse", "masked", "nullable", "polars", "lists with a gap"):
        ids = X["x"] if hasattr(X, "columns") else X
        assert len(set(gw.Dataset(np.ones((12, 1)), y, group=ids)._rows.group_codes())) == 4


def test_batches_of_small_and_of_huge_identifiers_are_one_column():
    X, y = np.array([5, 10, 5, 10, *HUGE], np.uint64)[:, None], np.arange(8) / 2
    parts = [
        gw.Dataset(X[i : i + 4], y[i : i + 4], group=X[i : i + 4], categorical=[0]) for i in (0, 4)
    ]
    for params in ({"preset": "plain"}, {}):
        model = gw.train(gw.Dataset.from_batches(lambda: parts), n_estimators=5, **params)
        whole = gw.train(gw.Dataset(X, y, group=X, categorical=[0]), n_estimators=5, **params)
        assert_array_equal(model.predict(X), whole.predict(X))
    start = fit(X[:4], y[:4], categorical=[0])
    assert_array_equal(fit(X, y, init_model=start).predict(X[:4], rounds=10), start.predict(X[:4]))


GRADES = ["poor", "fair", "good", "fine", "superb"]


@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.ForestRegressor, gw.LinearRegressor])
@pytest.mark.parametrize("is_declared", [True, False])
def test_an_ordered_category_that_training_lacked_falls_between_its_neighbours(make, is_declared):
    ranks = np.repeat([0, 1, 2, 4], [900, 50, 50, 50])
    grades = pd.Categorical.from_codes(ranks, GRADES, ordered=True)
    frame = pd.DataFrame({"grade": grades if is_declared else grades.remove_unused_categories()})
    model = pickle.loads(pickle.dumps(make().fit(frame, 10.5 * ranks).model_))
    new = pd.DataFrame({"grade": pd.Categorical(GRADES, GRADES, ordered=True)})
    forms = [new, pa.table(new), pl.DataFrame({"grade": pl.Series(GRADES, dtype=pl.Enum(GRADES))})]
    for form in forms + [new.astype(str)] * is_declared:
        predicted = model.predict(form)
        assert predicted[1] < predicted[2] <= predicted[3] <= predicted[4]


@pytest.mark.parametrize(
    ("known", "given"),
    [
        ("Birch", ["birch", "Birch ", " BIRCH", "Birch\xa0", "\uff22irch", "Birch."]),
        ("K\xf6ln Nord", ["Ko\u0308ln Nord", "k\xf6ln  nord"]),
        ("King\u2019s", ["King's"]),
        ("01234", [1234, 1234.0, "1234"]),
        (7, ["7", "7.0", " 007"]),
        ("True", ["true", True]),
    ],
)
def test_a_category_that_is_spelt_another_way_is_matched(known, given):
    other = "other" if isinstance(known, str) else 8
    model = stump(pd.DataFrame({"x": [known, other, other]}), [4.5, 0, 0], categorical=["x"])
    for cell in given:
        assert_allclose(model.predict(pd.DataFrame({"x": [cell, cell]})), 4.5)
        assert_allclose(model.predict({"x": cell}), 4.5)


def test_a_spelling_that_fits_two_categories_is_unknown():
    model = stump([["ab"], ["AB"], ["c"], ["c"], ["c"]], [3, 6.5, 0, 0, 0], max_depth=2)
    assert_allclose(model.predict([["ab"], ["AB"], ["Ab"]]), [3, 6.5, 0], atol=1e-12)


def test_a_column_that_is_mostly_unknown_is_named_unless_it_is_of_identifiers():
    frame = pd.DataFrame({"job": ["fixed", "other"] * 20, "id": [f"id{i}" for i in range(40)]})
    model = fit(frame, np.arange(40.0) % 2)
    model.predict(frame.assign(id="new", job=["fixed", "new"] * 20))
    with pytest.warns(UserWarning, match="most values of column 'job' .* 'F'.* 'fixed'"):
        model.predict(frame.assign(job=["F", "O", "O", "other"] * 10))


def test_a_name_in_another_case_is_matched_if_only_one_fits():
    frame, y = mixed()
    model = fit(frame, y)
    shouted = frame.rename(columns=lambda name: f"{name.upper()} ")
    assert_array_equal(model.predict(shouted), model.predict(frame))
    with pytest.raises(ValueError, match=r"lacks 1 .*'town'"):
        model.predict(shouted.assign(Town="a"))


@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset", "group"])
def test_a_series_whose_index_is_a_shuffle_of_the_frame_s_is_refused(argument):
    frame, y = mixed()
    shuffled, estimator = (
        pd.Series(abs(y)).sample(frac=1, random_state=0),
        gw.BoostedRegressor(n_estimators=1),
    )
    with pytest.raises(
        ValueError, match=f"index of {argument.removeprefix('sample_')} .* another order"
    ):
        estimator.fit(frame, **{"y": y, argument: shuffled})
    estimator.fit(frame, **{"y": y, argument: shuffled.set_axis(shuffled.index + 1)})
    with pytest.raises(ValueError, match="another order"):
        estimator.predict(frame, offset=shuffled) if argument == "offset" else estimator.score(
            frame, shuffled
        )


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_a_table_that_changes_between_two_fits_is_refused(form):
    X, y = numbers()
    data = gw.Dataset(X := form(X), y)
    first = gw.train(data, n_estimators=2)
    assert trees(gw.train(data, n_estimators=2)) == trees(first)
    (X.iloc if form is pd.DataFrame else X)[7, 1] = 5.0
    for use in (gw.train, gw.cv, first.refit, gw.LinearRegressor().fit):
        with pytest.raises(ValueError, match="X has changed"):
            use(data)


@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.ForestRegressor, gw.LinearRegressor])
def test_a_sparse_frame_gives_the_dense_one_s_predictions(make):
    frame, y = mixed(200)
    frame = frame.join(pd.get_dummies(np.arange(200) % 7, sparse=True))
    for name, fill in (("gaps", np.nan), ("ones", 1.0)):
        frame[name] = pd.arrays.SparseArray(np.where(y > 4, y, fill), fill_value=fill)
    dense = frame.apply(lambda x: x.sparse.to_dense() if isinstance(x.dtype, pd.SparseDtype) else x)
    model = make().fit(frame, y)
    assert_allclose(model.predict(frame.iloc[:, ::-1]), model.predict(dense))
    assert_allclose(model.predict(frame), make().fit(dense, y).predict(dense), atol=0.1)


def test_a_sparse_frame_is_never_made_dense():
    X = scattered(20_000, 1_000, 0.001).tocsc()
    frame = pd.DataFrame(
        {i: pd.arrays.SparseArray(X[:, [i]].toarray()[:, 0], fill_value=0) for i in range(1000)}
    )
    y = X @ np.arange(1000)
    tracemalloc.start()
    model = fit(frame, y)
    predicted, peak = model.predict(frame), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1_000 * 8 / 20
    assert_array_equal(predicted, fit(X, y).predict(X))
