"""The values that a parameter may take. Each rule checks a value and can describe itself."""

from __future__ import annotations

import difflib
import math
import numbers
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from types import UnionType
from typing import Any

import numpy as np


class BadParameter(ValueError, TypeError):
    """An unknown parameter, or a value of the wrong type or range."""


@dataclass(frozen=True)
class Rule:
    description: str
    accepts: Callable[[Any], bool]
    choices: tuple[str, ...] = ()  # to suggest for a misspelt value

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            hint = suggestion(value, self.choices) if isinstance(value, str) else ""
            raise BadParameter(f"{name} is {value!r}, but must be {self}{hint}")

    def __or__(self, other: Rule) -> Rule:
        def accepts(value: Any) -> bool:
            return self.accepts(value) or other.accepts(value)

        return Rule(f"{self}, or {other}", accepts, self.choices + other.choices)

    def __str__(self) -> str:
        return self.description


def Whole(low: int, high: int | None = None) -> Rule:
    def accepts(value: Any) -> bool:
        is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        return is_whole and low <= value <= (high or 2**63 - 1)

    return Rule(f"an integer from {low}" + (f" to {high}" if high else " up"), accepts)


def Real(low: float = -math.inf, high: float = math.inf, ends: str = "[]") -> Rule:
    """A finite number in an interval, whose `ends` are written as brackets."""

    def accepts(value: Any) -> bool:
        if not isinstance(value, numbers.Real) or isinstance(value, bool):
            return False
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        return math.isfinite(number) and above and below

    lower = f" {'of at least' if ends[0] == '[' else 'above'} {low:g}"
    upper = f" and {'at most' if ends[1] == ']' else 'below'} {high:g}"
    return Rule("a number" + lower * math.isfinite(low) + upper * math.isfinite(high), accepts)


def Interval() -> Rule:
    def accepts(value: Any) -> bool:
        return ListOf(Real()).accepts(value) and len(value) == 2 and min(value) == next(iter(value))

    return Rule("a pair (low, high)", accepts)


def OneOf(*values: str | bool | None) -> Rule:
    def accepts(value: Any) -> bool:
        return isinstance(value, str | int | np.bool_ | None) and value in values

    *most, last = map(repr, values)
    choices = tuple(value for value in values if isinstance(value, str))
    return Rule(f"{', '.join(most)} or {last}" if most else last, accepts, choices)


OFF = OneOf(None)


def Folds() -> Rule:
    def accepts(value: Any) -> bool:
        is_splitter = hasattr(value, "split")
        return not isinstance(value, str) and (is_splitter or isinstance(value, Iterable))

    return Rule("a splitter, or pairs of row numbers", accepts)


def Function() -> Rule:
    return Rule("a function", callable)


def Instance(kind: type | UnionType, description: str) -> Rule:
    return Rule(description, lambda value: isinstance(value, kind))


def Matching(pattern: str, description: str) -> Rule:
    return Rule(description, lambda x: isinstance(x, str) and bool(re.fullmatch(pattern, x)))


def ListOf(each: Rule) -> Rule:
    def accepts(value: Any) -> bool:
        is_list = isinstance(value, Collection) and not isinstance(value, str | Mapping)
        return is_list and getattr(value, "ndim", 1) > 0 and all(map(each.accepts, value))

    return Rule(f"a list, each {each}", accepts)


def MappingTo(each: Rule) -> Rule:
    def accepts(value: Any) -> bool:
        return isinstance(value, Mapping) and all(map(each.accepts, value.values()))

    return Rule(f"a dict, each value {each}", accepts)


def Described(rule: Rule, description: str) -> Rule:
    return Rule(description, rule.accepts)


def OneOrSeveral(each: Rule) -> Rule:
    def accepts(value: Any) -> bool:
        is_list = isinstance(value, list | tuple | np.ndarray) and ListOf(each).accepts(value)
        return len(value) > 0 if is_list else each.accepts(value)

    return Rule(f"{each}, or a list of those", accepts, each.choices)


@dataclass(frozen=True)
class Checked:
    """Settings whose every field has `metadata=checked(rule)`."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            declared.metadata["rule"].check(declared.name, getattr(self, declared.name))


def checked(rule: Rule) -> dict[str, Rule]:
    return {"rule": rule}


def suggestion(word: str, choices: Iterable[str], likeness: float = 0.6) -> str:
    close = difflib.get_close_matches(word, list(choices), 1, likeness)
    return f"; did you mean {close[0]!r}?" if close else ""
