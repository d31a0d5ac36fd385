"""Writing results as CSV or Parquet, a batch at a time."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from gradwood._atomic import replacing

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$"


def write_batches(batches: Iterable[Sequence[tuple[str, Any]]], path: str) -> int:
    """Each batch lists its columns' names and values. "-" is standard output. Returns the rows."""
    is_parquet = Path(path).suffix.lower() in (".parquet", ".pq")
    rows, writer = 0, None
    with ExitStack() as stack:
        file = sys.stdout.buffer if path == "-" else stack.enter_context(replacing(path))
        for batch in batches:
            names = [name for name, _ in batch]
            if len(set(names)) < len(names):
                raise ValueError(
                    f"the output would have two columns named {max(names, key=names.count)!r}; "
                    "rename yours"
                )
            table = pa.table(dict(batch))
            if not is_parquet:
                table = pa.table(
                    list(map(_as_text, table.columns)), _as_text(pa.array(names)).to_pylist()
                )
            if writer is None:
                options = csv.WriteOptions(delimiter="\t" if path.lower().endswith(".tsv") else ",")
                writer = (
                    parquet.ParquetWriter(file, table.schema)
                    if is_parquet
                    else csv.CSVWriter(file, table.schema, write_options=options)
                )
                stack.enter_context(writer)
            writer.write_table(table)
            rows += len(table)
    return rows


def _as_text(column: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe precedes it."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not any(word in str(kind) for word in ("string", "binary")) or pa.types.is_nested(kind):
        return column
    column = column.cast(pa.string())
    is_formula = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
