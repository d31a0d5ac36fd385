"""A model as JSON, which docs/interchange.md describes."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from gradwood._data.schema import Schema
from gradwood._model import Model
from gradwood._trees import Tree, trees_of


def to_json(model: Model) -> str:
    engine, schema = model._engine, model._schema
    document = {
        "version": 1,
        "features": [
            {"name": name, "kind": kind.name.lower()}
            | ({"categories": levels} if i in schema.levels else {})
            for i, (name, kind, levels) in enumerate(schema.features())
        ],
        "missing": schema.missing,
        "classes": None if model.classes is None else model.classes.tolist(),
        "link": engine.link.name.lower(),
        "needs_offsets": engine.needs_offsets,
        "base": engine.forest.base,
        "params": model.params,
        "history": model.history,
    }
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


def _terms(coefficients: Any, schema: Schema) -> list[dict[str, Any]]:
    width = len(schema.names)
    counts = [len(schema.levels.get(i, ())) for i in range(width)]
    slopes, gaps, *levels, _ = np.split(coefficients, np.cumsum([width, width, *counts]))
    return [
        {"gap": gaps[i]}
        | ({"categories": levels[i].tolist()} if i in schema.levels else {"slope": slopes[i]})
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
            entry["threshold"] = -math.inf if feature in schema.levels else tree.threshold[node]
            continue
        if (key := tree.set_key(node)) not in sets:
            levels, codes = schema.levels.get(feature), tree.codes(node)
            sets[key] = len(sets), (codes if levels is None else levels.values[codes]).tolist()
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
