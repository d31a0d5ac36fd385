"""A CSV or Parquet file, read through DuckDB."""

from __future__ import annotations

import errno
import glob
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradwood._atomic import FilePath
from gradwood._extras import needing
from gradwood._training.rules import suggestion

with needing("cli", "reading a table's file"):
    import duckdb
    import pyarrow as pa

_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
_BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Dialect:
    """What is None, DuckDB finds out."""

    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    date_format: str | None = None

    def options(self) -> dict[str, Any]:
        is_time = "%H" in (self.date_format or "") or "%I" in (self.date_format or "")
        options = {
            "delim": self.separator,
            "decimal_separator": self.decimal,
            "skip": self.skip_rows,
            "encoding": self.encoding,
            "timestampformat" if is_time else "dateformat": self.date_format,
        }
        return {name: value for name, value in options.items() if value is not None}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def tidied(name: str) -> str:
    """A column of text without padding, and with each accent in one form."""
    text, gaps = f"trim({quoted(name)})", ", ".join(f"'{gap}'" for gap in _GAPS)
    return f"(CASE WHEN {text} NOT IN ({gaps}) THEN nfc_normalize({text}) END)"


class TableFile:
    """`types` has DuckDB's type for each column, which for a text file may be changed."""

    def __init__(self, path: FilePath, dialect: Dialect) -> None:
        self.name, self.dialect = os.fspath(path), dialect
        if not Path(path).is_file():
            raise FileNotFoundError(errno.ENOENT, "there is no such file", self.name)
        self._path = glob.escape(str(Path(path).resolve()))
        self._database = duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": ""}
        )
        self._database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        if Path(path).stat().st_size == 0:
            raise ValueError(f"{self.name!r} is empty")
        self.is_text = Path(path).suffix.lower() not in (".parquet", ".pq")
        self.date_formats: dict[str, str] = {}  # by type
        self._options: dict[str, Any] = {}
        if self.is_text:
            self.types = self._sniff()
        elif dialect != Dialect():
            raise ValueError(
                f"{self.name!r} is Parquet, which takes no separator, decimal mark, rows to skip, "
                "encoding or date format"
            )
        else:
            self.types = {
                name: kind for name, kind, *_ in self.rows("DESCRIBE SELECT * FROM cells")
            }

    def require(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.types:
                found = ", ".join(repr(each[:40]) for each in list(self.types)[:8]) + ", ..." * (
                    len(self.types) > 8
                )
                hint = suggestion(name, self.types) or (
                    "; if those are not its names, set --skip-rows for a title or else "
                    "--separator, and remove any lines of only spaces" * self.is_text
                )
                raise ValueError(f"{self.name!r} has no column {name!r}, only {found}{hint}")

    def has_cells(self, count: int) -> bool:
        """Whether it has at least so many. Plain text needs a byte for each."""
        is_plain = self.is_text and Path(self.name).suffix.lower() not in (".gz", ".zst")
        if is_plain and Path(self.name).stat().st_size < count:
            return False
        return bool(self.rows("SELECT count(*) FROM cells")[0][0] * len(self.types) >= count)

    def rows(self, query: str, **values: Any) -> list[Any]:
        """Of a query on the table `cells`."""
        with self._explaining():
            return list(self._execute(query, values).fetchall())

    def read(self, expressions: Mapping[str, str]) -> Any:
        """An Arrow table of those, without the rows that are wholly blank."""
        with self._explaining():
            return self._select(expressions, keeps_blank=False).read_all()

    def batches(self, expressions: Mapping[str, str], *, keeps_blank: bool) -> Iterator[Any]:
        """Arrow tables; one with no rows if there are none."""
        with self._explaining():
            reader, is_empty = self._select(expressions, keeps_blank=keeps_blank), True
            for batch in reader:
                is_empty = False
                yield pa.Table.from_batches([batch])
        if is_empty:
            yield reader.schema.empty_table()

    def _select(self, expressions: Mapping[str, str], *, keeps_blank: bool) -> Any:
        is_filled = " OR ".join(f"{quoted(name)} IS NOT NULL" for name in self.types)
        condition = "" if keeps_blank else f"WHERE {is_filled}"
        columns = ", ".join(
            f"{expression} AS {quoted(name)}" for name, expression in expressions.items()
        )
        return self._execute(f"SELECT {columns} FROM cells {condition}", {}).to_arrow_reader(
            _BATCH_ROWS
        )

    def _execute(self, query: str, values: Mapping[str, Any]) -> Any:
        options = (
            self._options
            | ({"columns": self.types} if self.is_text else {})
            | {"hive_partitioning": False}
        )
        source = f"{'read_csv' if self.is_text else 'read_parquet'}($path, {_named(options)})"
        return self._database.sql(
            f"WITH cells AS (FROM {source}) FROM ({query})",
            params={"path": self._path, **options, **values},
        )

    def _sniff(self) -> dict[str, str]:
        """The whole file decides the types, since a late fraction would else be rounded."""
        given = self.dialect.options() | {"header": True, "nullstr": _GAPS}
        options = given | {"sample_size": -1, "auto_type_candidates": _TYPES}
        fields = "Delimiter, Quote, Escape, SkipRows, DateFormat, TimestampFormat, Columns"
        with self._explaining():
            query = f"SELECT {fields} FROM sniff_csv($path, {_named(options)})"
            *found, columns = self._database.execute(
                query, {"path": self._path, **options}
            ).fetchall()[0]
        names: Sequence[str] = ("delim", "quote", "escape", "skip", "dateformat", "timestampformat")
        sniffed = {
            name: "" if value == "(empty)" else value
            for name, value in zip(names, found, strict=True)
            if value is not None
        }
        self._options = sniffed | given | {"auto_detect": False}
        self.date_formats = {
            "DATE": sniffed.get("dateformat", ""),
            "TIMESTAMP": sniffed.get("timestampformat", ""),
        }
        return {column["name"]: column["type"] for column in columns}

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, pa.ArrowException, OSError, UnicodeDecodeError) as error:
            cause = " ".join(
                str(error)
                .split("Possible")[0]
                .split("The search space")[0]
                .split("LINE 1")[0]
                .split()
            )[:400]
            hint = (
                "; check --encoding (utf-8, utf-16 or latin-1), --separator and --skip-rows, and "
                "that all lines have the same line ending and number of cells" * self.is_text
            )
            raise ValueError(f"cannot read {self.name!r}: {cause.rstrip('.')}{hint}") from None


def _named(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = ${name}" for name in options)
