import numpy as np
import optuna
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit

import gradwood as gw
from gradwood._data.rows import Rows
from gradwood._fit.folds import make_folds
from reference_losses import LOSSES, problem
from samples import every_method, fit, mixed, numbers

PLAIN = {"preset": "plain", "n_estimators": 10}


@every_method
@pytest.mark.parametrize("table", ["dense", "sparse"])
def test_each_fold_is_the_model_of_its_rows(table, method):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 3, (3000, 30)) * (rng.random((3000, 30)) < np.linspace(0.01, 0.3, 30))
    X[:, -1] = np.arange(3000) % 300
    y, weight = X[:, :-1] @ rng.normal(size=29) + X[:, -1] % 2, rng.integers(0, 3, 3000)
    X = sparse.csr_array(X) if table == "sparse" else X
    result = gw.cv(gw.Dataset(X, y, weight, categorical=[29]), folds=KFold(3), **PLAIN, **method)
    scores = []
    for train, valid in KFold(3).split(y):
        held = gw.Dataset(X[valid], y[valid], weight[valid])
        model = fit(
            X[train], y[train], weight=weight[train], categorical=[29], valid=held, **method
        )
        expected = np.where(weight[valid] > 0, model.predict(X[valid]), np.nan)
        assert_allclose(result.predictions[valid], expected)
        scores.append(model.history["valid"]["rmse"])
    assert_allclose(result.history["valid"]["rmse"], np.mean(scores, axis=0))
    assert_allclose(result.models[2].history["valid"]["rmse"], scores[2])


def test_the_table_is_binned_once(monkeypatch):
    made, make = [], gw._core.TrainingTable.__init__
    monkeypatch.setattr(gw._core.TrainingTable, "__init__", lambda *args: made.append(make(*args)))
    data = gw.Dataset(*mixed())
    assert [len(gw.cv(data, folds=folds, **PLAIN).models) for folds in (3, 4)] == [3, 4]
    assert len(made) == 1


@pytest.mark.parametrize("name", LOSSES)
def test_early_stopping_follows_the_mean_under_every_loss(name):
    X, y, group, params = problem(name)
    result = gw.cv(
        gw.Dataset(X, y, group=group), folds=3, learning_rate=0.5, early_stopping_rounds=3, **params
    )
    [(metric, scores)] = result.history["valid"].items()
    assert (
        result.best_round
        == 1 + (np.argmax if metric == "ndcg" else np.argmin)(scores)
        == len(scores) - 3
    )
    assert {model.n_rounds for model in result.models} == {result.best_round}
    assert result.predictions.shape == result.models[0].predict(X).shape
    assert np.isfinite(result.predictions).all()


def test_a_count_of_folds_shares_out_classes_and_keeps_groups_whole():
    X, _ = numbers()
    rare, group = (np.arange(400) < 10).astype(int), np.arange(400) % 37
    assert [rare[valid].sum() for _, valid in make_folds(5, Rows(X, rare), rare, 0)] == [2] * 5
    for folds in (5, GroupKFold(5)):
        made = make_folds(folds, Rows(X, rare, group=group), rare, 0)
        assert not any(set(group[train]) & set(group[valid]) for train, valid in made)
        assert_array_equal(np.sort(np.concatenate([valid for _, valid in made])), np.arange(400))


def test_rows_that_are_validated_never_or_twice():
    X, y = numbers()
    result = gw.cv(gw.Dataset(X, y), folds=TimeSeriesSplit(3), **PLAIN)
    assert_array_equal(np.isnan(result.predictions), np.arange(400) < 100)
    folds = list(RepeatedKFold(n_splits=2, n_repeats=2, random_state=0).split(X))
    result = gw.cv(gw.Dataset(X, y), folds=folds, **PLAIN)
    own = [
        m.predict(X[:1])[0]
        for m, (_, valid) in zip(result.models, folds, strict=True)
        if 0 in valid
    ]
    assert result.predictions[0] == pytest.approx(np.mean(own))


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (1, "from 2 up"),
        (401, "only 400 rows"),
        ("time", "TimeSeriesSplit"),
        ([], "is empty"),
        ([([0, 1], [1, 2])], "both trains and validates on row 1"),
        ([([0, 1], [400])], "below 400"),
    ],
)
def test_bad_folds_are_named(folds, message):
    with pytest.raises(ValueError, match=message):
        gw.cv(gw.Dataset(*numbers()), folds=folds)


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_optuna_prunes_the_worse_trial(direction):
    data = gw.Dataset(*numbers())

    def run(trial):
        rate, pruning = [0.3, 0.01, 0.5][trial.number], gw.callbacks.OptunaPruning(trial)
        return gw.cv(
            data, folds=2, learning_rate=rate, n_estimators=3, callbacks=[pruning]
        ).best_round

    study = optuna.create_study(direction=direction, pruner=optuna.pruners.MedianPruner(1))
    study.optimize(run, n_trials=3)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED", "COMPLETE"]
