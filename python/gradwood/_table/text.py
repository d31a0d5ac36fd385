"""What a column of text holds: categories, free text, or numbers or dates that were left as text.

Frames and files both come this way. Text that mostly looks like numbers or dates would train badly
as categories, so it is read as what it is, or else refused with the first cell in the way.
"""

from dataclasses import replace

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._table.column import Column, to_numbers
from gradwood._table.date_text import read_dates, scan_date, scan_time
from gradwood._table.notation import Misread, Notation, Unreadable
from gradwood._table.number_text import are_codes, commonest_units, read_numbers, scan_number
from gradwood._table.spelling import plain
from gradwood._table.zones import Zone, zone_of
from gradwood._types import Array

UNKNOWN = Notation()
TRUTH = "true or false"  # as a notation's unit

_MISSING = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"}
_TRUTHS = {"true": 1, "false": 0}
_ANSWERS = _TRUTHS | {"yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0, "1": 1, "0": 0}
_ROWS_TO_JUDGE_BY = 200
_LONGEST = 64  # of a number or date
FEW = 32  # different values, which lose little as categories
_MANY_OTHERS = 20  # different texts among numbers, which make them all identifiers
_SEVERAL_WORDS = 1.75  # on average
_OFTEN_NEW = 0.05  # the share of the rows whose text no other has
_MOST_COPIES = 5


def read_text(
    column: Column,
    name: str,
    kind: Kind | None = None,
    given: Notation = UNKNOWN,
    usual: Notation = UNKNOWN,
) -> Column:
    """As that `kind`, if any. `given` must hold, and `usual` decides what the cells leave open."""
    codes, texts = _present(column)
    categories = replace(column, notation=UNKNOWN)
    wanted = kind or _apparent_kind(codes, texts, given)
    if wanted is Kind.CATEGORY:
        return categories
    if kind and not (given.unit or usual.unit):
        usual = replace(usual, unit="-")
    try:
        values, notation, zone = _read(texts, wanted, given, usual)
    except Unreadable as cell:
        if kind is None and _are_categories(codes, texts, wanted, given, cell):
            return categories
        row, shown = int(np.argmax(codes == cell.index)), f"{wanted.name.lower()}s"
        raise Misread(name, shown, row, texts[cell.index], cell.problem, cell.reason) from None
    is_named = notation.unit is not None and notation.unit.isalpha()
    if kind is None and is_named and _are_few(codes, texts):  # such as "3G" and "4G"
        return categories
    values = np.append(values, np.nan) if codes.min(initial=0) < 0 else values
    return Column(wanted, values[codes], notation=notation, zone=zone)


def is_free_text(column: Column) -> bool:
    """Whether it has many different values of several words, and a new row often another."""
    if not column.is_text() or column.is_ordered:
        return False
    present = column.values[column.values >= 0]
    counts = np.bincount(present)
    if len(counts := counts[counts > 0]) <= FEW:
        return False
    # Rows that a join has repeated are no less different for that.
    rarest = counts[counts <= min(int(counts.min()), _MOST_COPIES)]
    codes, texts = _present(
        replace(column, values=present[:: 1 + len(present) // _ROWS_TO_JUDGE_BY])
    )
    return bool(
        rarest.sum() >= _OFTEN_NEW * len(present)
        and sum(_core.word_counts(texts, np.arange(len(texts)))) > _SEVERAL_WORDS * len(texts)
        and _apparent_kind(codes, texts, UNKNOWN) is Kind.CATEGORY
    )


def _present(column: Column) -> tuple[Array, list[str]]:
    """The codes and texts, in the order of their first rows, without words for a missing value."""
    codes, categories = column.as_codes()
    firsts = np.full(len(categories) + 1, len(codes))
    firsts[codes[::-1]] = np.arange(len(codes))[::-1]
    used = np.flatnonzero(firsts[:-1] < len(codes))
    kept = used[[x.strip().lower() not in _MISSING for x in categories[used].tolist()]]
    kept = kept[np.argsort(firsts[kept])]
    places = np.full(len(categories) + 1, -1, np.int32)
    places[kept] = np.arange(len(kept))
    return places[codes], categories[kept].tolist()


def _apparent_kind(codes: Array, texts: list[str], given: Notation) -> Kind:
    """That of most rows."""
    present = codes[codes >= 0]
    if not len(present) or are_codes(texts):
        return Kind.CATEGORY
    if len(texts) <= FEW and all(plain(text) in _TRUTHS for text in texts):
        return Kind.NUMBER
    places = np.linspace(0, len(present) - 1, min(len(present), _ROWS_TO_JUDGE_BY)).astype(np.intp)
    sampled, counts = np.unique(present[places], return_counts=True)
    sample = [texts[code] for code in sampled.tolist()]
    for kind in (Kind.DATE, Kind.DURATION, Kind.NUMBER):
        if 2 * counts[_look_like(sample, kind, given)].sum() > len(places):
            return kind
    return Kind.CATEGORY


def _look_like(texts: list[str], kind: Kind, given: Notation) -> Array:
    texts = [text if len(text) <= _LONGEST else "" for text in texts]
    if kind is Kind.NUMBER:
        units = commonest_units(numbers := list(map(scan_number, texts)))
        return np.array([each is not None and each.unit in units for each in numbers])
    scanned = (scan_date(x, given) if kind is Kind.DATE else scan_time(x) for x in texts)
    return np.array([each is not None for each in scanned])


def _read(
    texts: list[str], kind: Kind, given: Notation, usual: Notation
) -> tuple[Array, Notation, Zone]:
    if kind is Kind.DATE:
        dates, notation = read_dates(texts, given, usual)
        return to_numbers(dates, kind), notation, zone_of(dates)
    if kind is Kind.DURATION:
        times = list(map(scan_time, texts))
        if None in times:
            raise Unreadable("stray", times.index(None))
        return to_numbers(times, kind), UNKNOWN, None
    answers = [_ANSWERS.get(plain(text)) for text in texts[: FEW + 1]]
    if len(texts) <= FEW and None not in answers and not all(x.strip().isdigit() for x in texts):
        return np.array(answers), Notation(unit=TRUTH), None
    return *read_numbers(texts, given, usual), None


def _are_few(codes: Array, texts: list[str]) -> bool:
    return len(texts) <= FEW and bool(np.count_nonzero(codes >= 0) >= 2 * len(texts))


def _are_categories(
    codes: Array, texts: list[str], kind: Kind, given: Notation, cell: Unreadable
) -> bool:
    """Whether the other cells are no slips: as "4+" among rooms, or "PC 17599" among tickets."""
    if cell.problem not in ("stray", "unit"):
        return False
    is_other = ~_look_like(texts, kind, given)
    if not _are_few(codes, texts):
        return bool(kind is Kind.NUMBER and is_other.sum() > max(_MANY_OTHERS, len(texts) / 20))
    is_other[cell.index] = True
    return cell.problem == "unit" or bool(is_other[codes[codes >= 0]].mean() >= 0.05)
