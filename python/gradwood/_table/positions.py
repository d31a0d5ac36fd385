"""Columns that a user refers to, by name or by position."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def positions_of(
    entries: Iterable[Any], names: Sequence[str] | None, width: int, argument: str
) -> list[int]:
    places = {name: position for position, name in enumerate(names or [])}
    positions = []
    for entry in entries:
        is_position = isinstance(entry, int | np.integer) and not isinstance(entry, bool)
        position = int(entry) if is_position else places.get(entry, -1)
        if not 0 <= position < width:
            raise ValueError(
                f"{argument} lists {entry!r}, which is neither the name nor the position of "
                f"one of the {width} columns"
            )
        if is_position and places.get(str(entry), position) != position:
            raise ValueError(
                f"{argument} lists {entry}, which is one column's position and another's label; "
                f"write {str(entry)!r} for the label"
            )
        positions.append(position)
    return positions
