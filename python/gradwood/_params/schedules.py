"""Learning rates that change from step to step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from gradwood import _core
from gradwood._core import Decay
from gradwood._params.rules import Checked, Function, Real, Whole, checked
from gradwood._types import Array

Rate: TypeAlias = float | Callable[[int], float]
POSITIVE = Real(0, ends="(]")
RATE = POSITIVE | Function()
_STEP, _RATE_AT_STEP = Whole(0), Real(0)


@dataclass(frozen=True)
class Schedule(Checked):
    """A function from the step or round, counted from 0, to its learning rate.

    The rate rises to `rate` in `warmup` equal steps. The decay's time t starts after those.
    """

    rate: float = field(metadata=checked(POSITIVE))
    warmup: int = field(default=0, kw_only=True, metadata=checked(Whole(0)))

    def __call__(self, step: int) -> float:
        _STEP.check("step", step)
        return self._engine().at(step)

    def _engine(self) -> _core.Schedule:
        decay, period, amount = self._shape()
        return _core.Schedule(decay, self.rate, self.warmup, period, amount)

    def _shape(self) -> tuple[Decay, int, float]:
        return Decay.NONE, 1, 0


@dataclass(frozen=True)
class Constant(Schedule):
    """`rate`, after any `warmup`."""


@dataclass(frozen=True)
class StepDecay(Schedule):
    """`rate` × `factor` to the power of ⌊t / `every`⌋, after any `warmup`."""

    every: int = field(metadata=checked(Whole(1)))
    factor: float = field(default=0.5, metadata=checked(Real(0, 1, "(]")))

    def _shape(self) -> tuple[Decay, int, float]:
        return Decay.STEP, self.every, self.factor


@dataclass(frozen=True)
class ExponentialDecay(Schedule):
    """`rate` × `factor` to the power of t, after any `warmup`."""

    factor: float = field(metadata=checked(Real(0, 1, "(]")))

    def _shape(self) -> tuple[Decay, int, float]:
        return Decay.STEP, 1, self.factor


@dataclass(frozen=True)
class InverseTimeDecay(Schedule):
    """`rate` / (1 + `decay` × t), after any `warmup`. It meets the Robbins-Monro conditions."""

    decay: float = field(metadata=checked(Real(0)))

    def _shape(self) -> tuple[Decay, int, float]:
        return Decay.INVERSE_TIME, 1, self.decay


@dataclass(frozen=True)
class CosineDecay(Schedule):
    """Half a cosine wave from `rate` to `final` at t = `steps`, after any `warmup`."""

    steps: int = field(metadata=checked(Whole(1)))
    final: float = field(default=0.0, metadata=checked(Real(0)))

    def _shape(self) -> tuple[Decay, int, float]:
        return Decay.COSINE, self.steps, self.final


def rate_at(rate: Rate, step: int) -> float:
    if callable(rate):
        rate = rate(step)
        _RATE_AT_STEP.check(f"learning_rate({step})", rate)
    return float(rate)


def rates_from(rate: Rate, first: int, count: int) -> Array:
    if not callable(rate):
        return np.full(count, float(rate))
    if isinstance(rate, Schedule) and type(rate).__call__ is Schedule.__call__:
        return rate._engine().rates(first, count)
    return np.array([rate_at(rate, step) for step in range(first, first + count)])
