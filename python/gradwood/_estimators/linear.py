"""Linear models as estimators."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.per_row import read_labels
from gradwood._data.terms import shown_names, shown_terms
from gradwood._estimators.base import Estimator, MarginClassifier, Regressor, public
from gradwood._estimators.eval_sets import gather_sets
from gradwood._model import Model
from gradwood._training.given import explicit
from gradwood._training.linear import Learnt, continue_linear, fit_linear
from gradwood._training.loss_settings import settle_loss
from gradwood._training.parameters import LinearParameters
from gradwood._training.task import Task
from gradwood._training.validation import Valid


@dataclass(kw_only=True, eq=False, repr=False)
class _Linear(LinearParameters, Estimator):
    _family = "Linear"

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        group: Any = None,
        eval_set: Valid = None,
        sample_weight_eval_set: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Trains `model_`, which after Ctrl-C has the coefficients so far.

        `Dataset` explains the data's arguments, and `X` may be one. `eval_set` is a list of
        `(X, y)` or `Dataset` to score after each epoch.
        `sample_weight_eval_set` lists the sets' weights. `X_val`, `y_val` and `sample_weight_val`
        give one set in the form that a `Pipeline` can transform.
        """
        data = self._dataset(X, y, sample_weight, group, offset)
        sets = gather_sets(eval_set, sample_weight_eval_set, X_val, y_val, sample_weight_val)
        with self._keeping_interrupted():
            self._keep(fit_linear(self._goal, data, sets, self.callbacks, self._training_params()))
        return self

    @property
    def coef_(self) -> Array:
        """The coefficient of each of `coef_names_`, in the columns' own units."""
        return self._coefficients()[..., shown_terms(self.model_._schema)]

    @property
    def coef_names_(self) -> Array:
        """A number's column name, or "column=value" for each value of a category."""
        return np.array(shown_names(self._fitted()._schema), dtype=object)

    @property
    def gap_coef_(self) -> Array:
        """What each feature adds to the margin where it is missing, or an unknown category."""
        return self._coefficients()[..., self.n_features_in_ : 2 * self.n_features_in_]

    @property
    def intercept_(self) -> Any:
        """The margin of a row of zeros."""
        base = self._fitted()._engine.forest.base
        return np.array(base) if self._goal == "classes" or len(base) > 1 else base[0]

    def _coefficients(self) -> Array:
        engine = self._fitted()._engine
        flat, outputs = engine.coefficients(), len(engine.forest.base)
        return flat.reshape(outputs, -1) if self._goal == "classes" or outputs > 1 else flat

    def _continue(self, data: Dataset, classes: Any) -> None:
        data = data._whole_for("partial_fit", "use fit")
        given = explicit(self._training_params(), LinearParameters)
        objective = given.get("objective", "auto")
        labels = data._labels if classes is None else read_labels(classes, len(classes), None)
        if not hasattr(self, "model_"):
            task = Task.choose(objective, labels, self._goal, data._unweighted_labels)
            settings = settle_loss(task.objective, given, data)
            task = replace(task, settings=settings, columns=data._labels.values[0].size)
            self._keep(continue_linear(task, data, None, given))
            return
        if classes is not None and set(classes) != set(self.classes_):
            raise ValueError(f"`classes={classes!r}` is not the same as on last call")
        past = self._learnt or Learnt.of(self.model_)
        task = Task.resume(
            given | {"objective": self.model_.params["objective"]}, data, self.model_, None
        )
        self._keep(continue_linear(task, data, past, given))

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self._learnt: Learnt | None = None

    def _keep(self, learnt: Learnt) -> None:
        self._adopt(learnt.model)
        self._learnt = learnt


@public
class LinearRegressor(_Linear, Regressor):
    """A linear model of a number, trained by a first-order optimizer."""

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Makes one pass over these rows, from where the model stands."""
        self._continue(self._dataset(X, y, sample_weight, None, offset), None)
        return self


@public
class LinearClassifier(_Linear, MarginClassifier):
    """Logistic regression for two or more classes, trained by a first-order optimizer."""

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> Self:
        """Makes one pass over these rows, from where the model stands.

        The first call needs `classes` if its rows do not have them all.
        """
        self._continue(self._dataset(X, y, sample_weight, None, offset), classes)
        return self
