"""A model as the other layers see it. The public `Model` wraps one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Link
from gradwood._data.classes import Classes
from gradwood._data.per_row import for_each_margin
from gradwood._data.rows import Rows
from gradwood._model.metadata import Metadata, read_checked
from gradwood._model.recoding import drop_unneeded_categories, follow_neighbours
from gradwood._table.categories import Categories
from gradwood._table.schema import Schema
from gradwood._types import Array


class ModelData:
    """It never changes, so any thread may use it."""

    training_schema: Schema | None = None  # with every category, which is never saved

    def __init__(self, engine: _core.Model) -> None:
        self.engine = engine

    @classmethod
    def from_bytes(cls, content: bytes) -> ModelData:
        model = cls(_core.Model.from_bytes(content))
        model.metadata, model.schema = read_checked(model.engine)
        return model

    def __getstate__(self) -> bytes:
        return self.engine.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self.engine = _core.Model.from_bytes(state)

    @cached_property
    def metadata(self) -> Metadata:
        return Metadata.of(self.engine)

    @cached_property
    def schema(self) -> Schema:
        return Schema.of_model(self.engine, self.metadata.table)

    @cached_property
    def classes(self) -> Classes | None:
        values = list(self.engine.classes)
        return Classes(Categories(values), str(self.metadata.class_dtype)) if values else None

    @cached_property
    def is_multiclass(self) -> bool:
        """Whether its outputs are the classes of one label."""
        return self.engine.link is Link.SOFTMAX or len(self.classes or ()) > 2

    @property
    def params(self) -> Mapping[str, Any]:
        return self.metadata.params

    @property
    def expected_loss(self) -> dict[str, float]:
        metadata, last = self.metadata, self.n_rounds - 1
        if metadata.out_of_bag is not None:
            return dict(metadata.out_of_bag)
        scores = metadata.history.get(metadata.validated_on or "", {})
        known = {name: each[last] for name, each in scores.items() if 0 <= last < len(each)}
        return {name: score for name, score in known.items() if not np.isnan(score)}

    @property
    def n_rounds(self) -> int:
        return self.metadata.epochs if self.engine.is_linear else self.engine.forest.rounds

    def schema_for(self, data: Rows) -> Schema:
        """Rows may have their derived features already."""
        return self.schema.wide if data.derived else self.schema

    def responses(self, data: Rows, threads: int) -> Array:
        """With a column for each output."""
        self.check_offsets(data.offsets)
        table, rounds = data.table(self.schema_for(data)), self.engine.forest.rounds
        return self.engine.predict(table, self.for_margins(data.offsets), rounds, False, threads)

    def for_margins(self, offsets: Array | None) -> Array | None:
        return for_each_margin(offsets, self.params["objective"])

    def check_offsets(self, offset: object) -> None:
        if offset is None and self.engine.needs_offsets:
            raise ValueError("this model was trained with offsets; pass offset=, or zeros for none")

    def require_trees(self, use: str) -> None:
        if self.engine.is_linear:
            raise ValueError(f"{use} needs a model of trees, but this one is linear")

    def revised(
        self,
        *,
        forest: _core.Forest | None = None,
        schema: Schema | None = None,
        metadata: Metadata | None = None,
    ) -> ModelData:
        """A copy with these in place of its own, and without its calibration."""
        engine = self.engine
        return assemble(
            forest or engine.forest.head(engine.forest.rounds),
            engine.link,
            schema or self.schema,
            self.classes,
            metadata or self.metadata,
            needs_offsets=engine.needs_offsets,
            coefficients=engine.coefficients(),
        )


def assemble(
    forest: _core.Forest,
    link: Link,
    schema: Schema,
    classes: Classes | None,
    metadata: Metadata,
    *,
    needs_offsets: bool = False,
    coefficients: Array | None = None,
    calibration: tuple[Array, Array] | None = None,
    trained_rows: int | None = None,
    threads: int = 1,
) -> ModelData:
    """This empties `forest`. With `trained_rows`, it drops the categories that it does not need."""
    whole = schema
    if trained_rows:
        follow_neighbours(forest, whole)
        schema = drop_unneeded_categories(forest, whole, trained_rows)
    if schema.derived:
        derived = tuple(each.coded_by(schema.categories) for each in schema.derived)
        schema = replace(schema, derived=derived)
    dtype, values = (classes.dtype, classes.categories.values.tolist()) if classes else (None, [])
    weights, scores = calibration or (np.zeros(0), np.zeros(0))
    engine = _core.Model(
        forest,
        np.zeros(0) if coefficients is None else coefficients,
        link,
        schema.features(),
        [(each.source, each.recipe) for each in schema.derived],
        schema.named,
        schema.missing,
        values,
        needs_offsets,
        (weights.tolist(), scores.ravel().tolist()),
        replace(metadata, table=schema.extras(), class_dtype=dtype).to_json(),
        threads,
    )
    model = ModelData(engine)
    model.schema, model.training_schema = schema, whole if trained_rows else None
    return model


def with_base(forest: _core.Forest, base: Iterable[float]) -> _core.Forest:
    return forest.mapped([1.0] * len(forest.base), list(base))
