"""A column's time zone, as the offsets that a model stores."""

import datetime as dt
import zoneinfo
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

# As its library has it, or else some cells that have only their offsets, as text does.
Zone: TypeAlias = dt.tzinfo | str | tuple[dt.datetime, ...] | None

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_NAIVE = _EPOCH.replace(tzinfo=None)
_WEEK = 7 * 86_400
_WEEKS = range(-3_652 * _WEEK, 6_784 * _WEEK, _WEEK)  # from 1900 to 2100
_CELLS_TO_JUDGE_BY = 200


def zone_of(cells: Sequence[Any]) -> Zone:
    """With one cell that has no offset, if there is any."""
    aware = [cell for cell in cells if getattr(cell, "tzinfo", None)]
    some = aware[:: 1 + len(aware) // _CELLS_TO_JUDGE_BY]
    return (*some, *[_NAIVE] * (len(aware) < len(cells))) if aware else None


def is_local(zone: Zone) -> bool:
    """Whether it is one, and another than UTC."""
    if isinstance(zone, tuple):
        return any(cell.utcoffset() for cell in zone)
    return zone is not None and str(zone).upper() not in ("UTC", "ETC/UTC", "+00:00", "TZUTC()")


def is_mixed(zone: Zone) -> bool:
    return isinstance(zone, tuple) and _NAIVE in zone and is_local(zone)


def fixed_offsets(zone: Zone) -> set[float]:
    """In seconds, of the cells that have an offset and name no zone."""
    cells = zone if isinstance(zone, tuple) else ()
    return {
        x.tzinfo.utcoffset(x).total_seconds() for x in cells if isinstance(x.tzinfo, dt.timezone)
    }


def joined_zone(zones: Iterable[Zone]) -> Zone:
    given = list(filter(None, zones))
    cells = tuple(cell for zone in given if isinstance(zone, tuple) for cell in zone)
    return cells or next(iter(given), None)


def offsets_of(zone: Zone) -> tuple[list[int], list[int]]:
    """The times at which its offset changes, and the offsets around those."""
    if isinstance(zone, str):
        is_offset = zone.startswith(("+", "-"))
        zone = dt.datetime.strptime(zone, "%z").tzinfo if is_offset else zoneinfo.ZoneInfo(zone)
    elif isinstance(zone, tuple):
        zone = _zone_that_fits(tuple(cell for cell in zone if cell.tzinfo))
    if zone is None:
        return [], []

    def offset_at(time: int) -> int:
        offset = (_EPOCH + dt.timedelta(seconds=time)).astimezone(zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    transitions = [
        start + bisect_left(range(start, end), True, key=lambda time: offset_at(time) != before)
        for (start, before), (end, after) in pairwise((x, offset_at(x)) for x in _WEEKS)
        if before != after
    ]
    return transitions, list(map(offset_at, [_WEEKS[0], *transitions]))


def _zone_that_fits(cells: tuple[dt.datetime, ...]) -> dt.tzinfo | None:
    """Offsets that change with the seasons are those of some zone. Else the first one holds."""

    def fits(zone: dt.tzinfo | None) -> bool:
        return all(cell.astimezone(zone).utcoffset() == cell.utcoffset() for cell in cells)

    if fits(first := cells[0].tzinfo):
        return first
    known = map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones()))
    return next(filter(fits, known), first)
