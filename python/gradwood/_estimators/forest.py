"""Random forests as estimators."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gradwood._api.model import Model, callbacks_of
from gradwood._estimators.base import Classifier, Regressor, Trees, public
from gradwood._forest import OutOfBag, fit_forest
from gradwood._params.arguments import ForestArguments
from gradwood._params.resolved import ForestParams
from gradwood._types import Array


@dataclass(kw_only=True, eq=False, repr=False)
class _Forest(ForestArguments, Trees):
    _kind = "forest"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Trains `model_`, which after Ctrl-C has the finished trees."""
        data = self._rows(X, y, sample_weight, None, None)
        params, callbacks = ForestParams.of(self._arguments()), callbacks_of(self.callbacks)
        with self._keeping_interrupted():
            model, out_of_bag = fit_forest(data, params, callbacks, self._goal)
        self._adopt(Model(model))
        self._out_of_bag: OutOfBag | None = out_of_bag
        return self

    @property
    def oob_score_(self) -> float:
        """What `score` gives when each training row is predicted by the trees that left it out."""
        return self._left_out()["score"]

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self._out_of_bag = None

    def _left_out(self) -> OutOfBag:
        self._fitted()
        if self._out_of_bag is None:
            raise AttributeError(
                "out-of-bag results need a finished fit with oob_score on; a model file has none"
            )
        return self._out_of_bag


@public
class ForestRegressor(_Forest, Regressor):
    """A random forest that predicts a number."""

    @property
    def oob_prediction_(self) -> Array:
        """Each training row's prediction by the trees that left it out, or NaN if none did."""
        values = self._left_out()["responses"]
        return values[:, 0] if values.shape[1] == 1 else values


@public
class ForestClassifier(_Forest, Classifier):
    """A random forest that predicts a class."""

    @property
    def oob_decision_function_(self) -> Array:
        """Each training row's probabilities by the trees that left it out, or NaN if none did."""
        shares = self._left_out()["responses"]
        return np.column_stack([1 - shares, shares]) if shares.shape[1] == 1 else shares
