"""XGBoost's metrics: the engine's where they are the same, and formulas for the others."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.rows import Rows
from gradwood._fit.task import Task
from gradwood._interchange.xgboost_objectives import OBJECTIVES
from gradwood._types import Array
from gradwood.xgboost._aft import FailureTimes
from gradwood.xgboost._errors import Lacking, XGBoostError
from gradwood.xgboost._matrix import DMatrix
from gradwood.xgboost._session import dataset_of

# Each with the loss that predicts what it scores, unless the model's own does.
_ENGINE = {
    "rmse": ("rmse", "squared_error"),
    "mae": ("mae", "squared_error"),
    "mape": ("mape", "squared_error"),
    "rmsle": ("rmsle", "squared_error"),
    "quantile": ("quantile", "quantile"),
    "logloss": ("logloss", "logistic"),
    "mlogloss": ("logloss", "softmax"),
    "merror": ("error", "softmax"),
    "auc": ("auc", None),
    "aucpr": ("average_precision", None),
    "ndcg": ("ndcg", "pairwise"),
    "map": ("map", "pairwise"),
}


def _poisson(y: Array, p: Array, _: float) -> Any:
    from scipy.special import gammaln

    return gammaln(y + 1) + p - y * np.log(p.clip(1e-16))


# Of the label, the response and a setting.
_FORMULAS: dict[str, Callable[[Array, Array, float], Any]] = {
    "error": lambda y, p, cut: np.where(p > cut, 1 - y, y),
    "mphe": lambda y, p, slope: slope**2 * (np.hypot(1, (y - p) / slope) - 1),
    "poisson-nloglik": _poisson,
    "gamma-nloglik": lambda y, p, _: y / p + np.log(p),
    "gamma-deviance": lambda y, p, _: (
        2 * (np.log((p + 1e-6) / (y + 1e-6)) + (y + 1e-6) / (p + 1e-6) - 1)
    ),
    "tweedie-nloglik": lambda y, p, rho: (
        p ** (2 - rho) / (2 - rho) - y * p ** (1 - rho) / (1 - rho)
    ),
}


def names_of(params: Mapping[str, Any]) -> list[str]:
    if params["eval_metric"] is not None or params["disable_default_eval_metric"]:
        return list(dict.fromkeys(params["eval_metric"] or ()))
    name = OBJECTIVES[params["objective"]].metric
    return [f"{name}@{params['tweedie_variance_power']:g}" if name == "tweedie-nloglik" else name]


def scores_of(matrix: DMatrix, responses: Array, params: Mapping[str, Any]) -> dict[str, float]:
    """`responses` has a row for each output."""
    if not (names := names_of(params)):
        return {}
    data = dataset_of(matrix, params["objective"])
    kept = responses if data.row_ids is None else responses[:, data.row_ids]
    if params["objective"].startswith("survival:"):
        return {name: _of_survival(name, params, matrix, data, kept[0]) for name in names}
    is_ranked = any(x.startswith(("ndcg", "map@")) or x == "map" for x in names)
    task = Task("pairwise", None, data.labels.values[0].size, is_one_query=is_ranked)
    labels = task.encode(data)
    targets = task.targets(data, labels)
    return {name: _score(name, params, kept, labels, data, targets) for name in names}


def _of_survival(
    metric: str, params: Mapping[str, Any], matrix: DMatrix, data: Rows, responses: Array
) -> float:
    rows = data.labels.values
    if (params["objective"], metric) == ("survival:cox", "cox-nloglik"):
        task = Task("cox", None, 2)
        return task.engine_objective(rows).score(
            "cox", task.targets(data, task.encode(data)), responses
        )
    if params["objective"] == "survival:aft" and metric == "aft-nloglik":
        losses = FailureTimes(matrix, params).losses(rows, np.log(responses))
        return float(np.average(losses, weights=data.weights))
    if params["objective"] == "survival:aft" and metric == "interval-regression-accuracy":
        low, high = (matrix.get_float_info(f"label_{x}_bound")[rows] for x in ("lower", "upper"))
        return float(np.average((low <= responses) & (responses <= high), weights=data.weights))
    raise Lacking(f"the metric {metric!r} under {params['objective']}")


def _score(
    metric: str,
    params: Mapping[str, Any],
    responses: Array,
    labels: Array,
    data: Rows,
    targets: _core.Targets,
) -> float:
    name, at, setting = str(metric).partition("@")
    if name in _FORMULAS and len(responses) != labels[0].size:
        raise XGBoostError(
            f"the metric {metric!r} needs one prediction a label; use merror or mlogloss"
        )
    if name in _FORMULAS and (not at or name in ("error", "tweedie-nloglik")):
        usual = {
            "mphe": params["huber_slope"],
            "tweedie-nloglik": params["tweedie_variance_power"],
        }.get(name, 0.5)
        losses = _FORMULAS[name](labels.T, responses, float(setting or usual))
        return float(np.average(losses.mean(axis=0), weights=data.weights))
    if name not in _ENGINE or (
        at and not (name in ("ndcg", "map") and setting.isdigit() and int(setting))
    ):
        raise Lacking(f"the metric {metric!r}")
    ours, loss = _ENGINE[name]
    if name.startswith("auc") and (
        params["objective"].startswith("rank:") or data.groups is not None
    ):
        raise Lacking(f"the metric {metric!r} within queries")
    columns = labels[0].size
    loss = loss or ("softmax" if len(responses) > columns else "logistic")
    if name == "auc" and loss == "softmax":
        return _auc_of_classes(responses, labels, data.weights)
    levels = np.atleast_1d(params["quantile_alpha"] or 0.5).tolist()
    settings = _core.LossSettings(
        len(responses) if loss == "softmax" else 0, columns, levels, [np.nan], np.nan, np.inf
    )
    score = _core.Objective.named(loss, settings).score(ours + at + setting, targets, responses)
    return score + _share_without_relevant_rows(labels, data) if loss == "pairwise" else score


def _share_without_relevant_rows(grades: Array, data: Rows) -> float:
    """Such a query scores 1 in XGBoost, and 0 in the engine."""
    queries = data.group_codes()
    queries = np.zeros(len(data), np.intp) if queries is None else queries
    weights = np.bincount(queries, data.weights) / np.bincount(queries)
    return float(np.average(np.bincount(queries, grades) == 0, weights=weights))


def _auc_of_classes(responses: Array, labels: Array, weights: Array | None) -> float:
    """Each class against the rest, counted by its weight. It is NaN if one has no rows."""
    totals = np.bincount(labels.astype(np.intp), weights, len(responses))
    if not totals.all():
        return np.nan
    logistic = Task("logistic", None).engine_objective(labels)

    def area(k: int) -> float:
        targets = _core.Targets(1.0 * (labels == k), weights, None, None, None, None)
        return logistic.score("auc", targets, responses[k])

    return float(np.average([area(k) for k in range(len(responses))], weights=totals))
