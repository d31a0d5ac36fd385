"""Boosted trees as estimators."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

from gradwood._atomic import FilePath
from gradwood._data.column import Array
from gradwood._data.frames import check_same_order
from gradwood._estimators.base import MarginClassifier, Regressor, Trees, public
from gradwood._estimators.eval_sets import gather_sets
from gradwood._model import Model
from gradwood._training.parameters import Parameters
from gradwood._training.train import train_for
from gradwood._training.validation import Valid


@dataclass(kw_only=True, eq=False, repr=False)
class _Boosted(Parameters, Trees):
    _family = "Boosted"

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
        init_model: Model | FilePath | None = None,
    ) -> Self:
        """Trains `model_`, which after Ctrl-C has the finished rounds.

        `Dataset` explains the data's arguments, and `X` may be one. `eval_set` is a list of
        `(X, y)` or `Dataset` to score after each round, and `init_model` a model to add rounds to.
        `sample_weight_eval_set` lists the sets' weights. `X_val`, `y_val` and `sample_weight_val`
        give one set in the form that a `Pipeline` can transform.
        """
        data = self._dataset(X, y, sample_weight, group, offset)
        if self._goal == "ranks" and data._groups is None:
            warnings.warn(
                "no group was given, so all the rows are ranked as one query", stacklevel=2
            )
        sets = gather_sets(eval_set, sample_weight_eval_set, X_val, y_val, sample_weight_val)
        params = self._training_params()
        with self._keeping_interrupted():
            self._adopt(train_for(self._goal, data, sets, self.callbacks, init_model, params))
        return self


@public
class BoostedRegressor(_Boosted, Regressor):
    """Gradient-boosted trees that predict a number."""


@public
class BoostedClassifier(_Boosted, MarginClassifier):
    """Gradient-boosted trees that predict a class."""


@public
class BoostedRanker(_Boosted):
    """Gradient-boosted trees that order the rows of each query, or `group`, by their grades."""

    _goal = "ranks"

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """Each row's score. Within a query, higher comes first."""
        return self._predict(X, "response", offset)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, group: Any = None, offset: Any = None
    ) -> float:
        """The mean NDCG of the queries."""
        check_same_order(X=X, y=y, sample_weight=sample_weight, group=group)
        return self._score(self.predict(X, offset=offset), y, sample_weight, group)

    def _score(self, predicted: Array, y: Any, sample_weight: Any, group: Any) -> float:
        if group is None and not self.model_._notes().get("is_one_query"):
            raise ValueError(
                "this ranker was trained on queries, so its score needs them too; call "
                "score(X, y, group=ids). In a search or cross_validate, call "
                "sklearn.set_config(enable_metadata_routing=True), give the ranker "
                ".set_fit_request(group=True).set_score_request(group=True), and pass group="
            )
        if group is None:
            warnings.warn(
                "no group was given, so all the rows are scored as one query", stacklevel=3
            )
        return self._engine_score("pairwise", "ndcg", predicted, y, sample_weight, group)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.positive_only = True
        return tags
