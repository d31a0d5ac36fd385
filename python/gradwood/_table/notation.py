"""How a column of text writes its numbers or dates, and what to say when that is not plain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Cause = Literal["stray", "unit", "decimal", "dates"]

_FIXES = {
    "stray": "mend such cells or make them missing",
    "unit": "convert the column to plain numbers in one unit",
    "decimal": "convert it to numbers, as pandas.read_csv does with thousands= and decimal=",
    "dates": "convert it to dates, as pandas.to_datetime does with format=",
}


@dataclass(frozen=True)
class Notation:
    """What is None is not known."""

    decimal: str | None = None  # "." or ",", or "?" where a comma is likelier but not certain
    dates: str | None = None  # "dmy", "mdy" or "ymd", or a format of strptime's
    unit: str | None = None

    def filled_from(self, other: Notation) -> Notation:
        return Notation(
            self.decimal or other.decimal, self.dates or other.dates, self.unit or other.unit
        )

    def contradicts(self, other: Notation) -> bool:
        return self.filled_from(other) != other.filled_from(self)


class Unreadable(Exception):
    """One of a column's different texts, by its position among them."""

    def __init__(self, problem: Cause, index: int, reason: str = "") -> None:
        self.problem, self.index, self.reason = problem, index, reason


class Misread(ValueError):
    """A column that cannot be read as what it looks like. A file's reader gives its own fixes."""

    def __init__(
        self, name: str, wanted: str, row: int, cell: str, problem: Cause, reason: str
    ) -> None:
        super().__init__(name, wanted, row, cell, problem, reason)
        self.row, self.problem = row, problem

    def cause(self, place: str) -> str:
        name, wanted, _, cell, _, reason = self.args
        return f"{name} should hold {wanted}, but {place} has {cell!r}{reason}"

    def __str__(self) -> str:
        return (
            f"{self.cause(f'row {self.row} (counting from 0)')}; {_FIXES[self.problem]}, or train "
            "with the column in `categorical`"
        )
