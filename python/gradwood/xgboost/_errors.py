"""Errors, as scripts for XGBoost catch them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class XGBoostError(ValueError):
    """Bad data, parameters or models."""


class Lacking(XGBoostError, NotImplementedError):
    def __init__(self, what: str) -> None:
        super().__init__(what if " lacks " in what else f"gradwood.xgboost lacks {what}")


class LackingName(AttributeError, NotImplementedError):
    pass


def refuse(**arguments: Any) -> None:
    """Raises for any that is set."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise Lacking(f"{name}; leave it unset")


@contextmanager
def as_xgboost_error() -> Iterator[None]:
    try:
        yield
    except XGBoostError:
        raise
    except (ValueError, OSError) as error:
        raise XGBoostError(str(error)) from error
