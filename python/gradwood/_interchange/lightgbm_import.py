"""Reading LightGBM's models."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Link
from gradwood._interchange.foreign import (
    ForeignCategories,
    Unsupported,
    checked_outputs,
    foreign_model,
    foreign_schema,
    reading,
    renumbered,
)
from gradwood._model.data import ModelData
from gradwood._model.trees import Tree
from gradwood._types import Array

_OBJECTIVES = {
    "regression": ("squared_error", Link.IDENTITY),
    "regression_l1": ("absolute_error", Link.IDENTITY),
    "binary": ("logistic", Link.LOGIT),
    "cross_entropy": ("logistic", Link.LOGIT),
    "multiclass": ("softmax", Link.SOFTMAX),
    "lambdarank": ("lambdarank", Link.IDENTITY),
    **{name: (name, Link.LOG) for name in ("poisson", "gamma", "tweedie")},
    **{
        name: (name, Link.IDENTITY)
        for name in ("huber", "quantile", "fair", "mape", "rank_xendcg", "custom")
    },
    "multiclassova": ("multiclassova", Link.LOGIT),
}
_SETTINGS = {
    "huber": ("huber_delta", "alpha"),
    "quantile": ("quantiles", "alpha"),
    "tweedie": ("tweedie_power", "tweedie_variance_power"),
}
_ZERO = float(np.float32(1e-35))  # what is no further from 0 counts as 0
_NONE_MISSING, _ZEROS_ARE_MISSING, _NANS_ARE_MISSING = range(3)


def import_lightgbm(source: Any, feature_names: Sequence[str] | None) -> ModelData:
    if isinstance(source, str | os.PathLike):
        content = Path(source).read_bytes()
    elif hasattr(booster := getattr(source, "booster_", source), "model_to_string"):
        content = booster.model_to_string().encode()
    else:
        raise TypeError(
            f"source is a {type(source).__name__}, but must be a model of LightGBM's, or its file"
        )
    with reading("LightGBM"):
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        return _model_of(text, feature_names, getattr(source, "classes_", None))


def _model_of(text: str, names: Sequence[str] | None, labels: Any) -> ModelData:
    body, end, tail = text.partition("\nend of trees")
    if not end:
        raise ValueError("it has no line 'end of trees'; save it there with save_model")
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.split("\n"))
        for block in re.split(r"\nTree=\d+\n", body)
    )
    name, *options = header.get("objective", "custom").split()
    if name not in _OBJECTIVES or "sqrt" in options:
        raise Unsupported(f"LightGBM's objective {header['objective']!r} cannot be imported")
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise Unsupported(
            "LightGBM's linear_tree cannot be imported, since leaves here are constants"
        )
    outputs = checked_outputs(int(header["num_tree_per_iteration"]))
    scale = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    if "average_output" in header:
        scale /= max(len(trees) // outputs, 1)
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", tail, re.MULTILINE))
    infos = header["feature_infos"].split()
    declared = re.findall(r"\d+", settings.get("categorical_feature", "").partition("name:")[0])
    coded = sorted({*map(int, declared), *(i for i, x in enumerate(infos) if x[0] not in "[n")})
    categories = _categories(coded, infos, tail)
    forest = _core.Forest([0.0] * outputs)
    for index, tree in enumerate(trees):
        _tree(tree, categories, scale, index % outputs, index // outputs).add_to(forest)

    decisions = np.array(" ".join(tree.get("decision_type", "") for tree in trees).split(), int)
    missing_types = set((decisions[decisions & 1 == 0] >> 2).tolist())
    if missing_types >= {_ZEROS_ARE_MISSING, _NANS_ARE_MISSING}:
        raise Unsupported(
            "a model with zero_as_missing in only some of its trees cannot be imported"
        )
    own_names = header["feature_names"].split(" ")
    is_named = own_names != [f"Column_{i}" for i in range(len(own_names))]
    missing = 0.0 if _ZEROS_ARE_MISSING in missing_types else np.nan
    if missing == 0 and (decisions & 1).any() and not categories:
        raise Unsupported("zero_as_missing with categories given as codes cannot be imported")
    schema = foreign_schema(
        int(header["max_feature_idx"]) + 1,
        names or (own_names if is_named else None),
        categories,
        missing,
        coded=coded,
        absent_is_missing=False,
    )
    objective, link = _OBJECTIVES[name]
    params: dict[str, Any] = {"objective": objective}
    if name in _SETTINGS:
        params[_SETTINGS[name][0]] = float(settings[_SETTINGS[name][1]])
    classes = {"binary": 2, "multiclass": outputs, "multiclassova": outputs}.get(name)
    return foreign_model(
        forest, link, schema, labels if classes and labels is not None else classes, params
    )


def _categories(features: list[int], infos: list[str], tail: str) -> dict[int, ForeignCategories]:
    """The file lists each pandas category column's values, but not which column that is."""
    lists = json.loads(tail.partition("\npandas_categorical:")[2] or "null")
    if not lists:
        return {}
    if len(features) != len(lists) or any(
        int(code) >= len(values)
        for feature, values in zip(features, lists, strict=True)
        for code in re.findall(r"\d+", infos[feature])
    ):
        raise Unsupported(
            f"the model has {len(features)} categorical features and {len(lists)} pandas category "
            "columns, but does not say which are which; ordered categories and a "
            "categorical_feature list cause this"
        )
    return {
        feature: ForeignCategories(values) for feature, values in zip(features, lists, strict=True)
    }


def _tree(
    tree: Mapping[str, str],
    categories: Mapping[int, ForeignCategories],
    scale: float,
    output: int,
    round: int,
) -> Tree:
    def numbers(name: str, dtype: type = float) -> Array:
        return np.array(tree.get(name, "").split(), dtype)

    values = scale * numbers("leaf_value")
    decisions = numbers("decision_type", int)
    features, thresholds = numbers("split_feature", int), numbers("threshold")
    left, right = (
        np.where(x < 0, len(decisions) + ~x, x)
        for x in (numbers("left_child", int), numbers("right_child", int))
    )
    is_listing = decisions & 1 != 0
    sets, bounds, bits = {}, numbers("cat_boundaries", int), numbers("cat_threshold", np.uint32)
    for node in np.flatnonzero(is_listing).tolist():
        start, end = bounds[int(thresholds[node]) :][:2]
        codes = np.flatnonzero(np.unpackbits(bits[start:end].view(np.uint8), bitorder="little"))
        sets[node] = known.recoded(codes) if (known := categories.get(features[node])) else codes
    if np.isin(features[~is_listing], list(categories)).any():
        raise Unsupported("a tree compares an ordered pandas category's codes with a threshold")

    # Its test is value <= threshold, and without missing values in training it takes NaN for 0.
    missing_left = ~is_listing & np.where(
        decisions >> 2 == _NONE_MISSING, thresholds >= 0, decisions & 2 != 0
    )
    above = np.nextafter(np.where(abs(thresholds) <= _ZERO, _ZERO, thresholds), np.inf)
    above[(thresholds < 0) & (thresholds >= -_ZERO)] = -_ZERO
    is_swapped = thresholds == np.inf

    def then_leaves(of_splits: Array, of_leaves: Any = 0) -> Array:
        return np.append(of_splits, np.broadcast_to(of_leaves, len(values)))

    fields = {
        "feature": then_leaves(features),
        "threshold": then_leaves(np.where(is_swapped, -np.inf, above)),
        "missing_left": then_leaves(missing_left != is_swapped),
        "value": then_leaves(scale * numbers("internal_value"), values),
        # LightGBM's own SHAP values follow the counts of rows.
        "cover": then_leaves(
            numbers("internal_count"), numbers("leaf_count") if len(decisions) else 0
        ),
        "gain": then_leaves(numbers("split_gain") / 2),
    }
    left, right = then_leaves(left, -1), then_leaves(right, -1)
    return renumbered(left, right, then_leaves(is_swapped), fields, sets, output, round)
