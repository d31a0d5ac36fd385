"""A model's outputs and its table's values, as a user knows them."""

from typing import Any

import numpy as np

from gradwood._core import Kind, Link
from gradwood._model.data import ModelData
from gradwood._model.distributions import has_distribution
from gradwood._table.schema import Schema


def output_names(model: ModelData) -> list[str]:
    if model.is_multiclass and model.classes is not None:
        return [str(value) for value in model.classes.values()]
    if model.engine.link is Link.SORTED:
        return [f"quantile {level:g}" for level in model.params["quantiles"]]
    if has_distribution(model):
        return ["centre", "spread"]
    return [f"output {index}" for index in range(len(model.engine.forest.base))]


def output_index(model: ModelData, output: Any) -> int:
    """From a class, or else a position. It may be None if there is only one."""
    names = output_names(model)
    classes = model.classes.values().tolist() if model.is_multiclass and model.classes else []
    if output in classes:
        return int(classes.index(output))
    if isinstance(output, int | np.integer) and 0 <= output < len(names):
        return int(output)
    if output is None and len(names) == 1:
        return 0
    raise ValueError(
        f"output is {output!r}, but must be a class or a position among the model's "
        f"{len(names)} outputs ({', '.join(names[:10])})"
    )


def margin_name(model: ModelData, output: int = 0) -> str:
    link, classes = model.engine.link, model.classes
    what = {
        Link.LOGIT: "log odds",
        Link.LOG: "log of the prediction",
        Link.SOFTMAX: "margin",
        Link.SHARES: "probability",
    }.get(link, "prediction")
    if link is Link.MEAN_AND_SPREAD:
        return ["mean", "log of the spread"][output]
    if len(names := output_names(model)) > 1:
        return f"{what} of {names[output]}"
    return what if classes is None else f"{what} of {classes.values()[1]}"


def shown(schema: Schema, feature: int, value: float) -> str:
    if (kind := schema.kinds[feature]) is Kind.TEXT:
        return "…"
    if np.isnan(value):
        return "missing"
    if kind is Kind.CATEGORY:
        return str(schema.categories[feature].values[int(value)])
    if kind is Kind.DATE and np.isfinite(value):
        return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00").replace("T", " ")
    return amount(value) + " s" * (kind is Kind.DURATION)


def amount(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:{sign}.4g}"
