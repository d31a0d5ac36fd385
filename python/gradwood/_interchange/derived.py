"""Derived features in other libraries' models."""

from collections.abc import Iterable

from gradwood._core import Kind
from gradwood._table.schema import Schema

_WHAT = {Kind.TEXT: "free text", Kind.DATE: "a date whose parts count"}


def refuse_derived(schema: Schema, columns: Iterable[int], library: str) -> None:
    for column in columns:
        what = _WHAT.get(schema.kinds[column], "part of a derived feature")
        raise ValueError(
            f"column {schema.names[column]!r} is {what}, which {library} cannot compute with; "
            "train with derive=None, and add any columns of your own"
        )
