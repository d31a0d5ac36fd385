"""Seeded damage to a file, at the level of its bytes, its words or its JSON values."""

import json
import re

NUMBERS = [0, 1, -1, 2, 3, -2, 7, 255, 10**5, 2**31 - 1, 2**31, 2**32, -(2**31), 2**63, 10**30]
NUMBERS += [0.5, -0.0, 1e-320, 1e39, -1e300, float("inf"), float("nan")]
VALUES = [*NUMBERS, *map(str, NUMBERS), None, True, "", "é", "[]", "[1,2]", [], [[]], [0], {}]


def damage_bytes(data, rng):
    start = rng.randrange(len(data))
    other, size = rng.randrange(len(data)), rng.choice([1, 1, 1, 2, 4, 8, 40])
    new = rng.choice(
        [
            rng.randbytes(size),
            bytes([rng.choice([0, 1, 2, 127, 128, 255])]) * size,
            bytes([data[start] ^ 1 << rng.randrange(8)]),
            data[other : other + size],
        ]
    )
    return data[:start] + new + data[start + (len(new) if rng.random() < 0.9 else size // 2) :]


def damage_words(data, rng):
    words = list(re.finditer(rb"[\w.+-]+", data))
    word = rng.choice(words)
    new = rng.choice([str(rng.choice(NUMBERS)).encode(), rng.choice(words)[0], b"", b"1 1"])
    return data[: word.start()] + new + data[word.end() :]


def damage_json(data, rng):
    """A random walk down from the root, so that the header is not lost among the trees' numbers."""
    document = parent = json.loads(data)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        child = parent[key]
        if not (isinstance(child, dict | list) and child) or rng.random() < 0.05:
            break
        parent = child
    if rng.random() < 0.15 and len(parent) > 1:
        del parent[key]
    else:
        parent[key] = rng.choice(VALUES)
    return json.dumps(document).encode()
