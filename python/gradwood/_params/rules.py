"""The values that a parameter may take. Each rule checks a value and can describe itself."""

from __future__ import annotations

import difflib
import math
import numbers
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np


class BadParameter(ValueError, TypeError):
    """An unknown parameter, or a value of the wrong type or range."""


class Rule:
    def accepts(self, value: Any) -> bool:
        raise NotImplementedError

    def choices(self) -> list[str]:
        return []

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            hint = suggestion(value, self.choices()) if isinstance(value, str) else ""
            raise BadParameter(f"{name} is {value!r}, but must be {self}{hint}")

    def __or__(self, other: Rule) -> Rule:
        return _Either(self, other)


@dataclass(frozen=True)
class _Either(Rule):
    first: Rule
    second: Rule

    def accepts(self, value: Any) -> bool:
        return self.first.accepts(value) or self.second.accepts(value)

    def choices(self) -> list[str]:
        return self.first.choices() + self.second.choices()

    def __str__(self) -> str:
        return f"{self.first}, or {self.second}"


@dataclass(frozen=True)
class Whole(Rule):
    low: int
    high: int | None = None

    def accepts(self, value: Any) -> bool:
        is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        return is_whole and self.low <= value <= (self.high or 2**63 - 1)

    def __str__(self) -> str:
        return f"an integer from {self.low}" + (f" to {self.high}" if self.high else " up")


@dataclass(frozen=True)
class Real(Rule):
    """A finite number in an interval, whose `ends` are written as brackets."""

    low: float = -math.inf
    high: float = math.inf
    ends: str = "[]"

    def accepts(self, value: Any) -> bool:
        if not isinstance(value, numbers.Real) or isinstance(value, bool):
            return False
        number = float(value)
        above = number >= self.low if self.ends[0] == "[" else number > self.low
        below = number <= self.high if self.ends[1] == "]" else number < self.high
        return math.isfinite(number) and above and below

    def __str__(self) -> str:
        low = f" {'of at least' if self.ends[0] == '[' else 'above'} {self.low:g}"
        high = f" and {'at most' if self.ends[1] == ']' else 'below'} {self.high:g}"
        return "a number" + low * math.isfinite(self.low) + high * math.isfinite(self.high)


class Interval(Rule):
    def accepts(self, value: Any) -> bool:
        return ListOf(Real()).accepts(value) and len(value) == 2 and min(value) == next(iter(value))

    def __str__(self) -> str:
        return "a pair (low, high)"


class OneOf(Rule):
    def __init__(self, *values: str | bool | None) -> None:
        self.values = values

    def accepts(self, value: Any) -> bool:
        return isinstance(value, str | int | np.bool_ | None) and value in self.values

    def choices(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str)]

    def __str__(self) -> str:
        *most, last = map(repr, self.values)
        return f"{', '.join(most)} or {last}" if most else last


OFF = OneOf(None)


class Folds(Rule):
    def accepts(self, value: Any) -> bool:
        return not isinstance(value, str) and (
            hasattr(value, "split") or isinstance(value, Iterable)
        )

    def __str__(self) -> str:
        return "a splitter, or pairs of row numbers"


class Function(Rule):
    def accepts(self, value: Any) -> bool:
        return callable(value)

    def __str__(self) -> str:
        return "a function"


@dataclass(frozen=True)
class Matching(Rule):
    pattern: str
    description: str

    def accepts(self, value: Any) -> bool:
        return isinstance(value, str) and re.fullmatch(self.pattern, value) is not None

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True)
class ListOf(Rule):
    each: Rule

    def accepts(self, value: Any) -> bool:
        is_list = isinstance(value, Collection) and not isinstance(value, str | Mapping)
        return is_list and getattr(value, "ndim", 1) > 0 and all(map(self.each.accepts, value))

    def __str__(self) -> str:
        return f"a list, each {self.each}"


@dataclass(frozen=True)
class MappingTo(Rule):
    each: Rule

    def accepts(self, value: Any) -> bool:
        return isinstance(value, Mapping) and all(map(self.each.accepts, value.values()))

    def __str__(self) -> str:
        return f"a dict, each value {self.each}"


@dataclass(frozen=True)
class Described(Rule):
    rule: Rule
    description: str

    def accepts(self, value: Any) -> bool:
        return self.rule.accepts(value)

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True)
class OneOrSeveral(Rule):
    each: Rule

    def accepts(self, value: Any) -> bool:
        is_list = isinstance(value, list | tuple | np.ndarray) and ListOf(self.each).accepts(value)
        return len(value) > 0 if is_list else self.each.accepts(value)

    def choices(self) -> list[str]:
        return self.each.choices()

    def __str__(self) -> str:
        return f"{self.each}, or a list of those"


@dataclass(frozen=True)
class Checked:
    """Settings whose every field has `metadata=checked(rule)`."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            declared.metadata["rule"].check(declared.name, getattr(self, declared.name))


def checked(rule: Rule) -> dict[str, Rule]:
    return {"rule": rule}


@dataclass(frozen=True)
class Instance(Rule):
    kind: type
    description: str

    def accepts(self, value: Any) -> bool:
        return isinstance(value, self.kind)

    def __str__(self) -> str:
        return self.description


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
