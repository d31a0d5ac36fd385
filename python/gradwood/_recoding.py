"""A forest whose columns gain categories, or lose those that it has no use for."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gradwood import _core
from gradwood._data.levels import Levels
from gradwood._data.schema import Schema

_FEW = 32


def with_categories(forest: _core.Forest, old: Schema, new: Schema) -> _core.Forest:
    """A copy, for a schema that has all the old categories and perhaps more."""
    forest = forest.head(forest.rounds)
    for feature, known in old.levels.items():
        if len(levels := new.levels[feature]) > len(known):
            codes = levels.find(known.values)
            if levels.is_text() != known.is_text():  # numbers sort otherwise as text
                forest.follow_levels(feature, np.argsort(codes).tolist())
            forest = forest.recoded(feature, np.sort(codes).astype(np.uint32), len(levels))
    return forest


def follow_neighbours(forest: _core.Forest, schema: Schema) -> None:
    """Sends each ordered category that had no rows the way of its nearest neighbour."""
    for feature, levels in schema.levels.items():
        if (leaders := schema.origin(feature).leaders(levels)) is not None:
            forest.follow_levels(feature, leaders.tolist())


def drop_unneeded_categories(forest: _core.Forest, schema: Schema, rows: int) -> Schema:
    """A category that goes the way of an unknown one at every split need not be known.

    A large column loses them if they are all of it, or if they are most of it and most of the
    training `rows` have their own, as with names and addresses. Other columns stay whole, since
    XGBoost refuses a category that an exported model does not list. The forest is changed to match.
    """
    levels, origins = dict(schema.levels), dict(schema.origins)
    for feature, known in schema.levels.items():
        origin, most = schema.origin(feature), len(known) // 2 if 2 * len(known) > rows else 0
        kept = forest.needed_levels(feature, len(known), most) if len(known) > _FEW else None
        if kept is not None:
            forest.follow_levels(feature, kept)
            levels[feature] = Levels(known.values[kept].tolist())
        if kept is not None or (not origin.order and len(origin.unused) > max(len(known), _FEW)):
            origins[feature] = replace(origin, order=[], unused=[], is_partial=True)
    return replace(schema, levels=levels, origins=origins)
