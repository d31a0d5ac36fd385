"""Boosted trees that serve all the outputs at once."""

import json

import numpy as np
import onnxruntime
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import gradwood as gw
from gradwood._model.trees import trees_of
from samples import fit, trees


def mixture(*shapes):
    return [{"shape": shape, "weight": 1 / len(shapes), "pace": 1} for shape in shapes]


def targets(rows=900, outputs=9, seed=0):
    """They depend on the same two terms."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5)).astype(np.float32)
    terms = np.column_stack([np.tanh(2 * X[:, 0]), X[:, 1] * (X[:, 2] > 0)])
    mix = np.random.default_rng(9).normal(size=(2, outputs))
    return X, terms @ mix + rng.normal(size=(rows, outputs))


def has_vectors(model):
    return {len(tree.all_values) > 0 for tree in trees_of(model._engine.forest)}


@pytest.fixture(scope="module", params=[("vector",), ("vector_shallow", "shallow")], ids=str)
def classifier(request):
    X, Y = targets(outputs=4)
    params = {"objective": "softmax", "mixture": mixture(*request.param), "n_estimators": 4}
    return fit(X, Y.argmax(axis=1), **params), gw.Dataset(X, Y.argmax(axis=1)), X


def test_a_leaf_has_each_output_s_own_newton_step():
    X, Y = targets()
    weight = np.arange(len(X)) % 3 + 1.0
    params = {"mixture": mixture("vector"), "max_depth": 1, "reg_lambda": 5, "learning_rate": 0.5}
    model = fit(X, Y, weight=weight, n_estimators=2, **params)
    margins = np.tile(np.average(Y, axis=0, weights=weight), (len(X), 1))
    assert model.n_trees == 6
    for split, left, right in trees(model):
        is_left = X[:, split["feature"]] < split["threshold"]
        sums = weight[:, None] * (Y - margins)
        parent = sums.sum(axis=0) / (weight.sum() + 5)
        for leaf, rows in ((left, is_left), (right, ~is_left)):
            cover = weight[rows].sum()
            own = sums[rows].sum(axis=0) / (cover + 5)
            drawn = parent + (own - parent) * cover / (cover + 100 * weight.mean())
            assert_allclose(leaf["all_values"], drawn / 2, rtol=2**-8)
            margins[rows] += leaf["all_values"]
    assert_allclose(model.predict(X), margins, atol=1e-12)


def test_targets_count_alike_in_any_units():
    X, Y = targets()
    units, params = 4.0 ** np.arange(9), {"mixture": mixture("vector"), "max_depth": 2}
    splits = [
        [(node["feature"], node["threshold"]) for node in trees(fit(X, labels, **params))[0]]
        for labels in (Y, Y * units)
    ]
    assert splits[0] == splits[1]


def test_the_untuned_fit_takes_them_where_outputs_share_their_signal():
    (X, Y), (new, new_Y) = targets(2000, 12), targets(3000, 12, seed=1)
    model = gw.train(gw.Dataset(X, Y))
    rival = gw.train(gw.Dataset(X, Y), learning_rate=0.05)
    assert True in has_vectors(model)
    assert has_vectors(rival) == {False}
    assert np.std(model.predict(new) - new_Y) < np.std(rival.predict(new) - new_Y)


def test_the_untuned_fit_still_learns_classes_that_each_have_a_column_of_their_own():
    X = np.random.default_rng(0).normal(size=(4000, 10))
    y = (X > 1).argmax(axis=1)
    losses = [
        log_loss(
            y[2000:], gw.BoostedClassifier(**x).fit(X[:2000], y[:2000]).predict_proba(X[2000:])
        )
        for x in ({}, {"preset": "plain"})
    ]
    assert losses[0] < 1.05 * losses[1]


@pytest.mark.parametrize("as_labels", [False, True])
def test_an_output_with_a_signal_of_its_own_is_not_given_up_for_the_others(as_labels):
    X, Y = targets(4000, 20)
    Y[:, 0] = (X[:, 3] > 1.2) & (X[:, 4] > 0.3)
    Y = Y > 0 if as_labels else Y
    data = gw.Dataset(X[:1500], Y[:1500])
    model = gw.train(data, objective="logistic" if as_labels else "squared_error")
    assert has_vectors(model) == {False}
    assert np.mean((model.predict(X[1500:])[:, 0] - Y[1500:, 0]) ** 2) < 0.1 * np.var(Y[:, 0])


def test_a_small_target_is_learnt_beside_huge_ones():
    X, Y = targets(3000)
    Y[:, 0] = 1e-9 * X[:, 4]
    model = gw.train(gw.Dataset(X[:2000], Y[:2000]))
    assert np.std(model.predict(X[2000:])[:, 0] - Y[2000:, 0]) < 0.2e-9


def test_training_goes_on_to_the_same_bits(classifier, tmp_path):
    model, data, _ = classifier
    params = model.params | {"n_estimators": 2}
    gw.train(data, **params).save(tmp_path / "m.gw")
    assert trees(gw.train(data, init_model=tmp_path / "m.gw", **params)) == trees(model)


def test_shap_values_add_up_and_agree_with_the_walk_for_each_output(classifier):
    model, _, X = classifier
    values = model.explain(X[:70])
    assert_allclose(values.sum(axis=-1), model.predict(X[:70], "margin"), atol=1e-12)
    assert_allclose(values, model.explain(X[:70], interactions=True).sum(axis=-1), atol=1e-12)


def test_every_export_predicts_the_same(classifier, tmp_path):
    model, _, X = classifier
    model.to_onnx(tmp_path / "m.onnx", dtype="float32")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    [of_onnx] = session.run(["response"], {session.get_inputs()[0].name: X})
    model.to_xgboost(tmp_path / "m.json")
    of_xgboost = xgboost.Booster(model_file=tmp_path / "m.json").inplace_predict(X)
    for each in (of_onnx, of_xgboost):
        assert_allclose(each, model.predict(X), atol=1e-5)
    assert len(json.loads(model.to_json())["trees"]) == model.n_trees


def test_refit_moves_each_output_s_values():
    X, Y = targets(3000, 3)
    model = fit(X, Y, mixture=mixture("vector"), max_depth=3)
    moved = Y * [-1, 1, 0]
    refitted = model.refit(gw.Dataset(X[:2000], moved[:2000]))
    errors = [np.std(x.predict(X[2000:]) - moved[2000:], axis=0) for x in (model, refitted)]
    assert_array_equal(errors[1] < [0.9, 1.03, 0.5] * errors[0], True)


@pytest.mark.parametrize(
    "params", [{"objective": "absolute_error"}, {"monotone_constraints": {0: 1}}, {"outputs": 1}]
)
def test_what_they_cannot_follow_is_refused(params):
    X, Y = targets(outputs=params.pop("outputs", 3))
    with pytest.raises(ValueError, match="vector leaves need several outputs"):
        fit(X, Y.squeeze(), mixture=mixture("vector"), **params)


def test_the_untuned_fit_keeps_constraints_with_many_outputs():
    X, Y = targets(300)
    assert has_vectors(gw.train(gw.Dataset(X, Y), monotone_constraints={0: 1})) == {False}


@pytest.mark.parametrize("preset", ["fast", "auto"])
def test_a_few_classes_share_trees_on_a_small_table(preset):
    X, y = load_digits(n_class=5, return_X_y=True)
    data = gw.Dataset(X[::4], y[::4])
    params = {"objective": "softmax", "preset": preset}
    assert True in has_vectors(gw.train(data, **params))
    assert has_vectors(gw.train(data, reg_alpha=0.1, **params)) == {False}
