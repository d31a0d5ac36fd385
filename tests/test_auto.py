import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit

import gradwood as gw
from gradwood._model.trees import trees_of
from gradwood._params.ensemble import TREE_TYPES
from gradwood._presets import auto, situation
from reference_losses import LOSSES, problem
from samples import fit, numbers, r2, shops, trees


def alone(shape, **params):
    return {"mixture": [{"shape": shape, "weight": 1, "pace": 1}]} | params


@pytest.fixture(scope="module")
def model():
    return gw.train(gw.Dataset(*shops()))


def test_it_beats_plain_boosting_on_many_levels(model):
    X, y = shops(3000, seed=1)
    plain = fit(*shops(), n_estimators=100)
    assert r2(y, model.predict(X)) > max(r2(y, plain.predict(X)) + 0.02, 0.8)


def test_unique_ids_do_no_harm(model):
    (X, y), (X_new, y_new) = shops(), shops(3000, seed=1)
    without = gw.train(gw.Dataset(X.drop(columns="receipt"), y))
    assert r2(y_new, model.predict(X_new)) > r2(y_new, without.predict(X_new)) - 0.005
    assert model.importance()["receipt"] < 0.01 * model.importance()["shop"]


def test_levels_do_not_leak_the_label():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"pair": (np.arange(2000) // 2).astype(str)}), rng.normal(size=2000)
    assert gw.train(gw.Dataset(X, y)).predict(X).std() < 0.15


def test_an_unseen_level_gets_an_ordinary_answer(model):
    X, _ = shops()
    known = model.predict(X).mean()
    with pytest.warns(UserWarning, match="most values of column 'shop' are unknown"):
        assert model.predict(X.assign(shop="new")).mean() == pytest.approx(known, abs=0.4)


def test_the_result_is_one_ordinary_forest(model, tmp_path):
    X, _ = shops(seed=1)
    assert len(model.params["mixture"]) > 1
    rounds = [tree.round for tree in trees_of(model._engine.forest)]
    assert set(np.bincount(rounds)[1:]) == {len(model.params["mixture"])}
    assert_allclose(model.explain(X[:20]).sum(axis=1), model.predict(X[:20]))
    model.save(tmp_path / "m.gw")
    assert_array_equal(gw.load(tmp_path / "m.gw").predict(X), model.predict(X))


def test_the_recorded_params_train_the_same_model_on_all_rows(model):
    again = gw.train(gw.Dataset(*shops()), **model.params)
    assert_array_equal(again.predict(shops()[0]), model.predict(shops()[0]))


def test_history_has_a_score_for_each_round(model):
    scores = model.history["holdout"]["rmse"]
    assert len(scores) == model.n_rounds
    assert np.argmin(scores) == model.n_rounds - 1
    assert 0.5 < scores[-1] < 0.75


def test_threads_do_not_matter_but_the_seed_does():
    X, y = shops(400)
    one, three, other = (
        gw.train(gw.Dataset(X, y), **x).predict(X)
        for x in ({"n_jobs": 1}, {"n_jobs": 3}, {"random_state": 1})
    )
    assert_array_equal(one, three)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize(
    "given",
    [
        {"max_depth": 2},
        {"learning_rate": 0.3},
        {"n_estimators": 7},
        {"subsample": 1.0, "reg_lambda": 9.0},
        {"max_leaves": 3},
        {"tree_method": "exact"},
    ],
    ids=str,
)
def test_an_explicit_parameter_wins(given):
    model = gw.train(gw.Dataset(*numbers()), **given)
    assert model.params | given == model.params
    most_nodes = 7 if "max_depth" in given else 5 if "max_leaves" in given else np.inf
    assert max(map(len, trees(model))) <= most_nodes
    assert model.n_rounds == given.get("n_estimators", model.n_rounds)


def test_a_mixture_is_the_weighted_mean_of_its_boosters():
    X, y = numbers()
    members = [
        {"shape": "deep", "weight": 0.25, "pace": 1},
        {"shape": "coarse", "weight": 0.75, "pace": 0.5},
    ]
    deep, coarse = fit(X, y, **alone("deep")), fit(X, y, **alone("coarse", learning_rate=0.05))
    assert_allclose(
        fit(X, y, mixture=members).predict(X),
        0.25 * deep.predict(X) + 0.75 * coarse.predict(X),
        atol=1e-12,
    )


def test_a_symmetric_level_takes_the_split_of_the_best_total_gain():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 8, (2000, 3)).astype(float)
    y = (
        3 * (X[:, 0] > 3)
        + np.where(X[:, 0] > 3, X[:, 1] > 5, 0.9 * (X[:, 2] > 2))
        + rng.normal(size=2000) / 9
    )
    root, left, right = trees(fit(X, y, **alone("symmetric", max_depth=2, reg_lambda=0)))[0][:3]
    first = X[:, root["feature"]] < root["threshold"]

    def spread(split):
        cell = 2 * first + (X[:, split[0]] < split[1])
        return sum(y[cell == c].var() * (cell == c).sum() for c in set(cell))

    best = min(((f, t + 0.5) for f in range(3) for t in range(7)), key=spread)
    assert [(x["feature"], np.floor(x["threshold"]) + 0.5) for x in (left, right)] == [best, best]


@pytest.mark.parametrize("shape", [k for k, x in TREE_TYPES.items() if not x.has_vector_leaves])
def test_every_shape_keeps_the_constraints(shape):
    X, y = shops()
    model = fit(
        X,
        y + np.sin(4 * X["price"].fillna(0)),
        **alone(shape, preset="auto"),
        monotone_constraints={"price": 1},
        interaction_constraints=[["price", "till"]],
    )
    curves = np.array([model.predict(X[:50].assign(price=x)) for x in np.linspace(-3, 3, 40)])
    assert np.diff(curves, axis=0).min() >= 0
    assert np.ptp(curves, axis=0).min() > 0.1
    assert_allclose(model.explain(X[:50], interactions=True)[:, 1, [0, 2]], 0, atol=1e-12)


def test_folds_serve_rows_in_time_order():
    """Random folds reward learning a drift by heart, which the future does not."""
    X, y = np.arange(1500.0)[:, None], np.random.default_rng(0).normal(size=1500).cumsum()
    at_random, in_time = (
        gw.train(gw.Dataset(X, y), **x).history["holdout"]["rmse"][-1]
        for x in ({}, {"folds": TimeSeriesSplit(3)})
    )
    assert in_time > 3 * at_random


def test_a_group_stays_on_one_side():
    rng = np.random.default_rng(0)
    group = np.arange(600) // 6
    X, y = rng.normal(size=(100, 3))[group], rng.normal(size=100)[group]
    X += rng.normal(size=X.shape) / 1000
    leaky, fair = (
        gw.train(gw.Dataset(X, y, group=g)).history["holdout"]["rmse"][-1] for g in (None, group)
    )
    assert leaky < 0.5 < 0.85 < fair


def test_a_validation_set_replaces_the_hidden_one():
    X, y = numbers(seed=1)
    model = gw.train(gw.Dataset(*numbers()), valid=(X, y))
    assert list(model.history) == ["valid"]
    scores = model.history["valid"]["rmse"]
    assert (
        scores[model.n_rounds - 1]
        == min(scores)
        == pytest.approx(np.std(y) * (1 - r2(y, model.predict(X))) ** 0.5)
    )


@pytest.mark.parametrize("rows", [2, 9, 20])
def test_a_tiny_table_gives_a_sensible_model(rows):
    X = np.arange(rows, dtype=float)[:, None]
    assert r2(X[:, 0], gw.BoostedRegressor().fit(X, X[:, 0]).predict(X)) > 0.8


@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_of_one_member_keeps_its_place(classes):
    X, y = numbers(60)
    labels = (y > 0) * (classes - 2)
    labels[0] = classes - 1
    classifier = gw.BoostedClassifier().fit(X, labels)
    assert classifier.predict_proba(X).shape == (60, classes)
    assert classifier.score(X, labels) > 0.85


@pytest.mark.parametrize("name", LOSSES)
def test_every_loss_finds_a_signal_in_many_levels_with_weights(name):
    X, y, group, params = problem(name, 600)
    frame = pd.DataFrame({"level": [f"v{x:.1f}" for x in X[:, 1]], "noise": np.arange(600) % 50})
    weight = np.linspace(0.5, 2, 60)[group]
    margins = gw.train(gw.Dataset(frame, y, weight, group), **params).predict(frame, "margin")
    assert abs(np.corrcoef(margins.reshape(600, -1)[:, -1], X[:, 1])[0, 1]) > 0.5


def test_offsets_and_sparse_rows_work():
    X, y = numbers(500, 8)
    X[abs(X) < 0.5] = 0
    offset = np.arange(500.0) % 7
    dense, thin = (
        gw.train(gw.Dataset(x, y + offset, offset=offset)) for x in (X, sparse.csr_array(X))
    )
    assert_array_equal(dense.predict(X, offset=offset), thin.predict(X, offset=offset))
    assert r2(y, dense.predict(X, offset=0 * offset)) > 0.7


@pytest.mark.parametrize("has_valid", [False, True], ids=["folds", "valid"])
def test_a_stopped_training_resumes_to_the_same_model(has_valid):
    def table(rows, seed):
        X, y = shops(rows, seed)
        return X, y + 2 * X["price"].fillna(0) * (X["till"] == "a")

    (X, y), valid = table(500, 0), table(1500, 1) if has_valid else None
    whole = gw.train(gw.Dataset(X, y), valid=valid)
    part = gw.train(
        gw.Dataset(X, y), valid=valid, callbacks=[lambda progress: progress.round == 20]
    )
    assert part.n_rounds <= 20 < whole.n_rounds
    assert_array_equal(
        gw.train(gw.Dataset(X, y), valid=valid, init_model=part).predict(X), whole.predict(X)
    )


def test_a_stopped_training_goes_on_as_well_under_another_encoding(model):
    (X, y), (X_new, y_new) = shops(), shops(3000, seed=1)
    part = gw.train(gw.Dataset(X, y), callbacks=[lambda progress: progress.round == 10])
    resumed = gw.train(gw.Dataset(X[9:], y[9:]), init_model=part)
    assert_array_equal(resumed.predict(X, rounds=10), part.predict(X))
    assert r2(y_new, resumed.predict(X_new)) > r2(y_new, model.predict(X_new)) - 0.005


def test_a_continued_training_that_is_stopped_resumes_to_the_same_model(model):
    X, y = shops(seed=2)
    data = gw.Dataset(X, y + X["till"].eq("a"))
    stop = [lambda progress: progress.round == model.n_rounds + 5]
    resumed = gw.train(data, init_model=gw.train(data, init_model=model, callbacks=stop))
    assert_array_equal(resumed.predict(X), gw.train(data, init_model=model).predict(X))


def test_a_finished_model_goes_on_with_new_rows(model):
    (X, y), (X_new, y_new) = shops(seed=2), shops(seed=3)
    longer = gw.train(gw.Dataset(X, y + X["till"].eq("a")), init_model=model)
    assert_array_equal(longer.predict(X, rounds=model.n_rounds), model.predict(X))
    assert r2(y_new + X_new["till"].eq("a"), longer.predict(X_new)) > 0.78


def test_the_bar_shows_the_pilot_runs_too(capsys):
    gw.train(gw.Dataset(*numbers(100)), verbose=True)
    assert "pilot runs" in capsys.readouterr().err


def test_a_large_table_gets_one_booster_from_pilot_runs_on_some_of_its_rows(monkeypatch):
    monkeypatch.setattr(situation, "_LARGE_ROWS", 1000)
    monkeypatch.setattr(auto, "_ENOUGH_FOR_PILOTS", 1000)
    monkeypatch.setattr(auto, "_ENOUGH_OF_A_CLASS", 100)
    X, y = numbers(8000)

    def scored_rows(labels):
        def squared(y, response, weight):
            counts.add(len(y))
            return np.mean((y - response) ** 2)

        counts = set()
        model = gw.train(gw.Dataset(X, labels), eval_metric=squared)
        assert len(model.params["mixture"]) == 1
        assert r2(labels, model.predict(X)) > 0.6
        return counts.pop()

    assert scored_rows(y) == pytest.approx(200, rel=0.1)
    assert scored_rows(y > np.quantile(y, 0.975)) == pytest.approx(800, rel=0.1)


def test_no_seed_is_the_seed_0():
    X = np.random.default_rng(0).normal(size=(200, 3))
    unseeded, seeded = (gw.train(gw.Dataset(X, X[:, 0]), random_state=x) for x in (None, 0))
    assert unseeded.params == seeded.params
    assert np.array_equal(unseeded.predict(X), seeded.predict(X))
