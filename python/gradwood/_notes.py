"""A model's notes: the JSON in its file that the engine keeps, but does not read or check."""

from __future__ import annotations

import json
import numbers
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.origin import Origin

_SETTING_OF = {"quantile": "quantiles", "tweedie": "tweedie_power"}


def check_notes(engine: _core.Model) -> None:
    """Raises a ValueError unless they have all that a model relies on, and its text is text."""
    try:
        notes, features, classes = json.loads(engine.notes), engine.features, engine.classes
        params, objective = notes["params"], notes["params"]["objective"]
        setting = np.array(params[_SETTING_OF[objective]] if objective in _SETTING_OF else 1)
        is_sound = (
            isinstance(objective, str)
            and setting.dtype.kind in "if"
            and setting.ndim <= (objective == "quantile")
            and _is_list_of(notes["chosen"], str)
            and all(map(_is_scores, notes["history"].values()))
            and isinstance(notes.get("validated_on"), str | None)
            and _is_list_of(list(notes.get("out_of_bag", {}).values()), numbers.Real)
            and _is_list_of(notes.get("unshifted_base", []), numbers.Real)
            and set(notes.get("far_from_zero", [])) <= set(range(len(features)))
            and isinstance(notes.get("rows", 0), int)
            and all(map(_is_origin, notes.get("origins", {}).items()))
            and (not engine.is_linear or isinstance(notes["epochs"], int))
            and (not classes or _holds(notes["class_dtype"], list(classes)))
        )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        is_sound = False
    if not is_sound:
        raise ValueError("the model file is damaged: its notes or names cannot be read")


def _is_list_of(values: Any, kind: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _is_origin(entry: tuple[str, Any]) -> bool:
    origin = Origin.from_note(entry[1])
    return (
        entry[0].isdecimal()
        and _is_list_of([origin.dtype, *vars(origin.notation).values()], str | None)
        and all(
            _is_list_of(x, str) or _is_list_of(x, int | float)
            for x in (origin.order, origin.unused)
        )
    )


def _is_scores(metrics: Any) -> bool:
    return bool(metrics) and all(_is_list_of(each, numbers.Real) for each in metrics.values())


def _holds(dtype: Any, classes: list[Any]) -> bool:
    return isinstance(dtype, str) and np.array(classes).astype(dtype).shape == (len(classes),)
