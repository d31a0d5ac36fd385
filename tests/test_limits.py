"""The limits of docs/limits.md, deep trees, and running out of memory."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
import gradwood.xgboost as xgb
from gradwood._model.trees import Tree
from gradwood._table import schema
from samples import fit, numbers, stump

DEPTH = 100_000


def test_too_many_rows_are_refused_before_they_are_read():
    X = np.broadcast_to(np.int8(1), (2**31, 4))
    with pytest.raises(ValueError, match="2,147,483,648 rows, but at most 2,147,483,647"):
        gw.Dataset(X, X[:, 0])
    with pytest.raises(ValueError, match="2147483648 rows, but at most 2147483647"):
        fit(*numbers()).predict(X)


@pytest.mark.parametrize("width", [2**28, 2**32 + 1])
def test_too_many_columns_are_refused(width):
    X = sparse.csr_array(([1.0, 2.0], [0, width - 1], [0, 1, 2]), shape=(2, width))
    with pytest.raises(ValueError, match=f"{width:,} columns, but at most 268,435,455"):
        gw.Dataset(X, [0, 1])


def test_the_last_of_very_many_columns_is_learnt():
    X = sparse.csr_array(([1.0, 1.0], [2**17, 2**17], [0, 0, 0, 1, 2]), shape=(4, 2**17 + 1))
    assert_allclose(stump(X, [1.5, 1.5, 4, 4]).predict(X), [1.5, 1.5, 4, 4])


def test_too_many_categories_are_refused_by_column(monkeypatch):
    monkeypatch.setattr(schema, "MAX_CATEGORIES", 3)
    frame = pd.DataFrame({"id": list("abcd")})
    fit(frame[:3], [0.5, 1, 2])
    with pytest.raises(ValueError, match="'id' has 4 categories, but at most 3"):
        fit(frame, [0.5, 1, 2, 3])


@pytest.mark.parametrize("make", [gw.BoostedClassifier, gw.ForestClassifier, gw.LinearClassifier])
@pytest.mark.parametrize("dtype", [int, float, str])
def test_a_quantity_is_not_taken_for_classes(make, dtype):
    prices = np.arange(10_001)
    with pytest.raises(ValueError, match=r"10,001 different values.* 10,000 classes.*regression"):
        make().fit(prices[:, None], prices.astype(dtype))


def test_a_thousand_classes_are_learnt():
    y = np.arange(2000) // 2
    model = stump(y[:, None], y, objective="softmax", max_depth=2, min_child_weight=0, max_bin=1024)
    assert_array_equal(model.predict(y[:, None], "label"), y)


def test_weights_whose_sum_would_overflow_are_refused():
    X, y = numbers()
    with pytest.raises(ValueError, match="weight is above 1e200 in 400 rows"):
        fit(X, y, weight=np.full(400, 1e308))
    for name, value in (("scale_pos_weight", 1e308), ("class_weight", {True: 1e308})):
        with pytest.raises(ValueError, match=rf"{name} gives .* 1e\+308, but at most 1e30"):
            fit(X, y > 0, **{name: value})


@pytest.mark.parametrize("kind", [gw.BoostedRegressor, gw.ForestRegressor, gw.LinearRegressor])
def test_weights_too_small_to_rescale_are_refused(kind):
    X, y = numbers()
    with pytest.raises(ValueError, match=r"weight has a mean of 1e-310.*divide all the weights"):
        kind().fit(X, y, np.full(400, 1e-310))
    assert kind().fit(X, y, np.full(400, 1e-299)).score(X, y) > 0


def test_one_batch_may_have_only_tiny_weights():
    X, y = numbers()
    weight = np.repeat([1e-310, 0.5], 200)
    halves = [gw.Dataset(X[rows], y[rows], weight[rows]) for rows in np.split(np.arange(400), 2)]
    paged, whole = gw.Dataset.from_batches(lambda: halves), gw.Dataset(X, y, weight)
    assert_array_equal(*(gw.train(data, n_estimators=3).predict(X) for data in (paged, whole)))


def chain(side):
    """One tree that predicts 0 to DEPTH for those values, and goes on down only that side."""
    steps = np.arange(DEPTH)
    splits, ends = np.append(0, 2 * steps[:-1] + 1 + side), 2 * steps + 2 - side
    left, threshold, value, cover = np.zeros((4, 2 * DEPTH + 1))
    left[splits] = 2 * steps + 1
    threshold[splits] = steps + 0.5 if side else DEPTH - steps - 0.5
    value[ends] = steps if side else DEPTH - steps
    value[2 * DEPTH - 1 + side] = DEPTH * side
    cover[:], cover[splits] = 1, DEPTH + 1 - steps
    zeros = np.zeros(len(left), np.uint32)
    forest, like = gw._core.Forest([0.0]), stump([[0], [1]], [0.5, 1])
    Tree(
        output=0,
        round=0,
        left=left.astype(np.uint32),
        feature=zeros,
        threshold=threshold,
        missing_left=zeros > 0,
        value=value,
        cover=cover,
        gain=cover,
        first_category=zeros,
        category_count=zeros,
        categories=zeros[:0],
        all_values=value[:0],
    ).add_to(forest)
    return gw.Model(like._data.revised(forest=forest))


@pytest.mark.parametrize("side", [0, 1])
def test_a_very_deep_tree_serves_every_use(side, tmp_path):
    model, y = chain(side), np.array([0.0, 1, 777, DEPTH - 1, DEPTH])
    X = y[:, None]
    assert_array_equal(model.predict(np.tile(X, (120, 1))), np.tile(y, 120))
    assert [model.predict(row[None])[0] for row in X] == y.tolist()
    assert len(set(model.predict(X, "leaf")[:, 0])) == len(y)
    assert_allclose(model.explain(X).sum(axis=1), y, atol=1e-4)
    assert_allclose(model.explain(X, interactions=True).sum(axis=(1, 2)), y, atol=1e-4)
    assert_allclose(stump(X, y + 3, init_model=model).predict(X), y + 3)

    model.save(tmp_path / "m.gw")
    with pytest.warns(UserWarning, match="float32"):
        model.to_xgboost(tmp_path / "m.ubj", exact=False)
    assert_array_equal(gw.load(tmp_path / "m.gw").predict(X), y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), y)
    assert_array_equal(gw.from_xgboost(tmp_path / "m.ubj").predict(X), y)


def test_a_very_deep_tree_is_written_flat_or_refused(tmp_path):
    onnx, model = pytest.importorskip("onnx"), chain(1)
    assert len(json.loads(model.to_json())["trees"][0]["nodes"]) == 2 * DEPTH + 1
    model.to_onnx(tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx")
    with pytest.warns(UserWarning, match="float32"):
        model.to_xgboost(tmp_path / "m.ubj", exact=False)
    with pytest.raises(ValueError, match="too deep for a nested dump"):
        xgb.Booster(model_file=tmp_path / "m.ubj").get_dump()


@pytest.mark.parametrize("policy", ["depthwise", "lossguide"])
def test_training_grows_a_chain(policy):
    """Labels that alternate are best split by taking off one row."""
    rows = 1500
    X, y = np.arange(rows)[:, None], np.arange(rows) % 2 + 0.5
    model = stump(X, y, max_depth=None, tree_method="exact", grow_policy=policy)
    depths = np.zeros(2 * rows, int)
    for node, left in enumerate(Tree.of(model._engine.forest, 0).left):
        depths[left : left + 2 * bool(left)] = depths[node] + 1
    assert depths.max() == rows - 1
    assert_allclose(model.predict(X), y)


def hungry_uses(n_jobs):
    X, y = numbers(30_000, 12)
    X[:, 2] = np.arange(len(X)) % 50
    options = {"n_estimators": 2, "n_jobs": n_jobs, "categorical": [2]}
    model = fit(X, y, n_estimators=40, max_depth=8, n_jobs=1)
    saved, rare = pickle.dumps(model), sparse.csr_array(X * (X > 1))
    estimators = {
        "forest": gw.ForestRegressor(**options),
        "linear": gw.LinearRegressor(epochs=1, n_jobs=n_jobs),
        "auto": gw.BoostedRegressor(**options),
    }
    return {
        "hist": lambda: fit(X, np.digitize(y, [0, 1]), objective="softmax", **options).predict(X),
        "exact": lambda: fit(X, y, tree_method="exact", **options).predict(X),
        "sparse": lambda: fit(rare, y, **options).predict(rare),
        "predict": lambda: pickle.loads(saved).predict(X, "leaf", n_jobs=n_jobs),
        "explain": lambda: pickle.loads(saved).explain(X[:150], n_jobs=n_jobs),
    } | {name: lambda each=each: each.fit(X, y).predict(X) for name, each in estimators.items()}


def starve(use, spare):
    """Whether it ran out of memory with so many bytes to spare. Any other failure is raised."""
    import resource

    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + spare, unlimited[1]))
    try:
        use()
    except MemoryError:
        return True
    finally:
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_running_out_of_memory_leaves_the_process_usable(n_jobs):
    # These make the C library give freed memory back, so that the limit bites.
    env = os.environ | {"MALLOC_MMAP_THRESHOLD_": "16384", "MALLOC_ARENA_MAX": "1"}
    command = [sys.executable, __file__, str(n_jobs)]
    lines = subprocess.check_output(command, env=env, text=True, timeout=600).splitlines()
    assert lines == [f"{name} ran out and recovered" for name in hungry_uses(1)]


@pytest.mark.skipif("GRADWOOD_LARGE_TESTS" not in os.environ, reason="needs 7 GB of memory")
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_table_of_more_than_2_to_the_31_cells(order):
    rows, width, late = 8_500_000, 256, 50_000
    assert (rows - late) * width > 2**31
    rng = np.random.default_rng(0)
    X = np.empty((rows, width), np.int8, order)
    noise = np.asarray(rng.integers(0, 100, (10_000, width), np.int8), order=order)
    for first in range(0, rows, len(noise)):  # so many values that each column takes a whole byte
        X[first : first + len(noise)] = noise
    X[:, -2:] = 0
    X[:, -2] = rng.integers(0, 100, rows)
    X[-late:, -1] = rng.integers(1, 100, late)
    y = (X[:, -1] > 0) * np.where(X[:, -2] < 30, 2.5, 7)
    assert_allclose(stump(X, y, max_depth=2).predict(X), y, atol=1e-9)


if __name__ == "__main__":
    # NumPy 2.4 crashes if it cannot get a ufunc's buffer, so those are small and find holes.
    np.setbufsize(256)
    walls = [bytearray(8000) for _ in range(2000)][::2]
    expected = {name: use() for name, use in hungry_uses(1).items()}
    for name, use in hungry_uses(int(sys.argv[1])).items():
        failures = sum(starve(use, 2**power) for power in range(16, 26))
        if failures and np.array_equal(use(), expected[name]):
            print(name, "ran out and recovered", flush=True)
