"""The batches, epochs and rates with which a linear model converges untuned."""

import math
from dataclasses import replace

from gradwood._params.optimizers import BY_NAME
from gradwood._params.resolved import LinearParams
from gradwood._params.schedules import CosineDecay, InverseTimeDecay
from gradwood._types import Auto

_FEWEST_EPOCHS = 10
_FEWEST_STEPS, _ENOUGH_STEPS = 200, 3000
_SMALLEST_BATCH, _LARGEST_BATCH = 128, 1024


def plan_for_fit(
    params: LinearParams, rows: int, squared_length: float, terms: int
) -> LinearParams:
    """For one fit, whose rate falls to zero as it ends."""
    epochs, size = params.epochs, params.batch_size
    if size == "auto":
        size = _even_size(rows, _usual_size(rows, epochs, int(10 * terms / squared_length)))
    batches = math.ceil(rows / (size or rows))
    if epochs == "auto":
        epochs = max(math.ceil(_ENOUGH_STEPS / batches), _FEWEST_EPOCHS)
    steps = epochs * batches
    warmup = steps // 20
    optimizer = "adam" if params.optimizer == "auto" else params.optimizer
    if isinstance(optimizer, str):
        rate = _usual_rate(optimizer, size or rows, squared_length)
        optimizer = BY_NAME[optimizer](CosineDecay(rate, steps - warmup, warmup=warmup))
    return replace(params, epochs=epochs, batch_size=size, optimizer=optimizer)


def plan_for_stream(params: LinearParams, rows: int, squared_length: float) -> LinearParams:
    """For one pass over some of the rows, with no end in sight."""
    size = _even_size(rows, 32) if params.batch_size == "auto" else params.batch_size
    optimizer = "adagrad" if params.optimizer == "auto" else params.optimizer
    if isinstance(optimizer, str):
        rate = _usual_rate(optimizer, size or rows, squared_length)
        optimizer = BY_NAME[optimizer](InverseTimeDecay(rate / 4, 1e-3, warmup=20))
    return replace(params, epochs=1, batch_size=size, optimizer=optimizer)


def _usual_size(rows: int, epochs: int | Auto, sparse_size: int) -> int:
    if epochs == "auto":
        return min(max(rows * _FEWEST_EPOCHS // _ENOUGH_STEPS, _SMALLEST_BATCH), _LARGEST_BATCH)
    wanted = max(rows * epochs // _ENOUGH_STEPS, min(rows // 32, 16), 1)
    # Updating a term costs as much as many entries, so sparse rows go in larger batches.
    return max(min(wanted, _LARGEST_BATCH), min(sparse_size, rows * epochs // _FEWEST_STEPS))


def _even_size(rows: int, wanted: int) -> int:
    return math.ceil(rows / math.ceil(rows / wanted))


def _usual_rate(rule: str, size: int, squared_length: float) -> float:
    # With momentum a rate goes ten times as far, which small batches are too noisy for.
    with_momentum = min(size / 64, 1) / squared_length
    return {
        "sgd": min(0.25 + size / 64, 1) / squared_length,
        "momentum": with_momentum,
        "nesterov": with_momentum,
        "adagrad": 2 / math.sqrt(squared_length),
        "rmsprop": 0.05 / math.sqrt(squared_length),
        "adam": min(2.5 / squared_length, 0.4),  # every coefficient may move this far at once
    }[rule]
