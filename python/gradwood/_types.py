"""Type aliases that every layer uses."""

import os
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Auto: TypeAlias = Literal["auto"]
FilePath: TypeAlias = str | os.PathLike[str]
History: TypeAlias = dict[str, dict[str, list[float]]]  # by set and metric, a score for each round
Metric: TypeAlias = str | Callable[..., float]
