"""XGBoost's scikit-learn estimators."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from gradwood._table.frames import is_pandas
from gradwood._types import Array
from gradwood.xgboost._booster import evaluate, settings_of
from gradwood.xgboost._errors import Lacking, refuse
from gradwood.xgboost._estimator import DEFAULTS, XGBModel
from gradwood.xgboost._matrix import DMatrix, query_sizes

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]
_OF_REGRESSOR = DEFAULTS | {"objective": "reg:squarederror"}
_OF_CLASSIFIER = DEFAULTS | {"objective": "binary:logistic"}


class XGBRegressor(RegressorMixin, XGBModel):  # type: ignore[misc]
    _defaults: ClassVar[dict[str, Any]] = _OF_REGRESSOR


class XGBClassifier(ClassifierMixin, XGBModel):  # type: ignore[misc]
    """Its labels are 0, 1 and so on."""

    _defaults: ClassVar[dict[str, Any]] = _OF_CLASSIFIER
    _kind = "classifier"

    @property
    def n_classes_(self) -> int:
        return max(int(settings_of(self.get_booster())["num_class"]), 2)

    @property
    def classes_(self) -> Array:
        return np.arange(self.n_classes_)

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> Array:
        is_margin = output_margin or self._has_class_outputs
        results = super().predict(X, is_margin, validate_features, base_margin, iteration_range)
        if output_margin:
            return results
        labels: Array = results.argmax(axis=1) if is_margin else (results > 0.5).astype(np.int64)
        return labels

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> Array:
        from scipy.special import softmax

        results = super().predict(
            X, self._has_class_outputs, validate_features, base_margin, iteration_range
        )
        results = softmax(results, axis=1) if self._has_class_outputs else results
        return np.column_stack([1 - results, results]) if results.ndim == 1 else results

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _has_class_outputs(self) -> bool:
        return bool(settings_of(self.get_booster())["num_class"] > 1)

    def _matrix(self, X: Any, y: Any = None, **fields: Any) -> DMatrix:
        if y is not None and isinstance(next(np.asarray(y).flat, 0), str):
            raise ValueError(
                "Invalid classes inferred from unique values of `y`: they must be 0, 1 and so on"
            )
        return super()._matrix(X, y, **fields)

    def _booster_params(self, data: DMatrix) -> dict[str, Any]:
        classes, params = np.unique(data.get_label()), super()._booster_params(data)
        if not np.array_equal(classes, expected := np.arange(len(classes))):
            raise ValueError(
                f"Invalid classes inferred from unique values of `y`.  Expected: {expected}, "
                f"got {classes}"
            )
        if len(classes) > 2:
            params["num_class"] = len(classes)
            if params["objective"] != "multi:softmax":
                params["objective"] = "multi:softprob"
        return params


class XGBRanker(XGBModel):
    """Queries are given by `group`, by `qid`, or by a data frame's column "qid"."""

    _defaults: ClassVar[dict[str, Any]] = DEFAULTS | {"objective": "rank:ndcg"}
    _kind = "ranker"

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        eval_group: Any = None,
        eval_qid: Any = None,
        verbose: bool | int | None = False,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
    ) -> Self:
        if callable(self.objective):
            raise Lacking("a function as XGBRanker's objective")
        data = self._matrix(
            X, y, group=group, qid=qid, weight=sample_weight, base_margin=base_margin
        )
        sets = self._sets(
            eval_set,
            group=eval_group,
            qid=eval_qid,
            weight=sample_weight_eval_set,
            base_margin=base_margin_eval_set,
        )
        if any(query_sizes(matrix) is None for matrix in [data, *(matrix for matrix, _ in sets)]):
            raise ValueError(
                "Either `group` or `qid` is required for ranking task, and `eval_group` or "
                "`eval_qid` with `eval_set`"
            )
        return self._train(data, sets, verbose, xgb_model)

    def score(self, X: Any, y: Any) -> float:
        """The last metric."""
        own = self._native_metrics if any(map(callable, self._metrics)) else None
        return list(evaluate(self.get_booster(), [(self._matrix(X, y), "")], own, False))[-1][2]

    def _measure(self, metric: Callable[..., Any], predicted: Array, data: DMatrix) -> Any:
        """The mean over the queries, of which one with a single row scores 1."""
        ends = data.get_uint_info("group_ptr")[1:-1]
        queries = zip(np.split(data.get_label(), ends), np.split(predicted, ends), strict=True)
        scores = [metric(y, p) if len(y) > 1 else 1.0 for y, p in queries]
        return np.average(scores, weights=data.get_weight() if data.get_weight().size else None)

    def _matrix(self, X: Any, y: Any = None, **fields: Any) -> DMatrix:
        if is_pandas(X, "DataFrame") and "qid" in X:
            if y is not None:
                fields["qid"] = X["qid"]
            X = X.drop(columns="qid")
        return super()._matrix(X, y, **fields)


_OF_FORESTS = {"learning_rate": 1.0, "subsample": 0.8, "colsample_bynode": 0.8, "reg_lambda": 1e-5}


class _OneRound(XGBModel):
    def get_xgb_params(self) -> dict[str, Any]:
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        refuse(early_stopping_rounds=self.early_stopping_rounds, callbacks=self.callbacks)
        return 1


class XGBRFRegressor(XGBRegressor, _OneRound):
    _defaults: ClassVar[dict[str, Any]] = _OF_REGRESSOR | _OF_FORESTS


class XGBRFClassifier(XGBClassifier, _OneRound):
    _defaults: ClassVar[dict[str, Any]] = _OF_CLASSIFIER | _OF_FORESTS
