"""XGBoost's exact method is an independent statement of the same algorithm."""

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_diabetes

from samples import fit


@pytest.mark.parametrize(
    ("load", "objective", "theirs", "scale"),
    [
        (load_diabetes, "squared_error", "reg:squarederror", 50.0),
        (load_breast_cancer, "logistic", "binary:logistic", 0.5),
    ],
)
def test_exact_gives_xgboost_s_training_predictions(load, objective, theirs, scale):
    X, y = load(return_X_y=True)
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X).astype(np.float32)
    shared = {
        "tree_method": "exact",
        "learning_rate": 0.25,
        "max_depth": 4,
        "reg_alpha": scale,
        "min_child_weight": 50 if objective == "squared_error" else 12.5,  # at least 50 rows
    }
    ours = fit(X, y, objective=objective, leaf_penalty=scale**2, n_estimators=20, **shared)
    matrix = xgboost.DMatrix(X, y)
    peer = xgboost.train(shared | {"objective": theirs, "gamma": 2 * scale**2}, matrix, 20)
    assert_allclose(ours.predict(X), peer.predict(matrix), rtol=1e-5)
