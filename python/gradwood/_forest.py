"""Training a random forest."""

import math
from dataclasses import replace
from typing import TypedDict

import numpy as np

from gradwood import _core
from gradwood._data.rows import Rows
from gradwood._data.weights import typical_weight
from gradwood._fit.class_weights import class_weigher
from gradwood._fit.constraints import by_name, constraints_of
from gradwood._fit.loop import Callbacks, run_rounds
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.task import Goal, Task
from gradwood._model.data import ModelData, assemble
from gradwood._model.metadata import Metadata
from gradwood._params.growth import growth_of
from gradwood._params.resolved import ForestParams
from gradwood._params.rules import BadParameter
from gradwood._types import Array

_CELLS_A_BATCH = 100_000_000  # for each thread, between two chances to call back
_MOST_COPIES = 5  # of a row, on average
_FEWEST_DRAWN = 10  # rows of a class
_NEARLY_CERTAIN = 0.9


class OutOfBag(TypedDict):
    """The predictions of the trees that did not draw each row. Estimators pickle it."""

    responses: Array  # for each row of X and output; NaN where there are no such trees
    score: float  # R² or accuracy


def fit_forest(
    data: Rows, params: ForestParams, callbacks: Callbacks, goal: Goal = None
) -> tuple[ModelData, OutOfBag | None]:
    data = data.whole_for("a random forest")
    task = Task.choose("auto", data.labels, goal, data.unweighted_labels)
    if callbacks.stops_early:
        raise BadParameter("a forest has no validation set to stop early on; set n_estimators")
    bagging = _Bagging(data, task, _filled(params, task, data))
    model = run_rounds(
        bagging, range(params.n_estimators), callbacks.completed(None, params.verbose)
    )
    return model, bagging.out_of_bag


def _filled(params: ForestParams, task: Task, data: Rows) -> ForestParams:
    if not params.bootstrap and params.subsample == 1:
        params = params.filled(oob_score=False)
        if params.oob_score:
            raise BadParameter("oob_score needs rows to be left out; set bootstrap or subsample")
    if task.classes is None and params.voting == "hard":
        raise BadParameter("voting='hard' needs classes; a regressor averages its trees")
    features = data.source.width
    return params.filled(
        min_child_weight=typical_weight(data.weights) / 1000,
        colsample_bynode=0.5 if task.classes is None else math.isqrt(features) / features,
    )


def _shared_draws(data: Rows, threads: int) -> Array | None:
    """For each row, the one whose draws it takes, so that copies are out of bag together.

    That also keeps each case out of a third of the trees. So rows that are not wholly equal, and
    cases that recur so often that new rows will repeat them, keep their own draws."""
    if (originals := data.originals(threads)) is None:
        return None
    hashes, own = _core.row_hashes(data.table(data.schema()), threads), np.arange(len(data))
    shared = np.where(hashes[originals] == hashes, originals, own)
    return shared if len(data) <= _MOST_COPIES * np.count_nonzero(shared == own) else None


def _class_chances(data: Rows, task: Task) -> Array | None:
    """For each class, the chance that a tree may draw a row of it. None if all are certain.

    A weight counts for nothing in a leaf of one class, and nearly all of a deep tree's leaves are
    such. So the rows of a light class are drawn less often, and weigh more when they are.
    """
    if data.weights is None or task.classes is None or task.columns > 1:
        return None
    codes = task.encode(data).astype(np.intp)
    counts = np.bincount(codes, minlength=len(task.classes))
    by_class = np.split(data.weights[np.argsort(codes, kind="stable")], counts.cumsum()[:-1])
    typical = np.array([np.median(each) if len(each) else 0 for each in by_class])
    chances = np.maximum(
        typical / np.average(typical, weights=counts), _FEWEST_DRAWN / counts.clip(1)
    )
    return chances.clip(max=1) if chances.min() < _NEARLY_CERTAIN else None


class _Bagging:
    """A `Trainer` of a random forest, which grows several trees at a time."""

    def __init__(self, data: Rows, task: Task, params: ForestParams) -> None:
        self._unweighted, data = data, class_weigher(task, data, params)(data)
        self._scores_left_out = params.oob_score
        self.out_of_bag: OutOfBag | None = None  # of the last model, if it had all the grown trees
        self._data, self._task, self._schema = data, task, data.schema()
        self._rounds, self.grown = params.n_estimators, 0
        constraints = constraints_of(params, self._schema)
        classes = 0 if task.classes is None else len(task.classes)
        if classes > 2 and constraints.directions:
            raise BadParameter(
                f"monotone_constraints needs 2 classes in a forest, but y has {classes}, whose "
                "probabilities cannot all move one way"
            )
        kept = params.shaping() | by_name(constraints, self._schema)
        kept |= {"objective": "gini" if classes else "squared_error", "grow_policy": "lossguide"}
        if not classes:
            del kept["voting"]
        self._metadata = Metadata.of_fit("forest", kept, params)
        self._threads = threads = params.threads
        self._batch = threads * min(
            max(_CELLS_A_BATCH // (len(data) * len(self._schema.names)), 2), 25
        )
        draws_rows = params.bootstrap or params.subsample < 1
        labels, chances = task.encode(data), _class_chances(data, task) if draws_rows else None
        of_rows = 1.0 if chances is None else chances[labels.astype(np.intp)]
        originals = _shared_draws(data, threads)
        self._engine = _core.RandomForest(
            data.prepare(self._schema, params.bins, threads),
            task.targets(data, labels, data.weight_scale() / of_rows),
            classes,
            growth_of(params, constraints),
            params.bootstrap,
            params.voting == "hard",
            params.oob_score,
            params.random_state,
            np.zeros(0) if originals is None else originals,
            [] if chances is None else chances.tolist(),
            threads,
        )
        self._finished: ModelData | None = None
        self.scoreboard = Scoreboard({}, higher_is_better=False)

    def advance(self, index: int) -> None:
        if index == self.grown:
            count = min(self._batch, self._rounds - index)
            self._engine.add_rounds(count)
            self.grown += count

    def model(self, rounds: int) -> ModelData:
        if self._finished is not None:
            return self._finished
        is_last = rounds == self._rounds
        is_scored = self._scores_left_out and rounds == self.grown
        self.out_of_bag, losses = self._score_left_out() if is_scored else (None, {})
        model = assemble(
            self._engine.mean(rounds, is_last),
            _core.Link.IDENTITY if self._task.classes is None else _core.Link.SHARES,
            self._schema,
            self._task.classes,
            replace(self._metadata, out_of_bag=losses),
            trained_rows=len(self._data),
            threads=self._threads,
        )
        self._finished = model if is_last else None
        return model

    def _score_left_out(self) -> tuple[OutOfBag, dict[str, float]]:
        """With the losses that the model keeps."""
        data, is_classes = self._unweighted, self._task.classes is not None
        own = self._engine.out_of_bag().T
        responses = np.full((data.source.rows, own.shape[1]), np.nan)
        responses[slice(None) if self._data.row_ids is None else self._data.row_ids] = (
            own.clip(0, 1) if is_classes else own
        )
        scored = responses if data.row_ids is None else responses[data.row_ids]
        weights = ~np.isnan(scored[:, 0]) * (1.0 if data.weights is None else data.weights)
        labels = self._task.encode(data).reshape(len(data), -1)
        score, losses = _scores(labels, scored, weights, is_classes=is_classes)
        return OutOfBag(responses=responses, score=score), losses


def _scores(
    labels: Array, responses: Array, weights: Array, *, is_classes: bool
) -> tuple[float, dict[str, float]]:
    from sklearn.metrics import r2_score

    if np.count_nonzero(weights) < 2:
        return math.nan, {}
    if is_classes:
        is_binary = responses.shape == labels.shape
        guesses = responses > 0.5 if is_binary else responses.argmax(axis=1)[:, None]
        accuracy = float(np.average((guesses == labels).all(axis=1), weights=weights))
        return accuracy, {"error": 1 - accuracy}
    r2 = float(r2_score(labels, np.nan_to_num(responses), sample_weight=weights))
    squares = np.average(np.nan_to_num(responses - labels) ** 2, axis=0, weights=weights)
    return r2, {} if math.isnan(r2) else {"rmse": float(np.sqrt(squares).mean())}
