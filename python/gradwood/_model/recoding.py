"""A forest whose columns gain categories, or lose those that it has no use for."""

from dataclasses import replace

import numpy as np

from gradwood import _core
from gradwood._table.categories import Categories
from gradwood._table.schema import Schema

_FEW = 32


def with_categories(forest: _core.Forest, old: Schema, new: Schema) -> _core.Forest:
    """A copy, for a schema that has all the old categories and perhaps more."""
    forest = forest.head(forest.rounds)
    for feature, known in old.categories.items():
        if len(categories := new.categories[feature]) > len(known):
            codes = categories.find(known.values)
            if categories.is_text() != known.is_text():  # numbers sort otherwise as text
                forest.follow_categories(feature, np.argsort(codes).tolist())
            forest = forest.recoded(feature, np.sort(codes).astype(np.uint32), len(categories))
    return forest


def follow_neighbours(forest: _core.Forest, schema: Schema) -> None:
    """Sends each ordered category that had no rows the way of its nearest neighbour."""
    for feature, categories in schema.categories.items():
        if (leaders := schema.origin(feature).leaders(categories)) is not None:
            forest.follow_categories(feature, leaders.tolist())


def drop_unneeded_categories(forest: _core.Forest, schema: Schema, rows: int) -> Schema:
    """A category that goes the way of an unknown one at every split need not be known.

    A large column loses them if they are all of it, or if they are most of it and most of the
    training `rows` have their own, as with names and addresses. Other columns stay whole, since
    XGBoost refuses a category that an exported model does not list. The forest is changed to match.
    """
    categories, origins = dict(schema.categories), dict(schema.origins)
    paired = {column for each in schema.derived for column in each.sources}
    for feature, known in schema.categories.items():
        if feature in paired:
            continue
        origin, most = schema.origin(feature), len(known) // 2 if 2 * len(known) > rows else 0
        kept = forest.needed_categories(feature, len(known), most) if len(known) > _FEW else None
        if kept is not None:
            forest.follow_categories(feature, kept)
            categories[feature] = Categories(known.values[kept].tolist())
        if kept is not None or (not origin.order and len(origin.unused) > max(len(known), _FEW)):
            origins[feature] = replace(origin, order=[], unused=[], is_partial=True)
    return replace(schema, categories=categories, origins=origins)
