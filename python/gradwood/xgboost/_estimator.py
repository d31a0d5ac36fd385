"""What XGBoost's scikit-learn estimators share."""

import inspect
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gradwood._api.model import data_of
from gradwood._interchange.xgboost_export import base_scores
from gradwood._params.metrics import listed_metrics
from gradwood._types import Array
from gradwood.xgboost._booster import Booster, settings_of, shown_names
from gradwood.xgboost._matrix import DMatrix
from gradwood.xgboost.training import train

_OWN: dict[str, Any] = {"missing": np.nan, "enable_categorical": True} | dict.fromkeys(
    [
        "n_estimators",
        "importance_type",
        "feature_types",
        "feature_weights",
        "early_stopping_rounds",
        "callbacks",
    ]
)
_OF_BOOSTER = """
    objective base_score booster colsample_bylevel colsample_bynode colsample_bytree device
    eval_metric gamma grow_policy interaction_constraints learning_rate max_bin max_cat_threshold
    max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight monotone_constraints
    multi_strategy n_jobs num_parallel_tree random_state reg_alpha reg_lambda sampling_method
    scale_pos_weight subsample tree_method validate_parameters verbosity
"""
DEFAULTS = dict.fromkeys(_OF_BOOSTER.split()) | _OWN


class XGBModel(BaseEstimator):  # type: ignore[misc]
    """Takes XGBoost's keyword arguments, and hands any others to the booster."""

    _defaults: ClassVar[dict[str, Any]] = DEFAULTS
    _kind: ClassVar[str] = "regressor"

    def __init__(self, **params: Any) -> None:
        self.__dict__.update(self._defaults)
        self.set_params(**params)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("gradwood."):
            cls.__init__ = _with_signature(cls._defaults)  # type: ignore[method-assign]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        added: dict[str, Any] = super().get_params(deep=False)
        return (
            {name: getattr(self, name) for name in self._defaults}
            | added
            | dict(getattr(self, "kwargs", {}))
        )

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name in self.__dict__:
                setattr(self, name, value)
            else:
                self.__dict__.setdefault("kwargs", {})[name] = value
        if self.__sklearn_is_fitted__():
            changed = {k: v for k, v in self.get_xgb_params().items() if k in params}
            self._Booster.set_param({k: v for k, v in changed.items() if not callable(v)})
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in _OF_BOOSTER.split()}
        params |= getattr(self, "kwargs", {})
        named_metrics = [metric for metric in self._metrics if not callable(metric)]
        if named_metrics != self._metrics:
            params["eval_metric"] = named_metrics or None
        return params

    def get_num_boosting_rounds(self) -> int:
        return 100 if self.n_estimators is None else int(self.n_estimators)

    def get_booster(self) -> Booster:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("need to call fit or load_model beforehand")
        return self._Booster

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
    ) -> Self:
        data = self._matrix(X, y, weight=sample_weight, base_margin=base_margin)
        data.set_info(feature_weights=feature_weights)
        sets = self._sets(eval_set, weight=sample_weight_eval_set, base_margin=base_margin_eval_set)
        return self._train(data, sets, verbose, xgb_model)

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> Array:
        """After early stopping, from the rounds up to the best."""
        return self.get_booster().inplace_predict(
            self._matrix(X, base_margin=base_margin),
            self._range(iteration_range),
            "margin" if output_margin else "value",
            validate_features=validate_features,
        )

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> Array:
        return self.get_booster().predict(
            self._matrix(X), pred_leaf=True, iteration_range=self._range(iteration_range)
        )

    def evals_result(self) -> dict[str, Any]:
        if not hasattr(self, "evals_result_"):
            raise ValueError("No evaluation result, `eval_set` is not used during training.")
        return self.evals_result_

    def save_model(self, fname: Any) -> None:
        booster = self.get_booster().copy()
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": self._kind}))
        booster.save_model(fname)

    def load_model(self, fname: Any) -> None:
        booster = Booster({"nthread": self.n_jobs}, model_file=fname)
        saved = json.loads(booster.attr("scikit_learn") or "{}")
        if (kind := saved.get("_estimator_type", self._kind)) != self._kind:
            raise TypeError(
                f"Loading an estimator with different type. Expecting: {self._kind}, got: {kind}"
            )
        booster.set_attr(scikit_learn=None)
        self._Booster, self.objective = booster, settings_of(booster)["objective"]
        self.feature_types = booster.feature_types

    @property
    def best_iteration(self) -> int:
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        return self.get_booster().best_score

    @property
    def n_features_in_(self) -> int:
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> Array:
        if (names := self.get_booster().feature_names) is None:
            raise AttributeError("`feature_names_in_` is defined only when `X` has feature names")
        return np.array(names)

    @property
    def feature_importances_(self) -> Array:
        booster = self.get_booster()
        scores = booster.get_score(importance_type=self.importance_type or "gain")
        values = np.array([scores.get(name, 0) for name in shown_names(booster)], np.float32)
        return values / values.sum() if values.any() else values

    @property
    def intercept_(self) -> Array:
        engine = data_of(self.get_booster().model_).engine
        return base_scores(engine.link, np.array(engine.forest.base))

    @property
    def coef_(self) -> Array:
        raise AttributeError("Coefficients are not defined for Booster type gbtree")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_Booster")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.no_validation = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._kind == "regressor"
        return tags

    @property
    def _metrics(self) -> list[Any]:
        return [] if self.eval_metric is None else listed_metrics(self.eval_metric)

    def _matrix(self, X: Any, y: Any = None, **fields: Any) -> DMatrix:
        types = {"feature_types": self.feature_types, "enable_categorical": self.enable_categorical}
        return DMatrix(X, y, missing=self.missing, **types, **fields)

    def _sets(self, pairs: Any, **fields: Any) -> list[tuple[DMatrix, str]]:
        given = {name: values for name, values in fields.items() if values is not None}
        if any(len(values) != len(pairs or ()) for values in given.values()):
            raise ValueError(
                f"each of {', '.join(given)} must have an entry for each pair of `eval_set`"
            )
        return [
            (
                self._matrix(X, y, **{name: values[i] for name, values in given.items()}),
                f"validation_{i}",
            )
            for i, (X, y) in enumerate(pairs or ())
        ]

    def _range(self, given: tuple[int, int] | None) -> tuple[int, int]:
        if given is not None and given[1] != 0:
            return given
        best = self.get_booster().attr("best_iteration")
        return 0, 0 if best is None else int(best) + 1

    def _train(self, data: DMatrix, sets: Any, verbose: Any, start: Any) -> Self:
        data.set_info(feature_weights=self.feature_weights)
        params, history = self._booster_params(data), dict[str, Any]()
        self._Booster = train(
            params,
            data,
            self.get_num_boosting_rounds(),
            sets,
            obj=partial(_call_on_labels, self.objective) if callable(self.objective) else None,
            custom_metric=self._native_metrics if any(map(callable, self._metrics)) else None,
            early_stopping_rounds=self.early_stopping_rounds,
            evals_result=history,
            verbose_eval=verbose,
            xgb_model=start.get_booster() if isinstance(start, XGBModel) else start,
            callbacks=self.callbacks,
        )
        self.__dict__.pop("evals_result_", None)
        if history:
            self.evals_result_: dict[str, Any] = history
        return self

    def _booster_params(self, data: DMatrix) -> dict[str, Any]:
        params = self.get_xgb_params()
        if callable(self.objective):
            params["objective"] = self._defaults["objective"]
        return params

    def _native_metrics(self, predicted: Array, data: DMatrix) -> list[tuple[str, Any]]:
        functions = filter(callable, self._metrics)
        return [(each.__name__, self._measure(each, predicted, data)) for each in functions]

    def _measure(self, metric: Callable[..., Any], predicted: Array, data: DMatrix) -> Any:
        return _call_on_labels(metric, predicted, data)


def _with_signature(defaults: dict[str, Any]) -> Any:
    """A constructor whose keywords scikit-learn, editors and `help` can see."""

    def __init__(self: XGBModel, **params: Any) -> None:
        XGBModel.__init__(self, **params)

    itself, others = inspect.signature(__init__).parameters.values()
    keywords = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
        for name, value in defaults.items()
    )
    __init__.__dict__["__signature__"] = inspect.Signature([itself, *keywords, others])
    return __init__


def _call_on_labels(function: Callable[..., Any], predicted: Array, data: DMatrix) -> Any:
    """An estimator's objective or metric takes arrays, where that of `train` takes a DMatrix."""
    weights = {"sample_weight": data.get_weight()} if data.get_weight().size else {}
    return function(data.get_label(), predicted, **weights)
