import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gradwood import optim
from gradwood.callbacks import Checkpoint
from reference_rules import RULES, slow_lookahead, slow_step
from samples import numbers

X, y = numbers(50)


def gradient(w, X, y):
    return X.T @ (X @ w - y) / len(y)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("size", "sizes"), [(None, [50]), (1, [1] * 50), (16, [16, 16, 16, 2])])
def test_each_epoch_visits_every_row_once_and_follows_the_rule(rule, size, sizes):
    batches, opt = [], rule()

    def noting(w, X, y, rows):
        batches.append(rows)
        return gradient(w, X, y)

    result = optim.minimize(
        noting, [0] * 4, opt, data=(X, y, np.arange(50)), batch_size=size, epochs=2
    )
    assert [len(rows) for rows in batches] == sizes * 2
    first, second = np.concatenate(batches).reshape(2, 50).tolist()
    assert sorted(first) == sorted(second) == list(range(50))
    assert (first != second) == (size is not None)
    w, v, s = np.zeros(4), 0, 0
    for t, rows in enumerate(batches, start=1):
        w, v, s = slow_step(opt, w, gradient(slow_lookahead(opt, w, v), X[rows], y[rows]), v, s, t)
    assert_allclose(result.w, w, atol=1e-12)
    assert (result.history, result.best_epoch) == ({}, 2)


@pytest.mark.parametrize(("patience", "epochs_run"), [(2, 5), (None, 9)])
def test_the_best_parameters_are_returned_as_a_copy(patience, epochs_run):
    w0 = np.zeros(1, np.float32)
    result = optim.minimize(
        lambda w: [-1],
        w0,
        optim.SGD(1),
        epochs=9,
        validation_loss=lambda w: abs(w[0] - 3),
        patience=patience,
    )
    assert (result.w.tolist(), result.w.dtype, result.best_epoch, w0[0]) == ([3], np.float32, 3, 0)
    assert result.history["valid"]["loss"] == [2, 1, 0, 1, 2, 3, 4, 5, 6][:epochs_run]


def test_callbacks_see_each_epoch_and_can_stop(capsys):
    seen = []

    def watch(progress):
        seen.append(progress.model.w)
        return progress.round == 3

    optim.minimize(lambda w: -1, 0, optim.SGD(1), callbacks=[watch], verbose=True)
    assert seen == [1, 2, 3]
    assert "3/100" in capsys.readouterr().err


def test_ctrl_c_leaves_the_result_so_far():
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        optim.minimize(lambda w: -1, 0, optim.SGD(1), callbacks=[interrupt])
    assert caught.value.model.w == 1


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(X, index=np.arange(50)[::-1]),
        pl.DataFrame(X),
        pa.table(pd.DataFrame(X, columns=list("abcd"))),
        sparse.coo_array(X),
        X.tolist(),
    ],
)
def test_batches_are_rows_by_position_in_any_table(table):
    def on_any(w, X, y):
        return gradient(w, X.toarray() if sparse.issparse(X) else np.asarray(X), np.asarray(y))

    given, plain = (
        optim.minimize(on_any, np.zeros(4), data=data, batch_size=7, epochs=2).w
        for data in [(table, pd.Series(y, index=np.arange(50)[::-1])), (X, y)]
    )
    assert_allclose(given, plain, atol=1e-14)


def test_the_seed_decides_the_order():
    a, b, c = (
        optim.minimize(gradient, np.zeros(4), data=(X, y), batch_size=7, random_state=seed).w
        for seed in (0, 0, 1)
    )
    assert_array_equal(a, b)
    assert (a != c).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": optim.SGD(1e90)}, "lower the learning_rate from 1e\\+90"),
        ({"optimizer": "adma"}, "did you mean 'adam'"),
        ({"data": (X, y[1:])}, r"\[50, 49\] rows"),
        ({"data": None, "batch_size": 3}, "needs data"),
        ({"patience": 3}, "needs a validation_loss"),
        ({"validation_loss": lambda w: w}, "must return one number"),
        ({"validation_loss": lambda w: w.fill(0)}, "read-only"),
        ({"callbacks": [Checkpoint("w")]}, "saves models"),
    ],
)
def test_slips_are_named(options, message):
    with pytest.raises(ValueError, match=message), np.errstate(all="ignore"):
        optim.minimize(gradient, np.zeros(4), **{"data": (X, y)} | options)
