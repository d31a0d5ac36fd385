"""The boosted estimators, on a cluster."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import dask
from distributed import Client, default_client

from gradwood._api.model import Model
from gradwood._api.valid import gather_sets
from gradwood._estimators import boosted
from gradwood._estimators.base import public
from gradwood._types import FilePath
from gradwood.dask._partitions import Dataset, is_partitioned
from gradwood.dask._parts import Reading
from gradwood.dask._predict import map_rows
from gradwood.dask._train import TIMEOUT, train_on


@dataclass(kw_only=True, eq=False, repr=False)
class _OnCluster(boosted.Boosted):
    client: Client | None = None
    timeout: float = TIMEOUT

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        group: Any = None,
        eval_set: Any = None,
        sample_weight_eval_set: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        init_model: Model | FilePath | None = None,
    ) -> Self:
        """Trains `model_`. The arguments are as for `gradwood.dask.train`."""
        data = Dataset(X, y, sample_weight, group, offset)
        reading = Reading(self.categorical, self.missing)
        sets = gather_sets(
            eval_set, sample_weight_eval_set, X_val, y_val, sample_weight_val, Dataset
        )
        with self._keeping_interrupted():
            self._adopt(
                train_on(
                    self.client or default_client(),
                    self.timeout,
                    self._goal,
                    data,
                    reading,
                    sets,
                    self.callbacks,
                    init_model,
                    self._arguments(),
                )
            )
        return self

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """As in one process. Of a Dask table, it is a lazy Dask array."""
        return self._by_partition("predict", X, offset)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, group: Any = None, offset: Any = None
    ) -> float:
        """As in one process. The predictions and labels come to the client."""
        per_row = (self.predict(X, offset=offset), y, sample_weight, group)
        return self._score(
            *(dask.compute(each, scheduler=self.client, traverse=False)[0] for each in per_row)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": None}

    def __sklearn_clone__(self) -> Self:
        """A client cannot be copied, so the clone shares it."""
        duplicate: Self = super(_OnCluster, copy.copy(self)).__sklearn_clone__()
        duplicate.client = self.client
        return duplicate

    def _by_partition(self, name: str, X: Any, offset: Any) -> Any:
        if not is_partitioned(X):
            return getattr(super(), name)(X, offset=offset)
        alone = type(self)(n_jobs=1)
        alone.model_ = self._fitted()
        return map_rows(
            self.client or default_client(), getattr(alone, name), self.model_, X, offset
        )


@public
class BoostedRegressor(_OnCluster, boosted.BoostedRegressor):
    """Gradient-boosted trees that predict a number, with a `client` and a `timeout`."""


@public
class BoostedClassifier(_OnCluster, boosted.BoostedClassifier):
    """Gradient-boosted trees that predict a class, with a `client` and a `timeout`."""

    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """As in one process. Of a Dask table, it is a lazy Dask array."""
        return self._by_partition("predict_proba", X, offset)

    def decision_function(self, X: Any, *, offset: Any = None) -> Any:
        """As in one process. Of a Dask table, it is a lazy Dask array."""
        return self._by_partition("decision_function", X, offset)


@public
class BoostedRanker(_OnCluster, boosted.BoostedRanker):
    """Gradient-boosted trees that order each query's rows, with a `client` and a `timeout`."""


for _estimator in (BoostedRegressor, BoostedClassifier, BoostedRanker):
    _estimator.__module__ = "gradwood.dask"
