"""A model and its table in the terms that a user knows them by."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood._core import Kind, Link
from gradwood._data.schema import Schema
from gradwood._model import Model


def model_of(given: Any) -> Model:
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise TypeError(f"cannot plot a {type(given).__name__}; give a Model or a fitted estimator")
    return model


def output_names(model: Model) -> list[str]:
    if model._is_multiclass and model.classes is not None:
        return [str(value) for value in model.classes]
    if model._engine.link is Link.SORTED:
        return [f"quantile {level:g}" for level in model.params["quantiles"]]
    return [f"output {index}" for index in range(len(model._engine.forest.base))]


def output_index(model: Model, output: Any) -> int:
    """From a class, or else a position. It may be None if there is only one."""
    names = output_names(model)
    if model._is_multiclass and model.classes is not None and output in model.classes.tolist():
        return int(model.classes.tolist().index(output))
    if isinstance(output, int | np.integer) and 0 <= output < len(names):
        return int(output)
    if output is None and len(names) == 1:
        return 0
    raise ValueError(
        f"output is {output!r}, but must be a class or a position among the model's "
        f"{len(names)} outputs ({', '.join(names[:10])})"
    )


def margin_name(model: Model, output: int = 0) -> str:
    link, classes = model._engine.link, model.classes
    what = {
        Link.LOGIT: "log odds",
        Link.LOG: "log of the prediction",
        Link.SOFTMAX: "margin",
        Link.SHARES: "probability",
    }.get(link, "prediction")
    if len(names := output_names(model)) > 1:
        return f"{what} of {names[output]}"
    return what if classes is None else f"{what} of {classes[1]}"


def shown(schema: Schema, feature: int, value: float) -> str:
    if np.isnan(value):
        return "missing"
    kind = schema.kinds[feature]
    if kind is Kind.CATEGORY:
        return str(schema.levels[feature].values[int(value)])
    if kind is Kind.DATE and np.isfinite(value):
        return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00").replace("T", " ")
    return amount(value) + " s" * (kind is Kind.DURATION)


def amount(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:{sign}.4g}"
