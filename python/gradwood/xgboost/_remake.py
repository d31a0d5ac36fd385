"""Altered copies of a model, since a Booster changes and a Model never does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gradwood import _core
from gradwood._data.schema import Schema
from gradwood._model import Model, assemble
from gradwood._trees import trees_of


def with_forest(model: Model, forest: _core.Forest, schema: Schema) -> Model:
    link, classes = model._engine.link, model._classes
    return assemble(forest, link, schema, classes, needs_offsets=False, notes=model._notes())


def with_rounds(model: Model, rounds: range) -> Model:
    """Only those, counted anew from 0."""
    forest = _core.Forest(model._engine.forest.base)
    if rounds:
        for tree in trees_of(model._engine.forest):
            if tree.round in rounds:
                replace(tree, round=rounds.index(tree.round)).add_to(forest)
    return with_forest(model, forest, model._schema)


def with_names(model: Model, names: Sequence[str]) -> Model:
    forest = model._engine.forest.head(model.n_rounds)
    return with_forest(model, forest, replace(model._schema, names=list(names)))
