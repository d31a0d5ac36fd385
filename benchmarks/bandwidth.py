"""How fast this machine moves memory, in bytes a second, on arrays far larger than its caches."""

from __future__ import annotations

import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np


def _bandwidth(work: Callable[[Any], object], threads: int) -> float:
    arrays = [np.ones(40_000_000, np.int64) for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        seconds = min(timeit.repeat(lambda: list(pool.map(work, arrays)), number=1, repeat=7))
    return threads * arrays[0].nbytes / seconds


def read_bandwidth(threads: int) -> float:
    return _bandwidth(np.max, threads)


def update_bandwidth(threads: int) -> float:
    """Each byte is read and written, and counts twice."""
    return 2 * _bandwidth(lambda array: np.add(array, 1, out=array), threads)
