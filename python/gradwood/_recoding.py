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
            codes = levels.find(known.values).astype(np.uint32)
            forest = forest.recoded(feature, codes, len(levels))
    return forest


def drop_unneeded_categories(forest: _core.Forest, schema: Schema, rows: int) -> Schema:
    """A category that goes the way of an unknown one at every split need not be known.

    A large column loses them if they are all of it, or if they are most of it and most of the
    training `rows` have their own, as with names and addresses. Other columns stay whole, since
    XGBoost refuses a category that an exported model does not list. The forest is changed to match.
    """
    levels = dict(schema.levels)
    for feature, known in schema.levels.items():
        if len(known) <= _FEW:
            continue
        most = len(known) // 2 if 2 * len(known) > rows else 0
        if (kept := forest.needed_levels(feature, len(known), most)) is not None:
            forest.keep_levels(feature, kept)
            levels[feature] = Levels(known.values[kept].tolist())
    return replace(schema, levels=levels)
