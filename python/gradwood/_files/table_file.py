"""A CSV or Parquet file, read through DuckDB."""

from __future__ import annotations

import errno
import glob
import os
import re
from collections.abc import Collection, Iterator, Mapping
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
    from pyarrow import parquet

_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
_SETTINGS = "SET enable_progress_bar = false; SET TimeZone = 'UTC'"  # of each connection
_SNIFFED = {  # options of read_csv, and what sniff_csv calls them
    "delim": "Delimiter",
    "quote": "Quote",
    "escape": "Escape",
    "skip": "SkipRows",
    "dateformat": "DateFormat",
    "timestampformat": "TimestampFormat",
}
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
        self._database.execute(_SETTINGS)
        if Path(path).stat().st_size == 0:
            raise ValueError(f"{self.name!r} is empty")
        self.is_text = Path(path).suffix.lower() not in (".parquet", ".pq")
        self.types: dict[str, str] = {}
        self.date_formats: dict[str, str] = {}  # by type
        self._durations: dict[str, Any] = {}  # Arrow's fields, by name
        self._options: dict[str, Any] = {}
        if self.is_text:
            self._open_text()
        elif dialect != Dialect():
            raise ValueError(
                f"{self.name!r} is Parquet, which takes no separator, decimal mark, rows to skip, "
                "encoding or date format"
            )
        else:
            self._open_parquet()

    def require(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.types:
                found = ", ".join(repr(each[:40]) for each in list(self.types)[:8])
                if len(self.types) > 8:
                    found += ", ..."
                hint = suggestion(name, self.types)
                if not hint and self.is_text:
                    hint = (
                        "; if those are not its names, set --skip-rows for a title or else "
                        "--separator, and remove any lines of only spaces"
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
        with self._executing(query, values) as result:
            return list(result.fetchall())

    def read(self, expressions: Mapping[str, str]) -> Any:
        """An Arrow table of those, without the rows that are wholly blank."""
        return pa.concat_tables(self.batches(expressions, keeps_blank=False))

    def batches(self, expressions: Mapping[str, str], *, keeps_blank: bool) -> Iterator[Any]:
        """Arrow tables; one with no rows if there are none."""
        is_filled = " OR ".join(f"{quoted(name)} IS NOT NULL" for name in self.types)
        condition = "" if keeps_blank else f"WHERE {is_filled}"
        columns = ", ".join(
            f"{expression} AS {quoted(name)}" for name, expression in expressions.items()
        )
        with self._executing(f"SELECT {columns} FROM cells {condition}", {}) as result:
            reader, is_empty = result.to_arrow_reader(_BATCH_ROWS), True
            schema = pa.schema([self._durations.get(field.name, field) for field in reader.schema])
            for batch in reader:
                is_empty = False
                yield pa.Table.from_batches([batch]).cast(schema)
        if is_empty:
            yield schema.empty_table()

    @contextmanager
    def _executing(self, query: str, values: dict[str, Any]) -> Iterator[Any]:
        """A connection streams one result at a time, so each query has a cursor of its own.

        The options are variables, since given parameters, DuckDB 1 computes the whole result first.
        """
        options = self._options | {"hive_partitioning": False}
        arguments = ", ".join(f"{name} = getvariable('{name}')" for name in options)
        if self.is_text:  # written out, since a dict of "key" and "value" would pass for a map
            columns = ", ".join(f"{quoted(name)}: '{kind}'" for name, kind in self.types.items())
            arguments += f", columns = {{{columns}}}"
        reader = "read_csv" if self.is_text else "read_parquet"
        source = f"{reader}(getvariable('path'), {arguments})"
        with self._explaining(), self._database.cursor() as cursor:
            cursor.execute(_SETTINGS)
            for name, value in (options | {"path": self._path}).items():
                cursor.execute(f"SET VARIABLE {quoted(name)} = ?", [value])
            yield cursor.sql(f"WITH cells AS (FROM {source}) FROM ({query})", params=values)

    def _open_parquet(self) -> None:
        """Parquet has no type for durations. Only Arrow's metadata tells them from integers."""
        self.types = {name: kind for name, kind, *_ in self.rows("DESCRIBE SELECT * FROM cells")}
        with self._explaining(), Path(self.name).open("rb") as file:
            fields = parquet.read_schema(file)
        self._durations = {
            name: pa.field(name, field.type)
            for name, field in zip(self.types, fields, strict=True)
            if pa.types.is_duration(field.type)
        }

    def _open_text(self) -> None:
        """Unless told otherwise, DuckDB may take "#" for the start of a comment."""
        given = self.dialect.options() | {"header": True, "nullstr": _GAPS, "comment": ""}
        self._adopt_sniffed(given)
        # Apostrophes that start and end cells of different rows pass for quotes, and join the rows.
        if self._options["quote"] == "'" and self.rows(
            "FROM cells WHERE contains(concat(*COLUMNS(*)), chr(10)) LIMIT 1"
        ):
            self._adopt_sniffed(given | {"quote": '"'})
        self.date_formats = {
            "DATE": self._options.get("dateformat", ""),
            "TIMESTAMP": self._options.get("timestampformat", ""),
        }

    def _adopt_sniffed(self, given: dict[str, Any]) -> None:
        """The whole file decides the types, since a late fraction would else be rounded."""
        found, types = self._sniff(given | {"sample_size": -1, "auto_type_candidates": _TYPES})
        # A column named like a gap, such as "NA", keeps its name only if that is no gap.
        _, names = self._sniff(found | given | {"nullstr": "", "all_varchar": True})
        self.types = dict(zip(names, types.values(), strict=True))
        self._options = found | given | {"auto_detect": False}

    def _sniff(self, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        """The options that it finds, and each column's type."""
        fields = ", ".join(_SNIFFED.values())
        arguments = ", ".join(f"{name} = ${name}" for name in options)
        query = f"SELECT {fields}, Columns FROM sniff_csv($path, {arguments})"
        with self._explaining():
            result = self._database.execute(query, {"path": self._path, **options})
            *values, columns = result.fetchall()[0]
        found = {
            name: "" if value == "(empty)" else value
            for name, value in zip(_SNIFFED, values, strict=True)
            if value is not None
        }
        return found, {column["name"]: column["type"] for column in columns}

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, pa.ArrowException, OSError, UnicodeDecodeError) as error:
            # DuckDB goes on with advice about its own options, and with our query.
            cause = re.split("Possible|The search space|LINE 1", str(error))[0]
            cause = " ".join(cause.split())[:400]
            hint = (
                "; check --encoding (utf-8, utf-16 or latin-1), --separator and --skip-rows, and "
                "that all lines have the same line ending and number of cells" * self.is_text
            )
            raise ValueError(f"cannot read {self.name!r}: {cause.rstrip('.')}{hint}") from None
