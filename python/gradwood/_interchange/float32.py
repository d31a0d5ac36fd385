"""Thresholds for libraries that compare in float32."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._trees import Tree
from gradwood._warn import warn

_LARGEST = float(np.finfo(np.float32).max)


def narrowed(thresholds: Array) -> Array:
    """The lowest float32 at or above each, which sends every float32 the same way."""
    within = thresholds.clip(-_LARGEST, _LARGEST)
    nearest = within.astype(np.float32)
    return np.nextafter(nearest, np.where(nearest < within, np.float32(np.inf), nearest))


def warn_of_rounding(trees: Sequence[Tree], names: Sequence[str], remedy: str) -> None:
    """Where thresholds run together, or lie between whole numbers that float32 cannot hold."""
    features = np.concatenate([[], *(tree.feature[tree.left > 0] for tree in trees)])
    thresholds = np.concatenate([[], *(tree.threshold[tree.left > 0] for tree in trees)])
    features, thresholds = np.unique([features, thresholds], axis=1)
    rounded = narrowed(thresholds)
    is_moved = (_core.float32_edge(rounded.astype(np.float64)) != thresholds) & (
        thresholds > -np.inf
    )
    is_merged = np.append((features[1:] == features[:-1]) & (rounded[1:] == rounded[:-1]), False)
    is_outside = (abs(thresholds) >= 2**24) | ((thresholds != 0) & (abs(thresholds) < 1e-37))
    if len(bad := np.flatnonzero(is_merged[: len(features)] | (is_moved & is_outside))):
        columns = ", ".join(repr(names[int(feature)]) for feature in np.unique(features[bad])[:5])
        warn(
            f"float32 cannot hold some thresholds of {columns}, such as "
            f"{thresholds[bad[0]]:.17g}, so "
            f"values close to them may go the other way; {remedy}"
        )
