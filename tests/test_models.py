import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import gradwood as gw
from samples import fit, numbers, trees


def walk(nodes, row):
    at = 0
    while nodes[at]["left"]:
        node = nodes[at]
        value = row[node["feature"]]
        if np.isnan(value):
            is_left = node["missing_left"]
        else:
            is_left = (
                value in node["categories"] if node["categories"] else value < node["threshold"]
            )
        at = node["left"] + (not is_left)
    return at


def test_prediction_matches_a_walk_down_each_tree():
    X, y = numbers(300)
    X[:, 1] = np.digitize(X[:, 1], np.linspace(-1, 1, 9))
    X[::7, :2] = np.nan
    model = fit(X, np.digitize(y, [-1, 1]), objective="softmax", categorical=[1])
    forest = trees(model)
    leaves = np.array([[walk(nodes, row) for nodes in forest] for row in X])
    margins = np.tile(model._engine.forest.base, (len(X), 1))
    for index, nodes in enumerate(forest):
        margins[:, index % 3] += [nodes[leaf]["value"] for leaf in leaves[:, index]]
    assert_array_equal(model.predict(X, "leaf"), leaves)
    assert_array_equal(model.predict(X, "margin"), margins)
    assert_allclose(model.predict(X), softmax(margins, axis=1), rtol=1e-14)
    assert_array_equal(model.predict(X, "label"), margins.argmax(axis=1))


def test_probabilities_are_accurate_at_any_margin():
    X, y = numbers(2001)
    model, offset = fit(X, y > 0), np.linspace(-700, 700, 2001)
    assert_allclose(
        model.predict(X, offset=offset),
        expit(model.predict(X, "margin", offset=offset)),
        rtol=1e-14,
    )


@pytest.mark.parametrize("kind", ["gain", "cover", "count"])
def test_importance_adds_up_the_splits(kind):
    model = fit(*numbers())
    splits = [node | {"count": 1} for nodes in trees(model) for node in nodes if node["left"]]
    totals = {f"x{i}": sum(node[kind] for node in splits if node["feature"] == i) for i in range(4)}
    assert model.importance(kind) == pytest.approx(totals)


def test_a_model_cannot_be_changed_through_what_it_returns():
    X, y = numbers()
    model = fit(X, y > 0, valid=(X, y > 0))
    model.params.clear()
    model.history["valid"].clear()
    model.classes[:] = False
    assert model.params["max_depth"] == 6
    assert len(model.history["valid"]["logloss"]) == 10
    assert model.predict(X, "label").any()


def test_many_threads_may_predict_at_once():
    X, y = numbers(20_000)
    model = pickle.loads(pickle.dumps(fit(X, y)))
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(model.predict, [X] * 12))
    assert_array_equal(results, [model.predict(X, n_jobs=1)] * 12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "proba"}, "output is 'proba'"),
        ({"output": "label"}, "model of classes"),
        ({"rounds": 11}, "from 0 to 10"),
        ({"offset": [1]}, "offset has 1 values"),
    ],
)
def test_a_bad_request_is_named(options, message):
    X, y = numbers()
    with pytest.raises(ValueError, match=message):
        fit(X, y).predict(X, **options)


def test_build_info():
    info = gw.build_info()
    assert list(info) == ["version", "isa", "openmp", "threads"]
    assert info["version"] == gw.__version__
