"""Training on one DMatrix, which lasts while only the rate changes from round to round."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Link
from gradwood._data.classes import Classes
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.levels import Levels
from gradwood._data.source import Source, open_table
from gradwood._interchange.xgboost_export import base_scores
from gradwood._interchange.xgboost_import import base_margins
from gradwood._interchange.xgboost_objectives import OBJECTIVES
from gradwood._model import Model, assemble
from gradwood._training import presets
from gradwood._training.boosting import Boosting
from gradwood._training.ground import Ground
from gradwood._training.task import Task
from gradwood._trees import trees_of
from gradwood.xgboost import _params
from gradwood.xgboost._errors import Lacking, XGBoostError
from gradwood.xgboost._matrix import DMatrix


def dataset_of(matrix: DMatrix, base: Any = None, factors: Any = None) -> Dataset:
    """A base margin replaces the base, where an offset adds to it."""
    labels, weights, sizes = matrix._by_row("label"), matrix._by_row("weight"), matrix._sizes
    if labels is None:
        raise XGBoostError("the DMatrix has no label")
    if factors is not None:
        weights = factors * (1 if weights is None else weights)
    groups = None if sizes is None else np.repeat(np.arange(len(sizes)), sizes)
    declared = [i for i, kind in enumerate(matrix.feature_types or ()) if kind == "c"]
    offsets = None if base is None else offsets_of(matrix, base)
    return Dataset(matrix._source, labels, weights, groups, offsets, declared)


def padded(matrix: DMatrix, width: int) -> Source:
    """A sparse table may lack its last columns."""
    source = matrix._source
    if source.csr is None or source.width >= width:
        return source
    csr = source.csr
    return open_table(type(csr)((csr.data, csr.indices, csr.indptr), (source.rows, width)))


def offsets_of(matrix: DMatrix, base: Any) -> Any:
    margins = matrix._by_row("base_margin")
    if margins is not None and margins[0].size != len(base):
        raise XGBoostError(f"base_margin needs {len(base)} values a row, but has {margins[0].size}")
    return None if margins is None else margins.reshape(len(margins), -1) - np.array(base)


class Session:
    def __init__(
        self, matrix: DMatrix, params: Mapping[str, Any], start: Model | None, is_custom: bool
    ) -> None:
        self._key = self._key_of(matrix, params, is_custom)
        self._params, self._function = params, None
        self._followed: dict[tuple[DMatrix, int], Callable[[], Array]] = {}
        factors = None
        if (
            params["scale_pos_weight"] != 1
            and OBJECTIVES[params["objective"]].section == "reg_loss_param"
            and not is_custom
        ):
            if matrix.get_label().ndim > 1:
                raise Lacking("scale_pos_weight for several labels a row")
            factors = np.where(matrix.get_label() == 1, params["scale_pos_weight"], 1.0)
        data = dataset_of(matrix, None, factors)
        task = self._task_of(data, is_custom)
        self._start = start = start or self._first_model(data, task, is_custom)
        data = dataset_of(matrix, start._engine.forest.base, factors)
        given = _params.translated(params, matrix.feature_names, matrix.num_col())
        ours = presets.plain(given)
        self._boosting = Boosting(Ground(data, task, ours, start), {}, ours, given)
        self.rounds, self.width, self.link = start.n_rounds, matrix.num_col(), start._engine.link

    def serves(self, matrix: DMatrix, params: Mapping[str, Any], is_custom: bool) -> bool:
        return bool(self._key == self._key_of(matrix, params, is_custom))

    def advance(self, params: Mapping[str, Any], function: Any) -> None:
        self._function = function
        _core.Mixture.boost([self._boosting.engine], [_params.rate(params)])
        self.rounds += 1

    def margins(self, matrix: DMatrix) -> Array:
        """With a row for each output."""
        if (key := (matrix, matrix._version)) not in self._followed:
            offsets = offsets_of(matrix, self._start._engine.forest.base)
            self._followed[key] = self._boosting.follow(padded(matrix, self.width), offsets)
        return self._followed[key]()

    def model(self) -> Model:
        """With its numbers rounded as XGBoost's file has them, so that saving changes nothing."""
        trained = self._boosting.model(self.rounds)
        forest = _core.Forest(trained._engine.forest.base)
        for tree in trees_of(trained._engine.forest):
            replace(
                tree, value=tree.value.astype(np.float32), cover=tree.cover.astype(np.float32)
            ).add_to(forest)
        return with_forest(self._start, forest, trained._schema)

    @staticmethod
    def _key_of(matrix: DMatrix, params: Mapping[str, Any], is_custom: bool) -> Any:
        return (
            matrix,
            matrix._version,
            is_custom,
            {k: v for k, v in params.items() if k not in ("eta", "eval_metric")},
        )

    def _task_of(self, data: Dataset, is_custom: bool) -> Task:
        params, name = self._params, self._params["objective"]
        objective: Any = OBJECTIVES[name].ours
        count, columns = params["num_class"], data._labels.values[0].size
        if is_custom:
            objective = lambda y, margins: self._function(margins)  # type: ignore[misc]  # noqa: E731
        elif name in ("reg:pseudohubererror", "binary:logitraw"):
            objective = (
                _pseudo_huber(params["huber_slope"]) if name.startswith("reg") else "logistic"
            )
        elif objective in (None, "cox"):
            raise Lacking(f"training with the objective {name!r}")
        if (objective == "softmax" and count < 2) or (
            count > 1 and objective != "softmax" and not is_custom
        ):
            raise XGBoostError(
                f"num_class is {count}, but must be at least 2 for a multi: objective, "
                "and else unset"
            )
        if objective == "quantile" and params["quantile_alpha"] is None:
            raise XGBoostError("reg:quantileerror needs quantile_alpha")
        if is_custom and count == 2:
            raise Lacking("a custom objective with num_class=2; use one output")
        settings = {
            "quantile": {"quantiles": params["quantile_alpha"]},
            "tweedie": {"tweedie_power": params["tweedie_variance_power"]},
        }
        classes = Classes(Levels(list(range(count))), "int64") if count > 1 else None
        return Task(
            objective, classes, columns, settings.get(objective, {}), name.startswith("rank:")
        )

    def _first_model(self, data: Dataset, task: Task, is_custom: bool) -> Model:
        """No trees, and the base score."""
        params, known = self._params, OBJECTIVES[self._params["objective"]]
        labels = task.encode(data)
        objective = task.engine_objective(labels)
        if params["base_score"] is not None or is_custom:
            scores = np.array(
                0.5 if params["base_score"] is None else params["base_score"], np.float32
            )
            if (known.link in (Link.LOGIT, Link.LOG) and (scores < 0).any()) or (
                known.link is Link.LOGIT and (scores > 1).any()
            ):
                raise XGBoostError(
                    f"base_score is {params['base_score']}, which this objective cannot predict"
                )
        else:
            margins = np.array(objective.intercept(task.targets(data, labels), 1))
            scores = base_scores(
                known.link, margins - margins.mean() * (known.link is Link.SOFTMAX)
            )
        forest = _core.Forest(base_margins(known.link, np.broadcast_to(scores, objective.outputs)))
        settings = {
            "quantile_loss_param": {
                "quantile_alpha": str(np.atleast_1d(params["quantile_alpha"]).tolist())
            },
            "tweedie_regression_param": {
                "tweedie_variance_power": str(params["tweedie_variance_power"])
            },
            "softmax_multiclass_param": {"num_class": str(params["num_class"])},
            "pseudo_huber_param": {"huber_slope": str(params["huber_slope"])},
        }
        described = {"name": params["objective"]} | (
            {known.section: settings.get(known.section, {})} if known.section else {}
        )
        link = Link.SORTED if objective.link is Link.SORTED else known.link
        notes = {
            "params": {"objective": params["objective"]},
            "chosen": [],
            "history": {},
            "xgboost_objective": described,
        }
        return assemble(
            forest,
            link,
            replace(data._schema(), absent_is_gap=True),
            None,
            needs_offsets=False,
            notes=notes,
        )


def with_forest(model: Model, forest: _core.Forest, schema: Any = None) -> Model:
    return assemble(
        forest,
        model._engine.link,
        schema or model._schema,
        model._classes,
        needs_offsets=False,
        notes=model._notes(),
    )


def _pseudo_huber(slope: float) -> Callable[[Array, Array], tuple[Array, Array]]:
    def derivatives(y: Array, margins: Array) -> tuple[Array, Array]:
        length = np.hypot(1, (margins - y) / slope)
        return (margins - y) / length, length**-3

    return derivatives
