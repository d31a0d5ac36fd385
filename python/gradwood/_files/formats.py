"""Which reader a file gets."""

import errno
import os
from collections.abc import Sequence
from pathlib import Path

from gradwood._files.dialect import Dialect
from gradwood._files.table_file import TableFile
from gradwood._files.text_file import TextFile
from gradwood._files.typed_files import JsonLines, Parquet
from gradwood._types import FilePath


def open_file(path: FilePath, dialect: Dialect, wanted: Sequence[str]) -> TableFile:
    """`wanted` has names that its header should have."""
    place, name = Path(path), os.fspath(path)
    suffixes = {suffix.lower() for suffix in place.suffixes[-2:]}
    if place.is_dir():
        return Parquet(path, dialect)
    if not place.is_file():
        raise FileNotFoundError(errno.ENOENT, "there is no such file", name)
    if place.stat().st_size == 0:
        raise ValueError(f"{name!r} is empty")
    if place.suffix.lower() in (".xls", ".xlsb", ".ods", ".zip"):
        raise ValueError(f"{name!r} is in a format that cannot be read; save it as .xlsx or .csv")
    if suffixes & {".parquet", ".pq"} and place.suffix.lower() != ".csv":
        return Parquet(path, dialect)
    if suffixes & {".jsonl", ".ndjson", ".json"} and place.suffix.lower() != ".csv":
        return JsonLines(path, dialect)
    if place.suffix.lower() in (".xlsx", ".xlsm"):
        from gradwood._files.workbook import Workbook

        return Workbook(path, dialect, wanted)
    return TextFile(path, dialect, wanted)
