"""A loop over epochs for a user's own gradient."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._fit.loop import Best, Callbacks, run_rounds
from gradwood._fit.scoreboard import Scoreboard, as_score
from gradwood._params.optimizers import BY_NAME, OPTIMIZER, Optimizer
from gradwood._params.rules import OFF, BadParameter, Function, OneOf, Whole
from gradwood._params.schedules import rate_at
from gradwood._types import Array, History
from gradwood.callbacks import Callback, Checkpoint


@dataclass(frozen=True, eq=False)
class Result:
    """What `minimize` found.

    Attributes:
        w: The parameters after `best_epoch` epochs.
        history: `history["valid"]["loss"][i]` is the validation loss after i + 1 epochs.
        best_epoch: The number of epochs with the lowest validation loss; without one, all that ran.
    """

    w: Array
    history: History
    best_epoch: int


def minimize(
    gradient: Callable[..., Any],
    w0: Any,
    optimizer: Optimizer | str = "adam",
    *,
    data: Any = None,
    batch_size: int | None = None,
    epochs: int = 100,
    validation_loss: Callable[[Array], float] | None = None,
    patience: int | None = None,
    callbacks: Iterable[Callback] | None = None,
    random_state: int = 0,
    verbose: bool | str | None = "auto",
) -> Result:
    """Follows a gradient downhill from `w0`, which is left as it is.

    After Ctrl-C, the KeyboardInterrupt's `model` attribute has the result so far.

    Args:
        gradient: `gradient(w, *batch)` is the gradient of the mean loss over a batch, which has
            the same rows of each array in `data`.
        w0: An array of any shape. Float32 stays so, and other numbers become float64.
        optimizer: A rule, or its lower-case name for its defaults.
        data: A tuple of arrays, sparse matrices or data frames with the same rows, or one of them.
        batch_size: The rows in a step, reshuffled each epoch. None is all, and 1 is stochastic.
        epochs: The most passes over the data. Without data, an epoch is one step.
        validation_loss: `validation_loss(w)` is taken after each epoch, and the lowest one wins.
        patience: Stop after so many epochs without a lower validation loss.
        callbacks: See `gradwood.callbacks`. Their `progress.model` is the result so far.
        random_state: The seed of the shuffling.
        verbose: Whether to show a progress bar. Unset, long work in a terminal or notebook has one.
    """
    for name, value, rule in [
        ("gradient", gradient, Function()),
        ("optimizer", optimizer, OPTIMIZER),
        ("batch_size", batch_size, Whole(1) | OFF),
        ("epochs", epochs, Whole(1)),
        ("validation_loss", validation_loss, Function() | OFF),
        ("patience", patience, Whole(1) | OFF),
        ("random_state", random_state, Whole(0, 2**64 - 1)),
        ("verbose", verbose, OneOf(True, False, None, "auto")),
    ]:
        rule.check(name, value)
    listed = Callbacks.of(callbacks).completed(patience, verbose)
    if validation_loss is None and listed.stops_early:
        raise BadParameter("patience or EarlyStopping needs a validation_loss to follow")
    if any(isinstance(callback, Checkpoint) for callback in listed.all):
        raise BadParameter("Checkpoint saves models; save progress.model.w in your own callback")
    optimizer = BY_NAME[optimizer]() if isinstance(optimizer, str) else optimizer
    batches = _Batches(data, batch_size, random_state)
    search = _Search(gradient, _start(w0), optimizer, batches, validation_loss)
    return run_rounds(search, range(epochs), listed, keeps_best=True)


class _Batches:
    def __init__(self, data: Any, size: int | None, seed: int) -> None:
        if isinstance(data, list):
            raise TypeError("data is a list; pass a tuple such as (X, y), or one array")
        if not isinstance(data, tuple):
            data = () if data is None else (data,)
        self._arrays = [_by_rows(array) for array in data]
        lengths = [array.shape[0] if array.shape else 0 for array in self._arrays]
        if len(set(lengths)) > 1 or 0 in lengths:
            raise ValueError(f"the arrays in data have {lengths} rows, but need the same, and some")
        if size is not None and not lengths:
            raise BadParameter("batch_size needs data to take the batches from")
        self._rows, self._size, self._seed = max(lengths, default=0), size, seed

    def of_epoch(self, epoch: int) -> Iterator[list[Any]]:
        if self._size is None or self._size >= self._rows:
            yield self._arrays
            return
        order = _core.shuffled(self._rows, self._seed, epoch).astype(np.intp)
        for first in range(0, self._rows, self._size):
            rows = order[first : first + self._size]
            yield [x.take(rows) if _takes_rows(x) else x[rows] for x in self._arrays]


class _Search:
    def __init__(
        self,
        gradient: Callable[..., Any],
        w: Array,
        optimizer: Optimizer,
        batches: _Batches,
        validation_loss: Callable[[Array], float] | None,
    ) -> None:
        self._gradient, self._w, self._optimizer, self._batches = gradient, w, optimizer, batches
        self._state = optimizer.init(w)
        self._best: Best[Array] = Best(w.copy)
        scorers = {}
        if validation_loss is not None:
            scorers["valid"] = {
                "loss": lambda: as_score(validation_loss(_read_only(w)), "validation_loss")
            }
        self.scoreboard = Scoreboard(scorers, higher_is_better=False)

    def advance(self, index: int) -> None:
        self._best.keep_if(self.scoreboard.best_round, index)
        w, state = self._w, self._state
        for batch in self._batches.of_epoch(index):
            ahead = _read_only(self._optimizer.lookahead(w, state))
            self._optimizer.step(w, self._gradient(ahead, *batch), state)
        if not (np.isfinite(w).all() and np.isfinite(state.squares).all()):
            rate = rate_at(self._optimizer.learning_rate, state.steps - 1)
            raise ValueError(
                f"minimize diverged in epoch {index + 1}, where w became NaN or infinite; lower "
                f"the learning_rate from {rate:g}, or check the gradient"
            )

    def model(self, rounds: int) -> Result:
        history = {name: {"loss": x["loss"][:]} for name, x in self.scoreboard.history.items()}
        return Result(self._best.after(rounds), history, rounds)


def _start(w0: Any) -> Array:
    given = np.asarray(w0)
    if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
        raise ValueError("w0 must be one array of finite real numbers")
    return np.array(given, np.float32 if given.dtype == np.float32 else np.float64, order="C")


def _read_only(array: Array) -> Array:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def _by_rows(array: Any) -> Any:
    if hasattr(array, "tocsr"):
        return array.tocsr()
    return array if hasattr(array, "shape") else np.asarray(array)


def _takes_rows(array: Any) -> bool:
    """Brackets on pandas and Arrow tables do not mean rows by position."""
    return hasattr(array, "iloc") or hasattr(array, "num_rows")
