import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import gradwood as gw
from problems import random_problem
from reference_booster import ReferenceBooster
from samples import every_method, mixed, numbers, trees

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "colsample_bynode": 1.0}
needs_a_reference_for_gaps = pytest.mark.skipif(
    sklearn.__version__.startswith(("1.6.", "1.7.")), reason="its trees split gaps otherwise"
)


@pytest.mark.parametrize("seed", range(24))
def test_one_tree_on_all_the_rows_is_the_reference_booster_s(seed):
    X, y, _, drawn = random_problem(seed)
    rng = np.random.default_rng(seed)
    y, weight = y + rng.normal(size=len(y)), rng.uniform(0.5, 2, len(y))
    names = ("max_leaves", "leaf_penalty", "pruning", "min_child_weight", "min_samples_leaf")
    params = {name: drawn[name] for name in names if name in drawn} | {"max_depth": 7}
    weight /= weight.mean()
    ours = gw.ForestRegressor(**ONE_TREE, **params).fit(X, y, weight).predict(X)
    slow = ReferenceBooster(
        n_estimators=1, learning_rate=1, reg_lambda=0, grow_policy="lossguide", **params
    )
    assert_allclose(ours, slow.margins(X, y, weight), atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
@needs_a_reference_for_gaps
def test_classes_are_split_by_gini_s_criterion(seed):
    X, _, _, _ = random_problem(seed)
    rng = np.random.default_rng(seed)
    y, weight = rng.integers(0, 2 + seed % 5, len(X)), rng.uniform(0.5, 2, len(X))
    params = {"max_depth": 4, "min_samples_leaf": 5}
    ours = gw.ForestClassifier(**ONE_TREE, **params).fit(X, y, weight)
    theirs = DecisionTreeClassifier(**params).fit(X, y, weight)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("least", [3, 16])
@pytest.mark.parametrize("classes", [0, 2, 6])
@needs_a_reference_for_gaps
def test_nodes_of_every_size_and_width_split_as_scikit_learn_s(classes, least):
    rng = np.random.default_rng(classes)
    X = np.float32(rng.integers(0, [2] * 6 + [40] * 7, (500, 13)))
    X[:, 5:9][rng.random((500, 4)) < 0.2] = np.nan
    y = rng.integers(0, classes, 500) if classes else rng.normal(size=500)
    weight, params = rng.uniform(0.5, 2, 500), {"max_depth": 9, "min_samples_leaf": least}
    make = (
        (gw.ForestClassifier, DecisionTreeClassifier)
        if classes
        else (gw.ForestRegressor, DecisionTreeRegressor)
    )
    ours, theirs = make[0](**ONE_TREE, **params), make[1](**params)
    ours, theirs = (
        getattr(tree.fit(X, y, weight), "predict_proba", tree.predict)(X) for tree in (ours, theirs)
    )
    assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("indicators", [2, 9, 150])
@pytest.mark.parametrize("classes", [0, 2, 11])
def test_indicators_split_as_scikit_learn_s(classes, indicators):
    rng = np.random.default_rng(classes)
    levels = rng.permutation([2] * indicators + [3, 5, 9, 10, 200])  # some share a byte
    X = np.float32(rng.integers(0, levels, (900, len(levels))))
    y = rng.integers(0, classes, 900) if classes else rng.normal(size=900)
    weight, params = rng.uniform(0.5, 2, 900), {"min_samples_leaf": 9}
    if classes:
        ours = gw.ForestClassifier(**ONE_TREE, **params).fit(X, y, weight).predict_proba(X)
        theirs = DecisionTreeClassifier(**params).fit(X, y, weight).predict_proba(X)
    else:
        ours = gw.ForestRegressor(**ONE_TREE, **params).fit(X, y, weight).predict(X)
        theirs = DecisionTreeRegressor(**params).fit(X, y, weight).predict(X)
    assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "params", [{}, {"colsample_bytree": 0.6}, {"monotone_constraints": {0: 1}}]
)
def test_tallies_that_are_handed_down_are_those_of_the_rows(form, params):
    rng = np.random.default_rng(0)
    X = rng.integers(1, [900, 400, 3, 5, 12, 30, 30], (6000, 7)).astype(float)
    X[:, 5:] *= rng.random((6000, 2)) < 0.03
    X[rng.random(X.shape) < 0.01] = np.nan
    y = np.nansum(X / np.nanstd(X, axis=0), axis=1) + rng.normal(size=6000)
    params |= {"colsample_bynode": 1.0, "min_samples_leaf": 20, "categorical": [1, 4]}
    handed, added = (  # with a limit on the leaves, each node adds up its own rows
        gw.ForestRegressor(n_estimators=3, max_bin=1000, max_leaves=leaves, **params)
        for leaves in (None, 10**6)
    )
    assert_allclose(handed.fit(form(X), y).predict(X), added.fit(form(X), y).predict(X))


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("missing", [np.nan, 0])
def test_sparse_and_dense_copies_give_the_same_forest(classes, missing):
    rng = np.random.default_rng(0)
    X = rng.integers(-3, 9, (3000, 60)) * (rng.random((3000, 60)) < np.linspace(0.002, 0.1, 60))
    y = X.sum(axis=1) % (classes or 99)
    make = gw.ForestClassifier if classes else gw.ForestRegressor
    forest = make(n_estimators=3, missing=missing, categorical=[5, 30])
    assert trees(forest.fit(sparse.csr_array(X), y).model_) == trees(forest.fit(X, y).model_)


@every_method
@pytest.mark.parametrize("labels", ["numbers", "classes"])
def test_threads_never_change_a_forest(labels, method):
    frame, y = mixed(2000)
    make = gw.ForestRegressor if labels == "numbers" else gw.ForestClassifier
    y = y if labels == "numbers" else np.digitize(y, [3] if method else [2, 3, 4])
    one, three = (make(n_estimators=13, n_jobs=n, **method).fit(frame, y) for n in (1, 3))
    assert one.model_._engine.to_bytes() == three.model_._engine.to_bytes()
    assert one.oob_score_ == three.oob_score_ > 0.8


@pytest.mark.parametrize("levels", [5, 300])
def test_out_of_bag_predictions_are_those_of_the_trees_that_lack_the_row(levels):
    frame, y = mixed(3000)
    frame["shop"] = (np.arange(3000) % levels).astype(str)
    forest = gw.ForestRegressor(n_estimators=1, max_bin=1000).fit(
        frame, y := y + np.arange(3000) % 5
    )
    is_out = ~np.isnan(forest.oob_prediction_)
    assert is_out.mean() == pytest.approx(np.exp(-1), abs=0.03)
    assert_allclose(forest.oob_prediction_[is_out], forest.predict(frame)[is_out])
    assert forest.oob_score_ == pytest.approx(forest.score(frame[is_out], y[is_out]))
    assert np.isclose(forest.predict(frame), y)[~is_out].mean() > 0.98


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("params", [{}, {"leaf_penalty": 0.4}, {"max_leaves": 40}])
def test_trees_are_the_same_without_the_out_of_bag_score(classes, params):
    rng = np.random.default_rng(classes)
    X = sparse.csr_array(rng.integers(1, 9, (1500, 8)) * (rng.random((1500, 8)) < [0.9, 0.02] * 4))
    y = X.sum(axis=1) % (classes or 99)
    make = gw.ForestClassifier if classes else gw.ForestRegressor
    on, off = (make(n_estimators=3, oob_score=flag, **params).fit(X, y) for flag in (True, False))
    assert trees(on.model_) == trees(off.model_)
    assert not hasattr(off, "oob_score_")


@pytest.mark.parametrize("classes", [0, 2, 6])
@needs_a_reference_for_gaps
def test_a_full_tree_has_scikit_learn_s_thresholds_and_gains(classes):
    rng = np.random.default_rng(classes)
    X = np.append(rng.permutation(199), np.nan)[:, None]  # one column, so that no features tie
    y = rng.integers(0, classes, 200) if classes else rng.normal(size=200)
    weight = rng.uniform(0.5, 2, 200)
    weight /= weight.mean()
    ours = (gw.ForestClassifier if classes else gw.ForestRegressor)(**ONE_TREE).fit(X, y, weight)
    theirs = (DecisionTreeClassifier if classes else DecisionTreeRegressor)().fit(X, y, weight)
    between = np.append(np.arange(-1, 200, 0.5) + 0.25, np.nan)[:, None]
    assert_allclose(ours.predict(between), theirs.predict(between), atol=1e-9)
    # For two classes, the loss is of one indicator and not of both.
    tree, share = theirs.tree_, 1 / (4 if classes == 2 else 2)
    losses, is_split = share * tree.impurity * tree.weighted_n_node_samples, tree.children_left > 0
    gains = (losses - losses[tree.children_left] - losses[tree.children_right])[is_split]
    discounted = np.maximum(gains / 100, gains - losses[0] / 200 * 2 * np.log(64))
    assert sum(ours.model_.importance().values()) == pytest.approx(discounted.sum(), rel=1e-4)


def test_digits_are_learnt_as_well_as_by_scikit_learn(tmp_path):
    X, y = load_digits(return_X_y=True)
    ours = gw.ForestClassifier().fit(X[::2], y[::2])
    theirs = RandomForestClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert ours.score(X[1::2], y[1::2]) > theirs - 0.01
    assert ours.oob_score_ == pytest.approx(theirs, abs=0.02)
    ours.save(tmp_path / "m.gw")
    loaded = gw.ForestClassifier.load(tmp_path / "m.gw")
    assert_array_equal(loaded.predict_proba(X), ours.predict_proba(X))
    assert_allclose(loaded.predict_proba(X).sum(axis=1), 1)
    assert (loaded.model_.n_trees, hasattr(loaded, "oob_score_")) == (100, False)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_hard_voting_counts_whole_votes(cuts):
    X, y = numbers()
    soft, hard = (
        gw.ForestClassifier(n_estimators=5, max_depth=2, voting=voting)
        .fit(X, np.digitize(y, cuts))
        .predict_proba(X)
        * 10
        for voting in ("soft", "hard")
    )
    assert_allclose(hard, hard.round(), atol=1e-9)
    assert abs(soft - soft.round()).max() > 0.1


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_pure_and_mixed_leaves_hold_the_shares_of_their_rows(voting):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 20, (600, 2)), rng.integers(0, 7, 600)  # equal rows make mixed leaves
    weight = rng.choice([0.5, 1.5], 600)
    forest = gw.ForestClassifier(**ONE_TREE, voting=voting).fit(X, y, weight)
    leaves = forest.model_.predict(X, "leaf")[:, 0]
    sums = (leaves[:, None] == leaves) @ (np.eye(7)[y] * weight[:, None])
    assert 0.1 < np.mean((sums > 0).sum(axis=1) == 1) < 0.9
    if voting == "hard":
        sums = sums == sums.max(axis=1, keepdims=True)
    assert_allclose(forest.predict_proba(X), sums / sums.sum(axis=1, keepdims=True))


def test_a_node_takes_no_more_room_for_many_classes():
    X, _ = numbers(3000)
    forest = gw.ForestClassifier(**ONE_TREE).fit(X, np.arange(3000) % 40)
    engine = forest.model_._engine
    assert len(engine.to_bytes()) < 60 * len(engine.forest.tree(0)["left"])


def test_a_column_of_unique_ids_does_little_harm():
    X, y = numbers(4000)
    frame = pd.DataFrame(X).assign(id=np.arange(4000).astype(str))
    assert (
        gw.ForestRegressor(n_estimators=20)
        .fit(frame[:3000], y[:3000])
        .score(frame[3000:], y[3000:])
        > 0.88
    )


def test_rows_of_weight_zero_one_row_and_a_very_deep_tree():
    X, y = numbers()
    weight = np.arange(400) % 4 > 0
    forest = gw.ForestRegressor(n_estimators=5)
    expected = forest.fit(X[weight], y[weight]).predict(X)
    assert_array_equal(forest.fit(X, y, weight).predict(X), expected)
    assert np.isnan(forest.oob_prediction_[::4]).all()
    assert forest.fit([[1]], [7]).predict([[5]]) == 7
    chain = gw.ForestRegressor(**ONE_TREE).fit(sparse.eye(1500), np.arange(1500))
    assert_allclose(chain.predict(sparse.eye(1500)), np.arange(1500), atol=1e-6)


def test_a_callback_that_stops_leaves_the_mean_of_the_trees_so_far():
    X, y = numbers()
    stopped = gw.ForestRegressor(callbacks=[lambda progress: progress.round == 3]).fit(X, y)
    assert_array_equal(stopped.predict(X), gw.ForestRegressor(n_estimators=3).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="mean of all its trees"):
        stopped.model_.predict(X, rounds=2)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"tree_method": "exact"}, "needs tree_method='hist'"),
        ({"monotone_constraints": {0: 1}}, "needs 2 classes"),
        ({"bootstrap": False, "oob_score": True}, "rows to be left out"),
        ({"max_features": 2}, "use colsample_bynode"),
    ],
)
def test_what_a_forest_cannot_honour_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        gw.ForestClassifier(**params).fit([[0], [1], [2]], [0, 1, 2])


@pytest.mark.parametrize(
    ("levels", "rows", "least"), [(60, 350, 0.9), (100, 2000, 0.97), (200, 1200, 0.9)]
)
def test_many_telling_categories_are_learnt(levels, rows, least):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, levels, 2 * rows)
    X, y = np.column_stack([codes, rng.normal(size=2 * rows)]), rng.normal(size=levels)[codes]
    y += rng.normal(size=2 * rows) / 10
    assert (
        gw.ForestRegressor(categorical=[0]).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])
        > least
    )


def test_a_full_tree_fits_every_row_despite_outliers_and_useless_draws():
    X, _ = numbers(2000)
    y = np.where(np.arange(2000) < 20, 1e9, X[:, 0] + X[:, 1])
    assert_allclose(gw.ForestRegressor(**ONE_TREE).fit(X, y).predict(X)[20:], y[20:], atol=1e-4)
    lucky = gw.ForestClassifier(n_estimators=1, bootstrap=False, colsample_bynode=0.1)
    assert (
        lucky.fit((5 * X).round(), np.arange(2000) % 2).score((5 * X).round(), np.arange(2000) % 2)
        > 0.995
    )


def test_different_sparse_rows_are_never_merged():
    rng = np.random.default_rng(0)
    X = -1.0 * (rng.random((4000, 42)) < 0.01)
    X[:, :2] = rng.integers(0, 40, (4000, 2))
    X[2:40] = -np.eye(42)[2:40]
    X[2:40, 0] = np.arange(2, 40)  # a value that is also the position of the row's one rare entry
    forest, y = gw.ForestClassifier(n_estimators=2), rng.integers(0, 2, 4000)
    assert trees(forest.fit(sparse.csr_array(X), y).model_) == trees(forest.fit(X, y).model_)


@pytest.mark.parametrize("is_by_class", [True, False])
def test_a_heavier_class_is_predicted_more_often(is_by_class):
    (X, y), new = numbers(1500), numbers(4000, seed=1)[0]
    y = (y + np.random.default_rng(1).normal(size=1500) > 1.5).astype(int)

    def share(weights):
        forest = gw.ForestClassifier(class_weight=dict(enumerate(weights)) if is_by_class else None)
        return forest.fit(X, y, None if is_by_class else np.take(weights, y)).predict(new).mean()

    assert 1.5 * share([50, 1]) < share([1, 1]) < share([1, 3]) < share([1, 50]) / 1.2


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_gain_is_measured_on_the_rows_that_the_tree_left_out(classes):
    X, y = numbers(200)
    y = np.digitize(y, np.linspace(-1, 1, classes + 1)[1:-1]) if classes else y
    kind = gw.ForestClassifier if classes else gw.ForestRegressor
    forest = kind(n_estimators=1, bootstrap=False, subsample=0.6, max_depth=1).fit(X, y)
    left_out = forest.oob_decision_function_ if classes else forest.oob_prediction_[:, None]
    is_drawn, is_left = np.isnan(left_out[:, 0]), forest.model_.predict(X, "leaf")[:, 0] == 1
    values = np.eye(classes)[y] if classes > 2 else y[:, None]
    drawn, others = (
        values[x & is_left].mean(axis=0) - values[x & ~is_left].mean(axis=0)
        for x in (is_drawn, ~is_drawn)
    )
    sizes = np.bincount(is_left[is_drawn])
    expected = drawn @ others / 2 / (1 / sizes).sum()
    assert sum(forest.model_.importance().values()) == pytest.approx(expected)
