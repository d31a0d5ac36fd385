import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import gradwood as gw
from gradwood._model.trees import trees_of
from samples import fit, mixed, numbers, shops


def plain_traversal(model, cells):
    """The margins and the leaves, from a matrix of numbers and codes."""
    forest = model._engine.forest
    margins, leaves = np.tile(forest.base, (len(cells), 1)), []
    for tree in trees_of(forest):
        at = np.zeros(len(cells), int)
        for node in np.flatnonzero(tree.left):
            here = at == node
            values = cells[here, tree.feature[node]].astype(float)
            is_left = (
                np.isin(values, tree.codes(node))
                if tree.category_count[node]
                else values < tree.threshold[node]
            )
            at[here] = tree.left[node] + ~np.where(
                np.isnan(values), tree.missing_left[node], is_left
            )
        if len(tree.all_values):
            margins += tree.all_values.reshape(len(tree.left), -1)[at]
        else:
            margins[:, tree.output] += tree.value[at]
        leaves.append(at)
    return margins, np.transpose(leaves)


def coded(model, X):
    if not isinstance(X, pd.DataFrame):
        return X.toarray() if sparse.issparse(X) else X
    codes = {
        X.columns[i]: pd.Index(x.values).get_indexer(X.iloc[:, i])
        for i, x in model._data.schema.categories.items()
    }
    return X.assign(**{k: np.where(v < 0, np.nan, v) for k, v in codes.items()}).to_numpy(float)


def on_thresholds(**params):
    X, y = numbers(3000)
    X[::7, 1] = np.nan
    model = fit(X, y, **params)
    tree = next(trees_of(model._engine.forest))
    X[np.arange(len(tree.left)) % len(X), tree.feature] = tree.threshold
    X[-2:] = [[np.inf], [-np.inf]]
    return model, X


def with_categories(**params):
    return fit(*shops(), **params), shops(seed=1)[0]


def with_sparse_rows():
    X, y = numbers(1100, 12)
    X[abs(X) < 1] = 0
    X[::9, 0] = np.nan
    return fit(X, y), sparse.csr_array(X)


def with_classes(make):
    X, y = numbers(1100)
    return make.fit(X, np.digitize(y, [-1, 0, 1])).model_, X


def with_wide_rows(dtype, outputs):
    """The walks read fewer cells than the trees test, and so read them in place."""
    X, y = numbers(600, 300)
    X = np.where(X > 1.5, np.nan, X).astype(dtype)
    return fit(X, np.column_stack([y, -y])[:, :outputs].squeeze(), n_estimators=15), X


MIXED = [{"shape": shape, "weight": 0.5, "pace": 1} for shape in ("vector", "deep")]
CASES = {
    "shallow": lambda: on_thresholds(n_estimators=29),
    "many thresholds": lambda: on_thresholds(tree_method="exact", n_estimators=40),
    "best first": lambda: on_thresholds(max_depth=None, max_leaves=256, grow_policy="lossguide"),
    "deep": lambda: on_thresholds(max_depth=None, n_estimators=2, reg_lambda=0),
    "no splits": lambda: on_thresholds(leaf_penalty=1e9),
    "categories": with_categories,
    "chains of sets": lambda: with_categories(preset="auto", n_estimators=30),
    "sparse": with_sparse_rows,
    "classes": lambda: with_classes(gw.BoostedClassifier(n_estimators=9)),
    "wide floats": lambda: with_wide_rows(np.float32, 1),
    "wide doubles": lambda: with_wide_rows(np.float64, 2),
    "vector and scalar": lambda: with_classes(gw.BoostedClassifier(n_estimators=3, mixture=MIXED)),
    "forest of classes": lambda: with_classes(gw.ForestClassifier(n_estimators=3)),
}


@pytest.mark.parametrize("case", CASES)
def test_every_way_gives_the_bits_of_the_plain_traversal(case):
    model, X = CASES[case]()
    margins, leaves = plain_traversal(model, coded(model, X))
    for rows in (1, 65, 513, len(margins)):
        for by_bitsets in (True, False):
            assert_array_equal(
                model._engine.margins_by(model._encode(X[:rows]), by_bitsets), margins[:rows]
            )
        assert_array_equal(model.predict(X[:rows], "margin").reshape(rows, -1), margins[:rows])
        assert_array_equal(model.predict(X[:rows], "leaf"), leaves[:rows])
    for start in (*range(1, 20), len(margins) - 2, len(margins) - 1):
        alone = model.predict(X[start : start + 1], "margin")
        assert_array_equal(alone.reshape(-1), margins[start])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_walk_reads_a_matrix_by_rows_as_it_does_by_columns(dtype):
    model, X = on_thresholds(n_estimators=5)
    X = X[-77:].astype(dtype)
    for table in (X, X[::-2], np.asfortranarray(X)):
        margins = model._engine.margins_by(model._encode(table), False)
        assert_array_equal(margins, plain_traversal(model, table.astype(float))[0])


def test_fewer_rounds_are_the_shorter_model():
    X, y = numbers(1200)
    longer, shorter = fit(X, y, n_estimators=20), fit(X, y, n_estimators=11)
    for rows in (X, X[:1]):
        assert_array_equal(longer.predict(rows, rounds=11), shorter.predict(rows))


@pytest.mark.parametrize("table", [shops, mixed])
@pytest.mark.parametrize("output", ["response", "margin", "label"])
def test_one_row_in_any_form_equals_its_place_in_a_batch(table, output):
    frame, y = table()
    model = fit(frame, np.array(["a", "b", "c"])[np.digitize(y, [0.5, 2.5])])
    frame = pd.concat([frame[:30], table(seed=1)[0][:30]])
    for index, expected in enumerate(model.predict(frame, output)):
        row = frame[index : index + 1]
        for form in (row, row.iloc[:, ::-1], row.to_dict("records")[0], pl.from_pandas(row)):
            assert_array_equal(model.predict(form, output), [expected])


def test_one_row_has_the_checks_of_a_batch():
    frame, y = shops()
    model, row = fit(frame, y), frame.iloc[0].to_dict()
    with pytest.raises(ValueError, match="'price' should hold numbers"):
        model.predict(row | {"price": "dear"})
    with pytest.raises(ValueError, match=r"lacks 1 .*'till'"):
        model.predict({name: cell for name, cell in row.items() if name != "till"})
    X, y = numbers()
    with_gaps = fit(X, y, missing=-1)
    assert with_gaps.predict(np.full((1, 4), -1.0)) == with_gaps.predict(np.full((1, 4), np.nan))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_does_not_grow_with_the_rows(tmp_path):
    fit(*numbers(columns=20)).save(tmp_path / "m.gw")
    script = """
import re, sys, numpy as np, gradwood as gw
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
model, X = gw.load(sys.argv[1]), np.ones((3_000_000, 20), np.float32)
before = peak()
print(model.predict(X).nbytes // 1024, peak() - before)
"""
    result, growth = map(
        int, subprocess.check_output([sys.executable, "-c", script, tmp_path / "m.gw"]).split()
    )
    assert growth < result + 20_000
