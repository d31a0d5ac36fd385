"""Warnings that point at the user's line, however deep in the package they arise."""

import inspect
import warnings


def warn(message: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("gradwood."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
