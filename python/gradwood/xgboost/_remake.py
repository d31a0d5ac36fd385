"""Altered copies of a model, since a Booster changes and a Model never does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gradwood import _core
from gradwood._api.model import Model, data_of
from gradwood._model.trees import trees_of


def with_rounds(model: Model, rounds: range) -> Model:
    """Only those, counted anew from 0."""
    whole = data_of(model).engine.forest
    forest = _core.Forest(whole.base)
    if rounds:
        for tree in trees_of(whole):
            if tree.round in rounds:
                replace(tree, round=rounds.index(tree.round)).add_to(forest)
    return Model(data_of(model).revised(forest=forest))


def with_names(model: Model, names: Sequence[str]) -> Model:
    data = data_of(model)
    return Model(data.revised(schema=replace(data.schema, names=list(names))))
