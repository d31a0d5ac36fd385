"""Monotone and interaction constraints, from a user's columns to the engine's features."""

from collections.abc import Mapping
from typing import Any

from gradwood._core import Kind
from gradwood._model.data import ModelData
from gradwood._params.growth import Constraints
from gradwood._params.resolved import TreeParams
from gradwood._params.rules import BadParameter
from gradwood._table.positions import positions_of
from gradwood._table.schema import Schema


def constraints_of(params: TreeParams, schema: Schema) -> Constraints:
    names = schema.names
    sets = [
        sorted(set(positions_of(entries, names, len(names), "interaction_constraints")))
        for entries in params.interaction_constraints or ()
    ]
    return Constraints(directions_of(params.monotone_constraints, schema), sets)


def by_name(constraints: Constraints, schema: Schema) -> dict[str, Any]:
    """As the two parameters that a model keeps."""
    names = schema.names
    signs = {names[i]: sign for i, sign in enumerate(constraints.directions) if sign}
    sets = [[names[i] for i in each] for each in constraints.interactions]
    return {"monotone_constraints": signs or None, "interaction_constraints": sets or None}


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
    for feature in schema.categories:
        if directions[feature]:
            raise BadParameter(
                f"monotone_constraints lists column {schema.names[feature]!r}, whose categories "
                "are split as sets, in no order; convert it to numbers, as by .cat.codes"
            )
    for feature in (
        i for i, kind in enumerate(schema.kinds) if kind is Kind.TEXT and directions[i]
    ):
        raise BadParameter(
            f"monotone_constraints lists column {schema.names[feature]!r}, which is free text"
        )
    return directions if any(directions) else []


def check_was_constrained(model: ModelData, params: TreeParams) -> None:
    """New rounds cannot mend the old ones."""
    monotone, sets = by_name(constraints_of(params, model.schema), model.schema).values()
    old = model.params
    for name, holds in (
        ("monotone", (monotone or {}).items() <= (old["monotone_constraints"] or {}).items()),
        ("interaction", sets in (None, old["interaction_constraints"])),
    ):
        if not holds:
            raise BadParameter(
                f"init_model was trained without these {name}_constraints, so they would not hold; "
                "leave them unset, or train anew"
            )
