"""Boosted trees as estimators."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gradwood._data.column import Array
from gradwood._estimators.base import Classifier, Estimator, Regressor, public
from gradwood._model import FilePath, Model
from gradwood._training.parameters import Parameters
from gradwood._training.train import train_for
from gradwood._training.validation import Valid


@dataclass(kw_only=True, eq=False, repr=False)
class _Boosted(Parameters, Estimator):
    _family = "Boosted"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        group: Any = None,
        eval_set: Valid = None,
        init_model: Model | FilePath | None = None,
    ) -> Self:
        """Trains `model_`, which after Ctrl-C has the finished rounds.

        `Dataset` explains the data's arguments. `eval_set` is a list of `(X, y)` or `Dataset` to
        score after each round, and `init_model` a model to add rounds to.
        """
        data = self._dataset(X, y, sample_weight, group, offset)
        params = self._training_params()
        with self._keeping_interrupted():
            self._adopt(train_for(self._goal, data, eval_set, self.callbacks, init_model, params))
        return self

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the gain of all splits."""
        gains = np.array(list(self._fitted().importance().values()))
        return gains / gains.sum() if gains.any() else gains


@public
class BoostedRegressor(_Boosted, Regressor):
    """Gradient-boosted trees that predict a number."""


@public
class BoostedClassifier(_Boosted, Classifier):
    """Gradient-boosted trees that predict a class."""
