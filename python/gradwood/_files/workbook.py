"""A sheet of an Excel workbook, read by openpyxl."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pyarrow as pa

from gradwood._extras import needing
from gradwood._files.dialect import Dialect
from gradwood._files.header import HEAD_ROWS, column_names, find_header
from gradwood._files.table_file import TableFile, in_batches
from gradwood._types import FilePath

with needing("cli", "reading a workbook"):
    import openpyxl


class Workbook(TableFile):
    """Its cells become text, since a column may mix numbers with numbers that are kept as text."""

    is_text = True

    def __init__(self, path: FilePath, dialect: Dialect, wanted: Sequence[str]) -> None:
        super().__init__(path, dialect)
        dialect.refuse(f"{self.name!r} is a workbook", "separator", "encoding")
        rows = [row for row in self._rows()[dialect.skip_rows or 0 :] if any(row)]
        if not rows:
            raise ValueError(
                f"{self.name!r} is empty; if its table is on another sheet, set --sheet"
            )
        width = max(map(len, rows))
        rows = [row + [""] * (width - len(row)) for row in rows]
        place, _ = find_header(rows[:HEAD_ROWS], wanted)
        self.names, self.index = column_names(rows[place], self.name)
        columns = [pa.array(cells[1:], pa.string()) for cells in zip(*rows[place:], strict=True)]
        self._table = pa.table(columns, self.names)

    def read(self, names: list[str]) -> Iterator[Any]:
        table = self._table.select(names)
        return in_batches(iter([table]), table.schema)

    def _rows(self) -> list[list[str]]:
        try:
            with Path(self.name).open("rb") as file, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of styles and the like, which are not wanted
                with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                    sheet = self._sheet_of(book)
                    sheet.reset_dimensions()  # which some programs write wrongly
                    return [
                        list(map(self._as_text, row)) for row in sheet.iter_rows(values_only=True)
                    ]
        except (BadZipFile, KeyError, ParseError) as error:
            raise ValueError(f"cannot read {self.name!r} as an .xlsx workbook: {error}") from None

    def _sheet_of(self, book: Any) -> Any:
        if self.dialect.sheet is None:
            return min(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        if self.dialect.sheet not in book.sheetnames:
            raise ValueError(
                f"{self.name!r} has no sheet {self.dialect.sheet!r}, only {book.sheetnames}"
            )
        return book[self.dialect.sheet]

    def _as_text(self, cell: Any) -> str:
        """A true number is written so that it cannot be taken for thousands."""
        text = "" if cell is None else str(cell)
        if isinstance(cell, float):
            text += "0" * (text[-4:-3] == "." and "e" not in text)
            return text.replace(".", self.dialect.notation().decimal or ".")
        return text
