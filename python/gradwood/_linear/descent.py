"""One descent of a linear function, which trains a linear model or refits a forest's leaves."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._fit.loop import Best
from gradwood._fit.scoreboard import Scoreboard
from gradwood._model.data import ModelData
from gradwood._params.optimizers import Optimizer, engine_rule
from gradwood._params.resolved import LinearParams
from gradwood._params.schedules import rates_from
from gradwood._types import Array


@dataclass
class Position:
    """A linear function and its optimizer's state, which the engine updates in place."""

    base: Array
    coefficients: Array  # a row for each output
    slots: Array  # the velocities and the squares: of the coefficients, and then of the base
    steps: int = 0
    epochs: int = 0

    @classmethod
    def at(cls, base: Any, coefficients: Array) -> Position:
        slots = np.zeros((2, coefficients.size + len(base)))
        return cls(np.array(base, dtype=np.float64), coefficients, slots)

    def spread(self, places: Array, terms: int) -> Position:
        """A copy with more terms, among which the present ones take these places."""
        outputs, size = len(self.base), self.coefficients.size
        wider = Position.at(self.base, np.zeros((outputs, terms)))
        wider.coefficients[:, places] = self.coefficients
        flat = (np.arange(outputs)[:, None] * terms + places).ravel()
        wider.slots[:, flat], wider.slots[:, -outputs:] = self.slots[:, :size], self.slots[:, size:]
        return replace(wider, steps=self.steps, epochs=self.epochs)


@dataclass(frozen=True)
class LinearProblem:
    encoder: _core.Encoder
    targets: _core.Targets  # with weights of mean 1
    rows: int
    objective: _core.Objective
    scaling: _core.Scaling


class Descent:
    """A `Trainer`, by epochs. Nothing in `params` is unset, and its penalties go with a mean."""

    scoreboard: Scoreboard
    project: Callable[[Array], None] | None = None  # mends the coefficients after each epoch

    def __init__(
        self,
        problem: LinearProblem,
        position: Position,
        params: LinearParams,
        to_model: Callable[[Position], ModelData],
    ) -> None:
        self.position = position
        assert isinstance(params.optimizer, Optimizer)
        self._optimizer = params.optimizer
        self._to_model = to_model
        self.best = Best(lambda: copy.deepcopy(position))
        self._highest_rate = 0.0
        size = min(int(params.batch_size or problem.rows), problem.rows)
        self._batches = math.ceil(problem.rows / size)
        penalties = (float(params.reg_lambda or 0), params.reg_alpha or 0.0)
        self.engine = _core.Descent(
            problem.encoder,
            problem.targets,
            problem.objective,
            position.base,
            position.coefficients,
            position.slots[0],
            position.slots[1],
            problem.scaling,
            _core.DescentParams(
                engine_rule(self._optimizer), size, *penalties, params.random_state
            ),
            params.threads,
        )

    def advance(self, index: int) -> None:
        self.best.keep_if(self.scoreboard.best_round, index)
        position = self.position
        rates = rates_from(self._optimizer.learning_rate, position.steps, self._batches)
        self._highest_rate = max(self._highest_rate, rates.max())
        self.engine.run_epoch(rates, position.epochs, position.steps)
        position.steps += self._batches
        position.epochs += 1
        for values in (position.base, position.coefficients, position.slots):
            if not np.isfinite(values).all():
                raise self.divergence("a coefficient became NaN or infinite")
        if self.project is not None:
            self.project(position.coefficients)

    def model(self, rounds: int) -> ModelData:
        return self._to_model(self.best.after(rounds))

    def divergence(self, sign: str) -> ValueError:
        return ValueError(
            f"training diverged by epoch {self.position.epochs}: {sign}; lower the learning_rate "
            f"of {type(self._optimizer).__name__} from {self._highest_rate:g}, or raise batch_size"
        )
