"""UBJSON, the binary form of XGBoost's documents. Arrays of one type are NumPy's."""

from typing import Any

import numpy as np

_TYPES = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
_MARKERS = {np.dtype(dtype).newbyteorder("="): marker for marker, dtype in _TYPES.items()}


def loads(data: bytes) -> Any:
    return _Reader(data).value()


def dumps(value: Any) -> bytes:
    def length(sized: Any) -> bytes:
        return b"L" + len(sized).to_bytes(8, "big")

    if isinstance(value, str):
        return b"S" + length(value.encode()) + value.encode()
    if isinstance(value, dict):
        return b"{" + b"".join(dumps(key)[1:] + dumps(item) for key, item in value.items()) + b"}"
    if isinstance(value, np.ndarray):
        marker = _MARKERS[value.dtype]
        return b"[$" + marker + b"#" + length(value) + value.astype(_TYPES[marker]).tobytes()
    if isinstance(value, list):
        return b"[#" + length(value) + b"".join(map(dumps, value))
    return b"L" + int.to_bytes(value, 8, "big", signed=True)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def value(self, marker: bytes | None = None) -> Any:
        marker = marker or self._take(1)
        if marker in _TYPES:
            return self._numbers(marker, 1).item()
        if marker in b"SC":
            return self._take(self._count() if marker == b"S" else 1).decode()
        if marker in b"[{":
            return self._container(b"]" if marker == b"[" else b"}")
        return _CONSTANTS[marker]

    def _container(self, end: bytes) -> Any:
        marker = self._take(1) if self._skips(b"$") else None
        if marker in _CONSTANTS:
            raise ValueError("a container's items take no bytes, so nothing bounds their number")
        count = self._count() if self._skips(b"#") else None
        if marker in _TYPES and count is not None and end == b"]":
            return self._numbers(marker, count)
        items: list[Any] = []
        while not (self._skips(end) if count is None else len(items) == count):
            if end == b"]":
                items.append(self.value(marker))
            else:
                items.append((self.value(b"S"), self.value(marker)))
        return items if end == b"]" else dict(items)

    def _count(self) -> int:
        count = self.value()
        if not isinstance(count, int) or not 0 <= count <= len(self._data):
            raise ValueError("a length is out of range")
        return count

    def _numbers(self, marker: bytes, count: int) -> Any:
        dtype = np.dtype(_TYPES[marker])
        return np.frombuffer(self._take(count * dtype.itemsize), dtype)

    def _skips(self, marker: bytes) -> bool:
        is_next = self._data.startswith(marker, self._at)
        self._at += is_next
        return is_next

    def _take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._data):
            raise ValueError("it ends too soon")
        return self._data[self._at - count : self._at]
