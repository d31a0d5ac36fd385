import asyncio
import gc
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, Worker, futures_of
from distributed.utils import open_port
from sklearn import config_context
from sklearn.base import clone

import gradwood as gw
import gradwood.dask as gd
from gradwood._fit import oversampling
from gradwood._presets import auto, situation
from gradwood.dask import _distributed, _job
from parts import PLAIN, SAMPLED, assert_same, labels_for, mixed_table
from samples import reviews, sales, trees

# Dask leaves the sockets to a dead worker to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

X, SIGNAL = mixed_table()
NUMBERS = X.select_dtypes("number").to_numpy()
EDGES = [0, 1, 1, 700, 705, 1900, 3000]


@contextmanager
def cluster_of(workers, **options):
    options |= {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with cluster_of(3) as client:
        yield client


def spread(client, values, workers=3, edges=EDGES):
    """Partitions that are dealt to so many workers, and computed elsewhere if one dies."""
    addresses, values = (
        sorted(client.nthreads())[:workers],
        values if hasattr(values, "iloc") else np.asarray(values),
    )
    pieces = [values[a:b] for a, b in pairwise(edges)]
    futures = [
        client.submit(
            lambda x: x,
            piece,
            workers=[addresses[i % workers]],
            allow_other_workers=True,
            pure=False,
        )
        for i, piece in enumerate(pieces)
    ]
    client.gather(futures)
    if hasattr(values, "iloc"):
        return dd.from_delayed(futures, meta=values[:0], verify_meta=False)
    return da.concatenate(
        [da.from_delayed(x, p.shape, p.dtype) for x, p in zip(futures, pieces, strict=True)]
    )


def jobs(client):
    return {worker for worker, count in client.run(lambda: len(_job.JOBS)).items() if count}


def assert_ended(client):
    """The workers let go of a training a moment after the client does."""
    for _ in range(200):
        if not jobs(client) and not any(client.processing().values()):
            return
        time.sleep(0.05)
    pytest.fail("the workers still hold a training")


@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("edges", [EDGES, [0, 1000, 2000, 3000]])
def test_any_workers_and_partitions_give_the_model_of_one_process(client, workers, edges):
    team, table = [], client.persist(spread(client, X, workers, edges))
    client.gather(futures_of(table))
    holders = client.who_has(futures_of(table))
    model = gd.train(
        client, table, SIGNAL, callbacks=[lambda _: team.append(len(jobs(client)))], **SAMPLED
    )
    assert_same(model, gw.train(gw.Dataset(X, SIGNAL), **SAMPLED), X)
    assert set(team) == {workers}
    assert client.who_has(futures_of(table)) == holders
    assert_ended(client)


def test_pilot_rounds_have_the_rows_of_one_process(client, monkeypatch):
    table, y = mixed_table(20_000, 3)
    params = {"n_estimators": 5, "pilot_rounds": 3}
    model = gd.train(client, spread(client, table, edges=[0, 7000, 20_000]), y, **params)
    assert trees(model) == trees(gw.train(gw.Dataset(table, y), **params))
    monkeypatch.setattr("gradwood._presets.race.Race.rounds_allowed", lambda *_: 2)
    parts = spread(client, table, edges=[0, 7000, 20_000])
    hurried = gd.train(client, parts, y, preset="fast", time_limit=10**6)
    assert 0 < hurried.params["pilot_rounds"] == hurried.n_rounds - 2
    assert trees(hurried) == trees(gw.train(gw.Dataset(table, y), **hurried.params))


def test_an_additive_start_and_a_residual_forest_have_the_samples_of_one_process(client):
    table, y = mixed_table(20_000, 3)
    edges, offset = [0, 1, 7000, 7005, 15_000, 20_000], np.sin(np.arange(20_000))
    mixture = [{"shape": "shallow", "weight": 1.0, "pace": 1.0, "additive_penalty": 1.0}]
    params = {"mixture": mixture, "n_estimators": 2, "residual_forest": 1}
    expected = gw.train(gw.Dataset(table, y, offset=offset), **params)
    model = gd.train(client, spread(client, table, edges=edges), y, offset=offset, **params)
    assert model.n_trees > 2
    assert trees(model) == trees(expected)


@pytest.mark.parametrize(
    "objective",
    [
        "squared_error",
        "logistic",
        "softmax",
        "poisson",
        "gamma",
        "tweedie",
        "lambdarank",
        "pairwise",
        "absolute_error",
        "huber",
        "quantile",
        "normal",
        "aft",
    ],
)
def test_losses_with_weights_offsets_and_early_stopping(client, objective):
    def fields(rows, seed):
        (X, signal), rng = mixed_table(rows, seed), np.random.default_rng(seed)
        weight = rng.random(rows) * (rng.random(rows) < 0.9)
        per_row = {"X": X, "y": labels_for(objective, signal), "weight": weight}
        if objective in ("lambdarank", "pairwise"):
            per_row["group"] = (
                np.arange(rows) // 13
                if objective == "pairwise"
                else rng.integers(0, rows // 9, rows)
            )
        if objective in ("poisson", "logistic"):
            per_row["offset"] = rng.normal(size=rows) / 5
        return per_row

    own, held = fields(3000, 0), fields(400, 1)
    params = SAMPLED | {
        "objective": objective,
        "n_estimators": 40,
        "learning_rate": 0.9,
        "early_stopping_rounds": 2,
    }
    expected = gw.train(gw.Dataset(**own), valid=gw.Dataset(**held), **params)
    valid = gd.Dataset(**{name: spread(client, x, 2, [0, 150, 400]) for name, x in held.items()})
    model = gd.train(
        client, **{name: spread(client, x) for name, x in own.items()}, valid=valid, **params
    )
    assert_same(model, expected, X, offset=own.get("offset"))
    assert model.n_rounds < 38


@pytest.mark.parametrize(
    "params",
    [
        {"grow_policy": "lossguide", "max_leaves": 12, "max_depth": None},
        {"max_bin": 16, "min_samples_leaf": 30, "n_jobs": 2},
        {"monotone_constraints": {"drift": 1}, "leaf_penalty": 2.0},
        {"class_weight": "balanced"},
        {"mixture": [{"shape": s, "weight": 0.5, "pace": 1.0} for s in ("coarse", "deep")]},
        {"eval_metric": ["error", "logloss"]},
        {"preset": "auto", "n_estimators": "auto"},
    ],
    ids=lambda params: next(iter(params)),
)
def test_parameters_give_the_model_of_one_process(client, params):
    y = pd.Series(labels_for("logistic", SIGNAL))
    model = gd.train(client, spread(client, X), spread(client, y), **SAMPLED | params)
    assert_same(model, gw.train(gw.Dataset(X, y), **SAMPLED | params), X)


def worst_error(y, response, weight):
    return abs(y - response).max()


@pytest.mark.parametrize(
    "params",
    [
        {"eval_metric": ["auc", "average_precision", "logloss", worst_error, "median_error"]},
        {"objective": lambda y, margin: (np.tanh(margin - y), 1.0)},
        {"objective": "quantile", "quantiles": [0.1, 0.5], "preset": "auto"},
    ],
    ids=["metrics", "own loss", "quantiles"],
)
def test_metrics_that_are_no_sums_and_more_losses(client, params, monkeypatch):
    monkeypatch.setattr(_distributed, "MOST_CELLS_TO_GATHER", 0)
    y = SIGNAL > 4 if "eval_metric" in params else SIGNAL.round()
    held = NUMBERS[::3] + 0.1, y[::3]
    valid = tuple(spread(client, x, 2, [0, 100, 300, 1000]) for x in held)
    model = gd.train(client, spread(client, NUMBERS), y, valid=valid, **PLAIN | params)
    assert_same(model, gw.train(gw.Dataset(NUMBERS, y), valid=held, **PLAIN | params), NUMBERS)


def test_a_class_whose_partition_weighs_nothing_keeps_its_column(client):
    y = np.where(np.arange(3000) >= 1900, "late", np.where(SIGNAL > 4, "high", "low"))
    fitted = gd.BoostedClassifier(client=client, **PLAIN).fit(
        spread(client, X), y, 1.0 * (y != "late")
    )
    assert fitted.classes_.tolist() == ["high", "late", "low"]


def test_dates_and_text_give_the_same_model(client, monkeypatch):
    (table, y), (texts, more) = sales(3000, zone="Europe/Paris"), reviews(3000)
    table, y = table.assign(review=texts["review"]), y + more > 3
    params = {"n_estimators": 5, "scale_pos_weight": 2}
    expected = gw.train(gw.Dataset(table, y), valid=(table[::3], ~y[::3]), **params)
    assert min(expected.importance("count").values()) > 0
    monkeypatch.setattr(_distributed, "MOST_CELLS_TO_GATHER", 0)
    model = gd.train(client, spread(client, table), y, valid=(table[::3], ~y[::3]), **params)
    assert_same(model, expected, table)
    np.testing.assert_array_equal(
        gd.predict(client, model, dd.from_pandas(table, 3)).compute(scheduler=client),
        model.predict(table),
    )


def test_workers_in_this_process_leave_its_scheduler_alone():
    before = dask.config.get("scheduler", None)
    with cluster_of(3, processes=False, protocol="tcp") as client:
        gd.train(client, spread(client, NUMBERS), SIGNAL, **PLAIN)
        assert dask.config.get("scheduler", None) == before
    gc.collect()
    assert dask.config.get("scheduler", None) == before


def test_cuts_from_a_sample(client):
    def block(seed):
        return np.random.default_rng(seed).normal(size=(20_000 * (seed + 1), 30)).astype(np.float32)

    table = da.concatenate(
        [
            da.from_delayed(dask.delayed(block)(i), (20_000 * (i + 1), 30), np.float32)
            for i in range(4)
        ]
    )
    whole = np.concatenate([block(i) for i in range(4)])
    model = gd.train(client, table, table[:, 0] * table[:, 1] > 0.1, **SAMPLED)
    assert_same(
        model, gw.train(gw.Dataset(whole, whole[:, 0] * whole[:, 1] > 0.1), **SAMPLED), whole
    )


def test_many_workers_of_unequal_threads_share_out_the_sums():
    table = np.random.default_rng(0).normal(size=(4500, 60))
    y, params = table[:, 0] * table[:, 1] + table[:, -1], SAMPLED | {"n_estimators": 3}
    expected, edges = gw.train(gw.Dataset(table, y), **params), range(0, 4501, 500)
    with cluster_of(8, processes=False, protocol="tcp") as client:
        for index, worker in enumerate(client.cluster.workers.values()):
            worker.state.nthreads = 1 + index % 2
        for workers in (7, 8):
            team = []
            model = gd.train(
                client,
                spread(client, table, workers, edges),
                y,
                callbacks=[lambda _, team=team: team.append(len(_job.JOBS))],
                **params,
            )
            assert_same(model, expected, table)
            assert set(team) == {workers}
            assert_ended(client)


@pytest.mark.parametrize("has_valid", [False, True])
def test_auto_plans_a_large_table_on_a_sample(client, has_valid, monkeypatch):
    monkeypatch.setattr(_distributed, "MOST_CELLS_TO_GATHER", 0)
    monkeypatch.setattr(situation, "_LARGE_ROWS", 500)
    for name, value in {"_ENOUGH_FOR_PILOTS": 500, "_ENOUGH_OF_A_CLASS": 10}.items():
        monkeypatch.setattr(auto, name, value)
    valid, team = (NUMBERS[::3], SIGNAL[::3] + 0.1) if has_valid else None, []
    watch = [lambda progress: team.append(len(jobs(client))) if not team else None]
    model = gd.train(client, spread(client, NUMBERS), SIGNAL, valid=valid, callbacks=watch)
    assert_same(model, gw.train(gw.Dataset(NUMBERS, SIGNAL), valid=valid), NUMBERS)
    assert team == [3]


@pytest.mark.parametrize(
    "params",
    [{"n_estimators": 5, "min_samples_leaf": 7}, {"n_estimators": 5, "objective": "gamma"}, {}],
    ids=str,
)
def test_auto_encodes_the_categories_of_a_large_table(client, params, monkeypatch):
    monkeypatch.setattr(_distributed, "MOST_CELLS_TO_GATHER", 0)
    monkeypatch.setattr(situation, "_LARGE_ROWS", 500)
    y = labels_for(params.get("objective"), SIGNAL) if params else np.r_[9999, SIGNAL[1:]]
    model = gd.train(client, spread(client, X), y, **params)
    assert_same(model, gw.train(gw.Dataset(X, y), **params), X)


def test_auto_drops_the_oversampled_copies_of_a_large_table(client, monkeypatch):
    monkeypatch.setattr(_distributed, "MOST_CELLS_TO_GATHER", 0)
    monkeypatch.setattr(oversampling, "_ROWS_TO_LOOK_AT", 700)
    y = SIGNAL > 5.5
    rows = np.r_[:2000, np.resize(np.flatnonzero(y[:2000]), 1000)]
    model = gd.train(client, spread(client, NUMBERS[rows]), y[rows], n_estimators=5)
    assert_same(model, gw.train(gw.Dataset(NUMBERS[:2000], y[:2000]), n_estimators=5), NUMBERS)


def test_init_model_with_new_categories_and_validation_on_another_worker(client):
    held = mixed_table(400, 1)
    start = gw.train(gw.Dataset(X[:2300], SIGNAL[:2300]), valid=held, **PLAIN)
    valid = tuple(spread(client, x, 3, [0, 100, 200, 400]) for x in held)
    model = gd.train(client, spread(client, X, 2), SIGNAL, valid=valid, init_model=start, **PLAIN)
    assert_same(model, gw.train(gw.Dataset(X, SIGNAL), valid=held, init_model=start, **PLAIN), X)


@pytest.mark.parametrize("is_filtered", [False, True])
def test_columns_of_parquet_files_whose_partitions_dask_fuses(client, is_filtered, tmp_path):
    whole = X.drop(columns="shop").assign(y=labels_for("softmax", SIGNAL), w=1 + (SIGNAL > 4))
    dd.from_pandas(whole, npartitions=8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    if is_filtered:
        frame, whole = frame[frame["a"] > 0], whole[whole["a"] > 0]
    assert frame["y"].optimize().npartitions < frame.npartitions
    for names in (list(whole.columns[:-2]), ["a", "town"]):
        model = gd.train(client, frame[names], frame["y"], weight=frame["w"], **SAMPLED)
        expected = gw.train(gw.Dataset(whole[names], whole["y"], whole["w"]), **SAMPLED)
        assert_same(model, expected, whole[names])
        shares = client.compute(gd.predict(client, model, frame[names])).result()
        np.testing.assert_array_equal(shares, model.predict(whole[names]))
    model = gd.train(client, frame[names], frame["w"], offset=frame["drift"], **PLAIN)
    result = client.compute(gd.predict(client, model, frame[names], offset=frame["drift"])).result()
    np.testing.assert_array_equal(result, model.predict(whole[names], offset=whole["drift"]))


def test_queries_that_all_begin_on_one_worker(client):
    y, group = labels_for("pairwise", SIGNAL), np.arange(len(X)) % 40
    table, params = spread(client, X, 3, [0, 1000, 2000, 3000]), PLAIN | {"objective": "lambdarank"}
    model = gd.train(
        client, table, y, group=group, valid=gd.Dataset(table, y, group=group), **params
    )
    data = gw.Dataset(X, y, group=group)
    assert_same(model, gw.train(data, valid=data, **params), X)


def test_two_jobs_at_once(client):
    table, labels = spread(client, X), [SIGNAL, SIGNAL > 4]
    both = threading.Barrier(2, timeout=60)
    with ThreadPoolExecutor(2) as pool:
        models = pool.map(
            lambda y: gd.train(client, table, y, callbacks=[lambda _: both.wait() < 0], **SAMPLED),
            labels,
        )
    for model, y in zip(models, labels, strict=True):
        assert_same(model, gw.train(gw.Dataset(X, y), **SAMPLED), X)


@pytest.mark.parametrize("kind", ["BoostedRegressor", "BoostedClassifier", "BoostedRanker"])
def test_estimators(client, kind):
    y = labels_for({"BoostedClassifier": "softmax", "BoostedRanker": "pairwise"}.get(kind), SIGNAL)
    extra = {"group": np.arange(len(y)) // 20} if kind == "BoostedRanker" else {}
    table = dd.from_pandas(X, npartitions=4)
    labels = dd.from_pandas(pd.Series(y), npartitions=3)
    expected = getattr(gw, kind)(**PLAIN).fit(X, y, **extra)
    fitted = clone(getattr(gd, kind)(client=client, **PLAIN)).fit(table, labels, **extra)
    for method in {"predict", "predict_proba", "decision_function"} & set(dir(expected)):
        wanted = getattr(expected, method)(X)
        np.testing.assert_array_equal(
            client.compute(getattr(fitted, method)(table)).result(), wanted
        )
        np.testing.assert_array_equal(
            getattr(pickle.loads(pickle.dumps(fitted)), method)(X), wanted
        )
    assert fitted.score(table, labels, **extra) == expected.score(X, y, **extra)


def test_a_clone_shares_the_client_and_keeps_what_is_routed(client):
    with config_context(enable_metadata_routing=True):
        original = gd.BoostedRegressor(client=client).set_fit_request(offset=True)
        twin = clone(original)
        assert twin.get_metadata_routing().consumes("fit", ["offset"]) == {"offset"}
    assert twin.client is original.client is client


@pytest.mark.parametrize("is_frame", [False, True])
def test_rows_are_counted_on_the_cluster_whatever_scheduler_is_set(client, is_frame):
    is_kept = SIGNAL > 3
    rows, labels, kept = NUMBERS[is_kept], SIGNAL[is_kept], spread(client, is_kept)
    table = dd.from_array(rows, chunksize=500) if is_frame else spread(client, NUMBERS)[kept]
    y = spread(client, SIGNAL)[kept]
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("the client was passed over")):
        model = gd.train(client, table, y, offset=y / 2, **PLAIN)
        result = client.compute(gd.predict(client, model, table, offset=y), sync=True)
    expected = gw.train(gw.Dataset(rows, labels, offset=labels / 2), **PLAIN)
    np.testing.assert_array_equal(result, expected.predict(rows, offset=labels))


@pytest.mark.parametrize("output", ["response", "margin", "label", "leaf"])
def test_predict(client, output):
    offset = np.random.default_rng(0).normal(size=(len(X), 3))
    model = gw.train(gw.Dataset(NUMBERS, labels_for("softmax", SIGNAL), offset=offset), **PLAIN)
    table = da.from_array(NUMBERS, chunks=((1000, 0, 2000), 2))
    result, wanted = (
        gd.predict(client, model, table, output, offset=offset),
        model.predict(NUMBERS, output, offset=offset),
    )
    assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_array_equal(client.compute(result).result(), wanted)
    with pytest.raises(ValueError, match="X has 2 features"):
        gd.predict(client, model, table[:, :2], output, offset=offset)


@pytest.mark.parametrize(
    "params",
    [
        {"tree_method": "exact"},
        {"objective": "cox"},
        {"validation_fraction": 0.2},
    ],
)
def test_what_cannot_be_distributed_is_refused_by_name(client, params):
    with pytest.raises(ValueError, match=f"{next(iter(params))}.* cannot be distributed"):
        gd.train(client, spread(client, X), SIGNAL > 4, **PLAIN | params)


def test_errors_on_a_worker_reach_the_user(client):
    def unreadable(block):
        raise KeyError("no such bucket")

    table, y = spread(client, NUMBERS), np.where(np.arange(len(X)) == 702, -1, 1 + (SIGNAL > 4))
    with pytest.raises(ValueError, match="poisson") as caught:
        gd.train(client, table, y, objective="poisson", **PLAIN)
    assert "on the Dask worker" in caught.value.__notes__[0]
    with pytest.raises(ValueError, match=r"partition \d: y is missing"):
        gd.train(client, table, np.where(y < 0, np.nan, y), **PLAIN)
    with pytest.raises(KeyError, match="no such bucket"):
        gd.train(client, table.map_blocks(unreadable, dtype=float), y, **PLAIN)
    with pytest.raises(ValueError, match="y has 10 values, but X has 3000"):
        gd.train(client, table, y[:10], **PLAIN)
    with pytest.raises(ValueError, match="y is a single value"):
        gd.train(client, table, "price", **PLAIN)
    with pytest.raises(TypeError, match="must be a Dask array"):
        gd.train(client, NUMBERS, y, **PLAIN)
    assert_ended(client)


def test_a_frozen_worker_is_a_timeout(client):
    pid = client.run(os.getpid)[min(client.nthreads())]
    try:
        with pytest.raises(TimeoutError, match="for 3 s"):
            gd.train(
                client,
                spread(client, X),
                SIGNAL,
                timeout=3,
                callbacks=[lambda _: os.kill(pid, signal.SIGSTOP)],
                **PLAIN,
            )
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("when", ["between rounds", "within a round"])
def test_a_killed_worker_changes_nothing(when):
    def rate(index):
        if index == 5 and os.getpid() == victim and when == "within a round":
            os.kill(victim, signal.SIGKILL)
        return 0.3

    def kill(progress):
        if progress.round == 3 and when == "between rounds":
            os.kill(victim, signal.SIGKILL)

    held = mixed_table(400, 1)
    shapes = [{"shape": s, "weight": 0.5, "pace": 1.0} for s in ("coarse", "deep")]
    params = SAMPLED | {"n_estimators": 12, "learning_rate": rate, "mixture": shapes}
    params["residual_forest"] = 1
    with cluster_of(3) as client:
        address, victim = min(client.run(os.getpid).items())
        model = gd.train(client, spread(client, X), SIGNAL, valid=held, callbacks=[kill], **params)
        assert address not in client.nthreads()
    assert_same(model, gw.train(gw.Dataset(X, SIGNAL), valid=held, **params), X)


def recomputable():
    return da.from_array(NUMBERS, chunks=(1000, -1)).map_blocks(np.copy)


def test_training_outlives_the_worker_that_held_every_partition():
    def kill(progress):
        if progress.round == 2:
            os.kill(victim, signal.SIGKILL)

    with cluster_of(2) as client:
        address, victim = min(client.run(os.getpid).items())
        table = client.persist(recomputable(), workers=[address], allow_other_workers=True)
        model = gd.train(client, table, SIGNAL, callbacks=[kill], **PLAIN)
        assert_same(model, gw.train(gw.Dataset(NUMBERS, SIGNAL), **PLAIN), NUMBERS)
        address, victim = min(client.run(os.getpid).items())
        scattered = client.scatter(NUMBERS, workers=[address])
        table = da.from_delayed(scattered, NUMBERS.shape, float)
        with pytest.raises(ConnectionError, match="is gone and cannot be computed again"):
            gd.train(client, table, SIGNAL, callbacks=[kill], **PLAIN)


def test_the_scheduler_sees_that_a_training_is_under_way():
    """Even while a callback keeps the workers waiting, none counts as idle or is retired."""

    def look(progress):
        scheduler = client.cluster.scheduler
        seen.append((scheduler.check_idle(), scheduler.workers_to_close(target=0)))

    seen = []
    with cluster_of(2, processes=False, protocol="tcp") as client:
        slowly = [lambda _: time.sleep(0.3), look]
        gd.train(client, spread(client, NUMBERS, 2), SIGNAL, callbacks=slowly, **PLAIN)
        assert seen == [(None, [])] * 6
        assert_ended(client)


def test_workers_are_reached_at_the_address_that_they_advertise():
    """Each listens on one port, and advertises another that is forwarded to it."""

    async def copy(reader, writer):
        with closing(writer), suppress(OSError):
            while chunk := await reader.read(2**16):
                writer.write(chunk)

    async def start(port):
        async def forward(reader, writer):
            inner = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(copy(reader, inner[1]), copy(inner[0], writer))

        servers.append(server := await asyncio.start_server(forward, "127.0.0.1"))
        return await Worker(
            client.scheduler.address,
            host="127.0.0.1",
            port=port,
            contact_address=f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}",
            dashboard_address="127.0.0.1:0",
        )

    servers = []
    with cluster_of(0, processes=False, protocol="tcp") as client:
        ports = [open_port("127.0.0.1") for _ in range(2)]
        workers = [client.sync(start, port) for port in ports]
        assert not {f"tcp://127.0.0.1:{port}" for port in ports} & set(client.nthreads())
        model = gd.train(client, spread(client, NUMBERS, 2), SIGNAL, **PLAIN)
        for worker, server in zip(workers, servers, strict=True):
            client.sync(worker.close)
            client.loop.add_callback(server.close)
    assert_same(model, gw.train(gw.Dataset(NUMBERS, SIGNAL), **PLAIN), NUMBERS)


@pytest.mark.parametrize("bits", [1, 31, 32, 63])
def test_packed_words_add_up_as_plain_ones(bits):
    rng = np.random.default_rng(bits)
    edges = np.cumsum([2**31 - 1, 1 - 2**31, 2**31, -(2**31), -(2**31) - 1])
    words = np.append(edges, rng.integers(-(2**bits), 2**bits, 1000))
    sums = rng.integers(-9, 9, len(words))
    expected, room = sums + words, np.empty(3 * len(words), np.int32)
    packed = room[: gw._core.pack_words(words, room)]
    gw._core.add_packed(sums, packed)
    np.testing.assert_array_equal(sums, expected)
    for other in (packed[:-1], packed[:5], np.append(packed, packed)):
        with pytest.raises(ValueError, match="out of step"):
            gw._core.add_packed(sums, other)
