"""A user's own loss, as the engine calls it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gradwood._types import Array


def adapt_objective(
    function: Callable[..., Any], labels: Array
) -> Callable[[Array], tuple[Array, Array]]:
    """The engine has one row for each output, and users one column."""

    def derivatives(by_output: Array) -> tuple[Array, Array]:
        margins = by_output[0] if len(by_output) == 1 else by_output.T
        result = function(labels, margins)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ValueError(
                f"the objective must return (gradient, hessian), not a {type(result).__name__}"
            )
        grad, hess = (np.asarray(part, dtype=np.float64) for part in result)
        if grad.shape != margins.shape or hess.shape not in (margins.shape, ()):
            raise ValueError(
                f"the objective gave a gradient of shape {grad.shape} and a hessian of shape "
                f"{hess.shape}, but both must have the margin's shape, {margins.shape}"
            )
        return grad.T, np.broadcast_to(hess, grad.shape).T

    return derivatives
