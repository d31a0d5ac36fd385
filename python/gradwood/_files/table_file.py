"""A table in a file of any format: its columns' names, and its cells a batch at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from gradwood._files.dialect import Dialect
from gradwood._params.rules import suggestion
from gradwood._table.spelling import find_names
from gradwood._types import FilePath

BATCH_ROWS = 65_536


class TableFile:
    names: list[str]
    index: Sequence[str] = ()  # the columns that only label the rows, and are no features
    is_text = False  # whether every cell is text, whatever it stands for
    usual_decimal: str | None = None  # the mark that its kind of file implies

    def __init__(self, path: FilePath, dialect: Dialect) -> None:
        self.name, self.dialect = os.fspath(path), dialect

    def read(self, names: list[str]) -> Iterator[Any]:
        """Arrow tables of those columns; one with no rows if there are none."""
        raise NotImplementedError

    def has_cells(self, count: int) -> bool:
        """Whether it has at least so many."""
        return sum(map(len, self.read(self.names[:1]))) * len(self.names) >= count

    def find(self, wanted: Sequence[str]) -> list[str]:
        """Its own spellings of those names."""
        places = find_names(wanted, self.names)
        for name, place in zip(wanted, places, strict=True):
            if place < 0:
                found = ", ".join(repr(each[:40]) for each in self.names[:8])
                found += ", ..." * (len(self.names) > 8)
                hint = suggestion(name, self.names) or self.is_text * (
                    "; if those are not its names, set --skip-rows or --separator"
                )
                raise ValueError(f"{self.name!r} has no column {name!r}, only {found}{hint}")
        return [self.names[place] for place in places]

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except pa.ArrowException as error:
            cause = " ".join(str(error).split())[:300]
            raise ValueError(f"cannot read {self.name!r}: {cause}") from None


def in_batches(batches: Iterator[Any], schema: Any) -> Iterator[Any]:
    is_empty = True
    for batch in batches:
        for first in range(0, len(batch), BATCH_ROWS):
            is_empty = False
            yield pa.table(batch.slice(first, BATCH_ROWS))
    if is_empty:
        yield schema.empty_table()
