"""Interventional SHAP values, and explanations for the package shap."""

from itertools import combinations
from math import comb

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from samples import loans, numbers, reviews, sales, shops

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # of matplotlib


def by_definition(model, row, background):
    """From the mean margin of the background with each set of the row's cells put in."""
    names = list(background)

    def worth(known):
        mixed = background.assign(**{x: row[x].repeat(len(background)).array for x in known})
        return model.predict(mixed, "margin").mean(axis=0)

    sets = [frozenset(s) for size in range(len(names) + 1) for s in combinations(names, size)]
    worths = {known: worth(known) for known in sets}
    values = [
        sum(
            (worths[s | {x}] - worths[s]) / comb(len(names) - 1, len(s)) for s in sets if x not in s
        )
        for x in names
    ]
    return np.transpose([*np.divide(values, len(names)), worths[frozenset()]])


@pytest.mark.parametrize("make", [shops, sales, reviews])
@pytest.mark.parametrize("shape", ["deep", "vector"])
def test_values_equal_their_definition(make, shape):
    X, y = make(1200)
    mixture = [{"shape": shape, "weight": 1.0, "pace": 1.0}]
    model = gw.train(gw.Dataset(X, np.c_[y, y * y]), mixture=mixture, n_estimators=6)
    found = model.explain(X, background=X[:1100])
    for row in (0, 1150):
        assert_allclose(found[row], by_definition(model, X[row : row + 1], X[:1100]), atol=1e-9)
    assert_array_equal(model.explain(X, background=X[:1100], n_jobs=1), found)


@pytest.mark.parametrize("depth", [4, 24])
def test_values_equal_shap_s_on_xgboost_s_trees(depth):
    pytest.importorskip("shap", "0.50")  # the first to read the models of XGBoost 3.1
    X = np.random.default_rng(0).normal(size=(3000, 30)).astype(np.float32)
    theirs = xgboost.XGBRegressor(n_estimators=4, max_depth=depth).fit(X, X.sum(axis=1))
    expected = shap.TreeExplainer(theirs.get_booster(), X[:60])(X[50:150])
    found = gw.from_xgboost(theirs).explain(X[50:150], background=X[:60])
    assert_allclose(found, np.c_[expected.values, expected.base_values], atol=1e-4)


def test_values_add_up_with_pairs_forests_and_sparse_tables():
    X, y = loans()
    paired = gw.BoostedRegressor(preset="best", n_estimators=5).fit(X, y)
    cells = np.nan_to_num(X.iloc[:, :6].to_numpy()).clip(0)
    forest = gw.ForestRegressor(n_estimators=3, oob_score=False).fit(cells, y)
    for estimator, table in ((paired, X), (forest, sparse.csr_matrix(cells))):
        values = estimator.explain(table, background=table[:40])
        assert_allclose(values.sum(axis=1), estimator.predict(table), atol=1e-9)
        assert_allclose(values[:, -1], estimator.predict(table[:40]).mean())
    with pytest.raises(ValueError, match="interactions"):
        paired.explain(X, True, background=X)
    with pytest.raises(ValueError, match="no rows"):
        paired.explain(X, background=X[:0])


def labels_of(ax, axis):
    ax.figure.canvas.draw()
    texts = [each.get_text() for each in getattr(ax, axis).get_ticklabels()]
    plt.close("all")
    return texts


def test_shap_s_plots_show_categories_and_dates_as_they_are():
    X, y = sales(600, zone="Asia/Tokyo", every="D")
    town = pd.Series(["Ash", "$5 to $_", None] * 200)
    X = X.assign(town=town, size=pd.Categorical([10, 20] * 300), review=reviews(600)[0]["review"])
    estimator = gw.BoostedRegressor(n_estimators=20).fit(X, y + 9 * town.isna())
    explanation = gw.shap.Explainer(estimator)(X.iloc[:, ::-1])
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, estimator.predict(X))
    ax = shap.plots.waterfall(explanation[0], show=False)
    shown = {"Ash = town", f"{X['when'][0].date()} = when", "10 = size"}
    assert shown <= set(labels_of(ax.figure.axes[0], "yaxis"))
    ax = shap.plots.scatter(explanation[:, "town"], color=explanation, show=False)
    assert set(labels_of(ax, "xaxis")) == {"Ash", r"\$5 to \$_", "missing"}
    ax = shap.plots.scatter(explanation[:, "when"], color=explanation[:, "size"], show=False)
    assert ax.get_xlim()[0] == pytest.approx(X["when"][0].year, abs=1)
    assert set(labels_of(shap.plots.beeswarm(explanation, show=False), "yaxis")) == set(X)


def test_classes_are_the_last_axis():
    X, y = numbers(300)
    classifier = gw.BoostedClassifier(n_estimators=5).fit(
        X, np.array([*"abc"])[np.digitize(y, [0, 1])]
    )
    explanation = gw.shap.Explainer(classifier, X[:20])(X)
    assert_array_equal(
        explanation[:, :, "b"].values, classifier.explain(X, background=X[:20])[:, 1, :-1]
    )
    shap.plots.waterfall(explanation[0, :, 1], show=False)
    plt.close("all")
