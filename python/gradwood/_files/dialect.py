"""The options of a file's reader."""

from collections.abc import Sequence
from dataclasses import dataclass

from gradwood._table.notation import Notation

_OTHER_MARK = {".": ",", ",": ".", None: None}


@dataclass(frozen=True)
class Dialect:
    """What is None, the reader finds out."""

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    date_format: str | None = None
    na_values: Sequence[str] = ()
    sheet: str | None = None

    def notation(self) -> Notation:
        marks = (self.decimal, self.thousands)
        if not set(marks) <= _OTHER_MARK.keys() or (self.decimal and marks[0] == marks[1]):
            raise ValueError("decimal and thousands must each be '.' or ',', and not the same")
        if self.date_format is not None and "%" not in self.date_format:
            raise ValueError(f"date_format is {self.date_format!r}, but must be like '%d/%m/%Y'")
        return Notation(self.decimal or _OTHER_MARK[self.thousands], self.date_format)

    def refuse(self, what: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"{what}, which takes no --{name.replace('_', '-')}")
