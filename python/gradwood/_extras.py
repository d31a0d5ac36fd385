"""Packages that only some features need."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str, use: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'{use} needs {error.name}; install it with pip install "gradwood[{extra}]"'
        raise ModuleNotFoundError(message, name=error.name) from None
