"""The scores of the validation sets, round by round."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._model import History
from gradwood._training.parameters import Metric, name_of


@dataclass(frozen=True)
class Watched:
    """A set that the booster follows, as a user's metric sees it."""

    name: str
    labels: Array
    weights: Array | None


class Scoreboard:
    """The last set's first metric decides which round is best."""

    def __init__(
        self, booster: _core.Booster, link: _core.Link, sets: list[Watched], metrics: list[Metric]
    ) -> None:
        self._booster = booster
        self._sets = sets
        self._metrics: dict[str, Metric] = {}
        for metric in metrics:
            name = metric if isinstance(metric, str) else name_of(metric)
            self._metrics[f"{name}_{len(self._metrics)}" if name in self._metrics else name] = (
                metric
            )
        rises = [isinstance(m, str) and _core.higher_is_better(m, link) for m in metrics]
        self._sign = -1 if rises[0] else 1
        self._best = math.inf
        self.best_round: int | None = None
        self.history: History = {s.name: {name: [] for name in self._metrics} for s in sets}

    def resume(self, earlier: History, rounds: int) -> None:
        """Keeps the earlier scores that were of these same rows, and has NaN for the others."""
        self.record()
        for set_name, metrics in self.history.items():
            for name, scores in metrics.items():
                old = earlier.get(set_name, {}).get(name, [])[:rounds]
                is_same = len(old) == rounds and old[-1:] == scores
                scores[:] = old if is_same else [math.nan] * (rounds - 1) + scores
        self._best = math.inf
        self._judge(first=0)

    def record(self) -> None:
        for index, watched in enumerate(self._sets):
            for name, metric in self._metrics.items():
                self.history[watched.name][name].append(self._score(index, name, metric))
        self._judge(first=-1)

    def _judge(self, first: int) -> None:
        if not self._sets:
            return
        scores = next(iter(self.history[self._sets[-1].name].values()))
        for index in range(first % len(scores), len(scores)):
            if self._sign * scores[index] < self._best:
                self._best, self.best_round = self._sign * scores[index], index + 1

    def _score(self, index: int, name: str, metric: Metric) -> float:
        if isinstance(metric, str):
            return self._booster.score(index, metric)
        watched = self._sets[index]
        by_output = self._booster.responses(index)
        weights = (
            np.ones(len(watched.labels)) if watched.weights is None else watched.weights.copy()
        )
        responses = by_output[0] if len(by_output) == 1 else by_output.T
        try:
            result = metric(watched.labels, responses, weights)
        except TypeError as error:
            error.add_note(f"eval_metric {name} is called as {name}(y, response, weight)")
            raise
        score = np.asarray(result)
        if score.shape != () or score.dtype.kind not in "iuf" or np.isnan(score):
            raise ValueError(f"eval_metric {name} gave {result!r}, but must return one number")
        return float(score)
