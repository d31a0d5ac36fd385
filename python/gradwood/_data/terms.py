"""A linear model's terms: each feature's slope, each feature's gap, and each category's levels."""

from __future__ import annotations

import numpy as np

from gradwood._data.column import Array
from gradwood._data.schema import Schema


def term_count(schema: Schema) -> int:
    return 2 * len(schema.names) + sum(map(len, schema.levels.values()))


def term_places(old: Schema, new: Schema) -> Array:
    """Where each of the old terms is, once categories have gained levels."""
    firsts = _first_levels(new)
    places = [firsts[i] + new.levels[i].find(old.levels[i].values) for i in sorted(old.levels)]
    return np.concatenate([np.arange(2 * len(old.names)), *places]).astype(np.intp)


def term_leaders(schema: Schema) -> Array:
    """For each term, the one whose coefficient it takes; see `Origin.leaders`."""
    terms = np.arange(term_count(schema))
    for feature, first in _first_levels(schema).items():
        if (leaders := schema.origin(feature).leaders(schema.levels[feature])) is not None:
            terms[first : first + len(leaders)] = first + leaders
    return terms


def shown_terms(schema: Schema) -> list[int]:
    """The slopes and levels in the order of their features, as a one-hot encoding has them."""
    firsts = _first_levels(schema)
    return [
        term
        for i in range(len(schema.names))
        for term in (range(firsts[i], firsts[i] + len(schema.levels[i])) if i in firsts else [i])
    ]


def shown_names(schema: Schema) -> list[str]:
    names = []
    for i, name in enumerate(schema.names):
        levels = schema.levels.get(i)
        names += [name] if levels is None else [f"{name}={x}" for x in levels.values.tolist()]
    return names


def _first_levels(schema: Schema) -> dict[int, int]:
    features = sorted(schema.levels)
    ends = np.cumsum([2 * len(schema.names), *(len(schema.levels[i]) for i in features)])
    return dict(zip(features, ends.tolist(), strict=False))
