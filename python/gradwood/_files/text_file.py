"""CSV and its kin, read by Arrow."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, product
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from gradwood._files.dialect import Dialect
from gradwood._files.header import HEAD_ROWS, column_names, find_header
from gradwood._files.table_file import TableFile, in_batches
from gradwood._types import FilePath

_SEPARATORS = ("\t", ";", "|", ",")  # the later ones are likelier inside cells
_QUOTINGS = (('"', None), ('"', "\\"), ("'", None))  # the quote, and what escapes it
_BLOCK_CHARACTERS = 2**23
_MOST_LINES_OF_A_CELL = 10_000
_END = "\x03"
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")


class TextFile(TableFile):
    is_text = True

    def __init__(self, path: FilePath, dialect: Dialect, wanted: Sequence[str]) -> None:
        super().__init__(path, dialect)
        dialect.refuse(f"{self.name!r} is a text file", "sheet")
        separator = {"\\t": "\t", "tab": "\t"}.get(dialect.separator or "", dialect.separator)
        separator = separator and (separator.strip(" ") or " ")
        if separator is not None and (len(separator) != 1 or not separator.isascii()):
            raise ValueError(f"separator is {separator!r}, but must be one ASCII character")
        try:
            self._encoding = codecs.lookup(dialect.encoding or "utf-8").name
        except LookupError:
            raise ValueError(f"there is no encoding {dialect.encoding!r}") from None
        with self._opened(skipped := dialect.skip_rows or 0) as text:
            lines = list(islice(text, HEAD_ROWS))
        if not any(map(str.strip, lines)):
            raise ValueError(f"{self.name!r} is empty")
        layouts = product([separator] if separator else _SEPARATORS, _QUOTINGS)
        tried = [(_try(lines, each, *quoting, wanted), each, quoting) for each, quoting in layouts]
        (_, header, end), self._separator, self._quoting = max(tried, key=lambda x: x[0][0])
        if len(header) == 1:
            self._separator = separator or ","
        self._skipped = skipped + end
        self.names, self.index = column_names(header, self.name)
        self.usual_decimal = {",": ".", ";": "?"}.get(self._separator)

    def read(self, names: list[str]) -> Iterator[Any]:
        return in_batches(self._tables(names), pa.schema(dict.fromkeys(names, pa.string())))

    def has_cells(self, count: int) -> bool:
        """Plain text needs a byte for each."""
        path = Path(self.name)
        is_short = path.suffix.lower() not in _COMPRESSED and path.stat().st_size < count
        return not is_short and super().has_cells(count)

    def _tables(self, names: list[str]) -> Iterator[Any]:
        """Arrow's own streaming would call Python from its threads, even while that exits."""
        quote, line = self._quoting[0], self._skipped
        with self._opened(self._skipped) as text:
            while block := text.read(_BLOCK_CHARACTERS):
                is_last = len(block) < _BLOCK_CHARACTERS
                block += text.readline()
                more, quotes = list[str](), block.count(quote)
                while (
                    quotes % 2
                    and len(more) < _MOST_LINES_OF_A_CELL
                    and (next_line := text.readline())
                ):
                    more.append(next_line)
                    quotes += next_line.count(quote)
                block = self._without_padding(block) if is_last else block + "".join(more)
                if block.strip():
                    yield self._parse(block, names, line)
                line += block.count("\n")

    def _without_padding(self, block: str) -> str:
        """A spreadsheet writes the empty rows below a table as bare separators."""
        end = len(block.rstrip(f" \r\n{self._separator}"))
        return block[:end] + re.split("[\r\n]", block[end:], maxsplit=1)[0] * bool(end)

    def _parse(self, block: str, names: list[str], lines_before: int) -> Any:
        odd_rows, (quote, escape) = [], self._quoting

        def judge(row: Any) -> str:
            if row.text.strip(f" \t\x1a{self._separator}"):
                odd_rows.append(row)
            return "error" if odd_rows else "skip"

        # An opening quote without its partner would swallow the end, and with it this last row.
        content = (block + "\n" + self._separator.join([_END] * len(self.names)) + "\n").encode()
        with self.explaining(), suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.BufferReader(content),
                arrow_csv.ReadOptions(
                    column_names=self.names, block_size=len(content), use_threads=False
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char=quote,
                    escape_char=escape or False,
                    newlines_in_values=True,
                    invalid_row_handler=judge,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), include_columns=names
                ),
            )
            if len(table) and table[0][-1].as_py() == _END:
                return table.slice(0, len(table) - 1)
        if not odd_rows or _END in odd_rows[0].text:
            raise ValueError(
                f"a cell of {self.name!r} opens a quote and never closes it; remove that quote"
            )
        row = odd_rows[0]
        line = lines_before + 1 + block.splitlines().index(row.text.splitlines()[0])
        raise ValueError(
            f"line {line} of {self.name!r} has {row.actual_columns} of {row.expected_columns} "
            f"cells: {row.text[:80]!r}; mend or remove that line, put quotes around a cell that "
            "holds the separator, or set --separator"
        )

    @contextmanager
    def _opened(self, skipped: int) -> Iterator[io.TextIOWrapper]:
        encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
        try:
            with self.explaining(), pa.input_stream(self.name) as stream:
                text = io.TextIOWrapper(stream, encoding, newline="")
                list(islice(text, skipped))
                yield text
        except UnicodeError:
            raise ValueError(
                f"{self.name!r} is not {self._encoding} text; name its encoding, as in --encoding "
                "cp1252 for a Windows or Excel file, or --encoding utf-16 for 'Unicode text'"
            ) from None


def _try(
    lines: list[str], separator: str, quote: str, escape: str | None, wanted: Sequence[str]
) -> tuple[tuple[int, bool, int], list[str], int]:
    """How well the lines read that way, the header, and the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, escapechar=escape)
    rows, ends = [], []
    with suppress(csv.Error):  # a cell of over 128 kB
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    if not any(rows):
        return (0, False, 0), lines[:1], 1
    place, matches = find_header(rows, wanted)
    width = len(rows[place])
    odd = sum(len(row) != width for row in rows[place:] if row)
    return (matches, width > 1, -odd), rows[place], ends[place]
