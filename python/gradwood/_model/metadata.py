"""What a model's file has as JSON. The engine keeps it, but does not read or check it."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from gradwood import _core
from gradwood._params.resolved import Params, as_json
from gradwood._table.origin import Origin
from gradwood._table.schema import Schema

_SETTING_OF = {"quantile": "quantiles", "tweedie": "tweedie_power"}


@dataclass(frozen=True)
class Metadata:
    kind: Literal["boosted", "forest", "linear"]
    params: dict[str, Any]
    chosen: list[str] = field(default_factory=list)  # the parameters that the user left unset
    history: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    validated_on: str | None = None  # the set whose scores speak for new rows
    out_of_bag: dict[str, float] | None = None  # a random forest's scores, in place of those
    class_dtype: str | None = None
    table: dict[str, Any] = field(default_factory=dict)  # see `Schema.extras`

    # Of boosted trees, mostly so that their training can go on.
    planned_rounds: int | None = None  # at which the pilot runs meant it to end
    was_planned_on_valid: bool = False
    is_draft: bool = False  # of a pilot run that was interrupted
    has_raw_categories: bool = False  # and none that were target-encoded
    is_one_query: bool = False
    unshifted_base: list[float] = field(default_factory=list)  # without the parameters' shifts
    baseline: list[list[float]] = field(default_factory=list)  # of Cox: times, cumulative hazards
    xgboost_objective: dict[str, Any] | None = None  # as an imported file had it

    # Of a linear model.
    epochs: int = 0
    far_from_zero: list[int] | None = None  # the features that float32 would round too much

    @classmethod
    def of_fit(cls, kind: Any, values: dict[str, Any], params: Params) -> Metadata:
        """`values` are the parameters to keep."""
        return cls(kind, as_json(values), [name for name in values if name not in params.given])

    @classmethod
    def of(cls, engine: _core.Model) -> Metadata:
        stored = json.loads(engine.metadata)
        return cls(**(stored if "kind" in stored else _upgraded(stored, engine)))

    def to_json(self) -> str:
        return json.dumps(vars(self))


def _upgraded(old: dict[str, Any], engine: _core.Model) -> dict[str, Any]:
    """From formats 1 and 2."""
    trees = "forest" if "bootstrap" in old["params"] else "boosted"
    plan = old.pop("plan", {})
    return {each.name: old[each.name] for each in fields(Metadata) if each.name in old} | {
        "kind": "linear" if engine.is_linear else trees,
        "table": {"absent_is_missing": old.get("absent_is_gap", False)},
        "planned_rounds": plan.get("last_round"),
        "was_planned_on_valid": plan.get("has_valid", False),
    }


def read_checked(engine: _core.Model) -> tuple[Metadata, Schema]:
    """Raises a ValueError unless it has all that a model relies on, and its text is text."""
    try:
        metadata, classes = Metadata.of(engine), list(engine.classes)
        schema, params = Schema.of_model(engine, metadata.table), metadata.params
        objective = params["objective"]
        setting = np.array(params[_SETTING_OF[objective]] if objective in _SETTING_OF else 1)
        is_sound = (
            _conforms(metadata, Metadata)
            and _conforms([*schema.origins.values()], list[Origin])
            and isinstance(schema.rows, int)
            and isinstance(objective, str)
            and setting.dtype.kind in "if"
            and setting.ndim <= (objective == "quantile")
            and (metadata.kind == "linear") == engine.is_linear
            and all(metadata.history.values())
            and np.shape(metadata.baseline)[0] in (0, 2)
            and set(metadata.far_from_zero or ()) <= set(range(len(schema.names)))
            and (not classes or np.array(classes).astype(str(metadata.class_dtype)).ndim == 1)
        )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        is_sound = False
    if not is_sound:
        raise ValueError("the model file is damaged: its metadata or names cannot be read")
    return metadata, schema


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a value that came from JSON is of the annotated type."""
    if hint is float:
        return isinstance(value, int | float)
    kind, parts = get_origin(hint), get_args(hint)
    if kind is Literal:
        return value in parts
    if kind is list or kind is dict:
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, kind) and all(_conforms(x, parts[-1]) for x in items)
    if kind in (UnionType, Union):
        return any(_conforms(value, each) for each in parts)
    if is_dataclass(hint):
        return all(_conforms(getattr(value, name), x) for name, x in _hints_of(hint).items())
    return hint is Any or isinstance(value, hint)


_hints_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)
