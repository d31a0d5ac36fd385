"""A column of categories as XGBoost lists it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradwood._table.categories import Categories
from gradwood._table.origin import Origin
from gradwood._types import Array

TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FIRST_TYPE = 9  # its number for the first of those
_MOST_BY_VALUE = 2**20


class Listed:
    """Small whole categories are their own codes, so that arrays of them work as frames do."""

    def __init__(self, categories: Categories, origin: Origin, name: str) -> None:
        self._dtype = origin.dtype or ("text" if categories.is_text() else "int64")
        known = (
            categories.merged(Categories(origin.unused))
            if origin.unused and len(categories)
            else categories
        )
        values = (known if len(categories) else Categories(origin.unused)).values
        is_whole = values.dtype.kind == "i" and self._dtype in TYPES
        if len(values) and not is_whole and not (self._dtype == "text" and values.dtype == object):
            raise ValueError(
                "XGBoost takes only text and whole numbers below 2**63 as categories, and no "
                f"fractions, dates or truth values, as column {name!r} has; make them text"
            )
        self.is_by_value = values.dtype != object and bool(
            ((values >= 0) & (values < _MOST_BY_VALUE)).all()
        )
        self.values: Array = values
        self.codes = Categories(values.tolist()).find(categories.values)
        if self.is_by_value:
            self.codes = categories.values.astype(np.int64)
            self.values = np.arange(int(values.max(initial=0)) + 1)
        self._has_others = self.is_by_value or len(values) > len(categories)

    def listed(self, ours: Array, missing_left: bool) -> tuple[Array, bool]:
        """The codes of one side, and whether that is our left. Unknown ones go as missing."""
        is_left = not missing_left if self._has_others else 2 * len(ours) <= len(self.codes)
        if is_left or (len(ours) == len(self.codes) and not self._has_others):
            return self.codes[ours], True
        others = np.delete(self.codes, ours)
        # It wants some code in every list. The one after the last belongs to no category.
        return others if len(others) else np.array([len(self.values)]), False

    def encoding(self) -> dict[str, Any]:
        if self.values.dtype != object:
            dtype = self._dtype if self._dtype in TYPES else "int64"
            stored = dtype if dtype == "uint8" else dtype.removeprefix("u")  # UBJSON has no others
            return {"type": FIRST_TYPE + TYPES.index(dtype), "values": self.values.astype(stored)}
        texts = [text.encode() for text in self.values.tolist()]
        offsets = np.cumsum([0, *map(len, texts)]).astype(np.int32)
        return {"offsets": offsets, "values": np.frombuffer(b"".join(texts), np.int8)}

    def order(self) -> Array:
        """It compares text by signed bytes."""
        if self.values.dtype != object:
            return np.arange(len(self.values))
        signed = bytes(byte ^ 0x80 for byte in range(256))
        keys = [text.encode().translate(signed) for text in self.values.tolist()]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))


def encodings(features: Mapping[int, Listed], width: int) -> dict[str, Any]:
    none = {"offsets": np.zeros(0, np.int32), "values": np.zeros(0, np.int8)}
    listed = [features.get(i) for i in range(width)]
    counts = [len(each.values) if each else 0 for each in listed]
    return {
        "enc": [each.encoding() if each else none for each in listed],
        "feature_segments": np.cumsum([0, *counts] if width else []).astype(np.int32),
        "sorted_idx": np.concatenate([[], *(x.order() for x in listed if x)]).astype(np.int32),
    }
