"""Thresholds for libraries that compare in float32."""

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._model.data import ModelData
from gradwood._model.trees import scalar_trees_of
from gradwood._types import Array

_LARGEST = float(np.finfo(np.float32).max)


def narrowed(thresholds: Array) -> Array:
    """The lowest float32 at or above each, which sends every float32 the same way."""
    within = thresholds.clip(-_LARGEST, _LARGEST)
    nearest = within.astype(np.float32)
    return np.nextafter(nearest, np.where(nearest < within, np.float32(np.inf), nearest))


def float32_problem(model: ModelData) -> str | None:
    """Why float32 would not predict the model's training rows as it does, if that is so."""
    schema, engine = model.schema, model.engine
    if engine.is_linear:
        times = [i for i, kind in enumerate(schema.kinds) if kind is Kind.DATE]
        far = times if model.metadata.far_from_zero is None else model.metadata.far_from_zero
        return f"float32 is too coarse for column {schema.names[far[0]]!r}" if far else None
    for each in schema.derived:
        return f"float32 is too coarse for what is derived from {schema.names[each.source]!r}"
    reach, trees = np.zeros(len(engine.forest.base)), engine.forest.n_trees
    for tree in scalar_trees_of(engine.forest):
        reach[tree.output] += np.ptp(tree.value)
        splits = np.flatnonzero((tree.left > 0) & (tree.category_count == 0))
        thresholds = tree.threshold[splits]
        edges = _core.float32_edge(narrowed(thresholds).astype(np.float64))
        is_moved = np.isfinite(thresholds) & ((edges != thresholds) | (abs(edges) > _LARGEST / 2))
        for node in splits[is_moved].tolist():
            if tree.feature[node] not in schema.categories:
                return (
                    f"float32 cannot hold some thresholds of {schema.names[tree.feature[node]]!r}, "
                    f"such as {tree.threshold[node]:.17g}, so values close to them go the other way"
                )
    if np.any((reach > 0) & (np.abs(engine.forest.base) * 2**-24 * trees**0.5 > reach / 100)):
        return "float32 cannot hold the differences between predictions so far from zero"
    return None
