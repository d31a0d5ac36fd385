"""The limits that `max_model_size` and `time_limit` set on one fit."""

from __future__ import annotations

import math
import time
from bisect import bisect_right
from dataclasses import dataclass, replace

from gradwood._fit.loop import Callbacks, Trainer, run_rounds
from gradwood._model.data import ModelData
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter
from gradwood.callbacks import Progress


def size_of(model: ModelData) -> int:
    """Of its file."""
    return len(model.engine.to_bytes())


@dataclass(frozen=True)
class Budget:
    size: float = math.inf  # in bytes
    seconds: float = math.inf
    began: float = 0.0

    @classmethod
    def of(cls, params: BoostParams) -> Budget:
        """The clock starts now."""
        size, seconds = params.max_model_size or math.inf, params.time_limit or math.inf
        return cls(size, seconds, time.monotonic())

    @property
    def spent(self) -> float:
        """The share of the time."""
        return (time.monotonic() - self.began) / self.seconds

    def run(self, trainer: Trainer[ModelData], rounds: range, callbacks: Callbacks) -> ModelData:
        """As `run_rounds`, until the time is up, and with as many of the rounds as fit the size."""
        is_late = False

        def size_after(last: int) -> int:
            return size_of(_ended(trainer.model(last), rounds.start))

        def is_spent(progress: Progress) -> bool:
            nonlocal is_late
            is_late = self.spent >= 1
            is_due = self.size < math.inf and (progress.round - rounds.start).bit_count() == 1
            return is_late or (is_due and size_after(progress.round) > self.size)

        model = run_rounds(trainer, rounds, replace(callbacks, all=[*callbacks.all, is_spent]))
        model = _ended(model, rounds.start) if is_late else model
        if self.size == math.inf or size_of(model) <= self.size:
            return model
        choices = range(rounds.start + 1, model.n_rounds + 1)
        if count := bisect_right(choices, self.size, key=size_after):
            return _ended(trainer.model(choices[count - 1]), rounds.start)
        fix = "lower max_depth, or leave out columns of free text or of many categories"
        raise BadParameter(
            f"max_model_size is {self.size:,.0f} bytes, but the model has "
            f"{size_after(rounds.start + 1):,} after one round; raise it, "
            + ("or start from a smaller init_model" if rounds.start else fix)
        )


def _ended(model: ModelData, first: int) -> ModelData:
    """As if it had been meant to end where it does, so that its parameters repeat it."""
    metadata, rounds = model.metadata, model.n_rounds
    history = {
        name: {metric: scores[:rounds] for metric, scores in each.items()}
        for name, each in metadata.history.items()
    }
    own = metadata.params["pilot_rounds"] + max(rounds - first, 1)
    params = metadata.params | {"n_estimators": own}
    if own < metadata.params["n_estimators"]:
        params["residual_forest"] = None  # which would have ended the last round
    ended = model.revised(
        metadata=replace(metadata, params=params, history=history, planned_rounds=None)
    )
    ended.training_schema = model.training_schema
    return ended
