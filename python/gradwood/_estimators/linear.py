"""Linear models as estimators."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gradwood._api.model import Model, callbacks_of, data_of
from gradwood._api.valid import Valid, gather_sets, named_sets
from gradwood._data.per_row import read_labels
from gradwood._data.rows import Rows
from gradwood._estimators.base import Estimator, MarginClassifier, Regressor, public
from gradwood._fit.loss_settings import LossSettings
from gradwood._fit.task import Task
from gradwood._linear.fit import fit_linear, partial_fit_linear
from gradwood._linear.training import Learnt
from gradwood._model.terms import shown_names, shown_terms
from gradwood._params.arguments import LinearArguments
from gradwood._params.resolved import LinearParams
from gradwood._types import Array


@dataclass(kw_only=True, eq=False, repr=False)
class _Linear(LinearArguments, Estimator):
    _kind = "linear"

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
        data = self._rows(X, y, sample_weight, group, offset)
        sets = named_sets(
            gather_sets(eval_set, sample_weight_eval_set, X_val, y_val, sample_weight_val)
        )
        params, callbacks = LinearParams.of(self._arguments()), callbacks_of(self.callbacks)
        with self._keeping_interrupted():
            self._keep(fit_linear(data, sets, params, callbacks, self._goal))
        return self

    @property
    def coef_(self) -> Array:
        """The coefficient of each of `coef_names_`, in the columns' own units."""
        return self._coefficients()[..., shown_terms(data_of(self.model_).schema)]

    @property
    def coef_names_(self) -> Array:
        """A number's column name, or "column=value" for each value of a category."""
        return np.array(shown_names(data_of(self._fitted()).schema), dtype=object)

    @property
    def gap_coef_(self) -> Array:
        """What each feature adds to the margin where it is missing, or an unknown category."""
        return self._coefficients()[..., self.n_features_in_ : 2 * self.n_features_in_]

    @property
    def intercept_(self) -> Any:
        """The margin of a row of zeros."""
        base = data_of(self._fitted()).engine.forest.base
        return np.array(base) if self._goal == "classes" or len(base) > 1 else base[0]

    def _coefficients(self) -> Array:
        engine = data_of(self._fitted()).engine
        flat, outputs = engine.coefficients(), len(engine.forest.base)
        return flat.reshape(outputs, -1) if self._goal == "classes" or outputs > 1 else flat

    def _continue(self, data: Rows, classes: Any) -> None:
        data, params = data.whole_for("partial_fit", "use fit"), LinearParams.of(self._arguments())
        if not hasattr(self, "model_"):
            labels = data.labels if classes is None else read_labels(classes, len(classes), None)
            task = Task.choose(params.objective, labels, self._goal, data.unweighted_labels)
            settings = LossSettings.of(task.objective, params, data)
            task = replace(task, settings=settings, columns=data.labels.values[0].size)
            self._keep(partial_fit_linear(data, task, params, None))
            return
        if classes is not None and set(classes) != set(self.classes_):
            raise ValueError(f"`classes={classes!r}` is not the same as on last call")
        model = data_of(self.model_)
        task = Task.of(replace(params, objective=model.params["objective"]), data, None, model)
        self._keep(partial_fit_linear(data, task, params, Learnt.of(model, self._learnt)))

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self._learnt: dict[str, Any] | None = None

    def _keep(self, learnt: Learnt) -> None:
        self._adopt(Model(learnt.model))
        self._learnt = learnt.state()


@public
class LinearRegressor(_Linear, Regressor):
    """A linear model of a number, trained by a first-order optimizer."""

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Makes one pass over these rows, from where the model stands."""
        self._continue(self._rows(X, y, sample_weight, None, offset), None)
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
        self._continue(self._rows(X, y, sample_weight, None, offset), classes)
        return self
