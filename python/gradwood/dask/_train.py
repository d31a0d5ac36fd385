"""Training on a cluster, from the arguments to the model."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import dask
import numpy as np
from distributed import Client

from gradwood._api.model import Model, callbacks_of
from gradwood._api.train import fit_boosted, open_init_model
from gradwood._api.valid import entries_of
from gradwood._boosting.plan import Plan
from gradwood._data.rows import Categorical, Rows
from gradwood._fit.task import Goal
from gradwood._fit.validation import naming_set
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import Real
from gradwood._types import FilePath
from gradwood.callbacks import Callback
from gradwood.dask._cluster import Cluster
from gradwood.dask._distributed import Distributed
from gradwood.dask._limits import check_distributable
from gradwood.dask._partitions import Dataset, Partition, is_partitioned, persist
from gradwood.dask._parts import Reading
from gradwood.dask._remote import RemoteBoosting

TIMEOUT = 600.0


def train(
    client: Client,
    X: Any,
    y: Any,
    *,
    weight: Any = None,
    group: Any = None,
    offset: Any = None,
    categorical: Categorical = "auto",
    missing: float = np.nan,
    valid: Any = None,
    callbacks: Iterable[Callback] | None = None,
    init_model: Model | FilePath | None = None,
    timeout: float = TIMEOUT,
    **params: Any,
) -> Model:
    """Trains boosted trees on the workers that hold the rows.

    Args:
        client: Of the cluster.
        X: A Dask array or data frame.
        y, weight, group, offset: As for `gradwood.Dataset`; Dask's, or else in memory.
        categorical, missing: As for `gradwood.Dataset`.
        valid: A pair `(X, y)` or a `gradwood.dask.Dataset`, a list of those, or a dict by name.
        callbacks, init_model: As for `gradwood.train`. Callbacks run on the client.
        timeout: The seconds to wait for any one step of the workers.
        **params: As for `gradwood.train`. `n_jobs` is for each worker, by default its threads.
    """
    data, reading = Dataset(X, y, weight, group, offset), Reading(categorical, missing)
    return train_on(client, timeout, None, data, reading, valid, callbacks, init_model, params)


def train_on(
    client: Client,
    timeout: float,
    goal: Goal,
    table: Dataset,
    reading: Reading,
    valid: Any,
    callbacks: Iterable[Callback] | None,
    init_model: Any,
    arguments: dict[str, Any],
) -> Model:
    check_client(client)
    Real(0, np.inf, "()").check("timeout", timeout)
    with Cluster(client, timeout) as cluster, ExitStack() as at_end:
        params, start = BoostParams.of(arguments), open_init_model(init_model)
        listed = callbacks_of(callbacks)
        data = Distributed(cluster, persist(cluster, table), reading)
        sets: dict[str, Rows] = {}
        for name, entry in entries_of(valid, Dataset).items():
            with naming_set(name):
                sets[name] = Distributed(cluster, _partitions_of_set(cluster, entry), reading)

        if not params.is_plain and data.is_small():
            gathered = {name: each.in_memory() for name, each in sets.items()}
            return Model(fit_boosted(data.in_memory(), gathered, params, listed, start, goal))

        inherited = params if start is None else params.filled(objective=start.params["objective"])
        check_distributable(inherited, has_valid=bool(sets))
        if goal == "ranks" and table.group is None:
            raise ValueError("a ranker needs group on a cluster; give each row's query")

        def trainer_of(plan: Plan) -> RemoteBoosting:
            remote = RemoteBoosting(plan)
            at_end.callback(remote.dismiss)
            remote.begin()
            return remote

        return Model(fit_boosted(data, sets, params, listed, start, goal, trainer_of))


def check_client(client: object) -> None:
    if not isinstance(client, Client):
        raise TypeError(f"client is a {type(client).__name__}, but must be a distributed.Client")
    if client.asynchronous:
        raise ValueError("gradwood.dask needs a Client that is not asynchronous")


def _partitions_of_set(cluster: Cluster, entry: Any) -> list[Partition]:
    """One that is in memory becomes a single partition."""
    table = entry if isinstance(entry, Dataset) else Dataset(*entry)
    if is_partitioned(table.X):
        return persist(cluster, table)
    fields = {
        name: dask.delayed(x, traverse=False) for name, x in vars(table).items() if x is not None
    }
    return [dict(zip(fields, cluster.client.compute(list(fields.values())), strict=True))]
