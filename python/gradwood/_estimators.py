"""Boosted trees as scikit-learn estimators."""

from __future__ import annotations

import functools
import textwrap
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from gradwood._data.column import Array
from gradwood._data.dataset import Categorical, Dataset
from gradwood._model import FilePath, Model, load
from gradwood._training.parameters import DECLARED, Parameters, check_names
from gradwood._training.task import Goal
from gradwood._training.train import Valid, train_for
from gradwood.callbacks import Callback

_Class = TypeVar("_Class", bound=type[Any])


def _public(cls: _Class) -> _Class:
    """Adds the parameters to the help, and advice to the error for an unknown one."""
    initialise = cls.__init__

    @functools.wraps(initialise)
    def checked(self: Any, **params: Any) -> None:
        check_names(params, [declared.name for declared in fields(cls)])
        initialise(self, **params)

    meanings = (
        textwrap.fill(
            f"{name}: {declared['meaning']}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
        for name, declared in DECLARED.items()
    )
    cls.__doc__ = "\n".join(
        [
            f"{cls.__doc__}\n\n{Parameters.__doc__}\n\nArgs:",
            *meanings,
            "    categorical, missing: As for `Dataset`.\n    callbacks: As for `train`.",
        ]
    )
    cls.__init__ = checked
    cls.__module__ = "gradwood"
    return cls


@dataclass(kw_only=True, eq=False, repr=False)
class _Boosted(Parameters, BaseEstimator):  # type: ignore[misc]
    categorical: Categorical = "auto"
    missing: float = np.nan
    callbacks: Iterable[Callback] | None = None

    _goal: ClassVar[Goal]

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
        data = Dataset(X, y, sample_weight, group, offset, self.categorical, self.missing)
        if len(getattr(y, "shape", ())) == 2:
            message = "A column-vector y was passed when a 1d array was expected; use y.ravel()"
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        params = {name: getattr(self, name) for name in DECLARED}
        try:
            self._adopt(train_for(self._goal, data, eval_set, self.callbacks, init_model, params))
        except KeyboardInterrupt as interrupt:
            if hasattr(interrupt, "model"):
                self._adopt(interrupt.model)
            raise
        return self

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the gain of all splits."""
        gains = np.array(list(self._fitted().importance().values()))
        return gains / gains.sum() if gains.any() else gains

    def save(self, path: FilePath) -> None:
        """Writes `model_` as a model file."""
        self._fitted().save(path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """A fitted estimator from a model file, with the parameters that its training was given."""
        model = load(path)
        if (model.classes is not None) != (cls._goal == "classes"):
            raise ValueError(f"{str(path)!r} does not predict {cls._goal}; use the other estimator")
        schema = model._schema
        estimator = cls(
            **model._given_params(),
            categorical=[schema.names[i] if schema.named else i for i in schema.levels] or "auto",
            missing=schema.missing,
        )
        estimator._adopt(model)
        return estimator

    def set_params(self, **params: Any) -> Self:
        check_names(params, self.get_params())
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.best_iteration_ = model.n_rounds
        self.n_features_in_ = len(model.feature_names)
        self.__dict__.pop("feature_names_in_", None)
        if model._schema.named:
            self.feature_names_in_ = np.array(model.feature_names, dtype=object)
        if model.classes is not None:
            self.classes_ = model.classes

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _predict(self, X: Any, output: Any, offset: Any) -> Array:
        n_jobs = None if self.n_jobs == "auto" else self.n_jobs
        return self._fitted().predict(X, output, offset=offset, n_jobs=n_jobs)


@_public
class BoostedRegressor(RegressorMixin, _Boosted):  # type: ignore[misc]
    """Gradient-boosted trees that predict a number."""

    _goal = "numbers"

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's predicted value."""
        return self._predict(X, "response", offset)


@_public
class BoostedClassifier(ClassifierMixin, _Boosted):  # type: ignore[misc]
    """Gradient-boosted trees that predict a class."""

    _goal = "classes"

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's likeliest class."""
        return self._predict(X, "label", offset)

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's probabilities, in the order of `classes_`."""
        shares = self._predict(X, "response", offset)
        return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares

    def decision_function(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's margins; for two classes, the log odds of the second."""
        margins = self._predict(X, "margin", offset)
        return margins[:, 1] - margins[:, 0] if margins.shape[1:] == (2,) else margins
