"""Long use leaks nothing, and other libraries' threads live beside ours.

Run as a script, this prints how much more the process holds after each kind of use.
"""

import ctypes
import gc
import json
import os
import pickle
import subprocess
import sys
import tempfile
import textwrap
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import gradwood as gw
from samples import METHODS, fit, mixed, numbers

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SLACK = 2**20  # a kilobyte a fit, or a byte a prediction


def holdings():
    gc.collect()
    with suppress(AttributeError):  # only glibc keeps what was freed
        ctypes.CDLL(None).malloc_trim(0)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    files, threads = (len(list(Path("/proc/self", name).iterdir())) for name in ("fd", "task"))
    return np.array([pages * os.sysconf("SC_PAGE_SIZE"), files, threads])


def growth(uses, count, warm_up=0.1):
    for use in islice(cycle(uses), int(count * warm_up)):  # until every cache is warm
        use()
    before = holdings()
    for use in islice(cycle(uses), count):
        use()
    return dict(zip(["bytes", "files", "threads"], (holdings() - before).tolist(), strict=True))


def fits(folder):
    (X, y), (frame, labels) = numbers(300), mixed(300)
    short = {"n_estimators": 2, "n_jobs": 2}

    def failing():
        with pytest.raises(ValueError, match="hessian"):
            fit(X, y, objective=lambda y, margin: (margin - y, -1))

    def paged():
        data = gw.Dataset.from_batches(lambda: [(X[:99], y[:99]), (X[99:], y[99:])], folder)
        gw.train(data, preset="plain", **short).save(folder / "m.gw")
        gw.load(folder / "m.gw").explain(X[:9])

    return [
        *(lambda method=method: fit(X, y > 0, **short, **method) for method in METHODS.values()),
        lambda: pickle.loads(pickle.dumps(fit(frame, labels, preset="auto", **short))),
        lambda: fit(sparse.csr_array(X), y, valid=(X, y), objective="huber", **short),
        lambda: gw.ForestRegressor(oob_score=False, **short).fit(X, y),
        lambda: gw.LinearRegressor(epochs=1, n_jobs=2).fit(X, y),
        failing,
        paged,
    ]


def measure(folder):
    (X, y), (frame, labels) = numbers(2000), mixed(300)
    model, of_frame, row, kept = fit(X, y), fit(frame, labels), X[:1], []
    batches = [
        lambda: model.predict(X, n_jobs=2),
        lambda: model.predict(X, "leaf", n_jobs=2),
        lambda: of_frame.predict(frame),
    ]
    return {
        "fits": growth(fits(folder), 1000, warm_up=1),
        "rows": growth([lambda: model.predict(row)], 1_000_000),
        "batches": growth(batches, 1000),
        "kept models": growth([lambda: kept.append(fit(X[:300], y[:300]))], 100),
    }


@pytest.fixture(scope="module")
def grown():
    return json.loads(subprocess.check_output([sys.executable, __file__], text=True))


@needs_proc
@pytest.mark.parametrize("use", ["fits", "rows", "batches"])
def test_a_thousand_fits_and_a_million_predictions_leak_nothing(use, grown):
    assert grown[use]["bytes"] < SLACK
    assert grown[use]["files"] == grown[use]["threads"] == 0


@needs_proc
def test_a_leak_of_a_hundred_small_models_would_show(grown):
    assert grown["kept models"]["bytes"] > SLACK


@pytest.mark.parametrize("order", ["gradwood, sklearn, xgboost", "xgboost, sklearn, gradwood"])
def test_our_threads_live_beside_scikit_learn_s_and_xgboost_s(order):
    """Each library trains, and then trains again between our rounds."""
    pytest.importorskip("xgboost")
    script = f"""
        import {order}
        import numpy as np
        from sklearn.ensemble import HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        X = np.random.default_rng(0).normal(size=(30_000, 5))
        y, others = X[:, 0] * X[:, 1], []

        def train_others(progress=None):
            with threadpool_limits(2, "openmp"):
                first = HistGradientBoostingRegressor(max_iter=2, max_depth=2, random_state=0)
                second = xgboost.XGBRegressor(n_estimators=2, max_depth=2, n_jobs=2)
                others.append([each.fit(X, y).predict(X) for each in (first, second)])

        def train_ours(**options):
            data = gradwood.Dataset(X, y)
            return gradwood.train(data, preset="plain", n_estimators=3, **options).predict(X)

        alone = train_ours(n_jobs=1)
        train_others()
        assert np.array_equal(train_ours(n_jobs=3, callbacks=[train_others]), alone)
        assert len(others) == 4 and np.allclose(others, others[0])
    """
    # The timeout only turns a hang into a failure.
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True, timeout=300)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(measure(Path(name))))
