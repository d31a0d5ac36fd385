"""Training on one DMatrix, which lasts while only the rate changes from round to round."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._boosting.boosting import Boosting
from gradwood._boosting.training_data import TrainingData
from gradwood._data.rows import Rows
from gradwood._interchange.xgboost_objectives import OBJECTIVES
from gradwood._model.data import ModelData
from gradwood._model.trees import trees_of
from gradwood._table.source import Source, open_table
from gradwood._types import Array
from gradwood.xgboost import _params
from gradwood.xgboost._dart import Dropout
from gradwood.xgboost._errors import Lacking, XGBoostError
from gradwood.xgboost._matrix import DMatrix, by_row, query_sizes, source_of, version_of
from gradwood.xgboost._objective import first_model, loss_of, task_of


def dataset_of(matrix: DMatrix, objective: str, base: Any = None, factors: Any = None) -> Rows:
    """A base margin replaces the base, where an offset adds to it."""
    labels, weights, sizes = by_row(matrix, "label"), by_row(matrix, "weight"), query_sizes(matrix)
    if objective == "survival:aft":  # whose loss looks up each row's bounds
        labels = np.arange(matrix.num_row())
    elif labels is None:
        raise XGBoostError("the DMatrix has no label")
    elif objective == "survival:cox":  # a negative time is censored
        labels = np.column_stack([np.abs(labels), labels > 0])
    if factors is not None:
        weights = factors * (1 if weights is None else weights)
    groups = None if sizes is None else np.repeat(np.arange(len(sizes)), sizes)
    declared = [i for i, kind in enumerate(matrix.feature_types or ()) if kind == "c"]
    offsets = None if base is None else offsets_of(matrix, base)
    return Rows(source_of(matrix), labels, weights, groups, offsets, declared)


def padded(matrix: DMatrix, width: int) -> Source:
    """A sparse table may lack its last columns."""
    source = source_of(matrix)
    if source.csr is None or source.width >= width:
        return source
    csr = source.csr
    return open_table(type(csr)((csr.data, csr.indices, csr.indptr), (source.rows, width)))


def offsets_of(matrix: DMatrix, base: Any) -> Any:
    margins = by_row(matrix, "base_margin")
    if margins is not None and margins[0].size != len(base):
        raise XGBoostError(f"base_margin needs {len(base)} values a row, but has {margins[0].size}")
    return None if margins is None else margins.reshape(len(margins), -1) - np.array(base)


class Session:
    def __init__(
        self, matrix: DMatrix, params: Mapping[str, Any], start: ModelData | None, is_custom: bool
    ) -> None:
        self._key = _key_of(matrix, params, is_custom)
        self._function: Any = None  # the user's objective, which each round may replace
        self._followed: dict[tuple[DMatrix, int], Callable[[], Array]] = {}
        factors = None if is_custom else _class_factors(matrix, params)
        name = "" if is_custom else params["objective"]
        data = dataset_of(matrix, name, None, factors)
        task = task_of(
            params, data, self._custom_loss if is_custom else loss_of(params, matrix), is_custom
        )
        self._start = start = start or first_model(params, data, task, is_custom)
        data = dataset_of(matrix, name, start.engine.forest.base, factors)
        weights = matrix.get_float_info("feature_weights").tolist()
        ours = _params.translated(params, matrix.feature_names or (), weights)
        self._boosting = Boosting(TrainingData(data, task, ours, start), {}, ours)
        forest = start.engine.forest
        self._dropout = Dropout(forest.n_trees, len(forest.base) * params["num_parallel_tree"])
        self.rounds, self.width, self.link = start.n_rounds, matrix.num_col(), start.engine.link

    def serves(self, matrix: DMatrix, params: Mapping[str, Any], is_custom: bool) -> bool:
        return bool(self._key == _key_of(matrix, params, is_custom))

    def advance(self, params: Mapping[str, Any], function: Any) -> None:
        self._function = function
        self._dropout.boost(self._boosting.engine, params, self.rounds)
        self.rounds += 1

    def margins(self, matrix: DMatrix) -> Array:
        """With a row for each output."""
        if (key := (matrix, version_of(matrix))) not in self._followed:
            offsets = offsets_of(matrix, self._start.engine.forest.base)
            self._followed[key] = self._boosting.follow(padded(matrix, self.width), offsets)
        return self._followed[key]()

    def model(self) -> ModelData:
        """With its numbers rounded as XGBoost's file has them, so that saving changes nothing."""
        trained = self._boosting.model(self.rounds)
        forest = _core.Forest(trained.engine.forest.base)
        for tree in trees_of(trained.engine.forest):
            value, cover = tree.value.astype(np.float32), tree.cover.astype(np.float32)
            replace(tree, value=value, cover=cover).add_to(forest)
        return self._start.revised(forest=forest, schema=trained.schema)

    def _custom_loss(self, y: Array, margins: Array) -> Any:
        return self._function(margins)


def _key_of(matrix: DMatrix, params: Mapping[str, Any], is_custom: bool) -> Any:
    """What must stay the same for a session to go on."""
    fixed = {name: value for name, value in params.items() if name not in ("eta", "eval_metric")}
    return matrix, version_of(matrix), is_custom, fixed


def _class_factors(matrix: DMatrix, params: Mapping[str, Any]) -> Array | None:
    """What scale_pos_weight multiplies each row's weight by, for the objectives that heed it."""
    factor = params["scale_pos_weight"]
    if factor == 1 or OBJECTIVES[params["objective"]].section != "reg_loss_param":
        return None
    if matrix.get_label().ndim > 1:
        raise Lacking("scale_pos_weight for several labels a row")
    factors: Array = np.where(matrix.get_label() == 1, factor, 1.0)
    return factors
