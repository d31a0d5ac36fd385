"""One value or name, however an export spells it."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})(e[-+]\d\d)?")
_TRUTHS = {"true": "1", "false": "0"}
_PUNCTUATION = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013\u2212", "''\"\"---", "\0\u200b\u200e\ufeff"
)


def plain(text: str) -> str:
    """In lower case, with single spaces inside, and with each character in its usual form."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return " ".join(text.casefold().split())


def spelling(value: Any) -> str:
    """The same for "Birch" and "birch ", and for 7, "7.0" and "007"."""
    text = plain(str(value))
    if not _NUMBER.fullmatch(text):
        return _TRUTHS.get(text, text.removesuffix(".") or text)
    digits = f"{Decimal(text):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def is_number(value: Any) -> bool:
    return bool(_NUMBER.fullmatch(spelling(value)))


def by_spelling(values: Iterable[Any]) -> dict[str, int]:
    """Each spelling's position among the values, or -1 if several have it."""
    places: dict[str, int] = {}
    for place, key in enumerate(map(spelling, values)):
        places[key] = -1 if key in places else place
    return places


def find_names(wanted: Iterable[str], names: list[str]) -> list[int]:
    """Each one's position, or else that of the only other name that is spelt like it, or -1."""
    wanted, places = list(wanted), {name: place for place, name in enumerate(names)}
    if all(name in places for name in wanted):
        return [places[name] for name in wanted]
    taken = set(wanted)
    spare = by_spelling("" if name in taken else name for name in names)
    lacking = by_spelling(name for name in wanted if name not in places)
    unique = {key: spare.get(key, -1) for key, place in lacking.items() if place >= 0 and key}
    return [places.get(name, unique.get(spelling(name), -1)) for name in wanted]
