import gc
import os
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

import gradwood as gw
from gradwood._boosting import encoding
from gradwood._cli.main import main
from gradwood._data import batched, summary
from gradwood._files import cells, reading, table_file
from gradwood._linear import passes
from gradwood._presets import auto, situation
from parts import PLAIN, SAMPLED, assert_same, labels_for, mixed_table

X, SIGNAL = mixed_table()
EDGES = [0, 1, 1, 700, 705, 1900, 3000]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(summary, "PAGE_BYTES", 2**14)


@pytest.fixture(params=["paged", "in memory"])
def cache(request, tmp_path):
    return tmp_path / "cache" if request.param == "paged" else None


@pytest.fixture
def nothing_is_small(monkeypatch):
    monkeypatch.setattr(batched, "MOST_CELLS_TO_GATHER", 0)


def pairs(X, y, edges=EDGES):
    return lambda: ((X[a:b], y[a:b]) for a, b in pairwise(edges))


def datasets(X, y, **per_row):
    def make():
        for a, b in pairwise([0, 700, 705, 1900, 3000]):
            yield gw.Dataset(X[a:b], y[a:b], **{name: x[a:b] for name, x in per_row.items()})

    return make


def pages(folder):
    return sorted(folder.glob("*/*.page"))


@pytest.mark.parametrize("objective", gw._core.objective_names())
def test_every_loss_gives_the_model_of_one_table(objective, cache):
    y, rng = labels_for(objective, SIGNAL), np.random.default_rng(1)
    per_row = {"weight": rng.random(len(y)) * (rng.random(len(y)) < 0.9)}
    if objective in ("lambdarank", "pairwise"):
        per_row["group"] = rng.integers(0, 200, len(y))
    if objective in ("poisson", "squared_error"):
        per_row["offset"] = rng.normal(size=len(y)) / 5
    data = gw.Dataset.from_batches(datasets(X, y, **per_row), cache)
    params = SAMPLED | {"objective": objective}
    expected = gw.train(gw.Dataset(X, y, **per_row), **params)
    assert_same(gw.train(data, **params), expected, X, offset=per_row.get("offset"))
    assert cache is None or len(pages(cache)) > 3


@pytest.mark.parametrize(
    "params",
    [
        {"grow_policy": "lossguide", "max_leaves": 12, "max_depth": None},
        {"max_bin": 16, "min_samples_leaf": 30, "n_jobs": 1},
        {"monotone_constraints": {"drift": 1}, "leaf_penalty": 2.0},
        {"class_weight": "balanced"},
        {"validation_fraction": 0.2, "early_stopping_rounds": 2},
        {"mixture": [{"shape": s, "weight": 0.5, "pace": 1.0} for s in ("coarse", "deep")]},
        {"eval_metric": "auc"},
        {"preset": "auto", "n_estimators": "auto"},
    ],
    ids=lambda params: next(iter(params)),
)
def test_parameters_give_the_model_of_one_table(params, cache):
    y = labels_for("logistic", SIGNAL)
    data = gw.Dataset.from_batches(pairs(X, y), cache)
    assert_same(
        gw.train(data, **SAMPLED | params), gw.train(gw.Dataset(X, y), **SAMPLED | params), X
    )


@pytest.mark.parametrize("objective", ["logistic", "squared_error"])
def test_cuts_from_a_sample_and_narrow_cells_are_those_of_one_table(objective, cache, monkeypatch):
    monkeypatch.setattr(summary, "PAGE_BYTES", 2**21)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 12)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + rng.normal(size=len(X)) > 0).astype(np.float32)
    data = gw.Dataset.from_batches(pairs(X, y, [0, 10, 90_000, 100_000, 300_000]), cache)
    params = SAMPLED | {"objective": objective}
    assert_same(gw.train(data, **params), gw.train(gw.Dataset(X, y), **params), X)


def test_sparse_batches(cache):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(3000, 30)) * (rng.random((3000, 30)) < np.linspace(0.01, 0.6, 30))
    X, y = sparse.csr_array(dense), dense.sum(axis=1)
    data = gw.Dataset.from_batches(pairs(X, y), cache)
    assert_same(gw.train(data, **SAMPLED), gw.train(gw.Dataset(X, y), **SAMPLED), X)


def test_validation_and_init_model_with_new_categories(cache):
    start = gw.train(gw.Dataset(X[:2300], SIGNAL[:2300]), **PLAIN)
    valid = mixed_table(500, seed=1)
    data = gw.Dataset.from_batches(pairs(X, SIGNAL), cache)
    batches = gw.Dataset.from_batches(pairs(*valid, [0, 100, 500]), cache)
    expected = gw.train(gw.Dataset(X, SIGNAL), valid=valid, init_model=start, **PLAIN)
    assert_same(gw.train(data, valid=batches, init_model=start, **PLAIN), expected, X)


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize("has_valid", [False, True])
def test_auto_plans_a_large_table_on_a_sample(has_valid, tmp_path, monkeypatch):
    monkeypatch.setattr(auto, "_ENOUGH_FOR_PILOTS", 500)
    monkeypatch.setattr(auto, "_ENOUGH_OF_A_CLASS", 10)
    monkeypatch.setattr(situation, "_LARGE_ROWS", 500)
    numbers = X.select_dtypes("number")
    valid = (numbers[::3], SIGNAL[::3] + 0.1) if has_valid else None
    data = gw.Dataset.from_batches(pairs(numbers, SIGNAL), tmp_path)
    expected = gw.train(gw.Dataset(numbers, SIGNAL), valid=valid)
    assert_same(gw.train(data, valid=valid), expected, numbers)
    assert data._rows._gathered is None


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize("params", [{}, {"min_samples_leaf": 7}, {"n_estimators": "auto"}], ids=str)
def test_a_large_table_s_categories_are_target_encoded_too(params, cache):
    params = {"n_estimators": 9} | params
    y = np.r_[9999, SIGNAL[1:]] if params["n_estimators"] == "auto" else SIGNAL
    data = gw.Dataset.from_batches(pairs(X, y), cache)
    assert_same(gw.train(data, **params), gw.train(gw.Dataset(X, y), **params), X)


@pytest.mark.usefixtures("nothing_is_small")
def test_a_larger_table_has_its_encoding_fitted_to_a_sample(cache, monkeypatch):
    monkeypatch.setattr(encoding, "_FEWEST_SAMPLED", 2000)
    data, valid = gw.Dataset.from_batches(pairs(X, SIGNAL), cache), mixed_table(seed=1)
    sampled, whole = (
        gw.train(x, n_estimators=60, valid=valid).expected_loss["rmse"]
        for x in (data, gw.Dataset(X, SIGNAL))
    )
    assert whole < sampled < 1.15 * whole
    assert data._rows._gathered is None


@pytest.mark.parametrize("kind", [gw.BoostedRegressor, gw.LinearRegressor, gw.ForestRegressor])
def test_estimators_take_a_dataset(kind, cache):
    params = {} if kind is gw.LinearRegressor else {"n_estimators": 5}
    data = gw.Dataset.from_batches(pairs(X, SIGNAL), cache)
    expected = kind(**params).fit(X, SIGNAL).predict(X)
    np.testing.assert_array_equal(kind(**params).fit(data).predict(X), expected)
    with pytest.raises(ValueError, match="has its own y"):
        kind().fit(data, SIGNAL)


@pytest.mark.usefixtures("nothing_is_small")
def test_a_linear_model_passes_over_batches_that_are_too_many(monkeypatch):
    monkeypatch.setattr(passes, "MOST_CELLS_TO_GATHER", 0)
    monkeypatch.setattr(passes, "_MOST_SAMPLED", 2000)
    X, signal = mixed_table(20_000)
    y, (X_new, signal_new) = signal > 4, mixed_table(3000, seed=1)
    valid = (X_new, signal_new > 4)
    order = np.random.default_rng(0).permutation(len(y))
    data = gw.Dataset.from_batches(pairs(X.iloc[order], y[order], range(0, 20_001, 2500)))
    model = gw.LinearClassifier(epochs=3).fit(data, eval_set=valid).model_
    whole = gw.LinearClassifier().fit(X, y, eval_set=valid).model_
    scores = model.history["valid"]["logloss"]
    assert model.n_rounds == len(scores) == model.params["epochs"] == 3
    assert scores[-1] < 1.02 * whole.history["valid"]["logloss"][-1]
    assert data._rows._gathered is None

    for order in (np.argsort(y), np.argsort(X["drift"])):
        ordered = gw.Dataset.from_batches(pairs(X.iloc[order], y[order], range(0, 20_001, 2500)))
        model = gw.LinearClassifier(epochs=3).fit(ordered, eval_set=valid).model_
        assert model.expected_loss["logloss"] == pytest.approx(scores[-1], rel=0.01)


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize(
    ("use", "name"),
    [
        (lambda data: gw.train(data, **PLAIN, tree_method="exact"), "'exact'"),
        (lambda data: gw.train(data, **PLAIN, tree_method="approx"), "'approx'"),
        (lambda data: gw.train(data, learning_rate=0.1), "give a validation set"),
        (lambda data: gw.train(data, **PLAIN, eval_metric="mae"), "eval_metric"),
        (lambda data: gw.cv(data), "cv needs"),
        (lambda data: gw.ForestRegressor().fit(data), "a random forest"),
        (lambda data: gw.train(data, **PLAIN).refit(data), "refit"),
    ],
)
def test_what_cannot_be_paged_is_refused_by_name(use, name, cache):
    with pytest.raises(ValueError, match=name):
        use(gw.Dataset.from_batches(pairs(X, SIGNAL), cache))


def changed(column, row, value):
    other = X.copy()
    other.loc[row, column] = value
    return pairs(other, SIGNAL)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (pairs(X, SIGNAL, [0, 2999]), "it gave 2,999"),
        (list, "it gave 0"),
        (lambda: [(X, SIGNAL), (X, SIGNAL)], "from row 3,000"),
        (pairs(X, SIGNAL[::-1]), "labels"),
        (pairs(X[::-1], SIGNAL), "column 'a'"),
        (datasets(X, SIGNAL, weight=np.ones(len(X))), "weights"),
        (changed("drift", 2000, 0.5), "column 'drift'"),
        (changed("drift", 2000, np.nan), "column 'drift'"),
        (changed("town", 5, "new"), "column 'town'"),
    ],
)
def test_other_rows_the_second_time_are_an_error(second, message, tmp_path):
    readings = iter([pairs(X, SIGNAL), second])
    with pytest.raises(ValueError, match=f"other rows than the first time.*{message}"):
        gw.Dataset.from_batches(lambda: next(readings)(), tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_second_reading_may_be_divided_otherwise():
    readings = iter([pairs(X, SIGNAL), pairs(X, SIGNAL, [0, 1234, 3000])])
    model = gw.train(gw.Dataset.from_batches(lambda: next(readings)()), **PLAIN)
    assert_same(model, gw.train(gw.Dataset(X, SIGNAL), **PLAIN), X)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (iter([(X, SIGNAL)]), TypeError, "must be a function"),
        (list, ValueError, "no rows"),
        (lambda: [X], TypeError, "batch 0 is a DataFrame"),
        (lambda: [(X, SIGNAL), (X, SIGNAL[1:])], ValueError, "in batch 1: y has 2999"),
        (lambda: [(X, SIGNAL), (X.drop(columns="a"), SIGNAL)], ValueError, "same columns"),
        (lambda: [(X, SIGNAL), (X.assign(a="text"), SIGNAL)], ValueError, "'a' is of another type"),
        (lambda: [(X, SIGNAL), gw.Dataset(X, SIGNAL, SIGNAL**2)], ValueError, "only some parts"),
    ],
)
def test_bad_batches(make, error, message):
    with pytest.raises(error, match=message):
        gw.Dataset.from_batches(make)


@pytest.mark.parametrize("option", [{"categorical": ["flag"]}, {"missing": 0}])
def test_options_for_pairs_are_not_ignored_for_datasets(option):
    with pytest.raises(ValueError, match="belong there"):
        gw.Dataset.from_batches(datasets(X, SIGNAL), **option)


def test_arrow_s_record_batches(cache):
    def make():
        for batch in pa.table(X.assign(y=SIGNAL)).to_batches(700):
            yield batch.drop_columns("y"), batch["y"]

    model = gw.train(gw.Dataset.from_batches(make, cache), **SAMPLED)
    assert_same(model, gw.train(gw.Dataset(X, SIGNAL), **SAMPLED), X)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_a_bit, os.remove, lambda path: os.truncate(path, 100)])
@pytest.mark.parametrize("page", [0, 2])
def test_a_damaged_page_is_an_error(damage, page, tmp_path):
    data = gw.Dataset.from_batches(pairs(X, SIGNAL), tmp_path)
    path = pages(tmp_path)[page]
    whole = path.read_bytes()
    with pytest.raises(OSError, match=rf"{path.name} is damaged"):
        gw.train(data, callbacks=[lambda progress: damage(path)], **PLAIN)
    path.write_bytes(whole)
    assert_same(gw.train(data, **PLAIN), gw.train(gw.Dataset(X, SIGNAL), **PLAIN), X)


def run_script(lines, folder):
    start = (
        "import os, resource, signal, sys, numpy as np, gradwood as gw\n"
        "X = np.random.default_rng(0).random((9000, 9))\n"
        "make = lambda: gw.Dataset.from_batches(lambda: [(X, X[:, 0])], sys.argv[1])\n"
    )
    return subprocess.run(
        [sys.executable, "-c", start + lines, folder], capture_output=True, text=True
    ).stderr


def test_a_full_disk_is_an_error(tmp_path):
    errors = run_script("resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)); make()", tmp_path)
    assert "OSError" in errors
    assert "give a cache_dir with more room" in errors
    assert not list(tmp_path.iterdir())


def test_pages_are_removed_after_ctrl_c(tmp_path):
    lines = (
        "data = make(); assert os.listdir(sys.argv[1])\n"
        "gw.train(data, n_estimators=9, callbacks=[lambda _: os.kill(os.getpid(), signal.SIGINT)])"
    )
    assert "KeyboardInterrupt" in run_script(lines, tmp_path)
    assert not list(tmp_path.iterdir())


def test_datasets_share_a_folder_and_take_their_pages_with_them(tmp_path):
    (tmp_path / "mine").write_text("kept")
    first = gw.Dataset.from_batches(pairs(X, SIGNAL), tmp_path)
    second = gw.Dataset.from_batches(pairs(X[::-1], -SIGNAL), tmp_path)
    gw.train(second, **PLAIN)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(second)
    del second
    gc.collect()
    assert_same(gw.train(first, **PLAIN), gw.train(gw.Dataset(X, SIGNAL), **PLAIN), X)
    del first
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_large_file_gives_the_model_of_a_small_one(suffix, cache, tmp_path, monkeypatch):
    path, output = tmp_path / f"table{suffix}", tmp_path / "model.gw"
    table = X.assign(y=SIGNAL, w=np.arange(len(X)) // 1000)
    table.to_csv(path, index=False) if suffix == ".csv" else table.to_parquet(path)
    expected = gw.train(gw.Dataset.from_file(path, "y", weight="w"), **PLAIN)
    monkeypatch.setattr(table_file, "BATCH_ROWS", 500)
    if cache is None:
        monkeypatch.setattr(reading, "_TOO_MANY_CELLS", 1000)
    data = gw.Dataset.from_file(path, "y", weight="w", cache_dir=cache)
    assert isinstance(data._rows, batched.Batched)
    assert_same(gw.train(data, **PLAIN), expected, X)

    flags = ["--preset=plain", "--n-estimators=6", "--max-depth=4", "--weight=w", "--target=y"]
    flags += [f"--cache-dir={cache}"] * (cache is not None)
    assert main(["train", str(path), "--output", str(output), *flags]) == 0
    assert_same(gw.load(output), expected, X)


def test_every_batch_of_a_text_file_has_its_own_numbers(tmp_path, monkeypatch):
    path, rows = tmp_path / "table.csv", np.arange(3000.0)
    path.write_text("a,y\n" + "".join(f"{row + 0.5},{row}\n" for row in rows))
    monkeypatch.setattr(table_file, "BATCH_ROWS", 500)
    plain, found = cells.Cells._plain_numbers, []
    monkeypatch.setattr(
        cells.Cells, "_plain_numbers", lambda *args: found.append(plain(*args)) or found[-1]
    )
    read = gw.Dataset.from_file(path, "y")._rows
    assert found
    assert all(found)  # or else the slow path has hidden garbled text
    assert read.table(read.schema()).column(0).tolist() == (rows + 0.5).tolist()
    assert read.labels.as_numbers().tolist() == rows.tolist()
