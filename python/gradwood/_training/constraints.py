"""Monotone and interaction constraints, from a user's columns to the engine's features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gradwood._data.positions import positions_of
from gradwood._data.schema import Schema
from gradwood._model import Model
from gradwood._training.rules import BadParameter


def with_constraints(params: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """The parameters with the constraints by name, for the record, and as the engine takes them."""
    names = schema.names
    directions = directions_of(params["monotone_constraints"], schema)
    given = params["interaction_constraints"]
    sets = [
        sorted(set(positions_of(entries, names, len(names), "interaction_constraints")))
        for entries in given or ()
    ]
    return params | {
        "monotone_constraints": {names[i]: sign for i, sign in enumerate(directions) if sign}
        or None,
        "interaction_constraints": [[names[i] for i in each] for each in sets] or None,
        "_directions": directions,
        "_interactions": sets,
    }


def directions_of(given: Any, schema: Schema) -> list[int]:
    """One for each feature, or none if all are free."""
    width = len(schema.names)
    if isinstance(given, Mapping):
        positions = positions_of(given, schema.names, width, "monotone_constraints")
        if len(set(positions)) < len(positions):
            raise BadParameter("monotone_constraints lists a column by both name and position")
        signs = dict(zip(positions, given.values(), strict=True))
        given = [signs.get(position, 0) for position in range(width)]
    if given is None:
        return []
    directions = [int(sign) for sign in given]
    if len(directions) != width:
        raise BadParameter(
            f"monotone_constraints has {len(directions)} values, but X has {width} columns; give "
            "one for each, or a dict by name"
        )
    for feature in schema.levels:
        if directions[feature]:
            raise BadParameter(
                f"monotone_constraints lists column {schema.names[feature]!r}, whose categories "
                "are split as sets, in no order; convert it to numbers, as by .cat.codes"
            )
    return directions if any(directions) else []


def check_was_constrained(model: Model, params: dict[str, Any]) -> None:
    """New rounds cannot mend the old ones."""
    monotone = model.params["monotone_constraints"] or {}
    sets, old_sets = params["interaction_constraints"], model.params["interaction_constraints"]
    for name, holds in (
        ("monotone", (params["monotone_constraints"] or {}).items() <= monotone.items()),
        ("interaction", sets in (None, old_sets)),
    ):
        if not holds:
            raise BadParameter(
                f"init_model was trained without these {name}_constraints, so they would not hold; "
                "leave them unset, or train anew"
            )
