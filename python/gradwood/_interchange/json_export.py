"""A model as JSON, which docs/interchange.md describes."""

import json
import math
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._model.data import ModelData
from gradwood._model.trees import Tree, trees_of
from gradwood._table.derived import Derived
from gradwood._table.schema import Schema


def to_json(model: ModelData) -> str:
    engine, schema = model.engine, model.schema.wide
    document = {
        "version": 1,
        "features": [
            {"name": name, "kind": kind.name.lower()}
            | ({"categories": categories} if i in schema.categories else {})
            for i, (name, kind, categories) in enumerate(schema.features())
        ],
        "missing": schema.missing,
        "classes": None if model.classes is None else model.classes.values().tolist(),
        "link": engine.link.name.lower(),
        "needs_offsets": engine.needs_offsets,
        "base": engine.forest.base,
        "params": model.params,
        "history": model.metadata.history,
    }
    if model.schema.derived:
        document["derived"] = list(map(_recipe, model.schema.derived))
    if engine.is_linear:
        document["linear"] = [
            _terms(row, schema)
            for row in engine.coefficients().reshape(len(engine.forest.base), -1)
        ]
    else:
        sets: dict[Any, tuple[int, list[Any]]] = {}
        document["trees"] = [_tree(tree, schema, sets) for tree in trees_of(engine.forest)]
        document["category_sets"] = [values for _, values in sets.values()]
    return json.dumps(strict(document), ensure_ascii=False, allow_nan=False)


def _recipe(derived: Derived) -> dict[str, Any]:
    if isinstance(recipe := derived.recipe, _core.Calendar):
        parts = [part.name.lower() for part in recipe.parts]
        fields: dict[str, Any] = {
            "parts": parts,
            "transitions": recipe.transitions,
            "offsets": recipe.offsets,
        }
    elif isinstance(recipe, _core.Pair):
        operation, other, factor, firsts, seconds = recipe.fields()
        fields = {"other": other, "operation": operation.name.lower(), "factor": factor}
        fields |= {"pairs": list(zip(firsts, seconds, strict=True))} if firsts else {}
    else:
        ngrams, scores, weights, words, common = recipe.fields()
        fields = {
            "ngrams": ngrams.tolist(),
            "scores": scores,
            "weights": weights.tolist(),
            "words": words,
            "common": [f"{each:016x}" for each in common],
        }
    return {"source": derived.source} | fields


def _terms(coefficients: Any, schema: Schema) -> list[dict[str, Any]]:
    width = len(schema.names)
    counts = [len(schema.categories.get(i, ())) for i in range(width)]
    slopes, of_missing, *categories, _ = np.split(coefficients, np.cumsum([width, width, *counts]))
    return [
        {"gap": of_missing[i]}
        | (
            {"categories": categories[i].tolist()}
            if i in schema.categories
            else {"slope": slopes[i]}
        )
        for i in range(width)
    ]


def _tree(tree: Tree, schema: Schema, sets: dict[Any, tuple[int, list[Any]]]) -> dict[str, Any]:
    is_wide = len(tree.all_values) > 0
    values = tree.all_values.reshape(len(tree.left), -1) if is_wide else tree.value
    nodes = []
    for node, left in enumerate(tree.left.tolist()):
        entry: dict[str, Any] = {"cover": tree.cover[node]}
        nodes.append(entry)
        if left == 0:
            entry["value"] = values[node].tolist()
            continue
        feature = int(tree.feature[node])
        entry |= {
            "feature": feature,
            "left": left,
            "right": left + 1,
            "gain": tree.gain[node],
            "missing_left": bool(tree.missing_left[node]),
        }
        if not tree.category_count[node]:
            entry["threshold"] = -math.inf if feature in schema.categories else tree.threshold[node]
            continue
        if (key := tree.set_key(node)) not in sets:
            categories, codes = schema.categories.get(feature), tree.codes(node)
            sets[key] = (
                len(sets),
                (codes if categories is None else categories.values[codes]).tolist(),
            )
        entry["category_set"] = sets[key][0]
    return {"round": tree.round, "output": None if is_wide else tree.output, "nodes": nodes}


def strict(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(strict, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
