import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from problems import awkward_problem, random_problem
from reference_booster import ReferenceBooster
from reference_losses import LOSSES, ROW_BY_ROW, problem
from samples import every_method, fit, mixed, numbers, r2, trees

SIGNS = {0: 1, 1: -1}


def worst_turn(model, X, output="margin"):
    """The largest step against a constraint, along lines through the rows."""
    worst = 0
    for feature, sign in SIGNS.items():
        lines = np.repeat(X[:40], 120, axis=0)
        lines[:, feature] = np.tile(np.linspace(-3, 3, 120), 40)
        worst = max(
            worst,
            (-sign * np.diff(model.predict(lines, output).reshape(40, 120, -1), axis=1)).max(),
        )
    return worst


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


def paths(nodes, node=0, above=()):
    if not (left := nodes[node]["left"]):
        return [set(above)]
    return [
        path
        for child in (left, left + 1)
        for path in paths(nodes, child, (*above, nodes[node]["feature"]))
    ]


@every_method
@pytest.mark.parametrize("name", LOSSES)
def test_constraints_hold_with_every_finder_and_loss(name, method):
    X, y, group, params = problem(name)
    data = gw.Dataset(X := with_gaps(X), y, group=group)
    params |= {
        "preset": "plain",
        "n_estimators": 8,
        "min_child_weight": 0.1,
        "subsample": 0.8,
    } | method
    assert worst_turn(gw.train(data, **params), X) > 1e-3
    model = gw.train(
        data, monotone_constraints=SIGNS, interaction_constraints=[[0, 1], [1, 2]], **params
    )
    assert (
        worst_turn(model, X)
        == worst_turn(model, X, "margin" if name == "softmax" else "response")
        == 0
    )
    used = {frozenset(path) for nodes in trees(model) for path in paths(nodes)}
    assert all(path <= {0, 1} or path <= {1, 2} or path == {3} for path in used)
    assert frozenset({0, 1}) in used


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("seed", [seed for seed in range(30) if seed % 3])
def test_monotone_trees_are_the_reference_booster_s(seed, method):
    X, y, weight, params = (random_problem if method == "hist" else awkward_problem)(seed)
    X = np.nan_to_num(X)
    params |= {"monotone_constraints": [0, 1, -1, 0, 1], "leaf_penalty": 0.0}
    ours = fit(X, y, weight=weight, tree_method=method, **params).predict(X, "margin")
    assert_allclose(ours, ReferenceBooster(**params).margins(X, y, weight), atol=1e-6)


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_constraints_survive_refit_and_calibration(name):
    X, y, _, params = problem(name, 1500)
    model = fit(X[:300], y[:300], monotone_constraints=SIGNS, max_depth=4, **params)
    refitted = model.refit(gw.Dataset(X, y))
    assert refitted is not model
    assert worst_turn(refitted, X) == worst_turn(model.calibrate(gw.Dataset(-X, y)), X) == 0


@every_method
@pytest.mark.parametrize("make", [gw.ForestRegressor, gw.ForestClassifier])
def test_forests_keep_constraints(make, method):
    X, y, _, _ = problem("logistic", 1000)
    forest = make(
        n_estimators=8, monotone_constraints=SIGNS, interaction_constraints=[[0, 1, 2]], **method
    )
    assert worst_turn(forest.fit(X := with_gaps(X), y).model_, X) == 0
    assert all(
        path == {3} or 3 not in path for nodes in trees(forest.model_) for path in paths(nodes)
    )
    assert r2(y, forest.model_.predict(X)) > 0.3


def test_names_positions_and_a_list_agree_and_carry_over_to_more_rounds():
    X, y = numbers()
    frame = pd.DataFrame(X, columns=["a[0]", "b", "c", "d"])
    named = fit(
        frame, y, monotone_constraints={"a[0]": 1, "b": -1}, interaction_constraints=[["b", "c"]]
    )
    assert named.params["monotone_constraints"] == {"a[0]": 1, "b": -1}
    for signs in (SIGNS, np.array([1, -1, 0, 0])):
        half = fit(
            X, y, monotone_constraints=signs, interaction_constraints=[{2, 1}], n_estimators=5
        )
        assert_array_equal(
            fit(X, y, init_model=half, n_estimators=5).predict(X), named.predict(frame)
        )
    with pytest.raises(ValueError, match="trained without these monotone_constraints"):
        fit(X, y, init_model=fit(X, y), monotone_constraints=SIGNS)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotone_constraints": {"town": 1}}, "'town', whose categories are split as sets"),
        ({"monotone_constraints": {"sise": 1}}, "'sise', which is neither"),
        ({"monotone_constraints": [1, 0]}, "has 2 values, but X has 4"),
        ({"monotone_constraints": {"size": 2}}, "from -1 to 1"),
        ({"monotone_constraints": {"size": 1, 0: -1}}, "both name and position"),
        ({"interaction_constraints": ["size", "town"]}, "lists of names"),
        ({"interaction_constraints": [[0, 9]]}, "lists 9"),
    ],
)
def test_a_bad_constraint_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        fit(*mixed(), **params)
