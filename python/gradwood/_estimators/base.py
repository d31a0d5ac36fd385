"""What every estimator shares."""

import functools
import inspect
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, d2_pinball_score, r2_score
from sklearn.utils.validation import check_is_fitted

from gradwood._api.dataset import Dataset, checked_rows
from gradwood._api.model import Model, data_of, load
from gradwood._data.rows import Categorical, Rows
from gradwood._fit.task import Goal, Task
from gradwood._model.distributions import has_distribution
from gradwood._params.arguments import SharedArguments, declared_in
from gradwood._params.given import check_fit_names, check_names
from gradwood._posthoc.calibrate import calibrate
from gradwood._table.frames import check_same_order
from gradwood._threads import thread_count
from gradwood._types import Array, FilePath
from gradwood.callbacks import Callback

_UNSET = 'The value "auto" leaves a parameter to be chosen, and None turns it off.'
_Class = TypeVar("_Class", bound=type[Any])


def public(cls: _Class) -> _Class:
    """Adds the parameters to the help, and advice to the error for an unknown name."""
    initialise = cls.__init__

    @functools.wraps(initialise)
    def checked(self: Any, **params: Any) -> None:
        check_names(params, [declared.name for declared in fields(cls)])
        initialise(self, **params)

    fit, takes = cls.fit, set(inspect.signature(cls.fit).parameters)

    @functools.wraps(fit)
    def checked_fit(self: Any, *arguments: Any, **keywords: Any) -> Any:
        check_fit_names(keywords, takes, [declared.name for declared in fields(cls)])
        return fit(self, *arguments, **keywords)

    meanings = (
        textwrap.fill(
            f"{name}: {declared['meaning']}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
        for name, declared in declared_in(cls).items()
    )
    cls.__doc__ = "\n".join(
        [
            f"{cls.__doc__}\n\n{_UNSET}\n\nArgs:",
            *meanings,
            "    categorical, missing: As for `Dataset`.\n    callbacks: As for `train`.",
        ]
    )
    cls.__init__, cls.fit = checked, checked_fit
    cls.__module__ = "gradwood"
    return cls


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(SharedArguments, BaseEstimator):  # type: ignore[misc]
    categorical: Categorical = "auto"
    missing: float = np.nan
    callbacks: Iterable[Callback] | None = None

    _goal: ClassVar[Goal]
    _kind: ClassVar[Literal["boosted", "forest", "linear"]]

    def save(self, path: FilePath) -> None:
        """Writes `model_` as a model file."""
        self._fitted().save(path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """A fitted estimator from a model file, with the parameters that its training was given."""
        model = load(path)
        if (model.classes is not None) != (cls._goal == "classes"):
            raise ValueError(f"{str(path)!r} does not predict {cls._goal}; use the other estimator")
        metadata, schema = data_of(model).metadata, data_of(model).schema
        if metadata.kind != cls._kind:
            family = metadata.kind.title()
            raise ValueError(f"{str(path)!r} is for {family}Regressor or {family}Classifier")
        estimator = cls(
            **{name: x for name, x in model.params.items() if name not in metadata.chosen},
            categorical=[schema.names[i] if schema.named else i for i in schema.categories]
            or "auto",
            missing=schema.missing,
        )
        estimator._adopt(model)
        return estimator

    def calibrate(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> Self:
        """Calibrates `model_` on rows that it was not trained on; see `Model.calibrate`."""
        data, threads = self._rows(X, y, sample_weight, None, offset), thread_count(self._n_jobs)
        self.model_ = Model(calibrate(data_of(self._fitted()), data, threads))
        return self

    def set_params(self, **params: Any) -> Self:
        check_names(params, self.get_params())
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.multi_output = self._goal != "ranks"
        return tags

    def _rows(self, X: Any, y: Any, weight: Any, group: Any, offset: Any) -> Rows:
        if isinstance(X, Dataset):
            has_own = (
                isinstance(self.categorical, str)
                and self.categorical == "auto"
                and np.isnan(self.missing)
            )
            if not has_own or any(each is not None for each in (y, weight, group, offset)):
                raise ValueError(
                    "X is a Dataset, which has its own y, weights, groups, offsets, categorical "
                    "and missing; give them only to it"
                )
            return checked_rows(X)
        data = Rows(X, y, weight, group, offset, self.categorical, self.missing)
        data.may_change = False
        if self._goal == "ranks" and len(getattr(y, "shape", ())) == 2:
            message = "A column-vector y was passed when a 1d array was expected; use y.ravel()"
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        return data

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in declared_in(type(self))}

    @contextmanager
    def _keeping_interrupted(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt as interrupt:
            if getattr(interrupt, "model", None) is not None:
                self._adopt(vars(interrupt)["model"])
            raise

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.best_iteration_ = model.n_rounds
        self.n_features_in_ = len(model.feature_names)
        self.__dict__.pop("feature_names_in_", None)
        if data_of(model).schema.named:
            self.feature_names_in_ = np.array(model.feature_names, dtype=object)
        if model.classes is not None:
            self.classes_ = model.classes

    def _score(self, predicted: Array, y: Any, sample_weight: Any, group: Any) -> float:
        raise NotImplementedError

    def _engine_score(
        self, objective: str, metric: str, predicted: Array, y: Any, weight: Any, group: Any
    ) -> float:
        data = Rows(predicted.reshape(len(predicted), -1), y, weight, group)
        task = Task(objective, None, data.labels.values[0].size, is_one_query=True)
        labels = task.encode(data)
        kept = predicted if data.row_ids is None else predicted[data.row_ids]
        return task.engine_objective(labels).score(metric, task.targets(data, labels), kept.T)

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _predict(self, X: Any, output: Any, offset: Any) -> Array:
        return self._fitted().predict(X, output, offset=offset, n_jobs=self._n_jobs)

    @property
    def _n_jobs(self) -> int | None:
        return None if self.n_jobs == "auto" else self.n_jobs


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    _goal = "numbers"

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's predicted value; for a distribution, its centre."""
        responses = self._predict(X, "response", offset)
        return responses[:, 0] if has_distribution(data_of(self.model_)) else responses

    def predict_interval(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> Array:
        """Each row's lower and upper end, after `calibrate` or from a distribution."""
        return self._fitted().predict_interval(X, coverage, offset=offset, n_jobs=self._n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """R². For quantiles, the share of a constant's loss removed; for Cox, concordance; and for
        "aft", the mean log likelihood."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        if self._fitted().params["objective"] == "aft":
            responses = self._predict(X, "response", offset)
            return -self._engine_score("aft", "nll", responses, y, sample_weight, None)
        return self._score(self.predict(X, offset=offset), y, sample_weight, None)

    def _score(self, predicted: Array, y: Any, sample_weight: Any, group: Any) -> float:
        model = self.model_
        if model.params["objective"] == "cox":
            return self._engine_score("cox", "concordance", predicted, y, sample_weight, None)
        if model.params["objective"] == "quantile":
            levels = np.atleast_1d(model.params["quantiles"])
            columns = np.split(predicted, len(levels), axis=-1) if len(levels) > 1 else [predicted]
            scores = [
                d2_pinball_score(y, column, sample_weight=sample_weight, alpha=level)
                for column, level in zip(columns, levels, strict=True)
            ]
            return float(np.mean(scores))
        return float(r2_score(y, predicted, sample_weight=sample_weight))


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    _goal = "classes"

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's likeliest class."""
        return self._predict(X, "label", offset)

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's probabilities, in the order of `classes_`; with several labels, of each."""
        shares = self._predict(X, "response", offset)
        return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The share of the rows that it gets right."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        return self._score(self.predict(X, offset=offset), y, sample_weight, None)

    def _score(self, predicted: Array, y: Any, sample_weight: Any, group: Any) -> float:
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))


class MarginClassifier(Classifier):
    def decision_function(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's margins; for two classes, the log odds of the second."""
        margins = self._predict(X, "margin", offset)
        is_pair = data_of(self.model_).is_multiclass and margins.shape[1] == 2
        return margins[:, 1] - margins[:, 0] if is_pair else margins

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Trees(Estimator):
    def explain(
        self, X: Any, interactions: bool = False, *, background: Any = None, offset: Any = None
    ) -> Array:
        """SHAP values, with the bias last; see `Model.explain`."""
        return self._fitted().explain(
            X, interactions, background=background, offset=offset, n_jobs=self._n_jobs
        )

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the gain of all splits."""
        gains = np.array(list(self._fitted().importance().values()))
        return gains / gains.sum() if gains.any() else gains
