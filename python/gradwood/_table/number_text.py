"""Numbers as people write them: "1,200.50", "1 200,50 €", "(35)", "12%" or "80 sq. ft."."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from gradwood._table.notation import Notation, Unreadable
from gradwood._table.spelling import plain
from gradwood._types import Array

_CURRENCY = r"[a-z]{0,2}[$€£¥₹]|usd|eur|gbp|chf|jpy|cad|aud"
_CELL = re.compile(
    rf"(?P<vague>[<>~≈≤≥]=? ?)?'?(?P<sign>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-(]?)"
    r"(?P<digits>\d(?:[\d.,' ]*\d)?\.?|[.,]\d+)(?P<exponent>e[-+]?\d+)?(?P<minus>-?) ?"
    r"(?P<unit>[^\d\s.,:()][^\d()]{0,22}(?:(?<=[mt])[23])?)?\)?"
)
_SHAPES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}' ]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}})"
        rf"([{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_CODE = re.compile(r"0\d+|\d{20,}")


@dataclass(frozen=True)
class Number:
    readings: dict[str, str]  # as Python writes it, for each decimal mark that it may have
    unit: str


def scan_number(text: str) -> Number | None:
    """None unless it looks like a number. One such as "<5" has no reading."""
    if (text := plain(text)) in ("inf", "+inf", "-inf", "infinity", "-infinity"):
        return Number(dict.fromkeys(_SHAPES, text), "")
    if not (cell := _CELL.fullmatch(text)):
        return None
    digits, exponent = cell["digits"], cell["exponent"] or ""
    sign = "-" * bool({cell["sign"], cell["inner"], cell["minus"]} & {"-", "("})
    unit = (cell["currency"] or "") + (cell["unit"] or "")
    if unit == "%":
        exponent = f"e{int(exponent[1:] or 0) - 2}"
    readings = {
        mark: sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent
        for mark, shape in _SHAPES.items()
        if shape.fullmatch(digits)
    }
    return Number({} if cell["vague"] else readings, unit) if readings else None


def are_codes(texts: list[str]) -> bool:
    """Postcodes and the like, which have leading zeros, or more digits than any quantity."""
    return all(text.strip().isdigit() for text in texts) and any(
        _CODE.fullmatch(text.strip()) for text in texts
    )


def commonest_units(numbers: list[Number | None]) -> list[str]:
    """Few enough that an address, such as "12 High Street", does not pass for a number."""
    return [unit for unit, _ in Counter(x.unit for x in numbers if x).most_common(3)]


def read_numbers(texts: list[str], given: Notation, usual: Notation) -> tuple[Array, Notation]:
    """`given` must hold, and `usual` decides what the texts leave open."""
    if given.decimal != "," and (quick := _read_plain(texts, given.decimal or usual.decimal)):
        return quick
    cells = []
    for index, cell in enumerate(map(scan_number, texts)):
        if cell is None or not cell.readings:
            raise Unreadable("stray", index)
        cells.append(cell)
    mark = _decimal_mark(cells, given, usual)
    values = _to_array([cell.readings[mark or "."] for cell in cells])
    return values, Notation(decimal=mark, unit=_unit(cells, values, given.unit or usual.unit))


def _read_plain(texts: list[str], mark: str | None) -> tuple[Array, Notation] | None:
    """The short path, for numbers as Python writes them."""
    joined = " ".join(texts)
    has_points = "." in joined
    is_clear = not has_points or mark == "." or re.search(r"\.(\d\d?\b|\d{4})", joined)
    if "_" in joined or not is_clear:
        return None
    try:
        return _to_array(texts), Notation(decimal="." if has_points else None)
    except ValueError:
        return None


def _to_array(texts: list[str]) -> Array:
    try:
        return np.array(list(map(int, texts)), np.int64)
    except (ValueError, OverflowError):
        return np.array(list(map(float, texts)))


def _decimal_mark(cells: list[Number], given: Notation, usual: Notation) -> str | None:
    """None if it makes no difference."""
    marks = {given.decimal} if given.decimal else set(_SHAPES)
    for index, cell in enumerate(cells):
        if not (marks := marks & cell.readings.keys()):
            raise Unreadable("decimal", index, ", whose marks do not fit the other numbers'")
    unclear = [i for i, x in enumerate(cells) if x.readings.get(".") != x.readings.get(",")]
    if len(marks) == 1 or not unclear:
        return marks.pop() if unclear else None
    first = cells[unclear[0]]
    if usual.decimal in _SHAPES:
        return usual.decimal
    if first.unit in ("$", "£"):
        return "."
    # Three decimals in every cell are ordinary, but not beside cells that have none.
    if usual.decimal is None and len(unclear) == len(cells) and "." in first.readings["."]:
        return "."
    if usual.decimal == "?" and len(unclear) == len(cells) and "." in first.readings[","]:
        return ","
    choices = " or ".join(sorted(first.readings.values(), key=len))
    raise Unreadable("decimal", unclear[0], f", which could be {choices}")


def _unit(cells: list[Number], values: Array, expected: str | None) -> str | None:
    """`expected` is None in a new column, and "-" in one of plain numbers.

    A zero needs no unit, and nor does any amount among those with a currency."""
    first = next((cell.unit for cell in cells if cell.unit), "")
    is_money = bool(re.fullmatch(_CURRENCY, first))
    if expected is None:
        unit = first if is_money or not first else commonest_units([*cells])[0]
    elif expected == "-":
        unit = first if is_money else ""
    else:
        unit = expected if first else ""
    for index, cell in enumerate(cells):
        if cell.unit != unit and values[index] != 0 and (cell.unit or not is_money):
            raise Unreadable("unit", index, ", whose unit is not that of the other numbers")
    return unit or None
