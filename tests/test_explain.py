from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier

import gradwood as gw
from problems import random_problem
from samples import fit, mixed, numbers, trees


def expectation(nodes, row, known, node=0):
    split = nodes[node]
    if not (left := split["left"]):
        return np.array(split["all_values"] or split["value"])
    if (feature := split["feature"]) not in known:
        sides = [expectation(nodes, row, known, child) for child in (left, left + 1)]
        return np.average(sides, axis=0, weights=[nodes[left]["cover"], nodes[left + 1]["cover"]])
    value, codes = row[feature], split["categories"]
    is_left = (
        split["missing_left"]
        if np.isnan(value)
        else value in codes
        if codes
        else value < split["threshold"]
    )
    return expectation(nodes, row, known, left + (not is_left))


def enumerated(model, row, players=None):
    """Shapley values and interaction indices from their definitions, for each output."""
    players = players or range(len(row))  # of each feature
    base, width = np.array(model._engine.forest.base), max(players) + 1
    subsets = [frozenset(s) for size in range(width + 1) for s in combinations(range(width), size)]
    worth = {known: base.copy() for known in subsets}
    for index, nodes in enumerate(trees(model)):
        for known in subsets:
            worth[known][... if nodes[0]["all_values"] else index % len(base)] += expectation(
                nodes, row, {feature for feature, x in enumerate(players) if x in known}
            )

    def share(size, others):
        return factorial(size) * factorial(others - size) / factorial(others + 1)

    values, pairs = np.zeros((width + 1, len(base))), np.zeros((width + 1, width + 1, len(base)))
    values[-1] = worth[frozenset()]
    for known in subsets:
        for i in set(range(width)) - known:
            gain = worth[known | {i}] - worth[known]
            values[i] += share(len(known), width - 1) * gain
            for j in set(range(width)) - known - {i}:
                beside = worth[known | {i, j}] - worth[known | {j}]
                pairs[i, j] += share(len(known), width - 2) * (beside - gain) / 2
    pairs[np.diag_indices(width + 1)] = values - pairs.sum(axis=1)
    return values.T.squeeze(), pairs.T.squeeze()


@pytest.mark.parametrize("seed", range(16))
def test_values_and_interactions_equal_enumeration(seed):
    X, y, weight, params = random_problem(seed)
    if seed % 4 == 3:
        model = (
            gw.ForestClassifier(n_estimators=2, max_depth=6, categorical=[2])
            .fit(X, y.astype(int) % 3)
            .model_
        )
    else:
        model = fit(X, y, weight=weight, **params | {"max_depth": 6})
    X[0, ::2] = np.nan
    values, pairs = model.explain(X), model.explain(X, interactions=True)
    for row in (0, 70, 149):
        expected, expected_pairs = enumerated(model, X[row])
        assert_allclose(values[row], expected, atol=1e-12)
        assert_allclose(pairs[row], expected_pairs, atol=1e-12)


@pytest.mark.parametrize("kind", ["boosted", "forest", "classes", "chain"])
def test_values_add_up_to_the_margin_of_large_trees(kind):
    X, y = numbers(3000, 40)
    if kind == "boosted":
        model = fit(X, y, max_depth=12, n_estimators=20)
    elif kind == "chain":
        X = sparse.eye(400, format="csr")
        model = gw.ForestRegressor(n_estimators=2).fit(X, np.sin(np.arange(400))).model_
    else:
        forest = gw.ForestRegressor if kind == "forest" else gw.ForestClassifier
        model = forest(n_estimators=4).fit(X, np.arange(3000) % 3).model_
    values = model.explain(X[:200])
    assert_allclose(values.sum(axis=-1), model.predict(X[:200], "margin"), atol=1e-10)
    assert_array_equal(values, model.explain(X[:200], n_jobs=1))
    assert_allclose(model.explain(X[:3], interactions=True).sum(axis=-1), values[:3], atol=1e-10)


def test_columns_match_by_name_and_an_offset_joins_the_bias():
    frame, y = mixed()
    offset = np.linspace(0, 1, len(y))
    model = fit(frame.assign(flat=1), y, offset=offset)
    shuffled = frame.assign(flat=2, town=frame["town"].replace("a", "new")).iloc[:, ::-1]
    values = model.explain(shuffled, offset=offset)
    assert_allclose(values.sum(axis=1), model.predict(shuffled, offset=offset))
    assert_allclose(model.explain(shuffled, True, offset=offset).sum(axis=2), values, atol=1e-12)
    assert not values[:, 4].any()


def test_a_linear_model_is_refused():
    with pytest.raises(ValueError, match="explain needs a model of trees"):
        gw.LinearRegressor().fit(*numbers()).model_.explain(numbers()[0])


@pytest.mark.parametrize("params", [{}, {"preset": "plain"}, {"n_estimators": 50}], ids=str)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_bias_is_the_mean_margin_even_for_a_rare_class(params, is_weighted):
    X, y = numbers(3000)
    weight = 1 + is_weighted * (X[:, 0] > 0)
    model = gw.train(gw.Dataset(X, y > 2.5, weight), **params)
    mean = np.average(model.predict(X, "margin"), weights=weight)
    assert model.explain(X[:1])[0, -1] == pytest.approx(mean, abs=0.03)


@pytest.mark.parametrize(
    "estimator",
    [
        gw.ForestRegressor(),
        gw.ForestClassifier(),
        gw.ForestClassifier(oob_score=False),
        gw.BoostedRegressor(),
        gw.BoostedClassifier(),
        gw.BoostedRegressor(n_estimators=100),
        gw.BoostedClassifier(n_estimators=100),
        gw.BoostedRegressor(preset="plain"),
        gw.BoostedClassifier(preset="plain"),
        gw.ForestRegressor(bootstrap=False),
        gw.ForestClassifier(bootstrap=False),
    ],
    ids=repr,
)
def test_importance_does_not_favour_columns_with_many_splits(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"real": rng.integers(2, size=2000), "noise": rng.normal(size=2000)})
    X = X.assign(number=np.arange(2000), id=pd.Categorical(rng.integers(500, size=2000)))
    y = 0.6 * X["real"] + rng.normal(size=2000)
    assert estimator.fit(X, y > 0 if is_classifier(estimator) else y).feature_importances_[0] > 0.6
