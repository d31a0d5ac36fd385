"""Reading XGBoost's models."""

import json
import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Link
from gradwood._interchange import ubjson
from gradwood._interchange.foreign import (
    ForeignCategories,
    Unsupported,
    checked_outputs,
    foreign_model,
    foreign_schema,
    reading,
    renumbered,
)
from gradwood._interchange.xgboost_categories import FIRST_TYPE, TYPES
from gradwood._interchange.xgboost_objectives import OBJECTIVES
from gradwood._model.data import ModelData
from gradwood._model.trees import Tree
from gradwood._types import Array


def import_xgboost(source: Any, feature_names: Sequence[str] | None) -> ModelData:
    is_estimator = hasattr(source, "get_booster")
    missing = getattr(source, "missing", None) if is_estimator else None
    document = read_document(source.get_booster() if is_estimator else source)
    with reading("XGBoost"):
        attributes = document["learner"].get("attributes", {})
        is_cut = (is_estimator or "scikit_learn" in attributes) and "best_iteration" in attributes
        rounds = int(attributes["best_iteration"]) + 1 if is_cut else None
        if missing is None:  # 1.7 saves an estimator's parameters
            missing = json.loads(attributes.get("scikit_learn", "{}")).get("missing")
        return model_of(document, rounds, feature_names, np.nan if missing is None else missing)


def read_document(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        source = Path(source).read_bytes()
    elif hasattr(source, "save_raw"):
        source = source.save_raw("ubj")
    if not isinstance(source, bytes | bytearray):
        raise TypeError(
            f"source is a {type(source).__name__}, but must be a model of XGBoost's, or its file"
        )
    with reading("XGBoost"):
        if not source.lstrip().startswith(b"{"):
            raise ValueError(
                "it is neither JSON nor UBJSON; save it there with save_model('model.json')"
            )
        document = ubjson.loads(bytes(source)) if source[1:2].isalpha() else json.loads(source)
        return document.get("Model", document)


def model_of(
    document: Any,
    rounds: int | None = None,
    names: Sequence[str] | None = None,
    missing: float = np.nan,
) -> ModelData:
    learner = document["learner"]
    shape, booster = learner["learner_model_param"], learner["gradient_booster"]
    name = learner["objective"]["name"]
    if booster["name"] == "gblinear":
        raise Unsupported("XGBoost's booster 'gblinear' cannot be imported; only trees can")
    if name not in OBJECTIVES:
        raise Unsupported(f"XGBoost's objective {name!r} cannot be imported")
    objective, model = OBJECTIVES[name], booster.get("gbtree", booster)["model"]
    outputs = checked_outputs(max(int(shape["num_class"]), int(shape.get("num_target", 1))))
    scores = np.broadcast_to(np.float32(json.loads(shape["base_score"])), outputs)
    forest = _core.Forest(base_margins(objective.link, scores))

    encodings = model.get("cats", {}).get("enc", [])
    categories = {
        i: _categories(each)
        for i, each in enumerate(encodings)
        if len(each["values"]) or len(each.get("offsets", ()))
    }
    count = len(model["trees"])
    per_round = outputs * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    starts = model.get("iteration_indptr", range(0, count, per_round))
    scales = booster.get("weight_drop", model.get("weight_drop", np.ones(count)))
    for index, tree in enumerate(model["trees"]):
        round = int(np.searchsorted(starts, index, "right")) - 1
        if rounds is None or round < rounds:
            output = int(model["tree_info"][index])
            _tree(tree, categories, float(scales[index]), output, round).add_to(forest)

    params = _loss_params(learner["objective"])
    link = objective.link
    if objective.ours == "quantile" and outputs > 1 and list(document["version"]) >= [3, 4]:
        link = Link.SORTED
    schema = foreign_schema(
        int(shape["num_feature"]),
        names or learner.get("feature_names") or None,
        categories,
        float(missing),
        coded=[i for i, kind in enumerate(learner.get("feature_types", ())) if kind == "c"],
        absent_is_missing=True,
    )
    classes = 2 if objective.is_binary else None
    if link is Link.SOFTMAX:
        classes = outputs
    return foreign_model(
        forest, link, schema, classes, params, xgboost_objective=learner["objective"]
    )


def base_margins(link: Link, scores: Array) -> list[float]:
    """XGBoost keeps a base as a response, but for that of several classes."""
    if link is Link.LOGIT:
        scores = scores.clip(np.float32(1e-6), np.float32(1 - 1e-6))
    return [
        score if link is Link.SOFTMAX else _core.margin_of(link, score) for score in scores.tolist()
    ]


def _loss_params(described: Mapping[str, Any]) -> dict[str, Any]:
    objective = OBJECTIVES[described["name"]]
    settings = described.get(objective.section or "", {})
    params: dict[str, Any] = {"objective": objective.ours or described["name"]}
    if objective.ours == "tweedie":
        params["tweedie_power"] = float(settings["tweedie_variance_power"])
    if objective.ours == "quantile":
        levels = settings["quantile_alpha"].replace("(", "[").replace(")", "]")
        params["quantiles"] = json.loads(levels)
    return params


def _categories(encoding: Mapping[str, Any]) -> ForeignCategories:
    values = np.asarray(encoding["values"], np.int64)
    if "offsets" not in encoding:
        dtype = TYPES[encoding["type"] - FIRST_TYPE]
        return ForeignCategories(values.astype(dtype).tolist(), dtype)
    text, offsets = values.astype(np.uint8).tobytes(), np.asarray(encoding["offsets"]).tolist()
    try:
        return ForeignCategories(
            [text[start:end].decode() for start, end in pairwise(offsets)], "text"
        )
    except UnicodeDecodeError:
        raise Unsupported(
            "the model's categories are cut short, as XGBoost 3.2 saves non-ASCII text; train it "
            "with 3.4 or later"
        ) from None


def _tree(
    tree: Mapping[str, Any],
    categories: Mapping[int, ForeignCategories],
    scale: float,
    output: int,
    round: int,
) -> Tree:
    def integers(name: str) -> Array:
        return np.asarray(tree.get(name, []), np.int64)

    def floats(name: str) -> Array:
        return np.asarray(tree[name], np.float32).astype(np.float64)

    def statistic(name: str) -> Array:
        """Trees with vector leaves had none before 3.2."""
        return floats(name) if len(tree.get(name, ())) else np.zeros(len(left))

    left, right = integers("left_children"), integers("right_children")
    features = integers("split_indices")
    is_leaf, conditions = left < 0, floats("split_conditions")
    sets, listed = {}, integers("categories")
    is_swapped = np.zeros(len(left), bool)  # its listed categories go right, and ours left
    for node, start, size in zip(
        *(integers(f"categories_{x}").tolist() for x in ("nodes", "segments", "sizes")), strict=True
    ):
        codes, known = listed[start : start + size], categories.get(features[node])
        sets[node], is_swapped[node] = known.shorter_side(codes) if known else (codes, True)
    is_listing = np.isin(np.arange(len(left)), list(sets))
    is_swapped &= ~is_leaf
    is_ordered = ~is_leaf & ~is_listing & (conditions > -np.finfo(np.float32).max)
    is_coded = np.isin(features, list(categories))
    is_ordered &= ~is_coded | (conditions > 0)
    if (is_ordered & is_coded).any():
        raise Unsupported("a tree compares a categorical feature's codes with a threshold")
    fields = {
        "feature": np.where(is_leaf, 0, features),
        # XGBoost rounds a value to float32 before it compares.
        "threshold": np.where(is_ordered, _core.float32_edge(conditions), -np.inf),
        "missing_left": (integers("default_left") != 0) != is_swapped,
        "value": scale * np.where(is_leaf, conditions, 0),
        "cover": statistic("sum_hessian"),
        "gain": statistic("loss_changes") / 2,
    }
    if (width := int(tree["tree_param"].get("size_leaf_vector", 1))) > 1:
        if "leaf_weights" in tree:
            values = floats("leaf_weights").reshape(-1, width)[np.where(is_leaf, right, 0)]
        else:  # before 3.2
            values = floats("base_weights").reshape(-1, width)
        fields |= {"all_values": scale * values * is_leaf[:, None], "value": np.zeros(len(left))}
    return renumbered(left, right, is_swapped, fields, sets, output, round)
