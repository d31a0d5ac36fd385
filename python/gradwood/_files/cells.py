"""From a file's cells to columns. Text is read as in a frame; see `_table/text.py`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradwood._core import Kind
from gradwood._files.header import unpadded
from gradwood._files.table_file import TableFile
from gradwood._table.categories import Categories
from gradwood._table.column import Column, from_array, from_distinct
from gradwood._table.notation import Misread, Notation
from gradwood._table.source import read_vector
from gradwood._table.spelling import spelling
from gradwood._table.text import UNKNOWN, read_text

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_ROWS_TO_SETTLE_BY = 8192
_TIMES_COMMONER = 5  # than a respelling that counts as a slip
_INTEGER = re.compile(r"(0|-?[1-9]\d{0,40})(\.0)?")
_FRACTION = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_FIXES = {
    "stray": "mend such cells, name them in --na-values if they mean no value",
    "unit": "save plain numbers in one unit",
    "decimal": "say which with --thousands MARK or --decimal MARK",
    "dates": "give the dates' form, as in --date-format '%d/%m/%Y'",
}


@dataclass(frozen=True)
class Form:
    """How to read a column's text."""

    kind: Kind | None = None  # None for whatever it looks like
    given: Notation = UNKNOWN
    usual: Notation = UNKNOWN
    # A model's categories stay as they are, and common ones replace their rare respellings.
    known: Categories = field(default_factory=lambda: Categories([]))
    common: Categories = field(default_factory=lambda: Categories([]))
    may_be_numbers: bool = False  # of categories, as when the user has declared them


class Cells:
    """A file's columns, each read in one way throughout."""

    def __init__(self, file: TableFile, forms: Mapping[str, Form]) -> None:
        self._file, given = file, file.dialect.notation()
        self._missing = [*_MISSING * file.is_text, *file.dialect.na_values]
        self.forms = {name: replace(form, given=given) for name, form in forms.items()}
        self._settle()

    def batches(
        self, others: list[str], *, keeps_blank: bool
    ) -> Iterator[tuple[dict[str, Column], Any]]:
        """The columns that have a form, and an Arrow table of the others as they are written."""
        first, wanted = 0, {*self.forms, *others}
        for table in self._file.read([name for name in self._file.names if name in wanted]):
            columns = {name: self._column(table[name], name, first) for name in self.forms}
            first += len(table)
            is_blank = reduce(np.logical_and, (column.is_missing() for column in columns.values()))
            if not keeps_blank and is_blank.any():
                kept = np.flatnonzero(~is_blank)
                columns, table = {k: v.take(kept) for k, v in columns.items()}, table.take(kept)
            yield columns, table.select(others)

    def _settle(self) -> None:
        """Numbers that could have either decimal mark take that of the other columns."""
        doubts = self._settle_by_rows(
            [k for k, v in self.forms.items() if v.kind is not Kind.CATEGORY]
        )
        marks = {form.given.decimal for form in self.forms.values()} - {None}
        for name in doubts if len(marks) == 1 else ():
            form = self.forms[name]
            self.forms[name] = replace(form, given=replace(form.given, decimal=next(iter(marks))))
        self._settle_by_rows(doubts, is_last=True)

    def _settle_by_rows(self, names: list[str], *, is_last: bool = False) -> list[str]:
        """Each column's first rows that leave no doubt decide its kind and notation.

        Returns the columns that stay in doubt, or the last time, raises for one."""
        doubts: dict[str, ValueError] = {}
        first, pending = 0, set(names)
        for table in self._file.read(names) if names else ():
            for start in range(0, len(table), _ROWS_TO_SETTLE_BY):
                for name in [name for name in names if name in pending]:
                    cells = table[name][start : start + _ROWS_TO_SETTLE_BY]
                    try:
                        if not _is_text(cells) or self._settle_one(cells, name):
                            pending.remove(name)
                    except Misread as misread:
                        doubts.setdefault(name, self._explained(misread, first + start))
                        if misread.problem not in ("decimal", "dates"):
                            raise self._explained(misread, first + start) from None
            first += len(table)
            if not pending:
                break
        unsettled = [name for name in doubts if name in pending]
        if unsettled and is_last:
            raise doubts[unsettled[0]]
        return unsettled

    def _settle_one(self, cells: Any, name: str) -> bool:
        """Unless the cells are all missing."""
        column, form = self._read(cells, name), self.forms[name]
        if column.is_missing().all():
            return False
        given = form.given.filled_from(column.notation or UNKNOWN)
        common = (
            _common_spellings(column) if column.is_text() and self._file.is_text else Categories([])
        )
        self.forms[name] = replace(form, kind=column.kind, given=given, common=common)
        return True

    def _column(self, cells: Any, name: str, first: int) -> Column:
        form = self.forms[name]
        if not _is_text(cells):
            if pa.types.is_decimal(cells.type) and form.kind is not Kind.CATEGORY:
                cells = cells.cast(pa.string()).cast(pa.float64())  # which rounds rightly
            return read_vector(
                cells, f"column {name!r}", len(cells), as_category=form.kind is Kind.CATEGORY
            )
        try:
            return self._plain_numbers(cells, form) or self._read(cells, name)
        except Misread as misread:
            raise self._explained(misread, first) from None

    def _plain_numbers(self, cells: Any, form: Form) -> Column | None:
        """The short path, for numbers that Arrow reads by itself."""
        if form.kind is not Kind.NUMBER or form.given.unit:
            return None
        is_missing = pc.is_in(cells, pa.array(self._missing, cells.type))
        # Given a null scalar instead, PyArrow 16 to 23 garble the text of a slice.
        cells = pc.if_else(is_missing, pa.nulls(len(cells), cells.type), cells)
        has_points = (form.given.decimal or self._file.usual_decimal) == "."
        for dtype in (pa.int64(), pa.float64())[: 1 + has_points]:
            with suppress(pa.ArrowInvalid):
                cells[:64].cast(dtype)  # so that a failure comes soon
                return replace(from_array(cells.cast(dtype).to_numpy(), ""), notation=form.given)
        return None

    def _read(self, cells: Any, name: str) -> Column:
        form, shown = self.forms[name], f"column {name!r} of {self._file.name!r}"
        coded = pc.dictionary_encode(cells.combine_chunks())
        codes, texts = coded.indices.fill_null(-1).to_numpy(), coded.dictionary.to_pylist()
        is_known = form.known.find(np.array(texts, object)) >= 0
        tidied = [x if known else self._tidied(x) for x, known in zip(texts, is_known, strict=True)]
        if len(form.common):
            places = form.common.match(np.array([text or "" for text in tidied], object))
            tidied = [
                x if i < 0 else form.common.values[i] for x, i in zip(tidied, places, strict=True)
            ]
        if form.may_be_numbers and self._file.is_text:
            tidied = _as_numbers(tidied) or tidied
        column = from_distinct(codes, tidied, shown, as_category=True)
        if form.kind is Kind.CATEGORY:
            return replace(column, notation=UNKNOWN)
        if not column.is_text():  # and so it has only missing values
            return Column(form.kind, np.full(len(codes), np.nan)) if form.kind else column
        usual = form.usual.filled_from(Notation(decimal=self._file.usual_decimal))
        return read_text(column, shown, form.kind, form.given, usual)

    def _tidied(self, text: str) -> str | None:
        if self._file.is_text:
            text = unicodedata.normalize("NFC", unpadded(text))
        return None if text in self._missing else text

    def _explained(self, misread: Misread, first: int) -> ValueError:
        place = f"row {first + misread.row + 1}" + " below the header" * self._file.is_text
        return ValueError(
            f"{misread.cause(place)}; {_FIXES[misread.problem]}, or train with the column in "
            "--categorical or --ignore"
        )


def _is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _common_spellings(column: Column) -> Categories:
    """None if two common values differ only in spelling, since that then has a meaning."""
    codes, categories = column.as_codes()
    counts: Counter[str] = Counter()
    for code, count in enumerate(np.bincount(codes[codes >= 0]).tolist()):
        counts[categories[code]] += count
    common: dict[str, str] = {}
    for text, count in counts.most_common():
        if (key := spelling(text)) in common and count * _TIMES_COMMONER > counts[common[key]]:
            return Categories([])
        if count >= _TIMES_COMMONER:
            common.setdefault(key, text)
    return Categories(sorted(common.values()))


def _as_numbers(texts: list[Any]) -> list[Any] | None:
    """Categories that are all numbers, written as a program writes them."""
    present = [text for text in texts if text is not None]
    if all(map(_INTEGER.fullmatch, present)):
        return [text and int(text.removesuffix(".0")) for text in texts]
    if all(_FRACTION.fullmatch(x) and repr(float(x)) in (x, f"{x}.0") for x in present):
        return [text and float(text) for text in texts]
    return None
