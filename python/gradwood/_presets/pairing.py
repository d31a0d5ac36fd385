"""The features of two columns that preset="best" derives.

Each fold picks some from many candidates by its training rows alone, so its held-out rows can say
fairly whether such picks help.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from gradwood import _core
from gradwood._boosting.budget import Budget
from gradwood._core import Kind, PairOperation
from gradwood._data.derivation import Derivation
from gradwood._data.rows import Rows
from gradwood._fit.constraints import directions_of
from gradwood._fit.task import Task
from gradwood._params.resolved import BoostParams
from gradwood._presets.effort import EFFORTS
from gradwood._presets.trial import Trial, quick_params, trial_folds
from gradwood._table.derived import Derived
from gradwood._table.schema import Schema
from gradwood._types import Array

_MOST_COLUMNS = {Kind.NUMBER: 12, Kind.CATEGORY: 5}  # the strongest, which are paired
_MOST_KEPT = 20
_ALIKE = 3.0  # the greatest ratio of two columns' spreads at which they may have one unit
_FEWEST_OF_A_PAIR = 5  # rows with two categories
_STANDARD_ERRORS, _LEAST_GAIN = 1.5, 0.003
_TIME_FOR_A_STEP = 0.05  # the share of a time limit after which no further trial begins
_MIXTURE = [each.as_dict() for each in EFFORTS["fast"].candidates[0][0] or ()]
_SCREENING = {
    "n_estimators": 40,
    "max_depth": 5,
    "max_bin": 32,
    "colsample_bynode": 0.3,
    "subsample": 0.7,
}


def helpful_pairs(
    data: Rows, own: Schema, task: Task, params: BoostParams, budget: Budget
) -> list[Derived]:
    """The rows must be few. They have the columns of `own`, and then any other derived features."""
    trials = _Trials(data, own, task, params)
    if not trials.candidates or budget.spent > _TIME_FOR_A_STEP:
        return []
    picks, without = trials.picks(), trials.without
    if not all(picks) or budget.spent > 3 * _TIME_FOR_A_STEP:
        return []

    paired = trials.run(picks, trials.quick)
    # The ensemble will have boosters with and without them.
    means = [(a + b) / 2 for a, b in zip(paired.margins, without.margins, strict=True)]
    gain, error = paired.gain(min(paired.margins, means, key=paired.loss_at), without.margins)
    if gain - _STANDARD_ERRORS * error <= _LEAST_GAIN * abs(without.loss):
        return []
    return trials.worthiest(picks, paired)


def pairs_of_one_fold(data: Rows, own: Schema, task: Task, params: BoostParams) -> list[Derived]:
    """Likewise and sooner, for rows of a table on which pairs are known to help."""
    trials = _Trials(data, own, task, params, most_folds=1)
    picks = trials.picks() if trials.candidates else [[]]
    return trials.worthiest(picks, trials.run(picks, trials.quick)) if all(picks) else []


class _Trials:
    """On the same folds. Pairs go by their positions among the candidates."""

    def __init__(
        self, data: Rows, own: Schema, task: Task, params: BoostParams, most_folds: int = 5
    ) -> None:
        self._data, self._task, self._params = (data := _as_columns(data)), task, params
        self._schema = replace(data.schema(), ignored=frozenset())
        self.quick = quick_params(data, task, params, mixture=_MIXTURE, subsample=0.8, max_bin=128)
        self._folds = folds = trial_folds(data, task, self.quick, minds_time=True)[:most_folds]
        self.without = Trial([data] * len(folds), folds, task, self.quick)
        free = (
            _free_columns(own, params, np.sum(_gains(self.without), axis=0)) if folds else [[], []]
        )
        self.candidates = list(_candidates(data, self._schema, free))
        self._count = min(_MOST_KEPT, sum(map(len, free)) + 2)

    def run(self, picks: Sequence[Sequence[int]], params: BoostParams) -> Trial:
        """With the picks of each fold, or the same for all."""
        tables = [self._widened([self.candidates[i] for i in each]) for each in picks]
        return Trial(tables * (len(self._folds) // len(tables)), self._folds, self._task, params)

    def picks(self) -> list[list[int]]:
        """For each fold, those that gain most on its training rows."""
        screen = quick_params(self._data, self._task, self._params, **_SCREENING)
        gains = _gains(self.run([range(len(self.candidates))], screen))
        return [self._best(each[len(self._schema.names) :]) for each in gains]

    def worthiest(self, picks: list[list[int]], paired: Trial) -> list[Derived]:
        """Those whose shuffling costs the held-out rows most."""
        first, worth = len(self._schema.names), np.zeros(len(self.candidates))
        for fold, each in enumerate(picks):
            losses = [
                paired.loss_of(fold, paired.shuffled(fold, [first + i])) for i in range(len(each))
            ]
            worth[each] += np.subtract(losses, paired.loss_of(fold, paired.margins[fold]))
        return [self.candidates[i] for i in sorted(self._best(worth))]

    def _best(self, merits: Array) -> list[int]:
        order = np.argsort(-merits, kind="stable")[: self._count].tolist()
        return [i for i in order if merits[i] > 0]

    def _widened(self, pairs: list[Derived]) -> Rows:
        schema, data = replace(self._schema, derived=(*pairs,)), self._data
        derivation = Derivation(schema, self._params.threads, None, data.ignored)
        return _as_columns(derivation.of_others(data))


def _as_columns(data: Rows) -> Rows:
    """With any derived features as columns like the others, which so have their own importance."""
    plain = copy.copy(data)
    plain.derived = ()
    return plain


def _gains(trial: Trial) -> list[Array]:
    """Of each column, in each fold's training."""
    return [np.array(model.engine.importance()["gain"]) for model in trial.models]


def _free_columns(schema: Schema, params: BoostParams, gains: Array) -> list[list[int]]:
    """The strongest of each kind, but for any whose direction a pair could undo."""
    directions = directions_of(params.monotone_constraints, schema)
    order = np.argsort(-gains[: len(schema.names)], kind="stable").tolist()
    free = [i for i in order if not (directions and directions[i])]
    return [
        sorted([i for i in free if schema.kinds[i] is kind][:most])
        for kind, most in _MOST_COLUMNS.items()
    ]


def _candidates(data: Rows, schema: Schema, free: list[list[int]]) -> Iterator[Derived]:
    table, (numbers, categorical) = data.table(schema), free
    spreads = {i: spread for i in numbers if (spread := _spread(table.column(i)))}
    for first, other in combinations(spreads, 2):
        ratio = float(f"{spreads[first] / spreads[other]:.3g}")
        for operation, factor in [
            (PairOperation.DIFFERENCE, 1.0 if 1 / _ALIKE < ratio < _ALIKE else ratio),
            (PairOperation.DIFFERENCE, -ratio),
            (PairOperation.RATIO, 1.0),
            (PairOperation.PRODUCT, 1.0),
        ]:
            yield Derived(first, _core.Pair((operation, other, factor, [], [])))
    for first, other in combinations(categorical, 2):
        codes = np.stack([table.column(first), table.column(other)])
        known = codes[:, ~np.isnan(codes).any(axis=0)].astype(np.int64)
        pairs, counts = np.unique(known, axis=1, return_counts=True)
        firsts, seconds = pairs[:, counts >= _FEWEST_OF_A_PAIR].tolist()
        if len(firsts) > 2:
            recipe = _core.Pair((PairOperation.CATEGORIES, other, 1.0, firsts, seconds))
            yield Derived(first, recipe).coded_by(schema.categories)


def _spread(values: Array) -> float:
    """Between the outer deciles. It is 0 for a column of which a float could hold no product."""
    known = values[abs(values) < 1e18]
    spread = float(np.ptp(np.quantile(known, [0.1, 0.9])) or np.ptp(known)) if len(known) else 0.0
    return spread if spread > 1e-18 else 0.0
