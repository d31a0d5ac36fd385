import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from gradwood.callbacks import Checkpoint, EarlyStopping
from samples import fit, mixed, numbers, trees

VALID = numbers(seed=1)
OVERFITS = {"n_estimators": 300, "learning_rate": 0.5}
SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.8, "colsample_bynode": 0.7, "random_state": 3}


@pytest.mark.parametrize("function", [gw.train, gw.cv])
def test_arrays_in_place_of_a_dataset_are_told_the_fix(function):
    with pytest.raises(TypeError, match=rf"call {function.__name__}\(gradwood.Dataset\(X, y\)"):
        function(*numbers())
    assert next(iter(inspect.signature(function).parameters)) == "data"


def test_early_stopping_keeps_the_best_round(tmp_path):
    model = fit(*numbers(), valid=VALID, early_stopping_rounds=5, **OVERFITS)
    scores = model.history["valid"]["rmse"]
    assert model.n_trees == np.argmin(scores) + 1 == len(scores) - 5
    model.save(tmp_path / "m.gw")
    assert trees(gw.load(tmp_path / "m.gw")) == trees(
        fit(*numbers(), **OVERFITS | {"n_estimators": model.n_trees})
    )


def test_early_stopping_follows_the_last_set_s_first_metric():
    X, y = numbers()
    sets = {"seen": (X, y > 0), "new": (VALID[0], VALID[1] > 0)}
    model = fit(
        X, y > 0, valid=sets, eval_metric=["auc", "error"], early_stopping_rounds=9, **OVERFITS
    )
    assert model.n_rounds == np.argmax(model.history["new"]["auc"]) + 1 > 1


def test_a_metric_s_name_never_decides_its_direction():
    scores = iter([5, 4, 3, 6, 7, 8])

    def auc_gap(y, response, weight):
        return next(scores)

    assert fit(*numbers(), valid=VALID, eval_metric=auc_gap, early_stopping_rounds=3).n_rounds == 3


def test_callbacks_see_each_round_and_can_stop():
    seen = []

    def watch(progress):
        seen.append((progress.round, progress.model.n_trees, progress.scores["valid"]["rmse"]))
        return progress.round == 4

    model = fit(*numbers(), valid=VALID, callbacks=[watch])
    assert seen == [(k + 1, k + 1, score) for k, score in enumerate(model.history["valid"]["rmse"])]
    assert model.n_trees == 4


def test_callbacks_parameters_and_datasets_can_be_reused():
    data = gw.Dataset(*numbers())
    options = {"valid": [VALID], "callbacks": [EarlyStopping(3)], **SAMPLED, **OVERFITS}
    first = gw.train(data, **options)
    gw.train(data, max_bin=4, **options)
    assert gw.train(data, **options)._engine.to_bytes() == first._engine.to_bytes()
    assert first.n_rounds < 300
    assert len(options["callbacks"]) == 1


@pytest.mark.parametrize("objective", ["squared_error", "softmax"])
def test_a_resumed_run_equals_an_unbroken_one(objective, tmp_path):
    frame, y = mixed()
    y = y.round() if objective == "softmax" else y
    options = {"valid": (frame[:99], y[:99]), "learning_rate": lambda k: 0.3 / (1 + k), **SAMPLED}
    path = tmp_path / "checkpoint.gw"
    fit(
        frame,
        y,
        objective=objective,
        n_estimators=20,
        callbacks=[Checkpoint(path, 5), lambda p: p.round == 12],
        **options,
    )
    resumed = fit(frame, y, init_model=path, **options)
    whole = fit(frame, y, objective=objective, n_estimators=20, **options)
    assert trees(resumed) == trees(whole)
    assert resumed.history == whole.history


def test_resuming_on_new_categories_learns_them_and_keeps_the_old_rounds():
    frame, y = mixed()
    is_old = frame["town"].isin(["b", "d"]).to_numpy()
    frame.loc[::9, "town"] = None
    old = fit(frame[is_old], y[is_old])
    new = fit(frame, y, init_model=old, n_estimators=60, valid=(frame, y))
    assert_array_equal(new.predict(frame, rounds=10), old.predict(frame))
    a, c = (new.predict(frame.assign(town=town)).mean() for town in "ac")
    assert a - c == pytest.approx(1, abs=0.2)
    assert np.isnan(new.history["valid"]["rmse"]).sum() == 9


def test_resuming_with_another_link_is_refused():
    X, y = numbers()
    with pytest.raises(ValueError, match="keep that objective"):
        fit(X, y > 0, init_model=fit(X, y), objective="logistic")


def test_a_schedule_scales_each_round():
    X, y = numbers()
    model = fit(X, y, learning_rate=lambda k: 0.1 * (k < 3))
    assert_allclose(model.predict(X), fit(X, y, n_estimators=3).predict(X))


def test_auto_stops_on_a_holdout_and_records_its_choices():
    model = gw.train(gw.Dataset(*numbers()))
    assert model.n_rounds == np.argmin(model.history["holdout"]["rmse"]) + 1
    assert trees(gw.train(gw.Dataset(*numbers()), **model.params)) == trees(model)


@pytest.mark.parametrize(
    "params", [{"n_estimators": 100}, {"early_stopping_rounds": None}, {"preset": "plain"}]
)
def test_no_rows_are_held_out_unasked(params):
    model = gw.train(gw.Dataset(*numbers()), **params)
    assert (model.n_rounds, model.history, trees(model)[0][0]["cover"]) == (100, {}, 400)


def held_out_labels(y, **options):
    seen = []
    data = gw.Dataset(np.ones((len(y), 1)), y, **options)
    gw.train(
        data,
        n_estimators=1,
        validation_fraction=0.25,
        eval_metric=lambda y, p, w: seen.append(y) or 0.0,
    )
    return seen[0].astype(int)


def test_a_holdout_is_stratified_and_leaves_a_lone_class_to_training():
    assert np.bincount(held_out_labels(["a"] * 80 + ["b"] * 8 + ["c"])).tolist() == [20, 2]


def test_a_holdout_keeps_groups_whole():
    group = np.arange(100) % 20
    _, counts = np.unique(held_out_labels(group, group=group.astype(str)), return_counts=True)
    assert counts.tolist() == [5] * 5


def test_the_progress_bar_is_silent_in_a_log(capfd):
    fit(*numbers())
    assert capfd.readouterr() == ("", "")
    fit(*numbers(), valid=VALID, verbose=True)
    assert "10/10" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_dept": 2}, "did you mean 'max_depth'"),
        ({"gamma": 1}, "leaf_penalty, which is half"),
        ({"max_depth": 0}, "max_depth is 0, but must be an integer from 1 up, or -1, or None"),
        ({"n_estimators": 2.5}, "n_estimators is 2.5"),
        ({"n_estimators": True}, "n_estimators is True"),
        ({"subsample": 0}, "above 0 and at most 1"),
        ({"reg_lambda": np.nan}, "reg_lambda is nan"),
        ({"objective": "logistc"}, "did you mean 'logistic'"),
        ({"eval_metric": []}, "eval_metric is"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"learning_rate": lambda k: -1}, r"learning_rate\(0\) is -1"),
        ({"early_stopping_rounds": 5, "preset": "plain"}, "needs rows to validate on"),
        ({"callbacks": [3]}, "must be a function"),
    ],
)
def test_a_bad_parameter_is_named(params, message):
    X, y = numbers()
    with pytest.raises((ValueError, TypeError), match=message):
        gw.train(gw.Dataset(X, y), **params)
    with pytest.raises((ValueError, TypeError), match=message):
        gw.BoostedRegressor(**params).fit(X, y)


def test_a_checkpoint_past_the_best_round_resumes_to_the_same_model(tmp_path):
    options = {"valid": VALID, "early_stopping_rounds": 20, **OVERFITS}
    whole = fit(*numbers(), **options)
    cut = [Checkpoint(tmp_path / "c.gw", 1), lambda progress: progress.round == whole.n_rounds + 5]
    fit(*numbers(), callbacks=cut, **options)
    assert trees(fit(*numbers(), init_model=tmp_path / "c.gw", **options)) == trees(whole)


def test_auto_stops_early_only_where_the_score_means_something():
    data = gw.Dataset(*numbers())
    assert gw.train(data, objective=lambda y, margin: (margin - y, 1)).history == {}
    assert "holdout" in gw.train(data, init_model=gw.train(data)).history


def test_a_holdout_of_groups_leaves_every_class_to_train_on():
    group = np.arange(400) // 40
    for rare in range(10):
        y = np.where(group == rare, "rare", "usual")
        model = gw.train(
            gw.Dataset(group[:, None], y, group=group), preset="plain", validation_fraction=0.2
        )
        assert model.predict([[rare]], "label") == "rare"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"callbacks": [EarlyStopping]}, "function or an instance"),
        ({"learning_rate": 3}, "overshoots"),
        ({"valid": (VALID[0], [1])}, "in validation set 'valid': y has 1"),
        ({"eval_metric": lambda y, response: 0}, r"called as .*\(y, response, weight\)"),
        ({"categorical": [0], "init_model": fit(*numbers())}, "takes it as ordered"),
    ],
)
def test_slips_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(*numbers(), **options)


def test_a_used_dataset_pickles():
    data = gw.Dataset(*mixed())
    expected = trees(gw.train(data))
    assert trees(gw.train(pickle.loads(pickle.dumps(data)))) == expected
