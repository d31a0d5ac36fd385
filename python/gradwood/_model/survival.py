"""Survival curves: from a distribution of times, or from hazard ratios and a baseline hazard."""

from dataclasses import replace
from typing import Any

import numpy as np

from gradwood._data.per_row import to_floats
from gradwood._data.rows import Rows
from gradwood._model.data import ModelData
from gradwood._model.distributions import frozen
from gradwood._types import Array

_MOST_ROWS, _MOST_TIMES = 300_000, 500


def with_baseline(model: ModelData, data: Rows, threads: int) -> ModelData:
    """Breslow's estimate of the cumulative hazard at a ratio of 1, from these rows."""
    data = data.sample(min(_MOST_ROWS / len(data), 1))
    labels = to_floats(data.labels, "y")
    if (
        labels.shape[1:] != (2,)
        or not np.isin(labels[:, 1], (0, 1)).all()
        or not labels[:, 1].any()
    ):
        raise ValueError("y must have two columns: the time, and 1 for an event or 0 if censored")
    weights = np.ones(len(data)) if data.weights is None else data.weights
    times, places = np.unique(labels[:, 0], return_inverse=True)
    hazards = weights * model.responses(data, threads)[:, 0]
    at_risk = np.bincount(places, hazards)[::-1].cumsum()[::-1]
    events = np.bincount(places, weights * labels[:, 1])
    kept = np.flatnonzero(events)
    kept = kept[np.unique(np.linspace(0, len(kept) - 1, _MOST_TIMES).round().astype(np.intp))]
    baseline = [times[kept].tolist(), (events / at_risk).cumsum()[kept].tolist()]
    revised = model.revised(metadata=replace(model.metadata, baseline=baseline))
    revised.training_schema = model.training_schema
    return revised


def check_has_survival(model: ModelData) -> None:
    if (objective := model.params["objective"]) not in ("cox", "aft"):
        raise ValueError(
            f"predict_survival needs the objective 'cox' or 'aft', but the model had {objective!r}"
        )
    if objective == "cox" and not model.metadata.baseline:
        raise ValueError(
            "the model has no baseline hazard; use the one that calibrate(data) returns"
        )


def survival(model: ModelData, responses: Array, times: Any) -> Array:
    wanted = np.atleast_1d(np.asarray(times))
    if wanted.ndim > 1 or wanted.dtype.kind not in "iuf" or np.isnan(wanted).any():
        raise ValueError("times must be a list of numbers, in the units of y")
    if model.params["objective"] == "aft":
        return np.asarray(frozen(model, responses).sf(wanted[:, None]).T)
    steps, hazards = model.metadata.baseline
    cumulative = np.append(0, hazards)[np.searchsorted(steps, wanted, "right")]
    return np.asarray(np.exp(-np.outer(responses, cumulative)))
