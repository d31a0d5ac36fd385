"""The header among the first rows of a sheet or a text file, which may begin with a title."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from gradwood._table.spelling import plain

HEAD_ROWS = 100


def find_header(rows: list[list[str]], wanted: Sequence[str]) -> tuple[int, int]:
    """Its position, and how many of the wanted names it has.

    It is the fullest row with the most of them, or else the first of the usual width."""
    keys = set(map(plain, wanted))
    matches = [len(keys & set(map(plain, map(unpadded, row)))) for row in rows]
    if most := max(matches):
        filled = [sum(map(bool, row)) * (x == most) for row, x in zip(rows, matches, strict=True)]
        return filled.index(max(filled)), most
    [(width, _)] = Counter(len(row) for row in rows if row).most_common(1)
    return [len(row) for row in rows].index(width), 0


def column_names(header: list[str], file: str) -> tuple[list[str], list[str]]:
    """All the names, and those of the columns that have none of their own at either end.

    pandas and R write the rows' index first, and a separator may end each line."""
    own = [unpadded(cell) for cell in header]
    names = [name or f"column{position}" for position, name in enumerate(own)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{file!r} has {count} columns named {name!r}; rename the duplicates")
    leading = len(list(takewhile(re.compile(r"(Unnamed: \d+(\.\d+)*)?").fullmatch, own)))
    trailing = len(list(takewhile(lambda name: not name, reversed(own))))
    return names, names[:leading] + names[len(names) - trailing :]


def unpadded(cell: str) -> str:
    """A reader keeps the quotes of a cell that a space precedes."""
    text = cell.strip()
    is_quoted = cell[:1] == " " and len(text) > 1 and text[0] == text[-1] == '"'
    return text[1:-1].strip() if is_quoted else text
