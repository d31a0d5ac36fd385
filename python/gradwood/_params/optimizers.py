"""The update rules: settings that never change, and a state that each step does."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from gradwood import _core
from gradwood._params.rules import Checked, Instance, OneOf, Real, checked
from gradwood._params.schedules import RATE, Rate, rate_at
from gradwood._threads import thread_count
from gradwood._types import Array

_RATE = checked(RATE)
_BETA = checked(Real(0, 1, "[)"))


@dataclass(eq=False)
class State:
    """What a rule remembers of one array.

    Attributes:
        rule: The name of the rule that it is for.
        steps: How many steps have been taken.
        velocity: v of the formulas, or empty if the rule has none.
        squares: s of the formulas, likewise.
    """

    rule: str
    steps: int
    velocity: Array
    squares: Array


@dataclass(frozen=True)
class Optimizer(Checked):
    """What the rules share. `learning_rate`, α, is a number or a function of the step."""

    learning_rate: Rate = field(default=0.01, metadata=_RATE)

    _name: ClassVar[str]  # in the engine

    def init(self, w: Array) -> State:
        """The state before the first step of `w`."""
        _check_in_place(w, "w")
        velocity, squares = (
            np.zeros_like(w, subok=False) if is_used else np.zeros(0, w.dtype)
            for is_used in self._engine().keeps
        )
        return State(type(self).__name__, 0, velocity, squares)

    def lookahead(self, w: Array, state: State) -> Array:
        """Where to take the next gradient: `w` itself, but for Nesterov's rule."""
        self._check(w, state)
        distance = self._engine().lookahead
        return w - distance * state.velocity if distance else w

    def step(self, w: Array, gradient: Any, state: State, *, n_jobs: int | None = None) -> None:
        """Updates `w` and `state` in place. A large array is shared among `n_jobs` threads."""
        self._check(w, state)
        grads = np.asarray(gradient)
        if grads.shape != w.shape or grads.dtype.kind not in "biuf":
            raise ValueError(
                f"the gradient has shape {grads.shape} and dtype {grads.dtype}, but must be real "
                f"numbers in the shape of w, {w.shape}"
            )
        arrays = (w, state.velocity, state.squares)
        if any(np.may_share_memory(grads, array) for array in arrays):
            grads = grads.copy()
        weights, velocity, squares, grads = (
            (array if w.flags.c_contiguous else array.T) for array in (*arrays, grads)
        )
        grads = np.require(grads, w.dtype, ["C", "A"])
        rate, threads = rate_at(self.learning_rate, state.steps), thread_count(n_jobs)
        self._engine().step(rate, state.steps + 1, weights, grads, velocity, squares, threads)
        state.steps += 1

    def _check(self, w: Array, state: State) -> None:
        _check_in_place(w, "w")
        if not isinstance(state, State) or state.rule != type(self).__name__:
            raise ValueError(f"the state is not that of {type(self).__name__}; use its init(w)")
        for part in compress([state.velocity, state.squares], self._engine().keeps):
            _check_in_place(part, "the state")
            if _layout(part) != _layout(w):
                raise ValueError(
                    "the state is for an array of another shape, dtype or order; use init(w)"
                )

    def _engine(self) -> _core.Rule:
        return _core.Rule(self._name, 0, 0, 0, True, 0)


@dataclass(frozen=True)
class SGD(Optimizer):
    """w ← w − αg"""

    _name = "sgd"


@dataclass(frozen=True)
class _WithMomentum(Optimizer):
    momentum: float = field(default=0.9, metadata=_BETA)

    _name = "momentum"
    _looks_ahead: ClassVar[bool] = False

    def _engine(self) -> _core.Rule:
        return _core.Rule(self._name, self.momentum, 0, 0, True, self.momentum * self._looks_ahead)


@dataclass(frozen=True)
class Momentum(_WithMomentum):
    """v ← γv + αg; w ← w − v, where γ is `momentum`."""


@dataclass(frozen=True)
class Nesterov(_WithMomentum):
    """`Momentum` with the gradient taken at `lookahead(w, state)`, which is w − γv."""

    _looks_ahead = True


@dataclass(frozen=True, kw_only=True)
class _Adaptive(Optimizer):
    # A smaller ε would be zero in float32, and a gradient of zero would then give NaN.
    epsilon: float = field(default=1e-8, metadata=checked(Real(1e-37)))
    epsilon_inside: bool = field(default=True, metadata=checked(OneOf(True, False)))

    def _engine(self) -> _core.Rule:
        return _core.Rule(self._name, *self._betas(), self.epsilon, bool(self.epsilon_inside), 0)

    def _betas(self) -> tuple[float, float]:
        return 0, 0


@dataclass(frozen=True)
class Adagrad(_Adaptive):
    """s ← s + g²; w ← w − αg/√(s + ε), or with `epsilon_inside=False`, √s + ε."""

    _name = "adagrad"


@dataclass(frozen=True)
class RMSProp(_Adaptive):
    """s ← βs + (1 − β)g²; w ← w − αg/√(s + ε), or with `epsilon_inside=False`, √s + ε."""

    learning_rate: Rate = field(default=0.001, metadata=_RATE)
    beta: float = field(default=0.9, metadata=_BETA)

    _name = "rmsprop"

    def _betas(self) -> tuple[float, float]:
        return 0, self.beta


@dataclass(frozen=True)
class Adam(_Adaptive):
    """w ← w − αv/√(s + ε), or with `epsilon_inside=False`, √s + ε.

    v and s are moving means of g and g², by `beta1` and `beta2`, corrected for starting at zero.
    """

    learning_rate: Rate = field(default=0.001, metadata=_RATE)
    beta1: float = field(default=0.9, metadata=_BETA)
    beta2: float = field(default=0.999, metadata=_BETA)

    _name = "adam"

    def _betas(self) -> tuple[float, float]:
        return self.beta1, self.beta2


BY_NAME: dict[str, type[Optimizer]] = {
    rule.__name__.lower(): rule for rule in (SGD, Momentum, Nesterov, Adagrad, RMSProp, Adam)
}
OPTIMIZER = OneOf(*BY_NAME) | Instance(Optimizer, "an optimizer such as Adam(0.01)")


def engine_rule(optimizer: Optimizer) -> _core.Rule:
    return optimizer._engine()


def _layout(array: Array) -> tuple[object, ...]:
    return array.shape, array.dtype, array.flags.c_contiguous


def _check_in_place(array: Any, name: str) -> None:
    if not isinstance(array, np.ndarray):
        problem = f"is a {type(array).__name__}"
    elif array.dtype not in (np.float32, np.float64):
        problem = f"has dtype {array.dtype}"
    elif not array.flags.writeable:
        problem = "is read-only"
    elif not (array.flags.forc and array.flags.aligned):
        problem = "is not contiguous and aligned"
    else:
        return
    raise ValueError(
        f"{name} {problem}, so it cannot be updated in place; make it an array of its own with "
        "np.array(..., dtype=np.float64), or float32"
    )
