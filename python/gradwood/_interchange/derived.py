"""Derived features in other libraries' models."""

from collections.abc import Iterable

from gradwood._core import Kind
from gradwood._table.schema import Schema


def refuse_derived(schema: Schema, columns: Iterable[int], library: str) -> None:
    for column in columns:
        what = "free text" if schema.kinds[column] is Kind.TEXT else "a date whose parts count"
        raise ValueError(
            f"column {schema.names[column]!r} is {what}, which {library} cannot compute with; "
            "train with derive=None, and add any columns of your own"
        )
