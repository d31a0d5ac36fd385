"""Writing a model in XGBoost's format."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gradwood._atomic import replacing
from gradwood._core import Kind, Link
from gradwood._interchange import ubjson
from gradwood._interchange.derived import refuse_derived
from gradwood._interchange.float32 import float32_problem, narrowed
from gradwood._interchange.xgboost_categories import Listed, encodings
from gradwood._interchange.xgboost_import import base_margins
from gradwood._interchange.xgboost_objectives import OBJECTIVES, describe
from gradwood._model.data import ModelData
from gradwood._model.recoding import with_categories
from gradwood._model.trees import Tree, scalar_trees_of, trees_of
from gradwood._table.schema import Schema
from gradwood._types import Array, FilePath
from gradwood._warn import warn

_NO_PARENT = 2**31 - 1
_BY_LINK = {Link.LOGIT: "reg:logistic", Link.SOFTMAX: "multi:softprob", Link.LOG: "count:poisson"}


def export(model: ModelData, path: FilePath, exact: bool) -> None:
    model.require_trees("to_xgboost")
    if model.engine.link is Link.MEAN_AND_SPREAD:
        raise ValueError("XGBoost has no objective that predicts a mean and a spread; use to_onnx")
    texts = (i for i, kind in enumerate(model.schema.kinds) if kind is Kind.TEXT)
    refuse_derived(model.schema, [*texts, *(x.source for x in model.schema.derived)], "XGBoost")
    model = _with_all_categories(model)
    if problem := next(_problems(model), None):
        if exact:
            raise ValueError(
                f"XGBoost would not predict as this model does: {problem}. To write it even so, "
                "pass exact=False"
            )
        warn(problem)
    write_document(document_of(model), path)


def _with_all_categories(model: ModelData) -> ModelData:
    """XGBoost refuses a category that its file does not list."""
    whole, engine = model.training_schema, model.engine
    if whole is None or not any(each.is_partial for each in model.schema.origins.values()):
        return model
    return model.revised(forest=with_categories(engine.forest, model.schema, whole), schema=whole)


def _problems(model: ModelData) -> Iterator[str]:
    schema = model.schema
    if problem := float32_problem(model):
        yield f"{problem}; subtract a constant from the values, or use to_onnx"
    if not np.isnan(schema.missing) and not (schema.missing == 0 and schema.was_sparse):
        yield f"its file cannot hold missing={schema.missing}, so each DMatrix must be given that"
    if schema.had_stored_nan and _takes_absent_for_zero(schema):
        yield "it cannot tell NaN from a sparse table's absent entries; train on a dense one"
    for feature, listed in _features_of(schema).items():
        name, origin = schema.names[feature], schema.origin(feature)
        if origin.is_partial:
            yield (
                f"the model keeps only the categories of {name!r} that it needs, and XGBoost "
                "refuses any other; make those missing, or export straight after training"
            )
        is_plain = origin.dtype is None and not schema.categories[feature].is_text()
        if is_plain and not listed.is_by_value and not schema.is_imported:
            yield f"it would take the numbers of {name!r} for codes; give it a category dtype"


def _takes_absent_for_zero(schema: Schema) -> bool:
    return schema.was_sparse and not schema.absent_is_missing and schema.missing != 0


def _with_missing_as_zeros(tree: Tree, schema: Schema) -> Tree:
    """XGBoost takes the entries that a sparse table does not store for missing."""
    is_left = tree.threshold > 0
    for node in np.flatnonzero(
        np.isin(tree.feature, list(schema.categories)) & (tree.left > 0)
    ).tolist():
        [zero] = schema.categories[tree.feature[node]].find(np.zeros(1))
        is_left[node] = tree.missing_left[node] if zero < 0 else zero in tree.codes(node)
    return replace(tree, missing_left=is_left)


def write_document(document: Any, path: FilePath) -> None:
    with replacing(path) as file:
        file.write(encode_document(document, as_json=Path(path).suffix.lower() == ".json"))


def encode_document(document: Any, *, as_json: bool) -> bytes:
    if not as_json:
        return ubjson.dumps(document)
    return json.dumps(
        document, default=np.ndarray.tolist, separators=(",", ":"), ensure_ascii=False
    ).encode()


def document_of(model: ModelData, names: Sequence[str] | None = None) -> dict[str, Any]:
    model.require_trees("to_xgboost")
    schema, forest, link = model.schema, model.engine.forest, model.engine.link
    names = names or (schema.names if schema.named else [])
    trees = sorted(scalar_trees_of(forest), key=lambda tree: (tree.round, tree.output))
    if _takes_absent_for_zero(schema):
        trees = [_with_missing_as_zeros(tree, schema) for tree in trees]
    scores = _move_base(model, trees)
    features = {  # a column with none left takes plain NaN
        i: feature
        for i, feature in _features_of(schema).items()
        if len(schema.categories[i]) or not schema.origin(i).is_partial
    }
    coded = {
        *features,
        *(i for tree in trees for i in tree.feature[tree.category_count > 0].tolist()),
    }
    width, outputs = len(schema.names), len(scores)
    starts = np.searchsorted([tree.round for tree in trees], np.arange(forest.rounds + 1)).tolist()
    # With no list, XGBoost reads a category column's codes, so only its own models go without.
    has_codes_only = schema.is_imported and all(
        feature.is_by_value and schema.origin(i).dtype is None for i, feature in features.items()
    )
    booster = {
        "cats": encodings(features, 0 if has_codes_only or not features else width),
        "gbtree_model_param": _texts(
            num_parallel_tree=max(min(np.diff(starts), default=0) // outputs, 1),
            num_trees=len(trees),
        ),
        "iteration_indptr": starts,
        "tree_info": [tree.output for tree in trees],
        "trees": [_tree(tree, features, width) | {"id": index} for index, tree in enumerate(trees)],
    }
    learner = {
        "attributes": {},
        "feature_names": list(names),
        "feature_types": ["c" if i in coded else "float" for i in range(width if coded else 0)],
        "gradient_booster": {"name": "gbtree", "model": booster},
        "learner_model_param": _texts(
            base_score=f"[{','.join(f'{score:.8E}' for score in scores)}]",
            boost_from_average=0,
            num_class=outputs if link is Link.SOFTMAX else 0,
            num_feature=width,
            num_target=1 if link is Link.SOFTMAX else outputs,
        ),
        "objective": _objective(model),
    }
    return {"learner": learner, "version": [3, 4, 0] if link is Link.SORTED else [3, 1, 0]}


def base_scores(link: Link, margins: Array) -> Array:
    """A base as XGBoost keeps it."""
    if link in (Link.LOGIT, Link.LOG):
        odds = np.exp(margins.clip(-80, 80))
        margins = odds if link is Link.LOG else (odds / (1 + odds)).clip(1e-6, 1 - 1e-6)
    return _floats(margins)


def _move_base(model: ModelData, trees: list[Tree]) -> Array:
    """What a base score cannot hold joins the first trees. A base margin replaces the score, so a
    model with offsets has all its base there."""
    engine, base = model.engine, np.array(model.engine.forest.base)
    scores = base_scores(engine.link, 0 * base if engine.needs_offsets else base)
    rests = dict(enumerate(base - base_margins(engine.link, scores)))
    for index, tree in enumerate(trees):
        if tree.output in rests:
            trees[index] = replace(tree, value=tree.value + rests.pop(tree.output))
    return scores


def _objective(model: ModelData) -> Any:
    if imported := model.metadata.xgboost_objective:
        return imported
    return describe(
        _objective_name(model),
        quantiles=model.params.get("quantiles", 0.5),
        tweedie_power=model.params.get("tweedie_power"),
        classes=len(model.engine.forest.base),
    )


def _objective_name(model: ModelData) -> str:
    """The same loss if XGBoost has it, and else one with the same link."""
    ours, link = model.params["objective"], model.engine.link
    if link is Link.LOGIT and model.classes is not None:
        return "binary:logistic"
    if link is not Link.SHARES:
        for name, each in OBJECTIVES.items():
            if each.ours == ours and each.link in (link, Link.IDENTITY):
                return name
    return _BY_LINK.get(link, "reg:squarederror")


def node_numbers(model: ModelData) -> Iterator[Array]:
    """For each tree, each node's number in the export."""
    features = _features_of(model.schema)
    return (_turned(tree, features)[0] for tree in trees_of(model.engine.forest))


def _features_of(schema: Schema) -> dict[int, Listed]:
    return {
        i: Listed(categories, schema.origin(i), schema.names[i])
        for i, categories in schema.categories.items()
    }


def _turned(tree: Tree, features: Mapping[int, Listed]) -> tuple[Array, Array, dict[int, Array]]:
    """Listed categories go right there, and a right child must follow its sibling."""
    sets, is_swapped = {}, np.zeros(len(tree.left), bool)
    for node in np.flatnonzero(tree.category_count).tolist():
        known, codes = features.get(tree.feature[node]), tree.codes(node)
        sets[node], is_swapped[node] = (
            known.listed(codes, tree.missing_left[node]) if known else (codes, True)
        )
    order = np.arange(len(tree.left))
    lefts = tree.left[is_swapped]
    order[lefts], order[lefts + 1] = lefts + 1, lefts
    return order, is_swapped, sets


def _tree(tree: Tree, features: Mapping[int, Listed], width: int) -> dict[str, Any]:
    order, is_swapped, sets = _turned(tree, features)
    is_split = tree.left[order] > 0
    left = np.where(is_split, tree.left[order].astype(np.int32), np.int32(-1))
    parents = np.full(len(left), _NO_PARENT, np.int32)
    parents[left[is_split]] = parents[left[is_split] + 1] = np.flatnonzero(is_split)
    listing = np.flatnonzero(tree.category_count[order])
    listed = [sets[node] for node in order[listing].tolist()]
    sizes = np.array(list(map(len, listed)), np.int64)
    return {
        "base_weights": _floats(tree.value[order]),
        "categories": np.concatenate([[], *listed]).astype(np.int32),
        "categories_nodes": listing.astype(np.int32),
        "categories_segments": np.cumsum(sizes) - sizes,
        "categories_sizes": sizes,
        "default_left": (tree.missing_left != is_swapped)[order].astype(np.uint8),
        "left_children": left,
        "right_children": left + is_split,
        "parents": parents,
        "loss_changes": (2 * tree.gain[order]).clip(-1e38, 1e38).astype(np.float32),
        "split_conditions": np.where(
            is_split, narrowed(tree.threshold[order]), _floats(tree.value[order])
        ),
        "split_indices": tree.feature[order].astype(np.int32),
        "split_type": (tree.category_count[order] > 0).astype(np.uint8),
        "sum_hessian": _floats(tree.cover[order]),
        "tree_param": _texts(
            num_deleted=0, num_feature=width, num_nodes=len(left), size_leaf_vector=1
        ),
    }


def _floats(values: Array) -> Array:
    if abs(values).max() > np.finfo(np.float32).max:
        raise ValueError(
            f"the model has a value of {abs(values).max():g}, which XGBoost's float32 cannot "
            "hold; rescale y"
        )
    return values.astype(np.float32)


def _texts(**values: Any) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}
