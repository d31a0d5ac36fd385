import inspect

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import gradwood as gw
from reference_losses import problem
from samples import mixed, numbers


def expected_failures(estimator):
    if type(estimator).__name__.startswith("Linear") or getattr(estimator, "preset", "") == "plain":
        return {}
    reason = "it resamples the rows or holds some out, so a weight is not a repeat"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore:no group was given")
@parametrize_with_checks(
    [
        gw.BoostedRegressor(),
        gw.BoostedClassifier(),
        gw.BoostedRanker(),
        gw.BoostedRegressor(preset="plain"),
        gw.BoostedClassifier(preset="plain"),
        gw.ForestRegressor(n_estimators=10),
        gw.ForestClassifier(n_estimators=10),
        gw.LinearRegressor(),
        gw.LinearClassifier(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_pipelines_stacking_calibration_and_permutation():
    frame, y = mixed()
    members = [
        ("boosted", gw.BoostedClassifier(n_estimators=20)),
        ("forest", gw.ForestClassifier(n_estimators=9)),
    ]
    stack = StackingClassifier(members, gw.LinearClassifier(), cv=2)
    pipeline = make_pipeline(FunctionTransformer(), CalibratedClassifierCV(stack, cv=2)).fit(
        frame, y > 3
    )
    drops = permutation_importance(pipeline, frame, y > 3, n_repeats=2, random_state=0)
    assert pipeline.score(frame, y > 3) > 0.9
    assert drops.importances_mean.argmax() == 0


def test_offsets_and_queries_are_routed_in_a_parallel_search():
    X, y, group, _ = problem("poisson", 600)
    grid = {"n_estimators": [1, 30]}
    with config_context(enable_metadata_routing=True):
        counter = gw.BoostedRegressor(objective="poisson", max_depth=2)
        counter.set_fit_request(offset=True).set_score_request(offset=True)
        ranker = (
            gw.BoostedRanker(max_depth=2).set_fit_request(group=True).set_score_request(group=True)
        )
        searches = [
            GridSearchCV(counter, grid, cv=2, n_jobs=2).fit(X, y, offset=X[:, 0] / 2),
            GridSearchCV(ranker, grid, cv=GroupKFold(2)).fit(X, y, group=group, groups=group),
        ]
    assert [search.best_params_["n_estimators"] for search in searches] == [30, 30]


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
