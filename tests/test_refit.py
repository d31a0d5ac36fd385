import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from gradwood import optim
from reference_rules import RULES
from samples import fit, numbers, trees

X, y = numbers(3000)
NEW, TRUTH = numbers(3000, seed=1)


def splits(model):
    return [[node | {"value": 0} for node in tree] for tree in trees(model)]


def test_it_reaches_the_ridge_solution_on_the_leaves():
    model = fit(X, y, n_estimators=4, max_depth=2)
    Z = np.column_stack([np.eye(7)[leaves] for leaves in model.predict(X, "leaf").T])
    Z, residuals = Z - Z.mean(0), y - model.predict(X)
    change = np.linalg.solve(Z.T @ Z + 300 * np.eye(28), Z.T @ residuals)
    rounds = iter(range(0, -999, -1))  # so that the last epoch is the best
    refitted = model.refit(
        gw.Dataset(X, y),
        valid=(X, y),
        validation_fraction=None,
        eval_metric=lambda *_: next(rounds),
        optimizer=optim.Adagrad(0.3),
        batch_size=None,
        epochs=500,
        reg_lambda=300,
    )
    assert_allclose(
        refitted.predict(X) - model.predict(X), Z @ change + residuals.mean(), atol=1e-4
    )


@pytest.mark.parametrize("optimizer", [rule.__name__.lower() for rule in RULES])
def test_it_follows_drift_and_keeps_the_splits(optimizer, tmp_path):
    model = fit(X, y, n_estimators=30, max_depth=3)
    before = trees(model)
    refitted = model.refit(gw.Dataset(NEW, 2 * TRUTH + 1), optimizer=optimizer)
    errors = [np.std(m.predict(X) - (2 * y + 1)) for m in (model, refitted)]
    assert errors[1] < 0.65 * errors[0]
    assert (trees(model), splits(refitted)) == (before, splits(model))
    refitted.save(tmp_path / "m.gw")
    loaded = gw.BoostedRegressor.load(tmp_path / "m.gw")
    assert_array_equal(loaded.predict(X), refitted.predict(X))
    assert loaded.model_.params["refit"]["epochs"] > 0


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_it_polishes_a_classifier_with_weights_and_offsets(cuts):
    labels, truth = (np.array(list("abc"))[np.digitize(x, cuts)] for x in (y, TRUTH))
    zeros = np.zeros((3000, 1 if len(cuts) == 1 else 3))
    data = gw.Dataset(X, labels, np.linspace(1, 2, 3000), offset=zeros)
    model = gw.train(data, preset="plain", n_estimators=5, max_depth=4)

    def surprise(model):
        p = model.predict(NEW, offset=zeros)
        return -np.log(
            (np.c_[1 - p, p] if p.ndim == 1 else p)[truth[:, None] == model.classes]
        ).mean()

    assert surprise(model.refit(data)) < 0.7 * surprise(model)


def test_it_returns_the_model_itself_when_validation_prefers_that():
    model = fit(X, y, n_estimators=60)
    assert model.refit(gw.Dataset(X, -y), valid=(NEW, TRUTH)) is model


@pytest.mark.parametrize(
    ("trained", "options", "message"),
    [
        ({}, {"max_depth": 3}, "no parameter 'max_depth'"),
        ({}, {"validation_fraction": None}, "needs rows to validate on"),
        ({"offset": y}, {}, "trained with offsets"),
        ({"objective": lambda y, margin: (margin - y, 1)}, {}, "built-in objective"),
    ],
)
def test_slips_are_named(trained, options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, **trained).refit(gw.Dataset(X, y), **options)


def test_a_few_rows_move_the_level_all_the_way():
    X, y = numbers()
    moved = fit(X, y, n_estimators=50).refit(gw.Dataset(X[:20], y[:20] + 10))
    assert moved.predict(X).mean() - y.mean() == pytest.approx(10, abs=0.3)


def test_it_does_not_stop_on_the_training_rows():
    model, data = fit(X, y), gw.Dataset(X, y)
    assert_array_equal(model.refit(data, valid=(X, y)).predict(NEW), model.refit(data).predict(NEW))


@pytest.mark.parametrize("seed", range(3))
def test_an_untuned_model_is_not_overfitted_to_its_own_rows(seed):
    X, y = numbers(1000)
    data = gw.Dataset(X, y + np.random.default_rng(seed + 5).normal(size=1000))
    model = gw.train(data)
    assert model.refit(data) is model


def test_other_rows_with_the_same_share_of_each_class_still_move_it():
    X, y = numbers(1000)
    is_high = y > np.median(y)
    model = gw.train(gw.Dataset(X, is_high), objective="logistic")
    assert np.mean((model.refit(gw.Dataset(X, ~is_high)).predict(X) > 0.5) != is_high) > 0.7
