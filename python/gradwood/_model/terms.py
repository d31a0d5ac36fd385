"""A linear model's terms: each feature's slope, its being missing, and each of its categories."""

import numpy as np

from gradwood._table.schema import Schema
from gradwood._types import Array


def term_count(schema: Schema) -> int:
    return 2 * len(schema.names) + sum(map(len, schema.categories.values()))


def term_places(old: Schema, new: Schema) -> Array:
    """Where each of the old terms is, once categories have gained categories."""
    spans = _category_terms(new)
    places = [
        spans[i].start + new.categories[i].find(old.categories[i].values)
        for i in sorted(old.categories)
    ]
    return np.concatenate([np.arange(2 * len(old.names)), *places]).astype(np.intp)


def term_leaders(schema: Schema) -> Array:
    """For each term, the one whose coefficient it takes; see `Origin.leaders`."""
    terms = np.arange(term_count(schema))
    for feature, span in _category_terms(schema).items():
        if (leaders := schema.origin(feature).leaders(schema.categories[feature])) is not None:
            terms[span] = span.start + leaders
    return terms


def shown_terms(schema: Schema) -> list[int]:
    """The slopes and categories in the order of their features, as a one-hot encoding has them."""
    spans = _category_terms(schema)
    return [term for i in range(len(schema.names)) for term in spans.get(i, [i])]


def shown_names(schema: Schema) -> list[str]:
    names = []
    for i, name in enumerate(schema.names):
        categories = schema.categories.get(i)
        names += (
            [name] if categories is None else [f"{name}={x}" for x in categories.values.tolist()]
        )
    return names


def _category_terms(schema: Schema) -> dict[int, range]:
    features = sorted(schema.categories)
    ends = np.cumsum([2 * len(schema.names), *(len(schema.categories[i]) for i in features)])
    return dict(zip(features, map(range, ends, ends[1:]), strict=True))
