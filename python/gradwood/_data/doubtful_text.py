"""Warnings of text that makes valid categories, but was hardly meant to."""

from __future__ import annotations

import re

import numpy as np

from gradwood._data.column import Array, Column
from gradwood._data.levels import Levels
from gradwood._warn import warn

_DATE = re.compile(r"\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d\d?:.*)?\s*")
_NUMBER = re.compile(r"\s*[-+]?([$€£¥] ?)?\d+([.,]\d+)*( ?[%$€£¥])?\s*")
_FEWEST_TEXTS = 20
_MOST_COMPARED = 1000


def warn_of_unparsed(texts: Array, name: str) -> None:
    """A file's reader leaves dates as text, and numbers too, for one stray cell or a format."""
    if len(texts) < _FEWEST_TEXTS:
        return
    sample = texts[:: 1 + len(texts) // 200]
    for kind, pattern in (("dates", _DATE), ("numbers", _NUMBER)):
        if sum(bool(pattern.fullmatch(text)) for text in sample) < 0.9 * len(sample):
            continue
        strays = [text for text in texts if not pattern.fullmatch(text)]
        if causes := strays or [text for text in sample if not text.isdigit()]:
            warn(
                f"{name} looks like {kind} but holds text, such as {causes[0]!r}, so each value is "
                f"a category; convert it to {kind}, or list it in `categorical` if that is meant"
            )
        return


def warn_of_respelling(known: Levels, column: Column, name: str) -> None:
    """For a column none of whose values is known. That is usual for ids, so it is not enough."""
    spellings = {text.strip().casefold(): text for text in known.values[:_MOST_COMPARED]}
    codes, levels = column.as_codes()
    held = levels[np.unique(codes[codes >= 0])]  # a categorical also lists values that no row has
    for text in held[:_MOST_COMPARED]:
        if (theirs := spellings.get(text.strip().casefold())) is not None:
            warn(
                f"{name} has none of the model's categories, so it counts as missing; it has "
                f"{text!r} where training had {theirs!r}"
            )
            return
