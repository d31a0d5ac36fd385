"""Training a random forest."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._model import Model, assemble
from gradwood._threads import thread_count
from gradwood._training.constraints import with_constraints
from gradwood._training.given import explicit, for_the_record
from gradwood._training.loop import list_callbacks, run_rounds
from gradwood._training.parameters import ForestParameters, plain_values
from gradwood._training.presets import settle_method, typical_weight, weight_scale
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Goal, Task
from gradwood._training.validation import weigh_classes

_CELLS_A_BATCH = 100_000_000  # for each thread, between two chances to call back
_MOST_COPIES = 5  # of a row, on average
_FEWEST_DRAWN = 10  # rows of a class
_NEARLY_CERTAIN = 0.9


@dataclass(frozen=True)
class OutOfBag:
    """The predictions of the trees that did not draw each row."""

    responses: Array  # for each row of X and output; NaN where there are no such trees
    score: float  # R² or accuracy


def fit_forest(
    goal: Goal, data: Dataset, callbacks: Any, given: dict[str, Any]
) -> tuple[Model, OutOfBag | None]:
    data, given = data._whole_for("a random forest"), explicit(given, ForestParameters)
    task = Task.choose("auto", data._labels, goal, data._unweighted_labels)
    params = _resolve(given, task, data)
    listed = list_callbacks(callbacks, None, params["verbose"])
    if listed.stops_early:
        raise BadParameter("a forest has no validation set to stop early on; set n_estimators")
    bagging = _Bagging(data, task, params, given)
    model = run_rounds(bagging, range(params["n_estimators"]), listed, keeps_best=False)
    return model, bagging.out_of_bag


def _resolve(given: dict[str, Any], task: Task, data: Dataset) -> dict[str, Any]:
    params = settle_method(plain_values(ForestParameters) | given, given)
    params["random_state"] = params["random_state"] or 0
    if params["min_child_weight"] == "auto":
        params["min_child_weight"] = typical_weight(data._weights) / 1000
    if params["colsample_bynode"] == "auto":
        features = data._source.width
        params["colsample_bynode"] = (
            0.5 if task.classes is None else math.isqrt(features) / features
        )
    if not params["bootstrap"] and params["subsample"] == 1:
        if given.get("oob_score"):
            raise BadParameter("oob_score needs rows to be left out; set bootstrap or subsample")
        params["oob_score"] = False
    if task.classes is None and params.pop("voting") == "hard":
        raise BadParameter("voting='hard' needs classes; a regressor averages its trees")
    objective = "squared_error" if task.classes is None else "gini"
    return params | {
        "objective": objective,
        "grow_policy": "lossguide",
        "_votes": params.get("voting") == "hard",
    }


def _shared_draws(data: Dataset, threads: int) -> Array | None:
    """For each row, the one whose draws it takes, so that copies are out of bag together.

    That also keeps each case out of a third of the trees. So rows that are not wholly equal, and
    cases that recur so often that new rows will repeat them, keep their own draws."""
    if (originals := data._originals(threads)) is None:
        return None
    hashes, own = _core.row_hashes(data._table(data._schema()), threads), np.arange(len(data))
    shared = np.where(hashes[originals] == hashes, originals, own)
    return shared if len(data) <= _MOST_COPIES * np.count_nonzero(shared == own) else None


def _class_chances(data: Dataset, task: Task) -> Array | None:
    """For each class, the chance that a tree may draw a row of it. None if all are certain.

    A weight counts for nothing in a leaf of one class, and nearly all of a deep tree's leaves are
    such. So the rows of a light class are drawn less often, and weigh more when they are.
    """
    if data._weights is None or task.classes is None or task.columns > 1:
        return None
    codes = task.encode(data).astype(np.intp)
    counts = np.bincount(codes, minlength=len(task.classes))
    by_class = np.split(data._weights[np.argsort(codes, kind="stable")], counts.cumsum()[:-1])
    typical = np.array([np.median(each) if len(each) else 0 for each in by_class])
    chances = np.maximum(
        typical / np.average(typical, weights=counts), _FEWEST_DRAWN / counts.clip(1)
    )
    return chances.clip(max=1) if chances.min() < _NEARLY_CERTAIN else None


class _Bagging:
    def __init__(
        self, data: Dataset, task: Task, params: dict[str, Any], given: dict[str, Any]
    ) -> None:
        self._unweighted, data = data, weigh_classes(data, {}, task, given)[0]
        self._scores_left_out = params["oob_score"]
        self.out_of_bag: OutOfBag | None = None  # of the last model, if it had all the grown trees
        self._data, self._task, self._schema = data, task, data._schema()
        self._rounds, self.grown = params["n_estimators"], 0
        params = with_constraints(params, self._schema)
        classes = 0 if task.classes is None else len(task.classes)
        if classes > 2 and params["_directions"]:
            raise BadParameter(
                f"monotone_constraints needs 2 classes in a forest, but y has {classes}, whose "
                "probabilities cannot all move one way"
            )
        self._notes: dict[str, Any] = for_the_record(params, given) | {"history": {}}
        self._threads = threads = thread_count(params["n_jobs"])
        self._batch = threads * min(
            max(_CELLS_A_BATCH // (len(data) * len(self._schema.names)), 2), 25
        )
        draws_rows = params["bootstrap"] or params["subsample"] < 1
        labels, chances = task.encode(data), _class_chances(data, task) if draws_rows else None
        of_rows = 1.0 if chances is None else chances[labels.astype(np.intp)]
        originals = _shared_draws(data, threads)
        params |= {
            "_class_chances": [] if chances is None else chances.tolist(),
            "_originals": [] if originals is None else originals,
        }
        targets = task.targets(data, labels, weight_scale(data._weights, "auto") / of_rows)
        table = data._prepare(self._schema, params.get("max_bin"), threads)
        self._engine = _core.RandomForest(table, targets, classes, params, threads)
        self._finished: Model | None = None
        self.scoreboard = Scoreboard({}, higher_is_better=False)

    def advance(self, index: int) -> None:
        if index == self.grown:
            count = min(self._batch, self._rounds - index)
            self._engine.add_rounds(count)
            self.grown += count

    def model(self, rounds: int) -> Model:
        if self._finished is not None:
            return self._finished
        is_last = rounds == self._rounds
        is_scored = self._scores_left_out and rounds == self.grown
        self.out_of_bag = self._score_left_out() if is_scored else None
        model = assemble(
            self._engine.mean(rounds, is_last),
            _core.Link.IDENTITY if self._task.classes is None else _core.Link.SHARES,
            self._schema,
            self._task.classes,
            needs_offsets=False,
            notes=self._notes | {"out_of_bag": self._losses()},
            trained_rows=len(self._data),
            threads=self._threads,
        )
        self._finished = model if is_last else None
        return model

    def _losses(self) -> dict[str, float]:
        left_out, data = self.out_of_bag, self._unweighted
        if left_out is None or math.isnan(left_out.score):
            return {}
        if self._task.classes is not None:
            return {"error": 1 - left_out.score}
        responses = left_out.responses[slice(None) if data._rows is None else data._rows]
        errors = responses - self._task.encode(data).reshape(len(data), -1)
        weights = ~np.isnan(errors[:, 0]) * (1.0 if data._weights is None else data._weights)
        squares = np.average(np.nan_to_num(errors) ** 2, axis=0, weights=weights)
        return {"rmse": float(np.sqrt(squares).mean())}

    def _score_left_out(self) -> OutOfBag:
        data, is_classes = self._unweighted, self._task.classes is not None
        own = self._engine.out_of_bag().T
        responses = np.full((data._source.rows, own.shape[1]), np.nan)
        responses[slice(None) if self._data._rows is None else self._data._rows] = (
            own.clip(0, 1) if is_classes else own
        )
        scored = responses if data._rows is None else responses[data._rows]
        weights = ~np.isnan(scored[:, 0]) * (1.0 if data._weights is None else data._weights)
        labels = self._task.encode(data).reshape(len(data), -1)
        return OutOfBag(responses, _score(labels, scored, weights, is_classes=is_classes))


def _score(labels: Array, responses: Array, weights: Array, *, is_classes: bool) -> float:
    from sklearn.metrics import r2_score

    if np.count_nonzero(weights) < 2:
        return math.nan
    if not is_classes:
        return float(r2_score(labels, np.nan_to_num(responses), sample_weight=weights))
    guesses = (
        responses > 0.5 if responses.shape == labels.shape else responses.argmax(axis=1)[:, None]
    )
    return float(np.average((guesses == labels).all(axis=1), weights=weights))
