"""The batches, epochs and rates with which a linear model converges untuned."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import Any

from gradwood.optim._rules import BY_NAME, Optimizer
from gradwood.optim._schedules import CosineDecay, InverseTimeDecay, Rate

E = lambda k, d: type(d)(os.environ.get(k, d))
_DEFAULT_RULE = E("RULE", "adagrad")
_FEWEST_EPOCHS = E("EPOCHS", 10)
_ENOUGH_STEPS = E("STEPS", 3000)
_SMALLEST_BATCH, _LARGEST_BATCH = E("SMALL", 128), E("LARGE", 1024)


def plan(params: dict[str, Any], rows: int, squared_length: float) -> dict[str, Any]:
    """For one fit, whose rate falls to zero as it ends."""
    epochs, size = params["epochs"], params["batch_size"]
    if size == "auto" and epochs == "auto":
        size = _even_size(rows, max(rows * _FEWEST_EPOCHS // _ENOUGH_STEPS, _SMALLEST_BATCH))
    elif size == "auto":
        size = _even_size(rows, max(rows * epochs // _ENOUGH_STEPS, min(rows // 32, 16), 1))
    batches = math.ceil(rows / (size or rows))
    if epochs == "auto":
        epochs = max(math.ceil(_ENOUGH_STEPS / batches), _FEWEST_EPOCHS)
    steps = epochs * batches
    warmup = steps // 20

    def schedule(rate: float) -> Rate:
        return CosineDecay(rate, steps - warmup, warmup=warmup)

    optimizer = _optimizer(params["optimizer"], schedule, size or rows, squared_length)
    return {"epochs": epochs, "batch_size": size, "optimizer": optimizer}


def plan_for_stream(params: dict[str, Any], rows: int, squared_length: float) -> dict[str, Any]:
    """For one pass over some of the rows, with no end in sight."""
    size = _even_size(rows, 32) if params["batch_size"] == "auto" else params["batch_size"]

    def schedule(rate: float) -> Rate:
        return InverseTimeDecay(rate / 2, 1e-3, warmup=20)

    optimizer = _optimizer(params["optimizer"], schedule, size or rows, squared_length)
    return {"epochs": 1, "batch_size": size, "optimizer": optimizer}


def _even_size(rows: int, wanted: int) -> int:
    return math.ceil(rows / math.ceil(rows / min(wanted, _LARGEST_BATCH)))


def _optimizer(
    given: Any, schedule: Callable[[float], Rate], size: int, squared_length: float
) -> Optimizer:
    if isinstance(given, Optimizer):
        return given
    name = _DEFAULT_RULE if given == "auto" else given
    # With momentum a rate goes ten times as far, which small batches are too noisy for.
    with_momentum = min(size / 64, 1) / squared_length
    rate = {
        "sgd": min(0.25 + size / 64, 1) / squared_length,
        "momentum": with_momentum,
        "nesterov": with_momentum,
        "adagrad": 1 / math.sqrt(squared_length),
        "rmsprop": 0.05 / math.sqrt(squared_length),
        "adam": 0.1 / math.sqrt(squared_length),
    }[name] * E("RATE", 1.0)
    return BY_NAME[name](schedule(rate))
