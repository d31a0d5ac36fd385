"""Noticing that the user's table has changed under a dataset."""

import zlib

import numpy as np

from gradwood import _core
from gradwood._table.source import Source, open_table
from gradwood._threads import thread_count
from gradwood._types import Array


def fingerprint(source: Source) -> int:
    """Of its values as they are now. It is comparable only within one process."""
    if source.csr is not None:
        csr = source.csr
        return hash(tuple(map(_checksum, (csr.data, csr.indices, csr.indptr))))
    X = source.table
    if type(X) is np.ndarray and X.dtype in (np.float32, np.float64):
        sums = _core.fingerprints(_core.Table.matrix(X, np.nan), 0, {}, thread_count(None))
        return _checksum(sums)
    now = open_table(X) if hasattr(X, "shape") and not hasattr(X, "npartitions") else source
    if (now.rows, now.names) != (source.rows, source.names):
        return 0
    return hash(tuple(_of_column(source, position) for position in range(source.width)))


def _of_column(source: Source, position: int) -> int:
    if (stored := source.stored(position)) is not None:
        return hash(tuple(map(_checksum, stored)))
    column = source.as_given(position, as_category=True)
    if column.categories is None:
        return _checksum(column.values)
    hashes = np.array([*map(hash, column.categories.tolist()), 0])
    return _checksum(hashes[column.values])


def _checksum(values: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(values).view(np.uint8).data)
