"""The limits that `max_model_size` and `time_limit` set on one fit."""

from __future__ import annotations

import math
import time
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace

from gradwood._fit.loop import Callbacks
from gradwood._model.data import ModelData
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter


def size_of(model: ModelData) -> int:
    """Of its file."""
    return len(model.engine.to_bytes())


@dataclass
class Budget:
    size: float = math.inf  # in bytes
    seconds: float = math.inf
    began: float = 0.0
    _was_late: bool = False

    @classmethod
    def of(cls, params: BoostParams) -> Budget:
        """The clock starts now."""
        size, seconds = params.max_model_size or math.inf, params.time_limit or math.inf
        return cls(size, seconds, time.monotonic())

    @property
    def spent(self) -> float:
        """The share of the time."""
        return (time.monotonic() - self.began) / self.seconds

    def timing(self, callbacks: Callbacks) -> Callbacks:
        """With one that ends the rounds when the time is up."""

        def is_late(progress: object) -> bool:
            self._was_late = self.spent >= 1
            return self._was_late

        return replace(callbacks, all=[*callbacks.all, is_late])

    def met_by(self, model: ModelData, first: int, after: Callable[[int], ModelData]) -> ModelData:
        """The model, with as many rounds as fit the size. after(rounds) gives a shorter one."""

        def ending_at(rounds: int) -> ModelData:
            return _ended(after(rounds), first)

        model = _ended(model, first) if self._was_late else model
        if self.size == math.inf or size_of(model) <= self.size:
            return model
        choices = range(first + 1, model.n_rounds + 1)
        if count := bisect_right(choices, self.size, key=lambda x: size_of(ending_at(x))):
            return ending_at(choices[count - 1])
        raise BadParameter(
            f"max_model_size is {self.size:,} bytes, but the model has "
            f"{size_of(ending_at(first + 1)):,} after one round; raise it, lower max_depth, or "
            "leave out columns of free text or of many categories"
        )


def _ended(model: ModelData, first: int) -> ModelData:
    """As if it had been meant to end where it does, so that its parameters repeat it."""
    metadata, rounds = model.metadata, model.n_rounds
    history = {
        name: {metric: scores[:rounds] for metric, scores in each.items()}
        for name, each in metadata.history.items()
    }
    params = metadata.params | {"n_estimators": max(rounds - first, 1)}
    ended = model.revised(
        metadata=replace(metadata, params=params, history=history, planned_rounds=None)
    )
    ended.training_schema = model.training_schema
    return ended
