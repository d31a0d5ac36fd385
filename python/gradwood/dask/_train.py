"""Training on a cluster, from the arguments to the model."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import dask
import numpy as np
from distributed import Client

import gradwood as gw
from gradwood._atomic import FilePath
from gradwood._data.dataset import Categorical
from gradwood._model import Model
from gradwood._training import resuming
from gradwood._training.given import explicit
from gradwood._training.parameters import Parameters
from gradwood._training.planning import Planner
from gradwood._training.rules import Real
from gradwood._training.task import Goal
from gradwood._training.train import Rounds, train_for
from gradwood._training.validation import entries_of, naming_set
from gradwood.callbacks import Callback
from gradwood.dask._cluster import Cluster
from gradwood.dask._distributed import Distributed
from gradwood.dask._limits import check_distributable
from gradwood.dask._partitions import Dataset, is_partitioned, persist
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
    params: dict[str, Any],
) -> Model:
    check_client(client)
    Real(0, np.inf, "()").check("timeout", timeout)
    with Cluster(client, timeout) as cluster:
        return _train(cluster, goal, table, reading, valid, callbacks, init_model, params)


def _train(
    cluster: Cluster,
    goal: Goal,
    table: Dataset,
    reading: Reading,
    valid: Any,
    callbacks: Iterable[Callback] | None,
    init_model: Any,
    params: dict[str, Any],
) -> Model:
    given = explicit(params, Parameters)
    start = resuming.open_model(init_model)
    data = Distributed(cluster, persist(cluster, table), reading)
    sets: dict[str, gw.Dataset] = {}
    for name, entry in entries_of(valid, Dataset).items():
        with naming_set(name):
            sets[name] = _open_set(cluster, entry, reading)

    if given.get("preset", "auto") == "auto" and data._is_small():
        gathered = {name: each._in_memory() for name, each in sets.items()}
        return train_for(goal, data._in_memory(), gathered, callbacks, start, given)

    inherited = {} if start is None else {"objective": start.params["objective"]}
    check_distributable(inherited | given, has_valid=bool(sets))
    if goal == "ranks" and table.group is None:
        raise ValueError("a ranker needs group on a cluster; give each row's query")
    with ExitStack() as at_end:

        def boost(planner: Planner, *arguments: Any) -> Rounds:
            remote = RemoteBoosting(planner, *arguments)
            at_end.callback(remote.dismiss)
            remote.begin()
            return remote

        return train_for(goal, data, sets, callbacks, start, given, boost)


def check_client(client: object) -> None:
    if not isinstance(client, Client):
        raise TypeError(f"client is a {type(client).__name__}, but must be a distributed.Client")
    if client.asynchronous:
        raise ValueError("gradwood.dask needs a Client that is not asynchronous")


def _open_set(cluster: Cluster, entry: Any, reading: Reading) -> Distributed:
    """One that is in memory becomes a single partition."""
    table = entry if isinstance(entry, Dataset) else Dataset(*entry)
    if is_partitioned(table.X):
        return Distributed(cluster, persist(cluster, table), reading)
    fields = {
        name: dask.delayed(x, traverse=False) for name, x in vars(table).items() if x is not None
    }
    return Distributed(
        cluster,
        [dict(zip(fields, cluster.client.compute(list(fields.values())), strict=True))],
        reading,
    )
