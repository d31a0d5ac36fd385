import inspect

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import gradwood as gw
from samples import mixed, numbers


@parametrize_with_checks(
    [gw.BoostedRegressor(), gw.BoostedClassifier(), gw.LinearRegressor(), gw.LinearClassifier()]
)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_a_grid_search_on_a_frame():
    frame, y = mixed()
    search = GridSearchCV(gw.BoostedRegressor(), {"n_estimators": [1, 50]}, cv=2).fit(frame, y)
    assert search.best_params_ == {"n_estimators": 50}
    assert search.best_estimator_.feature_names_in_.tolist() == list(frame)


def test_fitted_attributes():
    X, y = numbers()
    regressor = gw.BoostedRegressor().fit(X, y, eval_set=[numbers(seed=1)])
    assert regressor.best_iteration_ == np.argmin(regressor.model_.history["valid"]["rmse"]) + 1
    assert regressor.feature_importances_.sum() == pytest.approx(1)
    assert regressor.feature_importances_[:2].sum() > 0.9


def test_a_loaded_estimator_predicts_and_refits_as_the_saved_one(tmp_path):
    frame, y = mixed()
    saved = gw.BoostedClassifier(max_depth=3, categorical=["open"]).fit(frame, y > 3)
    saved.save(tmp_path / "m.gw")
    loaded = gw.BoostedClassifier.load(tmp_path / "m.gw")
    for other in (loaded, clone(loaded).fit(frame, y > 3)):
        assert_array_equal(other.predict_proba(frame), saved.predict_proba(frame))
    with pytest.raises(ValueError, match="does not predict numbers"):
        gw.BoostedRegressor.load(tmp_path / "m.gw")


def test_editors_and_help_see_the_parameters():
    assert "max_depth" in inspect.signature(gw.BoostedRegressor).parameters
    assert "max_depth: The most splits" in gw.BoostedClassifier.__doc__
    assert repr(gw.BoostedRegressor(max_depth=3)) == "BoostedRegressor(max_depth=3)"
    with pytest.raises(ValueError, match="did you mean 'max_depth'"):
        gw.BoostedRegressor().set_params(max_dept=2)


def test_what_the_preset_chose_does_not_bind_a_loaded_estimator(tmp_path):
    gw.BoostedRegressor(max_depth=3).fit(*numbers(), eval_set=[numbers(seed=1)]).save(
        tmp_path / "m"
    )
    loaded = gw.BoostedRegressor.load(tmp_path / "m")
    assert repr(loaded) == "BoostedRegressor(max_depth=3)"
    assert "holdout" in loaded.fit(*numbers()).model_.history
