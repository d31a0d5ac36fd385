"""XGBoost's objective and base score, as our task and a model without trees."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Link
from gradwood._data.classes import Classes
from gradwood._data.rows import Rows
from gradwood._fit.loss_settings import LossSettings
from gradwood._fit.task import Task
from gradwood._interchange.xgboost_export import base_scores
from gradwood._interchange.xgboost_import import base_margins
from gradwood._interchange.xgboost_objectives import OBJECTIVES, describe
from gradwood._model.data import ModelData, assemble
from gradwood._model.metadata import Metadata
from gradwood._table.categories import Categories
from gradwood._table.schema import Schema
from gradwood._types import Array
from gradwood.xgboost._aft import FailureTimes
from gradwood.xgboost._errors import Lacking, XGBoostError
from gradwood.xgboost._matrix import DMatrix


def task_of(params: Mapping[str, Any], data: Rows, objective: Any, custom: bool) -> Task:
    """`objective` is a loss of ours, or a function (y, margins), which may be the user's own."""
    count = params["num_class"]
    is_softmax = objective == "softmax"
    if (is_softmax and count < 2) or (count > 1 and not is_softmax and not custom):
        raise XGBoostError(
            f"num_class is {count}, but must be at least 2 for a multi: objective, and else unset"
        )
    if objective == "quantile" and params["quantile_alpha"] is None:
        raise XGBoostError("reg:quantileerror needs quantile_alpha")
    if custom and count == 2:
        raise Lacking("a custom objective with num_class=2; use one output")
    settings = {
        "quantile": LossSettings(quantiles=params["quantile_alpha"]),
        "tweedie": LossSettings(tweedie_power=params["tweedie_variance_power"]),
    }
    classes = Classes(Categories(list(range(count))), "int64") if count > 1 else None
    columns, is_ranking = data.labels.values[0].size, params["objective"].startswith("rank:")
    return Task(objective, classes, columns, settings.get(objective, LossSettings()), is_ranking)


def first_model(params: Mapping[str, Any], data: Rows, task: Task, is_custom: bool) -> ModelData:
    """No trees, and the base score."""
    name = params["objective"]
    link = OBJECTIVES[name].link
    labels = task.encode(data)
    objective = task.engine_objective(labels)
    if params["base_score"] is not None or is_custom or name == "survival:aft":
        scores = _checked_scores(params["base_score"], link)
    else:
        margins = np.array(objective.intercept(task.targets(data, labels), 1))
        scores = base_scores(link, margins - margins.mean() * (link is Link.SOFTMAX))
    described = describe(
        name,
        quantiles=params["quantile_alpha"],
        tweedie_power=params["tweedie_variance_power"],
        classes=params["num_class"],
        huber_slope=params["huber_slope"],
        noise=(params["aft_loss_distribution"], params["aft_loss_distribution_scale"]),
    )
    return assemble(
        _core.Forest(base_margins(link, np.broadcast_to(scores, objective.outputs))),
        Link.SORTED if objective.link is Link.SORTED else link,
        _schema_of(data),
        None,
        Metadata("boosted", {"objective": name}, xgboost_objective=described),
    )


def _schema_of(data: Rows) -> Schema:
    """XGBoost takes an array's numbers for codes of categories, in training and after."""
    schema, origins = data.schema(), {}
    for feature in schema.categories:
        categories = data.source.as_given(feature).categories
        origins[feature] = replace(
            schema.origin(feature),
            order=[],
            is_coded=categories is None,
            needs_frame=categories is not None
            and categories.tolist() != list(range(len(categories))),
        )
    return replace(schema, absent_is_missing=True, origins=origins, is_imported=True)


def loss_of(params: Mapping[str, Any], matrix: DMatrix) -> Any:
    name = params["objective"]
    if name == "reg:pseudohubererror":
        return _pseudo_huber(params["huber_slope"])
    if name == "survival:aft":
        return FailureTimes(matrix, params).derivatives
    others = {
        "binary:logitraw": "logistic",
        "rank:map": "lambdarank",
        "reg:squaredlogerror": _squared_log,
    }
    return others.get(name, OBJECTIVES[name].ours)


def _checked_scores(base_score: Any, link: Link) -> Array:
    scores = np.array(0.5 if base_score is None else base_score, np.float32)
    is_too_low = link in (Link.LOGIT, Link.LOG) and (scores < 0).any()
    is_too_high = link is Link.LOGIT and (scores > 1).any()
    if is_too_low or is_too_high:
        raise XGBoostError(f"base_score is {base_score}, which this objective cannot predict")
    return scores


def _pseudo_huber(slope: float) -> Callable[[Array, Array], tuple[Array, Array]]:
    def derivatives(y: Array, margins: Array) -> tuple[Array, Array]:
        length = np.hypot(1, (margins - y) / slope)
        return (margins - y) / length, length**-3

    return derivatives


def _squared_log(y: Array, margins: Array) -> tuple[Array, Array]:
    if (y <= -1).any():
        raise XGBoostError("reg:squaredlogerror needs labels above -1")
    above = np.maximum(margins + 1, 1e-6)
    excess = np.log(above) - np.log1p(y)
    return excess / above, np.maximum((1 - excess) / above**2, 1e-6)
