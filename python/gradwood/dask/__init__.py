"""Boosted trees on a Dask cluster: the very model that one process would build.

It needs the extra `dask`.
"""

from gradwood._extras import needing

with needing("dask", "gradwood.dask"):
    from gradwood.dask._estimators import BoostedClassifier, BoostedRanker, BoostedRegressor
    from gradwood.dask._partitions import Dataset
    from gradwood.dask._predict import predict
    from gradwood.dask._train import train

__all__ = ["BoostedClassifier", "BoostedRanker", "BoostedRegressor", "Dataset", "predict", "train"]
