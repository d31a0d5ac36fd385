from collections import Counter

import numpy as np
import pytest

from gradwood._core import QuantileSketch


def parts(rng):
    """Each has its own range, with ties and very uneven weights."""
    for _ in range(rng.integers(2, 12)):
        values = rng.normal(rng.normal(), rng.lognormal(), rng.integers(0, 1500))
        weights = np.ceil(rng.lognormal(3, rng.choice([0, 1, 3]), len(values))).astype(int)
        yield Counter(dict(zip(values.round(2).tolist(), weights.tolist(), strict=True)))


def check(sketch, weights, epsilon):
    values = sorted(weights)
    up_to = dict(zip(values, np.cumsum([weights[value] for value in values]), strict=True))
    allowed = epsilon * weights.total()
    entries = sketch.entries()
    assert (entries[0][0], entries[-1][0]) == (values[0], values[-1])
    last = 0
    for value, below, at, most in entries:
        true_below = up_to[value] - weights[value]
        assert true_below - allowed <= below <= true_below
        assert up_to[value] <= most <= up_to[value] + allowed
        assert at <= weights[value]
        assert true_below - last <= allowed  # the weight between neighbours
        last = up_to[value]


def merge_at_random(sketches, rng):
    sketches = list(sketches)
    while len(sketches) > 1:
        a, b = (sketches.pop(rng.integers(len(sketches))) for _ in range(2))
        sketches.append(a.merged(b))
    return sketches[0]


@pytest.mark.parametrize("epsilon", [0.2, 0.03, 0.004])
@pytest.mark.parametrize("seed", range(12))
def test_merging_in_any_order_keeps_the_error_and_pruning_adds_its_own(seed, epsilon):
    rng = np.random.default_rng(seed)
    pieces = list(parts(rng))
    whole = sum(pieces, Counter())
    sketches = [QuantileSketch(piece, epsilon) for piece in pieces]
    assert all(len(sketch.entries()) <= 1 / epsilon + 2 for sketch in sketches)
    merged = merge_at_random(sketches, rng)
    assert merged.entries() == merge_at_random(sketches, rng).entries()
    check(merged, whole, epsilon)
    pruned = merged.pruned(epsilon)
    check(pruned, whole, 2 * epsilon)
    assert len(pruned.entries()) <= 2 / epsilon + 2
