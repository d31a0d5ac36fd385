"""Derived features: stored functions of the user's columns; see cpp/model/derived.h."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gradwood import _core
from gradwood._core import CalendarPart, Kind, PairOperation
from gradwood._table.categories import Categories, check_is_unicode
from gradwood._table.column import Column, as_texts
from gradwood._table.text import UNKNOWN
from gradwood._table.zones import fixed_offsets, is_local, is_mixed
from gradwood._types import Array

_CATEGORY_COUNTS = {CalendarPart.MONTH_AND_DAY: 366, CalendarPart.MONTH_AND_WEEKDAY: 420}
_WORDS = {
    PairOperation.RATIO: "over",
    PairOperation.PRODUCT: "times",
    PairOperation.CATEGORIES: "and",
}


@dataclass(frozen=True)
class Derived:
    """The features of one column, or the one feature of a pair."""

    source: int
    recipe: _core.Calendar | _core.TextModel | _core.Pair
    # While trees grow: for each fold of the training rows, the text model that never saw it.
    out_of_fold: Sequence[_core.TextModel] = field(default=(), compare=False)
    # Of a pair of categorical columns: the categories whose codes the recipe has.
    levels: Sequence[Categories] = field(default=(), compare=False)

    @property
    def is_text(self) -> bool:
        return isinstance(self.recipe, _core.TextModel)

    @property
    def is_pair(self) -> bool:
        return isinstance(self.recipe, _core.Pair)

    @property
    def sources(self) -> tuple[int, ...]:
        others = (self.recipe.other,) if isinstance(self.recipe, _core.Pair) else ()
        return self.source, *others

    def as_served(self) -> Derived:
        return replace(self, out_of_fold=())

    def coded_by(self, categories: Mapping[int, Categories]) -> Derived:
        """With the codes that any pairs of categories have in a schema."""
        if not isinstance(self.recipe, _core.Pair) or not self.recipe.categories:
            return self
        operation, other, factor, *codes = self.recipe.fields()
        levels = [categories[column] for column in self.sources]
        firsts, seconds = (
            np.append(new.find(old.values), -1).take(np.clip(each, -1, len(old))).tolist()
            for old, new, each in zip(self.levels or levels, levels, codes, strict=True)
        )
        recipe = _core.Pair((operation, other, factor, firsts, seconds))
        return replace(self, recipe=recipe, levels=levels)

    def features(self) -> list[tuple[str, int]]:
        """What each is, up to any other column's name, and its number of categories or 0."""
        if isinstance(recipe := self.recipe, _core.Calendar):
            return [
                (part.name.lower().replace("_", " "), _CATEGORY_COUNTS.get(part, 0))
                for part in recipe.parts
            ]
        if isinstance(recipe, _core.Pair):
            operation, _, factor, firsts, _ = recipe.fields()
            sign = "minus" if factor > 0 else "plus"
            difference = sign if abs(factor) == 1 else f"{sign} {abs(factor):g} ×"
            return [(_WORDS.get(operation, difference), len(firsts))]
        scores = [f"score {i}" for i in range(recipe.scores)] if recipe.scores != 1 else ["score"]
        numbers = ("length", *scores, *(f"has {word!r}" for word in recipe.words))
        return [(x, 0) for x in numbers] + [("common text", recipe.common)] * (recipe.common > 0)

    def columns(
        self, read: Mapping[int, Column], name: str, folds: Array | None, threads: int
    ) -> list[Column]:
        """From its sources, among others. Training rows have `folds`."""
        column = read[self.source]
        if isinstance(recipe := self.recipe, _core.Calendar):
            _check_zone(column, name, recipe)
            values = recipe.derive(column.as_numbers(), threads)
        elif isinstance(recipe, _core.Pair):
            both = [read[each] for each in self.sources]
            first, second = [*map(Categories.encode, self.levels, both)] or [x.values for x in both]
            values = recipe.derive(first, second, threads)
        elif folds is not None and self.out_of_fold:
            values = _core.derive_from_text(self.out_of_fold, folds, *texts_of(column), threads)
        else:
            values = _core.derive_from_text([recipe], None, *texts_of(column), threads)
        return [
            _categories(each, count) if count else Column(Kind.NUMBER, each, is_derived=True)
            for each, (_, count) in zip(values, self.features(), strict=True)
        ]


def as_free_text(column: Column) -> Column:
    """Numbers are taken as their digits, and accents are joined to their letters."""
    if column.kind is Kind.TEXT:
        return column
    codes, values = column.as_codes()
    texts = values if column.is_text() else as_texts(values)
    if not all(map(str.isascii, texts)):
        check_is_unicode(texts)
        texts = np.array([unicodedata.normalize("NFC", text) for text in texts], object)
    return Column(Kind.TEXT, codes, texts, UNKNOWN)


def texts_of(column: Column) -> tuple[list[str], Array]:
    """As the engine takes them."""
    codes, texts = column.as_codes()
    if len(codes) < len(texts):  # as in a sample
        texts, codes = np.append(texts, "")[codes], np.arange(len(codes))
    return texts.tolist(), codes


def _categories(numbers: Array, count: int) -> Column:
    """Each one's code is its number."""
    codes = np.nan_to_num(numbers, nan=-1).astype(np.int32)
    return Column(Kind.CATEGORY, codes, np.arange(count), is_derived=True)


def _check_zone(column: Column, name: str, calendar: _core.Calendar) -> None:
    """A time without a zone may be local or in UTC, which are other hours and perhaps days."""
    if is_mixed(column.zone):
        raise ValueError(f"{name} has times with and without a time zone; give all of them one")
    if column.zone is None and any(calendar.offsets) and not column.is_missing().all():
        raise ValueError(
            f"{name} has no time zone, but had one in training; give it one, as by tz_localize"
        )
    if not calendar.offsets and is_local(column.zone):
        raise ValueError(
            f"{name} has a time zone, but had none in training; remove it, as by "
            "tz_localize(None) for local time or tz_convert(None) for UTC"
        )
    if len(calendar.offsets) == 1 and any(
        0 < abs(offset - calendar.offsets[0]) <= 3600 for offset in fixed_offsets(column.zone)
    ):
        raise ValueError(
            f"{name} has another offset from UTC than the only one in training, perhaps for "
            "summer time; convert it to its zone, as by tz_convert, both to train and to predict"
        )
