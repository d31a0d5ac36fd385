"""Boosted trees as estimators."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

from gradwood._api.model import Model, callbacks_of, data_of
from gradwood._api.train import fit_boosted, open_init_model
from gradwood._api.valid import Valid, gather_sets, named_sets
from gradwood._estimators.base import MarginClassifier, Regressor, Trees, public
from gradwood._params.arguments import BoostArguments
from gradwood._params.resolved import BoostParams
from gradwood._table.frames import check_same_order
from gradwood._types import Array, FilePath


@dataclass(kw_only=True, eq=False, repr=False)
class Boosted(BoostArguments, Trees):
    _kind = "boosted"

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
        data = self._rows(X, y, sample_weight, group, offset)
        if self._goal == "ranks" and data.groups is None:
            warnings.warn(
                "no group was given, so all the rows are ranked as one query", stacklevel=3
            )
        sets = named_sets(
            gather_sets(eval_set, sample_weight_eval_set, X_val, y_val, sample_weight_val)
        )
        params, callbacks = BoostParams.of(self._arguments()), callbacks_of(self.callbacks)
        with self._keeping_interrupted():
            start = open_init_model(init_model)
            self._adopt(Model(fit_boosted(data, sets, params, callbacks, start, self._goal)))
        return self


@public
class BoostedRegressor(Boosted, Regressor):
    """Gradient-boosted trees that predict a number."""

    def predict_distribution(self, X: Any, *, offset: Any = None) -> Any:
        """A frozen SciPy distribution with an entry for each row, under "normal" and its like."""
        return self._fitted().predict_distribution(X, offset=offset, n_jobs=self._n_jobs)

    def predict_survival(self, X: Any, times: Any, *, offset: Any = None) -> Array:
        """Each row's probability of lasting beyond each time, under "cox" or "aft"."""
        return self._fitted().predict_survival(X, times, offset=offset, n_jobs=self._n_jobs)


@public
class BoostedClassifier(Boosted, MarginClassifier):
    """Gradient-boosted trees that predict a class."""


@public
class BoostedRanker(Boosted):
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
        if group is None and not data_of(self.model_).metadata.is_one_query:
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
