"""Dates, periods and times as people write them. A period is its first day."""

import datetime as dt
import re
from contextlib import suppress
from typing import Any

from gradwood._table.notation import Notation, Unreadable
from gradwood._table.spelling import plain

_MONTHS = (
    """january february march april may june july august september october november december"""
)
_MONTH_OF = {"sept": 9} | {
    key: number for number, name in enumerate(_MONTHS.split(), 1) for key in (name, name[:3])
}
_CLOCK = (
    r"(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]\.?m\.?)?"
)
_TIME = re.compile(rf"(?:(?P<days>-?\d{{1,6}}) days?,? \+?)?{_CLOCK}")
_STAMP = re.compile(
    r"'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<day>.{4,30}?)"
    rf"(?:(?:t|,? (?:at )?|:(?=\d\d:\d\d:)){_CLOCK} ?(?:z|utc|gmt)?"
    r" ?(?P<offset>[-+]\d\d:?(?:\d\d)?)?(?P<zone>[a-z]{2,5})?)?"
)
_YEAR, _WORD = r"(?P<y>[12]\d{3})", r"(?P<word>[^\W\d_]{3,10})\.?"
_DAY, _MONTH = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>\d\d?)"
_ANY_YEAR, _PART = r"(?P<y>[12]\d{3}|\d\d)", r"(?P<span>[qhs])(?P<part>[1-4])"
_UNIQUE_FORMS = [
    re.compile(form)
    for form in (
        rf"{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}[.日]?",
        rf"{_YEAR}(?:[-/年]|[- ]?m){_MONTH}月?",
        rf"{_MONTH}[-/]{_YEAR}",
        rf"{_DAY}\.?[-/ ]?(?:of |de )?{_WORD},?[-/ ]?(?:de )?{_ANY_YEAR}",
        rf"{_WORD}[-/ ]{_DAY}[-/, ]+{_ANY_YEAR}",
        rf"{_YEAR}[-/ ]{_WORD}(?:[-/ ]{_DAY})?",
        rf"{_WORD}[-/, ]*{_YEAR}",
        rf"{_YEAR}[-/ ]?{_PART}",
        rf"{_PART}[-/ ]{_YEAR}",
        rf"(?P<part>[1-4])(?P<span>q)[- ]?{_YEAR}",
        rf"{_YEAR}[- ]?w(?P<week>\d\d?)(?:-(?P<d>[1-7]))?",
        r"(?P<y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)(?:/\d{4}-\d\d-\d\d)?",
    )
]
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|[12]\d{3})")
_MONTH_AND_NUMBER = re.compile(rf"{_WORD}[- ]\d\d")
_COMPACT = re.compile(rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)")
_ORDERS = ("dmy", "mdy", "ymd")
_LAST_SURE_YEAR, _FIRST_SURE_YEAR = 35, 69  # of two digits, in this century and in the last

Readings = dict[str, dt.datetime]  # for each order of day, month and year that fits


def scan_date(text: str, notation: Notation) -> Readings | None:
    """None unless it looks like a date. One in an unknown language or zone has no reading."""
    if "%" in (notation.dates or ""):
        with suppress(ValueError):
            return dict.fromkeys(_ORDERS, dt.datetime.strptime(text.strip(), notation.dates or ""))
    if not (stamp := _STAMP.fullmatch(plain(text))) or (days := _days(stamp["day"])) is None:
        return None
    if stamp["zone"]:
        return {}
    since_midnight = _duration(stamp) if stamp["hour"] else dt.timedelta()
    offset = stamp["offset"] and stamp["offset"].replace(":", "").ljust(5, "0")
    with suppress(OverflowError, ValueError):
        zone = dt.datetime.strptime(offset, "%z").tzinfo if offset else None
        return {order: (day + since_midnight).replace(tzinfo=zone) for order, day in days.items()}
    return None


def scan_time(text: str) -> dt.timedelta | None:
    """A time of day, or a duration."""
    found = _TIME.fullmatch(plain(text))
    return _duration(found) + dt.timedelta(int(found["days"] or 0)) if found else None


def read_dates(texts: list[str], given: Notation, usual: Notation) -> tuple[list[Any], Notation]:
    """`given` must hold, and `usual` decides what the texts leave open."""
    if "%" not in (given.dates or ""):
        with suppress(ValueError):  # the short path
            return list(map(dt.datetime.fromisoformat, texts)), Notation()
    cells, orders = [], {_order_of(given)} if _order_of(given) else set(_ORDERS)
    for index, text in enumerate(texts):
        compact = _COMPACT.fullmatch(text.strip())
        cell = _unique(compact) if compact else scan_date(text, given.filled_from(usual))
        if cell is None:
            raise Unreadable("stray", index)
        if not cell:
            raise Unreadable("dates", index, ", whose month, century or time zone is unclear")
        if not (orders := orders & cell.keys()):
            raise Unreadable("dates", index, ", whose day and month do not fit the other dates'")
        cells.append(cell)
    unclear = [i for i, cell in enumerate(cells) if len({cell[order] for order in orders}) > 1]
    if unclear and _order_of(usual) not in orders:
        raise Unreadable("dates", unclear[0], ", whose order of day, month and year is unclear")
    order = _order_of(usual) if unclear else min(orders)
    known = given.dates or (order if unclear or len(orders) == 1 else None)
    return [cell[order] for cell in cells], Notation(dates=known)


def _order_of(notation: Notation) -> str:
    letters = (notation.dates or "").lower()
    if "%" in letters:
        letters = "".join(re.findall("%([dmyb])", letters)[:3]).replace("b", "m")
    return letters if letters in _ORDERS else ""


def _days(text: str) -> Readings | None:
    if numbers := _THREE_NUMBERS.fullmatch(text):
        readings, is_date = Readings(), False
        for order in _ORDERS[: 3 if len(numbers[3]) == 2 else 2]:
            fields = dict(zip(order, numbers.groups(), strict=True))
            if len(fields["y"]) > 1 and (unique := _unique(fields)) is not None:
                readings, is_date = readings | ({order: unique[order]} if unique else {}), True
        return readings if is_date else None
    for form in _UNIQUE_FORMS:
        if found := form.fullmatch(text):
            return _unique(found)
    found = _MONTH_AND_NUMBER.fullmatch(text)
    return {} if found and found["word"] in _MONTH_OF else None


def _unique(found: re.Match[str] | dict[str, str]) -> Readings | None:
    fields = found if isinstance(found, dict) else found.groupdict()
    year, month, day = (int(fields.get(name) or 1) for name in "ymd")
    if word := fields.get("word"):
        if word not in _MONTH_OF:
            return {} if fields.get("d") and len(fields["y"]) == 4 else None
        month = _MONTH_OF[word]
    if span := fields.get("span"):
        month = 1 + (int(fields["part"]) - 1) * (3 if span == "q" else 6)
    is_short = len(fields["y"]) == 2
    full = year + is_short * (1900 if year >= _FIRST_SURE_YEAR else 2000)
    try:
        week = fields.get("week")
        date = (
            dt.datetime.fromisocalendar(full, int(week), day)
            if week
            else dt.datetime(full, month, day)
        )
    except ValueError:
        return None
    is_unsure = is_short and _LAST_SURE_YEAR < year < _FIRST_SURE_YEAR
    return {} if is_unsure else dict.fromkeys(_ORDERS, date)


def _duration(clock: re.Match[str]) -> dt.timedelta:
    hour, half = int(clock["hour"]), clock["half"]
    return dt.timedelta(
        hours=hour % 12 + 12 * half.startswith("p") if half else hour,
        minutes=int(clock["minute"]),
        seconds=float((clock["second"] or "0").replace(",", ".")),
    )
