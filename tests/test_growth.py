import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from problems import random_problem
from reference_booster import ReferenceBooster, derivatives
from samples import METHODS, every_method, fit, numbers, stump, trees


@pytest.mark.parametrize("seed", range(60))
def test_matches_the_reference_booster(seed):
    X, y, weight, params = random_problem(seed)
    expected = ReferenceBooster(**params).margins(X, y, weight)
    for method in METHODS.values():
        finest = {"sketch_eps": 1e-6} if "proposal" in method else {}
        margins = fit(X, y, weight=weight, **params, **method, **finest).predict(X, "margin")
        assert_allclose(margins, expected, atol=1e-7, err_msg=str(method))


def test_best_first_growth_of_many_leaves_matches_the_reference_booster():
    X, y = numbers(250, 2)
    params = {"n_estimators": 1, "max_depth": None, "max_leaves": 40, "grow_policy": "lossguide"}
    model = fit(X, y, **params)
    assert len(trees(model)[0]) == 79
    assert_allclose(model.predict(X), ReferenceBooster(**params).margins(X, y), atol=1e-9)


@pytest.mark.parametrize("objective", ["squared_error", "logistic"])
def test_narrow_cells_match_the_reference_booster(objective):
    """Over 65,535 rows, so that the cells are drained more than once."""
    X, y = numbers(70_000, 3)
    X, y = X.round(), y if objective == "squared_error" else (y > 0) * 1.0
    params = {"objective": objective, "n_estimators": 3, "max_depth": 2}
    margins = fit(X, y, n_jobs=1, **params).predict(X, "margin")
    assert_allclose(margins, ReferenceBooster(**params).margins(X, y), atol=1e-10)


@pytest.mark.parametrize("columns", [1, 2, 3, 5, 17, 32, 33, 70])
def test_every_column_of_any_width_is_searched(columns):
    X = np.random.default_rng(columns).integers(0, 200, (600, columns))
    for feature in range(columns):
        y = (X[:, feature] > 77) * 2.5
        assert_allclose(stump(X, y).predict(X), y, atol=1e-12)


@every_method
def test_post_pruning_keeps_a_weak_split_above_a_strong_one(method):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 25 + [[0, 0]])
    y = (X[:, 0] ^ X[:, 1]) * 1.5
    sizes = [len(trees(fit(X, y, leaf_penalty=1, pruning=p, **method))[0]) for p in ("post", "pre")]
    assert sizes == [7, 1]


def test_gain_and_cover_follow_the_formulas():
    X, y = (np.repeat(x, 100, axis=0) for x in ([[0], [0], [1], [1], [1]], [1.0, 2, 6, 7, 9]))
    root, left, _ = trees(stump(X, y, reg_lambda=200))[0]
    by_chance = 500 * y.var() / root["cover"] * np.log(64)
    assert root["gain"] == pytest.approx(100 * (7**2 / 4 + 7**2 / 5) / 2 - by_chance)
    assert (np.float32(root["threshold"]), root["cover"], left["cover"]) == (0.5, 500, 200)


@pytest.mark.parametrize("objective", ["squared_error", "logistic"])
def test_no_leaf_is_below_min_samples_leaf(objective):
    X, y = numbers(40_000)
    weight = np.random.default_rng(0).uniform(0.1, 5, len(y)) if objective == "logistic" else None
    model = fit(
        X,
        (y > 0) * 1,
        weight=weight,
        objective=objective,
        min_samples_leaf=20,
        max_depth=10,
        n_estimators=3,
    )
    assert min(np.unique(t, return_counts=True)[1].min() for t in model.predict(X, "leaf").T) == 20


@every_method
def test_rows_left_out_of_a_sample_still_get_their_margins(method):
    X, y = numbers(2000)
    seen = []

    def objective(y, margin):
        seen.append(margin)
        return derivatives("squared_error", y, margin)

    model = fit(X, y, objective=objective, subsample=0.5, **method)
    assert_array_equal(seen[-1], model.predict(X, rounds=9))
    covers = [tree[0]["cover"] for tree in trees(model)]
    assert all(900 < cover < 1100 for cover in covers)
    assert len(set(covers)) > 5


@every_method
def test_a_sample_of_no_rows_adds_nothing(method):
    X, y = numbers(20)
    assert_allclose(fit(X, y, subsample=1e-9, reg_lambda=0, **method).predict(X), y.mean())


@pytest.mark.parametrize(
    ("name", "in_tree", "in_level"),
    [
        ("colsample_bytree", {1}, {1}),
        ("colsample_bylevel", {2}, {1}),
        ("colsample_bynode", {3}, {2}),
    ],
)
@every_method
def test_columns_are_sampled_at_their_scope(name, in_tree, in_level, method):
    model = fit(*numbers(2000, 10), max_depth=2, n_estimators=20, **{name: 0.1}, **method)
    used = [[node["feature"] for node in tree if node["left"]] for tree in trees(model)]
    assert {max(len(set(features)) for features in used)} == in_tree
    assert {max(len(set(features[1:])) for features in used)} == in_level
    assert len({features[0] for features in used}) > 5


@every_method
def test_a_very_deep_tree_fits_every_row(method):
    X = np.arange(200.0)[:, None]
    y = 1.5 * (-1.0) ** np.arange(200)
    assert_allclose(stump(X, y, max_depth=None, **method).predict(X), y)


def test_histograms_over_the_memory_budget_are_rebuilt():
    """Two thousand useless columns make each histogram too large for every leaf to hold one."""
    X, y = numbers(600, 2)
    copies = np.column_stack([X, np.tile(X[:, :1], 2000)])
    params = {"n_estimators": 1, "grow_policy": "lossguide", "max_leaves": 70}
    assert_array_equal(fit(copies, y, **params).predict(copies), fit(X, y, **params).predict(X))


def test_among_many_levels_the_strongest_are_split_off():
    level = np.repeat(np.arange(500), 4)
    y = np.where(level % 25 == 7, 10.0, 0) + np.random.default_rng(0).normal(size=len(level))
    for sign in (1, -1):
        root = trees(stump(level[:, None], sign * y, categorical=[0]))[0][0]
        assert root["categories"] == list(range(7, 500, 25))


@pytest.mark.parametrize(
    ("rows", "least", "is_picked"), [(10, 1, False), (11, 1, True), (10, 0, True)]
)
def test_among_many_levels_a_light_one_is_not_singled_out(rows, least, is_picked):
    level = np.r_[np.repeat(np.arange(40), 50), [40, 41] * rows]
    y = np.select([level == 40, level == 41, level == 3], [9.0, -9.0, 5.0])
    root = trees(stump(level[:, None], y, categorical=[0], min_child_weight=least))[0][0]
    assert root["categories"] == [3] + [40] * is_picked
