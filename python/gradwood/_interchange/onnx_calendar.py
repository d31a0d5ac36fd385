"""The parts of a date in ONNX's arithmetic, step by step as in cpp/derive/calendar.cpp."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood import _core


@dataclass(frozen=True)
class _Term:
    """A column of whole numbers in a graph of float64."""

    graph: Any
    name: str

    def apply(self, operator: str, *others: Any) -> _Term:
        names = (x.name if isinstance(x, _Term) else self.graph.constant(x) for x in others)
        return _Term(self.graph, self.graph.apply(operator, self.name, *names))

    def is_at_least(self, bound: Any) -> _Term:
        holds = self.apply("GreaterOrEqual", bound).name
        return _Term(self.graph, self.graph.apply("Cast", holds, to=self.graph.type))

    def at_most(self, bound: Any) -> _Term:
        return self.apply("Sub", self.apply("Sub", bound) * self.is_at_least(bound))

    def __add__(self, other: Any) -> _Term:
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> _Term:
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> _Term:
        return self.apply("Mul", other)

    def __floordiv__(self, other: int) -> _Term:
        return self.apply("Div", other).apply("Floor")

    def __mod__(self, other: int) -> _Term:
        return self - self // other * other


def calendar_columns(graph: Any, dates: str, calendar: _core.Calendar) -> list[str]:
    seconds = _Term(graph, dates)
    if calendar.transitions:
        passed = seconds.is_at_least(calendar.transitions)
        seconds += passed.apply("MatMul", np.diff(calendar.offsets)[:, None])
    seconds = (seconds + (calendar.offsets or [0])[0]) // 1
    of_400 = (seconds // 86_400 + 135_080) % 146_097
    century = (of_400 // 36_524).at_most(3)
    of_100 = of_400 - century * 36_524
    of_4 = of_100 % 1_461
    year = (of_4 // 365).at_most(3)
    of_year = of_4 - year * 365
    month = (of_year * 5 + 2) // 153
    day = of_year - (month * 153 + 2) // 5
    is_leap = year.is_at_least(3) * (
        century.is_at_least(3) - (of_100 // 1_461).is_at_least(24) + 1
    ).is_at_least(1)
    weekday, from_january = (of_400 + 2) % 7, (of_year + 60) % 366
    parts = [
        seconds % 86_400,
        weekday,
        day,
        ((month * 153 + 155) // 5).at_most(is_leap + 365) - of_year - 1,
        from_january,
        from_january,
        (month + 2) % 12 * 35 + day // 7 * 7 + weekday,
    ]
    return [parts[part.value].name for part in calendar.parts]
