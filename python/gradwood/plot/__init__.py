"""Pictures of a model. Each takes a model or an estimator, draws on `ax` or a new figure, and
returns the axes. They need matplotlib: `pip install "gradwood[plot]"`."""

from gradwood.plot._dependence import partial_dependence
from gradwood.plot._shap import shap_summary, waterfall
from gradwood.plot._totals import actual_vs_expected
from gradwood.plot._training import importance, learning_curve
from gradwood.plot._tree import tree

__all__ = [
    "actual_vs_expected",
    "importance",
    "learning_curve",
    "partial_dependence",
    "shap_summary",
    "tree",
    "waterfall",
]
