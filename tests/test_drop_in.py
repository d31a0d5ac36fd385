"""Each script runs under both libraries. Few distinct values give both the same bins."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import gradwood.xgboost as ours

rng = np.random.default_rng(0)
X = rng.integers(0, 12, (1500, 4)).astype(float)
Y = X[:, 0] / 4 + np.sin(X[:, 1]) + X[:, 2] * X[:, 3] / 50 + rng.normal(size=1500) / 2
CLASSES = np.digitize(Y, [1.5, 2.7])
SMALL = {"max_depth": 3, "min_child_weight": 5}


def assert_same(script, tolerance=2e-4):
    def compare(mine, theirs):
        if isinstance(theirs, dict):
            assert list(mine) == list(theirs)
            mine, theirs = list(mine.values()), list(theirs.values())
        if isinstance(theirs, list | tuple):
            for pair in zip(mine, theirs, strict=True):
                compare(*pair)
        elif isinstance(theirs, str):
            assert mine == theirs
        else:
            assert np.shape(mine) == np.shape(theirs)
            assert_allclose(mine, theirs, rtol=tolerance, atol=tolerance)

    compare(script(ours), script(xgboost))


@pytest.mark.parametrize(
    ("y", "params"),
    [
        (Y, {}),
        (Y, {"gamma": 8, "reg_alpha": 2, "lambda": 5, "learning_rate": 0.5, "base_score": 1}),
        (Y, {"tree_method": "exact", "min_split_loss": 8, "max_delta_step": 0.5}),
        (Y, {"grow_policy": "lossguide", "max_leaves": 5, "eval_metric": ["mae", "mape", "mphe"]}),
        (Y, {"max_leaves": 6, "max_depth": 4}),
        (Y, {"max_leaves": 3, "tree_method": "exact"}),
        (Y, {"learning_rate": 0.5, "eta": 0.1, "reg_lambda": 90, "lambda": 1}),
        (CLASSES, {"objective": "multi:softprob", "num_class": 3, "eval_metric": "auc"}),
        (Y, {"interaction_constraints": "[[0, 1], [2, 3]]"}),
        (Y, {"objective": "reg:pseudohubererror", "huber_slope": 3, "base_score": 2}),
        (
            Y > 2,
            {
                "objective": "binary:logistic",
                "eval_metric": ["logloss", "auc", "error", "error@0.7"],
            },
        ),
        (Y > 2, {"objective": "binary:logistic", "scale_pos_weight": 3, "base_score": 0.5}),
        (
            CLASSES,
            {"objective": "multi:softprob", "num_class": 3, "eval_metric": ["mlogloss", "merror"]},
        ),
        (CLASSES, {"objective": "multi:softmax", "num_class": 3}),
        (CLASSES, {"objective": "count:poisson"}),
        (CLASSES, {"objective": "reg:tweedie", "tweedie_variance_power": 1.2}),
        (np.exp(Y / 3), {"objective": "reg:gamma"}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_train_gives_xgboost_s_model_and_scores(y, params):
    def script(xgb):
        data, log = xgb.DMatrix(X, y, weight=1 + X[:, 3] % 2), {}
        booster = xgb.train(
            SMALL | params, data, 4, evals=[(data, "train")], evals_result=log, verbose_eval=False
        )
        return (
            booster.predict(data),
            booster.predict(data, output_margin=True, iteration_range=(0, 2)),
            log,
        )

    assert_same(script)


def test_the_booster_s_views_of_a_model():
    def script(xgb):
        data = xgb.DMatrix(pd.DataFrame(X, columns=list("abcd")), Y)
        booster = xgb.train(SMALL, data, 4)
        return (
            [booster.get_score(importance_type=kind) for kind in ("weight", "gain", "total_cover")],
            booster.predict(data, pred_contribs=True),
            booster.predict(data, pred_interactions=True),
            booster.predict(data, pred_leaf=True),
            booster[1:3].predict(data),
            [name for name in booster.trees_to_dataframe() if name != "Target"],
            booster.trees_to_dataframe()["Cover"],
            pickle.loads(pickle.dumps(booster)).inplace_predict(X[:5], validate_features=False),
        )

    assert_same(script)


def test_absent_entries_are_missing_values_and_a_base_margin_replaces_the_base():
    def script(xgb):
        data = xgb.DMatrix(sparse.csr_matrix(X - 6), Y, base_margin=X[:, 0] / 9)
        booster = xgb.train(SMALL, data, 4)
        return booster.predict(data), booster.predict(xgb.DMatrix(X - 6, missing=0))

    assert_same(script)


def test_a_custom_objective_and_metric_a_schedule_and_more_rounds():
    def script(xgb):
        data, log = xgb.DMatrix(X, Y), {}
        booster = xgb.train(
            SMALL | {"base_score": 0.5},
            data,
            3,
            evals=[(data, "own")],
            obj=lambda margins, d: (margins - d.get_label(), np.ones(len(margins))),
            custom_metric=lambda margins, d: ("worst", abs(margins - d.get_label()).max()),
            callbacks=[xgb.callback.LearningRateScheduler(lambda epoch: 0.5 / (1 + epoch))],
            evals_result=log,
            verbose_eval=False,
        )
        return xgb.train(SMALL | {"eta": 0.2}, data, 2, xgb_model=booster).predict(data), log

    assert_same(script)


def test_cv_has_xgboost_s_folds_and_columns():
    assert_same(
        lambda xgb: xgb.cv(SMALL, xgb.DMatrix(X, Y), 3, nfold=3, seed=4).to_dict("list"), 2e-3
    )


def test_estimators_stop_early_and_predict_with_the_best_round():
    def script(xgb):
        classifier = xgb.XGBClassifier(**SMALL, learning_rate=1, early_stopping_rounds=2)
        classifier.fit(
            X[:1000], CLASSES[:1000], eval_set=[(X[1000:], CLASSES[1000:])], verbose=False
        )
        return (
            classifier.best_iteration,
            classifier.best_score,
            classifier.evals_result(),
            classifier.predict_proba(X),
            classifier.predict(X),
            classifier.feature_importances_,
            classifier.classes_,
        )

    assert_same(script)


def test_estimators_work_in_a_search():
    search = GridSearchCV(ours.XGBRegressor(n_estimators=9), {"max_depth": [1, 4]}, cv=2).fit(X, Y)
    assert clone(search.best_estimator_).get_params()["max_depth"] == 4


def test_the_ranker_ranks_as_well():
    def script(xgb):
        frame = pd.DataFrame(X).rename(columns=str).assign(qid=np.arange(1500) // 15)
        return xgb.XGBRanker(n_estimators=20, **SMALL).fit(frame, CLASSES).score(frame, CLASSES)

    assert_same(script, 0.01)


@pytest.mark.parametrize(("writer", "reader"), [(ours, xgboost), (xgboost, ours), (ours, ours)])
def test_files_pass_both_ways(writer, reader, tmp_path):
    frame = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(X[:, 1].astype(str))})
    written = writer.XGBClassifier(n_estimators=4, enable_categorical=True).fit(frame, CLASSES)
    written.save_model(tmp_path / "m.json")
    read = reader.XGBClassifier(enable_categorical=True)
    read.load_model(tmp_path / "m.json")
    assert_allclose(read.predict_proba(frame), written.predict_proba(frame), atol=1e-6)
    assert_array_equal(read.feature_names_in_, ["x", "kind"])


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("gblinear", lambda: ours.train({"booster": "gblinear"}, ours.DMatrix(X, Y))),
        ("binary:hinge", lambda: ours.train({"objective": "binary:hinge"}, ours.DMatrix(X, Y))),
        ("updater", lambda: ours.train({"updater": "prune"}, ours.DMatrix(X, Y))),
        ("RabitTracker", lambda: ours.RabitTracker),
        ("get_quantile_cut", lambda: ours.DMatrix(X).get_quantile_cut),
    ],
)
def test_what_is_lacking_is_named(name, use):
    with pytest.raises(NotImplementedError, match=name):
        use()


def test_the_importance_plot_shows_the_counts_of_splits():
    booster = ours.train(SMALL, ours.DMatrix(X, Y), 3)
    bars = ours.plot_importance(booster).patches
    assert sorted(bar.get_width() for bar in bars) == sorted(booster.get_score().values())


def test_a_query_without_a_relevant_row_scores_as_in_xgboost():
    def script(xgb):
        data = xgb.DMatrix(X, (Y > 3.5), qid=np.arange(1500) // 5, base_margin=Y + X[:, 1] / 7)
        booster = xgb.train({"eval_metric": ["ndcg", "map", "ndcg@2"], "eta": 0}, data, 1)
        return [float(score.split(":")[1]) for score in booster.eval(data).split()[1:]]

    assert_same(script)


def test_a_metric_that_set_params_changes_is_the_one_that_scores():
    def script(xgb):
        regressor = xgb.XGBRegressor(n_estimators=2, eval_metric="rmse", **SMALL).fit(X, Y)
        regressor.set_params(eval_metric="mae")
        scores = regressor.get_booster().eval(xgb.DMatrix(X, Y)).split()[-1].split(":")
        regressor.fit(X, Y, eval_set=[(X, Y)], verbose=False)
        return scores[0], float(scores[1]), regressor.evals_result()

    assert_same(script)


def test_metrics_that_would_mean_something_else_are_refused():
    with pytest.raises(NotImplementedError, match="within queries"):
        ours.train(
            {"eval_metric": "auc"}, data := ours.DMatrix(X, Y > 2, qid=np.arange(1500) // 5), 1
        ).eval(data)
    params = {"objective": "multi:softprob", "num_class": 3, "eval_metric": "error"}
    with pytest.raises(ValueError, match="merror"):
        ours.train(params, data := ours.DMatrix(X, CLASSES), 1).eval(data)


def test_integer_categories_and_their_codes_are_never_confused():
    codes = X[:, :2].astype(int) % 3
    frame = pd.DataFrame({"0": codes[:, 0], "1": pd.Categorical.from_codes(codes[:, 1], [2, 0, 1])})

    def script(xgb):
        data = xgb.DMatrix(codes, Y, feature_types=["q", "c"], enable_categorical=True)
        booster = xgb.train(SMALL, data, 3)
        return booster.predict(xgb.DMatrix(frame, enable_categorical=True), validate_features=False)

    assert_same(script)
    with pytest.raises(ValueError, match="codes of categories"):
        ours.XGBRegressor(n_estimators=2).fit(frame, Y).predict(codes)
