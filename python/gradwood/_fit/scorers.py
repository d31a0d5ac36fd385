"""scikit-learn's scorers and metric functions, as an `eval_metric`."""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from gradwood._types import Array


def score_by(
    metric: Any, labels: Array, responses: Array, weights: Array | None, classes: Array | None
) -> Any:
    """It sees the user's own classes, where `labels` has their codes."""
    if classes is not None and labels.ndim == 1:
        labels = classes[labels.astype(np.intp)]
    elif classes is not None:
        classes = np.tile(classes, (labels.shape[1], 1))
    fitted = _Values(responses) if classes is None else _Shares(responses, classes)
    X = np.zeros((len(labels), 1))
    weighted = {} if weights is None else {"sample_weight": weights}
    if not inspect.isfunction(metric) and not isinstance(metric, partial):
        return metric(fitted, X, labels, **weighted)
    function: Any = getattr(metric, "func", metric)
    takes = list(inspect.signature(function).parameters)[1]
    wants_shares = takes.startswith(("y_score", "y_prob")) or function.__name__.endswith("log_loss")
    wants_shares |= function.__module__.endswith("regression")
    return metric(labels, responses if wants_shares else fitted.predict(X), **weighted)


@dataclass(eq=False)
class _Values(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator whose answers are known already."""

    responses: Array

    def predict(self, X: Any) -> Array:
        return self.responses


@dataclass(eq=False)
class _Shares(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    responses: Array
    classes_: Array

    def predict_proba(self, X: Any) -> Array:
        shares = self.responses
        return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares

    def predict(self, X: Any) -> Array:
        if self.classes_.ndim > 1:  # several labels a row
            return (self.responses > 0.5).astype(np.intp)
        predicted: Array = self.classes_[self.predict_proba(X).argmax(axis=1)]
        return predicted
