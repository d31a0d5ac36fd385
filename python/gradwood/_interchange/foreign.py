"""What the importers share: from another library's trees to a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Kind, Link
from gradwood._data.classes import Classes
from gradwood._model.data import ModelData, assemble
from gradwood._model.metadata import Metadata
from gradwood._model.trees import Tree
from gradwood._table.categories import Categories
from gradwood._table.column import from_objects
from gradwood._table.origin import Origin
from gradwood._table.schema import MAX_CATEGORIES, Schema
from gradwood._table.source import check_unique
from gradwood._types import Array

_MAX_OUTPUTS = 1_000_000


class Unsupported(ValueError):
    """A sound model that has no equal here."""


@contextmanager
def reading(library: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Unsupported:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"this is not a model of {library}, or it is damaged: {cause}") from error


def checked_outputs(count: int) -> int:
    """Before any room is made for them."""
    if not 0 < count <= _MAX_OUTPUTS:
        raise ValueError(f"it has {count:,} outputs, but from 1 to {_MAX_OUTPUTS:,} are allowed")
    return count


def renumbered(
    left: Array,
    right: Array,
    is_swapped: Array,
    fields: Mapping[str, Array],
    sets: Mapping[int, Array],
    output: int,
    round: int,
) -> Tree:
    """From each node's children, -1 in a leaf, and its fields. `sets` go left after any swap."""
    if not 0 <= output < _MAX_OUTPUTS or round < 0:
        raise ValueError("a tree's output or round is out of range")
    first, second = np.where(is_swapped, right, left), np.where(is_swapped, left, right)
    levels = [np.zeros(1, np.intp)]
    count = 1
    while len(splits := levels[-1][first[levels[-1]] >= 0]):
        levels.append(np.column_stack([first[splits], second[splits]]).ravel())
        count += 2 * len(splits)
        if count > len(first) or levels[-1].min() < 0:
            raise ValueError("a tree's nodes do not form a tree")
    order = np.concatenate(levels)
    is_split, has_set = first[order] >= 0, np.isin(order, list(sets))
    listed = [np.unique(sets[node]) for node in order[has_set].tolist()]
    counts = np.zeros(count, np.intp)
    counts[has_set] = list(map(len, listed))
    own = {"all_values": np.zeros(0)} | {name: array[order] for name, array in fields.items()}
    # With no category to go left, only missing values can.
    own["threshold"] = np.where(has_set, -np.inf, own["threshold"])
    return Tree(
        output=output,
        round=round,
        left=np.where(is_split, 2 * np.cumsum(is_split) - 1, 0),
        first_category=np.cumsum(counts) - counts,
        category_count=counts,
        categories=np.concatenate([np.zeros(0, np.intp), *listed]),
        **own,
    )


class ForeignCategories:
    """A library's list of a feature's categories, whose positions are its codes."""

    def __init__(self, values: list[Any], dtype: str | None = None) -> None:
        self.origin = Origin(dtype=dtype, needs_frame=values != list(range(len(values))))
        if not all(isinstance(value, str) for value in values):
            values = (
                from_objects(values, "a list of categories", as_category=True)
                .as_codes()[1]
                .tolist()
            )
        self.categories = Categories(sorted(set(values)))
        self._ours = self.categories.find(Categories(values).values)

    def recoded(self, codes: Array) -> Array:
        return self._ours[codes[codes < len(self._ours)]]

    def shorter_side(self, codes: Array) -> tuple[Array, bool]:
        """Our codes for these or for all the others, and whether they are these."""
        is_listed = np.zeros(len(self.categories), bool)
        is_listed[self.recoded(codes)] = True
        is_same = 2 * len(codes) <= len(is_listed) or bool(is_listed.all())
        return np.flatnonzero(is_listed == is_same), is_same


def foreign_schema(
    width: int,
    names: Sequence[str] | None,
    categories: Mapping[int, ForeignCategories],
    missing: float,
    *,
    coded: Iterable[int],
    absent_is_missing: bool,
) -> Schema:
    """`coded` has all the categorical features, whether or not their categories are listed."""
    if width > MAX_CATEGORIES:
        raise Unsupported(
            f"the model has {width:,} features, but at most {MAX_CATEGORIES:,} are allowed"
        )
    if names is not None and len(names) != width:
        raise Unsupported(
            f"there are {len(names)} feature names, but the model has {width} features"
        )
    listed = [f"x{i}" for i in range(width)] if names is None else list(map(str, names))
    check_unique(listed)
    kinds = [Kind.CATEGORY if i in categories else Kind.NUMBER for i in range(width)]
    own = {feature: each.categories for feature, each in categories.items()}
    origins = dict.fromkeys(coded, Origin(is_coded=True))
    origins |= {feature: each.origin for feature, each in categories.items()}
    return Schema(
        listed, names is not None, kinds, own, missing, absent_is_missing, origins, is_imported=True
    )


def foreign_model(
    forest: _core.Forest,
    link: Link,
    schema: Schema,
    classes: Any,
    params: dict[str, Any],
    xgboost_objective: dict[str, Any] | None = None,
) -> ModelData:
    """`classes` is their number, an array of them, or None."""
    known = None
    if classes is not None:
        values = np.arange(classes) if isinstance(classes, int) else np.asarray(classes)
        known = Classes(
            Categories(values.tolist()),
            "object" if values.dtype.kind in "OU" else values.dtype.name,
        )
    unset = dict.fromkeys(
        ["class_weight", "scale_pos_weight", "monotone_constraints", "interaction_constraints"]
    )
    metadata = Metadata("boosted", unset | params, [*unset], xgboost_objective=xgboost_objective)
    return assemble(forest, link, schema, known, metadata)
