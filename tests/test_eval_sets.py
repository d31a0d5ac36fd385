"""Validation sets as users pass them, and the scores that a model reports."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context, metrics
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import gradwood as gw
from samples import fit, numbers

(X, Y), NEW = numbers(), numbers(seed=1)


def rmse(model, X, y, weight=None):
    return metrics.root_mean_squared_error(y, model.predict(X), sample_weight=weight)


@pytest.mark.parametrize(
    "rows", [slice(None), slice(None, None, -1), slice(100)], ids=["all", "reversed", "some"]
)
def test_the_training_rows_are_reported_but_never_tuned_on(rows):
    model = gw.train(gw.Dataset(X, Y), valid=[(X[rows].copy(), Y[rows].copy())])
    alone = gw.train(gw.Dataset(X, Y))
    assert_array_equal(model.predict(NEW[0]), alone.predict(NEW[0]))
    assert model.history["valid"]["rmse"][-1] == pytest.approx(rmse(model, X[rows], Y[rows]))
    assert model.expected_loss == alone.expected_loss


@pytest.mark.parametrize(
    "estimator",
    [
        gw.BoostedRegressor(),
        gw.BoostedRegressor(preset="plain", learning_rate=0.5, early_stopping_rounds=3),
        gw.LinearRegressor(early_stopping_rounds=3),
    ],
    ids=["auto", "plain", "linear"],
)
def test_among_several_sets_the_last_new_one_decides(estimator):
    expected = estimator.fit(X, Y, eval_set=[NEW]).predict(X)
    model = estimator.fit(X, Y, eval_set=[NEW, (X, Y)]).model_
    assert_array_equal(model.predict(X), expected)
    assert set(model.history) == {"valid_0", "valid_1"}
    assert model.expected_loss["rmse"] == pytest.approx(rmse(model, *NEW))


def test_plain_boosting_does_not_stop_on_the_training_rows():
    model = fit(X, Y, valid=(X, Y), early_stopping_rounds=1, eval_metric=lambda *_: 1.0)
    assert (model.n_rounds, model.expected_loss) == (10, {})


def test_new_rows_that_repeat_training_rows_by_chance_still_decide():
    cells = np.random.default_rng(0).integers(2, size=(800, 4))
    model = gw.train(
        gw.Dataset(cells[:400, :3], cells[:400, 3]), valid=(cells[400:, :3], cells[400:, 3])
    )
    assert list(model.history) == ["valid"]


def test_a_training_that_watches_its_own_rows_resumes():
    train = partial(gw.train, gw.Dataset(X, Y), valid=(X, Y))
    whole, resumed = train(), train(init_model=train(callbacks=[lambda p: p.round == 7]))
    assert_array_equal(resumed.predict(X), whole.predict(X))
    assert resumed.history == whole.history


@pytest.mark.parametrize("kind", [gw.BoostedRegressor, gw.LinearRegressor])
@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_a_set_that_missed_the_pipeline_s_scaler_is_refused(kind, scaler):
    raw, raw_new = (x * [10, 1, 1, 1] + [30, 0, 0, 0] for x in (X, NEW[0]))
    pipeline = Pipeline([("scale", scaler()), ("model", kind())])
    with pytest.raises(ValueError, match=r"'x0' lies between .* wholly outside .* Pipeline"):
        pipeline.fit(raw, Y, model__eval_set=[(raw_new, NEW[1])])
    with pytest.raises(ValueError, match=r"it has named columns.* Pipeline"):
        pipeline.fit(raw, Y, model__eval_set=[(pd.DataFrame(raw_new), NEW[1])])
    with config_context(enable_metadata_routing=True):
        steps = [("scale", scaler()), ("model", kind().set_fit_request(X_val=True, y_val=True))]
        pipeline = Pipeline(steps, transform_input=["X_val"])
        pipeline.fit(raw, Y, X_val=raw_new, y_val=NEW[1])
    expected = pipeline[-1].model_.expected_loss["rmse"]
    assert expected == pytest.approx(rmse(pipeline, raw_new, NEW[1]))


def test_later_rows_may_have_later_times():
    time = np.arange(800.0)
    table = np.column_stack([time, 2000 + time // 100, time**3, np.r_[X, NEW[0]]])
    for columns in (slice(1), slice(3), slice(None)):
        for order in (np.arange(400), np.random.default_rng(0).permutation(400))[
            : 1 + (columns == slice(1))
        ]:
            model = fit(table[order, columns], Y[order], valid=(table[400:, columns], NEW[1]))
            assert len(model.history["valid"]["rmse"]) == 10


def test_a_later_period_needs_no_order_in_the_training_rows():
    table, later = np.column_stack([X, np.arange(400) % 2]), np.column_stack([NEW[0], [6] * 400])
    assert "rmse" in fit(table, Y, valid=(later, NEW[1])).expected_loss


@pytest.mark.parametrize("kind", [partial(gw.BoostedRegressor, n_estimators=5), gw.LinearRegressor])
def test_a_pair_can_have_weights(kind):
    weight = np.arange(400.0) % 7
    for arguments in (
        {"eval_set": [(*NEW, weight)]},
        {"eval_set": [NEW], "sample_weight_eval_set": [weight]},
        {"X_val": NEW[0], "y_val": NEW[1], "sample_weight_val": weight},
    ):
        model = kind().fit(X, Y, weight, **arguments).model_
        assert model.history["valid"]["rmse"][-1] == pytest.approx(rmse(model, *NEW, weight))
    with pytest.raises(ValueError, match="each of the 1 sets"):
        kind().fit(X, Y, eval_set=[NEW], sample_weight_eval_set=weight)


@pytest.mark.parametrize(
    ("metric", "name", "scorer", "sign"),
    [
        (metrics.get_scorer("roc_auc"), "roc_auc_score", "roc_auc", 1),
        (metrics.get_scorer("neg_log_loss"), "neg_log_loss", "neg_log_loss", 1),
        (metrics.roc_auc_score, "roc_auc_score", "roc_auc", 1),
        (metrics.log_loss, "log_loss", "neg_log_loss", -1),
        (metrics.balanced_accuracy_score, "balanced_accuracy_score", "balanced_accuracy", 1),
        (metrics.matthews_corrcoef, "matthews_corrcoef", "matthews_corrcoef", 1),
        (partial(metrics.f1_score, average="macro"), "f1_score", "f1_macro", 1),
        (metrics.get_scorer("r2"), "r2_score", "r2", 1),
        (metrics.mean_absolute_error, "mean_absolute_error", "neg_mean_absolute_error", -1),
    ],
)
def test_scikit_learn_s_scorers_and_metrics(metric, name, scorer, sign):
    is_number = name in ("r2_score", "mean_absolute_error")
    y, y_new = (x if is_number else np.where(x > 0, "yes", "no") for x in (Y, NEW[1]))
    kind, weight = (
        gw.BoostedRegressor if is_number else gw.BoostedClassifier,
        1 + np.arange(400) % 3,
    )
    estimator = kind(preset="plain", eval_metric=metric, early_stopping_rounds=5)
    scores = estimator.fit(X, y, eval_set=[(NEW[0], y_new, weight)]).model_.history["valid"][name]
    expected = metrics.get_scorer(scorer)(estimator, NEW[0], y_new, sample_weight=weight)
    assert sign * scores[estimator.best_iteration_ - 1] == pytest.approx(expected)
    assert expected == pytest.approx(max(sign * np.array(scores)))


def test_a_user_s_metric_that_is_better_when_higher_guides_an_untuned_fit():
    def hits(y, predicted):
        return np.mean(y == predicted)

    y = np.digitize(Y, [-1, 1])
    classifier = gw.BoostedClassifier(eval_metric=metrics.make_scorer(hits)).fit(X, y)
    accuracy = classifier.score(NEW[0], np.digitize(NEW[1], [-1, 1]))
    assert classifier.model_.expected_loss["hits"] == pytest.approx(accuracy, abs=0.07)


def test_the_holdout_s_history_has_only_measured_scores():
    def squared(y, response, weight):
        measured.add(loss := np.mean((y - response) ** 2))
        return loss

    measured = set()
    model = gw.train(gw.Dataset(X, Y), eval_metric=squared, validation_fraction=0.3)
    assert len(scores := model.history["holdout"]["squared"]) == model.n_rounds
    assert set(scores) <= measured
    assert model.expected_loss == {"squared": scores[-1]}


@pytest.mark.parametrize("kind", [gw.BoostedRegressor, gw.ForestRegressor])
def test_the_expected_loss_is_that_of_new_rows_and_is_saved(kind, tmp_path):
    kind().fit(*numbers(3000)).save(tmp_path / "m.gw")
    model = gw.load(tmp_path / "m.gw")
    assert model.expected_loss["rmse"] == pytest.approx(
        rmse(model, *numbers(9000, seed=1)), rel=0.06
    )


def test_a_model_that_measured_nothing_expects_nothing():
    assert fit(X, Y, eval_metric="mae").expected_loss == {}
    assert gw.LinearRegressor().fit(X, Y).model_.expected_loss == {}


def test_a_ranker_of_queries_is_not_scored_without_them():
    grades, group = np.digitize(Y, [0, 1]), np.arange(400) // 10
    ranker = gw.BoostedRanker(n_estimators=3).fit(X, grades, group=group)
    with pytest.raises(ValueError, match=r"group=ids.*set_score_request"):
        ranker.score(X, grades)
