import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose

import gradwood as gw
from samples import fit, mixed

NAME, LEVEL = r"_cost $\nosuch{$", r"_$a^^b$"


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def table():
    frame, y = mixed()
    return frame.rename(columns={"size": NAME}).replace({"town": {"a": LEVEL}}), y


def drawn_text(ax):
    ax.figure.savefig(io.BytesIO())
    return "\n".join(text.get_text() for text in ax.figure.findobj(Text))


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda model, X, ax: gw.plot.importance(model, ax=ax), NAME),
        (lambda model, X, ax: gw.plot.tree(model, ax=ax), NAME),
        (lambda model, X, ax: gw.plot.shap_summary(model, X, output="y", ax=ax), NAME),
        (lambda model, X, ax: gw.plot.waterfall(model, X, 3, output=LEVEL, ax=ax), "day = 2020-"),
        (lambda model, X, ax: gw.plot.partial_dependence(model, X, NAME, ax=ax), LEVEL),
        (lambda model, X, ax: gw.plot.partial_dependence(model, X, "town", ax=ax), LEVEL),
        (lambda model, X, ax: gw.plot.partial_dependence(model, X, 3, ax=ax), "2020"),
    ],
)
@pytest.mark.parametrize("make", [gw.BoostedClassifier, gw.ForestClassifier])
def test_the_user_s_names_are_drawn_as_they_are(make, draw, expected, table, ax):
    frame, y = table
    model = make(n_estimators=3, colsample_bynode=1.0).fit(
        frame, np.array([LEVEL, "y", "z"])[np.digitize(y, [2, 4])]
    )
    assert draw(model, frame, ax) is ax
    assert expected in drawn_text(ax)


def test_a_learning_curve_shows_each_set_and_the_best_round(table, ax):
    model = fit(
        *table, valid={NAME: (table[0], table[1] * 0.9)}, n_estimators=99, early_stopping_rounds=2
    )
    curve, best = gw.plot.learning_curve(model, ax=ax).lines
    assert_allclose(curve.get_ydata(), model.history[NAME]["rmse"])
    assert best.get_xdata()[0] == model.n_rounds
    assert NAME in drawn_text(ax)


def test_a_learning_curve_of_folds(table, ax):
    result = gw.cv(gw.Dataset(*table), folds=3, n_estimators=5)
    assert_allclose(
        gw.plot.learning_curve(result, ax=ax).lines[3].get_ydata(), result.history["valid"]["rmse"]
    )


def test_a_waterfall_ends_at_the_row_s_margin(table, ax):
    model = fit(*table)
    last = gw.plot.waterfall(model, table[0], 7, max_features=2, ax=ax).patches[-1]
    assert last.get_x() + last.get_width() == pytest.approx(model.predict(table[0])[7])


def test_partial_dependence_is_the_mean_prediction(table, ax):
    frame, model = table[0], fit(*table)
    x, y = gw.plot.partial_dependence(model, frame, NAME, ax=ax).lines[0].get_data()
    assert_allclose(y, [model.predict(frame.assign(**{NAME: value})).mean() for value in x])


def test_what_cannot_be_drawn_is_named(table, ax):
    frame, y = table
    with pytest.raises(ValueError, match="has no scores"):
        gw.plot.learning_curve(fit(frame, y), ax=ax)
    with pytest.raises(ValueError, match="3 outputs"):
        gw.plot.waterfall(fit(frame, frame["town"].clip(upper="c")), frame, ax=ax)
    with pytest.raises(TypeError, match="fitted estimator"):
        gw.plot.importance(gw.BoostedRegressor(), ax=ax)
