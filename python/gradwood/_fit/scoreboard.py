"""The scores of the validation sets, round by round."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from gradwood import _core
from gradwood._params.metrics import is_of_sklearn, listed_metrics, name_of
from gradwood._types import Array, History, Metric


class Engine(Protocol):
    def score(self, watched: int, metric: str, /) -> float: ...
    def responses(self, watched: int, /) -> Array: ...


@dataclass(frozen=True)
class Watched:
    """A set that the engine follows, as a user's metric sees it."""

    name: str
    labels: Array
    weights: Array | None
    classes: Array | None


class Scoreboard:
    """The last set's first metric decides which round is best."""

    def __init__(
        self, scorers: Mapping[str, Mapping[str, Callable[[], float]]], *, higher_is_better: bool
    ) -> None:
        self._scorers = scorers
        self.higher_is_better = higher_is_better
        self._sign = -1 if higher_is_better else 1
        self.best_loss = math.inf  # the deciding score, signed so that lower is better
        self.best_round: int | None = None
        self.history: History = {key: {name: [] for name in each} for key, each in scorers.items()}
        self._replayed: History = {}

    @property
    def whole_history(self) -> History:
        """The history, with all of what is being replayed."""
        return self.history | self._replayed

    @classmethod
    def of(
        cls, engine: Engine, objective: _core.Objective, sets: list[Watched], metrics: Any
    ) -> Scoreboard:
        named: dict[str, Metric] = {}
        for metric in listed_metrics(metrics):
            name = metric if isinstance(metric, str) else name_of(metric)
            named[f"{name}_{len(named)}" if name in named else name] = metric
        rises = [_rises(metric, objective) for metric in named.values()]
        scorers = {
            watched.name: {
                name: partial(_score, engine, index, watched, metric)
                for name, metric in named.items()
            }
            for index, watched in enumerate(sets)
        }
        return cls(scorers, higher_is_better=rises[0])

    @classmethod
    def mean_of(cls, boards: list[Scoreboard]) -> Scoreboard:
        """Of folds that each have one set. It keeps their scores too."""
        folds = {f"fold_{i}": next(iter(board._scorers.values())) for i, board in enumerate(boards)}

        def mean(metric: str) -> float:
            return math.fsum(joint.history[fold][metric][-1] for fold in folds) / len(folds)

        means = {metric: partial(mean, metric) for metric in folds["fold_0"]}
        joint = cls({**folds, "valid": means}, higher_is_better=boards[0].higher_is_better)
        return joint

    def resume(self, earlier: History, rounds: int) -> None:
        """Keeps the earlier scores that were of these same rows, and has NaN for the others."""
        self.record()
        for set_name, metrics in self.history.items():
            for name, scores in metrics.items():
                old = earlier.get(set_name, {}).get(name, [])[:rounds]
                is_same = len(old) == rounds and old[-1:] == scores
                scores[:] = old if is_same else [math.nan] * (rounds - 1) + scores
        self.best_loss = math.inf
        self._judge(first=0)

    def replay(self, measured: History, first: int) -> None:
        """Adds sets that were scored elsewhere, to be shown a round at a time from `first` on."""
        self._replayed, self._scorers = measured, dict(self._scorers)
        for set_name, metrics in measured.items():
            self.history[set_name] = {name: scores[:first] for name, scores in metrics.items()}
            self._scorers[set_name] = {
                name: iter(scores[first:]).__next__ for name, scores in metrics.items()
            }
        self.best_loss, self.best_round = math.inf, None

    def enter_start(self) -> None:
        """Lets the state before the first round compete, as round 0."""
        deciding = next(iter(list(self._scorers.values())[-1].values()))
        self.best_loss, self.best_round = self._sign * deciding(), 0

    def record(self) -> None:
        for set_name, scorers in self._scorers.items():
            for name, scorer in scorers.items():
                self.history[set_name][name].append(scorer())
        self._judge(first=-1)

    def _judge(self, first: int) -> None:
        if not self.history:
            return
        scores = next(iter(list(self.history.values())[-1].values()))
        for index in range(first % len(scores), len(scores)):
            if self._sign * scores[index] < self.best_loss:
                self.best_loss, self.best_round = self._sign * scores[index], index + 1


def _rises(metric: Metric, objective: _core.Objective) -> bool:
    """Whether higher is better. scikit-learn's names say so, and it is of all its scorers."""
    if isinstance(metric, str):
        return _core.higher_is_better(metric, objective)
    if not is_of_sklearn(metric):
        return False
    is_function = inspect.isfunction(metric) or isinstance(metric, partial)
    name = name_of(metric)
    return not is_function or not name.endswith(("_loss", "_error", "_deviance"))


def as_score(result: Any, source: str) -> float:
    score = np.asarray(result)
    if score.shape != () or score.dtype.kind not in "iuf" or np.isnan(score):
        raise ValueError(f"{source} gave {result!r}, but must return one number")
    return float(score)


def _score(engine: Engine, index: int, watched: Watched, metric: Metric) -> float:
    if isinstance(metric, str):
        return engine.score(index, metric)
    by_output = engine.responses(index)
    responses, name = by_output[0] if len(by_output) == 1 else by_output.T, name_of(metric)
    if is_of_sklearn(metric):
        from gradwood._fit.scorers import score_by

        result = score_by(metric, watched.labels, responses, watched.weights, watched.classes)
        return as_score(result, f"eval_metric {name}")
    weights = np.ones(len(watched.labels)) if watched.weights is None else watched.weights.copy()
    try:
        result = metric(watched.labels, responses, weights)
    except TypeError as error:
        error.add_note(f"eval_metric {name} is called as {name}(y, response, weight)")
        raise
    return as_score(result, f"eval_metric {name}")
