"""What users of other libraries write without thinking."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import TunedThresholdClassifierCV, cross_val_score

import gradwood as gw
from samples import numbers, shops

X, Y = numbers(600)
OURS = gw.BoostedRegressor().get_params()


@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.ForestRegressor])
def test_a_depth_of_minus_one_is_no_limit(make):
    found, expected = (make(max_depth=x, n_estimators=30).fit(X, Y).predict(X) for x in (-1, None))
    assert_array_equal(found, expected)


@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.ForestRegressor, gw.LinearRegressor])
@pytest.mark.parametrize("draws", [np.random.RandomState, np.random.default_rng])
def test_a_generator_gives_a_seed(make, draws):
    first, same, other = (clone(make(random_state=draws(x))).fit(X[:99], Y[:99]) for x in (1, 1, 2))
    assert_array_equal(first.predict(X), same.predict(X))
    assert first.model_.params["random_state"] != other.model_.params["random_state"]


def test_a_list_of_dicts_is_a_table():
    frame, y = shops(400)
    records = [{k: v for k, v in row.items() if pd.notna(v)} for row in frame.to_dict("records")]
    del records[5]["price"]
    frame.loc[5, "price"] = np.nan
    estimator = gw.BoostedRegressor(n_estimators=9)
    expected = estimator.fit(frame, y).predict(frame)
    assert_array_equal(estimator.predict(records), expected)
    assert_array_equal(estimator.fit(records, y).predict(frame), expected)
    assert cross_val_score(estimator, records, y, cv=2).min() > 0
    with pytest.raises(TypeError, match="each row a dict"):
        estimator.predict([records[0], [1, 2]])


def test_estimators_explain_and_give_intervals():
    estimator = gw.BoostedRegressor(n_estimators=30).fit(X[:200], Y[:200])
    assert_array_equal(estimator.explain(X), estimator.model_.explain(X))
    with pytest.raises(ValueError, match="calibrate"):
        estimator.predict_interval(X)
    low, high = estimator.calibrate(X[200:400], Y[200:400]).predict_interval(X[400:], 0.8).T
    assert np.mean((low < Y[400:]) & (Y[400:] < high)) == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("min_data_in_leaf", "min_samples_leaf"),
        ("min_child_samples", "min_samples_leaf"),
        ("feature_fraction", "colsample_bytree"),
        ("border_count", "max_bin"),
        ("cat_features", "categorical"),
        ("categorical_feature", "categorical"),
        ("eval_sample_weight", "sample_weight_eval_set"),
        ("init_score", "offset"),
        ("early_stopping_round", "early_stopping_rounds"),
    ],
)
def test_another_library_s_name_gets_ours(theirs, ours):
    with pytest.raises(ValueError, match=f"(use|give) {ours}"):
        gw.BoostedClassifier(**{theirs: 1})
    with pytest.raises(ValueError, match=f"(use|give) {ours}"):
        gw.BoostedRegressor().fit(X, Y, **{theirs: 1})


def test_a_parameter_in_fit_is_sent_to_the_constructor():
    with pytest.raises(ValueError, match="give early_stopping_rounds to the estimator"):
        gw.BoostedRegressor().fit(X, Y, early_stopping_rounds=5)


def test_no_name_of_lightgbm_s_gets_a_guess_but_a_misspelling_does():
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    for name in {x for names in aliases.values() for x in names} - OURS.keys():
        with pytest.raises(ValueError, match=repr(name)) as caught:
            gw.BoostedRegressor(**{name: 1})
        assert "did you mean" not in str(caught.value)
    with pytest.raises(ValueError, match="did you mean 'max_depth'"):
        gw.BoostedRegressor(max_dept=3)


@pytest.mark.parametrize("edges", [[1], [-1, 0, 2]])
def test_f1_and_balanced_accuracy_are_scikit_learn_s(edges):
    labels, weights = np.digitize(Y, edges), 1 + np.arange(300) % 3
    classifier = gw.BoostedClassifier(n_estimators=4, learning_rate=0.5, preset="plain")
    classifier.set_params(eval_metric=["f1", "balanced_accuracy"])
    classifier.fit(X[:300], labels[:300], eval_set=[(X[300:], labels[300:], weights)])
    pair = labels[300:], classifier.predict(X[300:])
    assert classifier.model_.expected_loss == pytest.approx(
        {
            "f1": f1_score(
                *pair, sample_weight=weights, average="macro" if edges[1:] else "binary"
            ),
            "balanced_accuracy": balanced_accuracy_score(*pair, sample_weight=weights),
        }
    )


def test_a_tuned_threshold_finds_more_of_a_rare_class():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(4000, 3))
    labels = np.where(cells[:, 0] + rng.normal(size=4000) > 2.2, "gone", "active")
    classifier = gw.BoostedClassifier(preset="fast").fit(cells[:2000], labels[:2000])
    tuned = TunedThresholdClassifierCV(classifier).fit(cells[:2000], labels[:2000])
    usual, better = (
        balanced_accuracy_score(labels[2000:], x.predict(cells[2000:])) for x in (classifier, tuned)
    )
    assert better > usual + 0.1
