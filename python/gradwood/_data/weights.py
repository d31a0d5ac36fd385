"""The scale of the rows' weights."""

import numpy as np

from gradwood._types import Array


def weight_scale(weights: Array | None) -> float:
    """Whole weights are counts of rows. Others are relative, and are brought to mean 1."""
    if weights is None or np.array_equal(weights, np.trunc(weights)):
        return 1.0
    return scale_to_mean_one(weights)


def scale_to_mean_one(weights: Array | None) -> float:
    if weights is None:
        return 1.0
    # Not checked as they are read, since one batch of a sound table may have only tiny weights.
    mean = float(weights.mean())
    if mean < 1e-300:
        raise ValueError(
            f"weight has a mean of {mean:.3g}, but needs one of at least 1e-300; divide all the "
            "weights by the largest"
        )
    return 1 / mean


def typical_weight(weights: Array | None) -> float:
    return 1.0 if weights is None else float(np.median(weights)) * weight_scale(weights)
