"""A file's rows, for training or for a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood._core import Kind
from gradwood._data.batched import Batched
from gradwood._data.joining import NoRows, join_columns, naming_part, open_part
from gradwood._data.rows import Rows
from gradwood._files.cells import Cells, Form
from gradwood._files.dialect import Dialect
from gradwood._files.formats import open_file
from gradwood._files.libsvm import is_libsvm, read_libsvm
from gradwood._files.table_file import TableFile
from gradwood._model.data import ModelData
from gradwood._table.categories import Categories
from gradwood._table.column import Column
from gradwood._table.schema import Schema
from gradwood._table.source import Columns
from gradwood._table.text import TRUTH
from gradwood._types import FilePath

_TOO_MANY_CELLS = 2**28  # to read at once
_NUMBERS, _DECLARED = Form(Kind.NUMBER), Form(Kind.CATEGORY, may_be_numbers=True)
_AS_WRITTEN = Form(Kind.CATEGORY)


@dataclass(frozen=True)
class Roles:
    """The columns that are no features."""

    target: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    offset: str | None = None

    def names(self) -> list[str]:
        return [*self.target, *filter(None, (self.weight, self.group, self.offset))]

    def found_in(self, file: TableFile) -> Roles:
        weight, group, offset = (
            x and file.find([x])[0] for x in (self.weight, self.group, self.offset)
        )
        return Roles(file.find(self.target), weight, group, offset)

    def forms(self, of_labels: Form) -> dict[str, Form]:
        others = {self.weight: _NUMBERS, self.offset: _NUMBERS, self.group: _DECLARED}
        labels = dict.fromkeys(self.target, of_labels if len(self.target) == 1 else _NUMBERS)
        return {name: form for name, form in others.items() if name} | labels

    def arguments(
        self, columns: dict[str, Column], features: dict[str, str]
    ) -> tuple[Any, Any, Any, Any, Any]:
        """X, y, weight, group and offset. `features` has each one's name in the file."""
        X = Columns([columns[x] for x in features.values()], list(features))
        labels = [columns[name] for name in self.target]
        y = labels[0] if len(labels) == 1 else Columns(labels)
        weight, group, offset = (
            columns.get(x or "") for x in (self.weight, self.group, self.offset)
        )
        return X, y, weight, group, offset


def read_dataset(
    path: FilePath,
    dialect: Dialect,
    roles: Roles,
    ignore: Sequence[str],
    categorical: Sequence[str],
    missing: float,
    cache_dir: FilePath | None,
    *,
    must_be_whole: bool = False,
    start: ModelData | None = None,
) -> Rows:
    """With `start`, the columns that it knows are read as it takes them."""
    if is_libsvm(path):
        if cache_dir is not None:
            raise ValueError("a LibSVM file cannot be paged; leave the cache folder unset")
        X, y, group = read_libsvm(path, dialect, [*roles.names(), *ignore], None)
        return Rows(X, y, group=group, categorical=[int(x) for x in categorical], missing=missing)
    file = open_file(path, dialect, [*roles.names(), *ignore, *categorical])
    if not roles.target:
        raise ValueError("there is no target; name the column to predict with --target")
    roles, categorical = roles.found_in(file), file.find(categorical)
    others = {*roles.names(), *file.find(ignore), *(set(file.index) - set(categorical))}
    features = {name: name for name in file.names if name not in others}
    if not features:
        raise ValueError(
            f"{file.name!r} has no column to learn from; check --separator and --ignore"
        )
    forms = {name: _DECLARED if name in categorical else Form() for name in features}
    if start is not None and start.schema.named:
        features, forms = _forms_for(file, start.schema, ())
    cells = Cells(
        file, roles.forms(_DECLARED if roles.target[0] in categorical else Form()) | forms
    )
    if len(roles.target) == 1 and cells.forms[roles.target[0]].given.unit == TRUTH:
        cells.forms[roles.target[0]] = Form(Kind.CATEGORY)  # classes come back as they are written
    declared = [name for name, own in features.items() if own in categorical]
    if cache_dir is None and (must_be_whole or not file.has_cells(_TOO_MANY_CELLS)):
        return _whole(file, cells, features, roles, declared, missing)

    def batches() -> Iterator[Rows | NoRows]:
        first = 0
        for columns, table in cells.batches([], keeps_blank=False):
            with naming_part(f"the batch from row {first:,} of {file.name!r}"):
                batch = open_part(*roles.arguments(columns, features), declared, missing)
            first += len(table)
            yield batch

    data = Batched(batches, cache_dir)
    _check_for_totals(file, roles, data.labels)
    return data


def read_like(model: ModelData | Rows, path: FilePath, dialect: Dialect, roles: Roles) -> Rows:
    """Labelled rows, with the columns read as those of a model or of its training rows."""
    schema = model.schema if isinstance(model, ModelData) else model.schema()
    if is_libsvm(path):
        X, y, group = read_libsvm(path, dialect, roles.names(), len(schema.names))
        return Rows(X, y, group=group, missing=schema.missing)
    file = open_file(path, dialect, [*roles.names(), *schema.names])
    if not roles.target:
        raise ValueError("there is no target; name the column of labels with --target")
    roles = roles.found_in(file)
    if isinstance(model, ModelData):
        known = model.classes and model.classes.categories
    else:
        known = Categories.used_in(model.labels) if model.labels.is_text() else None
    labels = Form(Kind.CATEGORY, known=known) if known and known.is_text() else _NUMBERS
    features, forms = _forms_for(file, schema, roles.names())
    return _whole(
        file, Cells(file, roles.forms(labels) | forms), features, roles, [], schema.missing
    )


def read_batches(
    model: ModelData, path: FilePath, dialect: Dialect, keep: Sequence[str], offset: str | None
) -> Iterator[tuple[Any, dict[str, Any], Any]]:
    """Each batch's features, the columns to carry along as they are written, and its offsets."""
    others, schema = [*keep, *filter(None, [offset])], model.schema
    if is_libsvm(path):
        X = read_libsvm(path, dialect, others, len(schema.names))[0]
        yield from ((X[first : first + 4096], {}, None) for first in range(0, X.shape[0], 4096))
        return
    file = open_file(path, dialect, [*others, *schema.names * schema.named])
    kept, roles = file.find(keep), Roles(offset=offset).found_in(file)
    features, forms = _forms_for(file, schema, [*kept, *roles.names()])
    for columns, table in Cells(file, roles.forms(_NUMBERS) | forms).batches(
        kept, keeps_blank=True
    ):
        X = Columns([columns[name] for name in features.values()], list(features))
        yield X, dict(zip(kept, table.columns, strict=True)), columns.get(roles.offset or "")


def _forms_for(
    file: TableFile, schema: Schema, others: Sequence[str]
) -> tuple[dict[str, str], dict[str, Form]]:
    """Each of the model's columns' name in the file, and by that name, its form."""
    spare = [name for name in file.names if name not in others and name not in file.index]
    names = file.find(schema.names) if schema.named else spare
    if len(names) != len(schema.names):
        raise ValueError(
            f"the model takes {len(schema.names)} columns by position, but {file.name!r} has "
            f"{len(names)}; list any others in --keep"
        )
    forms = {
        name: Form(schema.kinds[i], usual=schema.origin(i).notation) for i, name in enumerate(names)
    }
    forms |= {names[i]: _AS_WRITTEN for i, kind in enumerate(schema.kinds) if kind is Kind.TEXT}
    for i, categories in schema.categories.items():
        forms[names[i]] = replace(
            _DECLARED, known=categories, may_be_numbers=not categories.is_text()
        )
    return dict(zip(schema.names, names, strict=True)), forms


def _whole(
    file: TableFile,
    cells: Cells,
    features: dict[str, str],
    roles: Roles,
    categorical: list[str],
    missing: float,
) -> Rows:
    parts = [columns for columns, _ in cells.batches([], keeps_blank=False)]
    columns = {
        name: join_columns([part.pop(name) for part in parts], f"column {name!r}")
        for name in cells.forms
    }
    _check_for_totals(file, roles, columns[roles.target[0]])
    data = Rows(*roles.arguments(columns, features), categorical, missing)
    data.may_change = False
    return data


def _check_for_totals(file: TableFile, roles: Roles, labels: Column) -> None:
    """A spreadsheet's row of totals would outweigh all the others."""
    if not file.is_text or labels.is_text():
        return
    values = np.atleast_2d(labels.as_numbers().T)[0].astype(np.float64)
    last, others = values[-1:].sum(), np.nan_to_num(values[:-1])
    is_total = np.count_nonzero(others) >= 10 and np.isclose(last, others.sum(), 1e-4, 0)
    if is_total and abs(last) > abs(others).max():
        raise ValueError(
            f"the last row of {file.name!r} has the total of {roles.target[0]!r}, {last:.10g}; "
            "remove that row"
        )
