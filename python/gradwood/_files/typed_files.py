"""Parquet and JSON Lines, whose columns have types of their own."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import dataset, json

from gradwood._files.dialect import Dialect
from gradwood._files.table_file import BATCH_ROWS, TableFile, in_batches
from gradwood._types import FilePath

_OF_TEXT = ("separator", "skip_rows", "encoding", "sheet")


class Parquet(TableFile):
    """One file, or a folder of them. Subfolders such as `year=2024` add a column."""

    def __init__(self, path: FilePath, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        dialect.refuse(f"{self.name!r} is Parquet", *_OF_TEXT)
        root = Path(path).resolve()
        options: dict[str, Any] = {"format": "parquet"}
        with self.explaining():
            if root.is_dir():
                options |= {"partitioning": "hive", "partition_base_dir": str(root)}
            files = sorted(dataset.dataset(root, **options).files, key=_in_counting_order)
            if not files:
                raise ValueError(f"the folder {self.name!r} has no Parquet files")
            found = dataset.dataset(files, **options)
            self._dataset = dataset.dataset(files, self._common_schema(found), **options)
        self.names = self._dataset.schema.names
        self.index = [
            x
            for x in (found.schema.pandas_metadata or {}).get("index_columns", ())
            if isinstance(x, str)
        ]

    def read(self, names: list[str]) -> Iterator[Any]:
        with self.explaining():
            scanner = self._dataset.scanner(
                names, batch_size=BATCH_ROWS, batch_readahead=1, fragment_readahead=1
            )
            yield from in_batches(scanner.to_batches(), scanner.projected_schema)

    def has_cells(self, count: int) -> bool:
        return bool(self._dataset.count_rows() * len(self.names) >= count)

    def _common_schema(self, found: Any) -> Any:
        """Arrow would go by the first file, and fill what another lacks with nulls."""
        schemas = {part.path: part.physical_schema for part in found.get_fragments()}
        first = next(iter(schemas))
        for path, schema in schemas.items():
            if differing := set(schema.names) ^ set(schemas[first].names):
                raise ValueError(
                    f"only one of {first!r} and {path!r} has the column {min(differing)!r}; give "
                    "every file of the folder the same columns"
                )
        return pa.unify_schemas([found.schema, *schemas.values()], promote_options="permissive")


class JsonLines(TableFile):
    def __init__(self, path: FilePath, dialect: Dialect) -> None:
        super().__init__(path, dialect)
        dialect.refuse(f"{self.name!r} is JSON Lines", *_OF_TEXT)
        blocks = json.ReadOptions(block_size=2**23)
        with self.explaining():
            table = json.read_json(self.name, blocks)
            # Text stays text, to be judged as any other.
            if times := [x.name for x in table.schema if pa.types.is_timestamp(x.type)]:
                texts = json.ParseOptions(pa.schema(dict.fromkeys(times, pa.string())))
                table = json.read_json(self.name, blocks, texts).select(table.column_names)
        self._table, self.names = table, table.column_names

    def read(self, names: list[str]) -> Iterator[Any]:
        table = self._table.select(names)
        return in_batches(iter([table]), table.schema)


def _in_counting_order(path: str) -> list[Any]:
    """So that part 2 comes before part 10."""
    return [int(x) if i % 2 else x for i, x in enumerate(re.split(r"(\d+)", path))]
