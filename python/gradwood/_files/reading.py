"""A file's rows, for training or for a model."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gradwood._atomic import FilePath
from gradwood._core import Kind
from gradwood._data.batched import Batched
from gradwood._data.dataset import Dataset
from gradwood._data.joining import naming_part, open_part
from gradwood._data.levels import Levels
from gradwood._files.misreads import check_for_totals, expressions_for, misread
from gradwood._files.table_file import Dialect, TableFile, quoted, tidied
from gradwood._model import Model

_LIBSVM = (".libsvm", ".svm", ".svmlight")
_TOO_MANY_CELLS = 2**28  # to read at once


@dataclass(frozen=True)
class Roles:
    """The columns that are no features."""

    target: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    offset: str | None = None

    def names(self) -> list[str]:
        return [*self.target, *filter(None, (self.weight, self.group, self.offset))]


def read_dataset(
    path: FilePath,
    dialect: Dialect,
    roles: Roles,
    ignore: Collection[str],
    categorical: Collection[str],
    missing: float,
    cache_dir: FilePath | None,
    *,
    must_be_whole: bool = False,
) -> Dataset:
    if _is_libsvm(path):
        if cache_dir is not None:
            raise ValueError("a LibSVM file cannot be paged; leave the cache folder unset")
        X, y, group = _read_libsvm(path, dialect, [*roles.names(), *ignore], None)
        return Dataset(
            X, y, group=group, categorical=[int(x) for x in categorical], missing=missing
        )
    file = TableFile(path, dialect)
    if not roles.target:
        raise ValueError("there is no target; name the column to predict with --target")
    file.require([*roles.names(), *ignore, *categorical])
    others = (*roles.names(), *ignore)
    features = [name for name in file.types if name not in others and not _is_padding(file, name)]
    expressions = _role_expressions(file, roles, categorical) | expressions_for(
        file, features, categorical
    )
    declared = [name for name in categorical if name in features]
    if cache_dir is None and (must_be_whole or not file.has_cells(_TOO_MANY_CELLS)):
        return _dataset(file, file.read(expressions), features, roles, declared, missing)

    def batches() -> Iterator[Dataset | None]:
        first = 0
        for table in file.batches(expressions, keeps_blank=False):
            with naming_part(f"the batch from row {first:,} of {file.name!r}"):
                batch = open_part(*_by_role(table, features, roles), declared, missing)
            first += len(table)
            yield batch

    data = Batched(batches, cache_dir)
    if not data._labels.is_text() and len(roles.target) == 1:
        check_for_totals(file, roles.target[0], data._labels.as_numbers())
    return data


def read_like(model: Model | Dataset, path: FilePath, dialect: Dialect, roles: Roles) -> Dataset:
    """Labelled rows, with the columns typed as those of a model or of its training rows."""
    schema = model._schema if isinstance(model, Model) else model._schema()
    if _is_libsvm(path):
        X, y, group = _read_libsvm(path, dialect, roles.names(), len(schema.names))
        return Dataset(X, y, group=group, missing=schema.missing)
    file = TableFile(path, dialect)
    if not roles.target:
        raise ValueError("there is no target; name the column of labels with --target")
    file.require(roles.names())
    labels = model._classes and model._classes.levels if isinstance(model, Model) else model._labels
    texts = roles.target if labels and labels.is_text() and file.is_text else ()
    file.types |= dict.fromkeys(texts, "VARCHAR")
    features = _feature_expressions(file, schema, roles.names())
    expressions = _role_expressions(file, roles, texts) | features
    if isinstance(labels, Levels) and not _is_tidy(labels):
        expressions |= {name: quoted(name) for name in texts}
    return _dataset(file, file.read(expressions), list(features), roles, [], schema.missing)


def read_batches(
    model: Model, path: FilePath, dialect: Dialect, keep: Sequence[str], offset: str | None
) -> Iterator[tuple[Any, dict[str, Any], Any]]:
    """Each batch's features, the columns to carry along as they are written, and its offsets."""
    others = [*keep, *filter(None, [offset])]
    if _is_libsvm(path):
        X = _read_libsvm(path, dialect, others, len(model.feature_names))[0]
        yield from ((X[first : first + 4096], {}, None) for first in range(0, X.shape[0], 4096))
        return
    file = TableFile(path, dialect)
    file.require(others)
    features = _feature_expressions(file, model._schema, others)
    extras = _role_expressions(file, Roles(offset=offset), ()) | {
        name: quoted(name) for name in keep
    }
    file.types |= {
        name: "VARCHAR" for name in keep if file.is_text and name not in (*features, offset)
    }
    for table in file.batches(extras | features, keeps_blank=True):
        yield (
            table.select(list(features)),
            {name: table[name] for name in keep},
            table[offset] if offset else None,
        )


def _role_expressions(file: TableFile, roles: Roles, declared: Collection[str]) -> dict[str, str]:
    """Labels stay as they are written, also "true" and "false"."""
    checked = expressions_for(file, roles.names(), [*declared, *filter(None, [roles.group])])
    return {name: text.removesuffix("::BOOLEAN") for name, text in checked.items()}


def _feature_expressions(file: TableFile, schema: Any, others: Collection[str]) -> dict[str, str]:
    names = schema.names if schema.named else [name for name in file.types if name not in others]
    file.require(names)
    if len(names) != len(schema.names):
        raise ValueError(
            f"the model takes {len(schema.names)} columns by position, but {file.name!r} has "
            f"{len(names)}; list any others in --keep"
        )
    texts = [names[i] for i, levels in schema.levels.items() if levels.is_text()]
    if file.is_text:
        file.types |= dict.fromkeys(texts, "VARCHAR")
    expressions = expressions_for(file, names, names)
    for name, kind in zip(names, schema.kinds, strict=True):
        if file.is_text and file.types[name] == "VARCHAR" and name not in texts:
            expressions[name] = _converted(file, name, kind)
    for position, levels in schema.levels.items():
        if not _is_tidy(levels):
            expressions[names[position]] = quoted(names[position])
    return expressions


def _is_tidy(levels: Levels) -> bool:
    """A model that was trained on padded text must get its cells as they are."""
    return not levels.is_text() or all(
        unicodedata.is_normalized("NFC", text) and not _is_padded(text) for text in levels.values
    )


def _is_padded(text: str) -> bool:
    """As DuckDB's trim sees it, which takes off spaces of any width but no tabs."""
    return any(unicodedata.category(end) == "Zs" for end in text[:1] + text[-1:])


def _converted(file: TableFile, name: str, kind: Kind) -> str:
    """Text where the model takes none may still be empty, truth values or zero-padded numbers."""
    column = quoted(name)
    expression = f"coalesce(try_cast({column} AS DOUBLE), try_cast({column} AS BOOLEAN)::DOUBLE)"
    if file.rows(f"SELECT count({expression}) < count({column}) FROM cells")[0][0]:
        raise misread(file, name, "dates" if kind is Kind.DATE else "numbers")
    return expression


def _dataset(
    file: TableFile,
    table: Any,
    features: list[str],
    roles: Roles,
    categorical: list[str],
    missing: float,
) -> Dataset:
    check_for_totals(file, roles.target[0], table[roles.target[0]])
    return Dataset(*_by_role(table, features, roles), categorical, missing)


def _by_role(table: Any, features: list[str], roles: Roles) -> tuple[Any, Any, Any, Any, Any]:
    y = table[roles.target[0]] if len(roles.target) == 1 else table.select(list(roles.target))
    weight, group, offset = (
        table[name] if name else None for name in (roles.weight, roles.group, roles.offset)
    )
    return table.select(features), y, weight, group, offset


def _is_padding(file: TableFile, name: str) -> bool:
    """A separator at each line's end makes an empty column, which DuckDB names."""
    if not file.is_text or not re.fullmatch(r"column\d+", name):
        return False
    return file.types[name] == "VARCHAR" and not file.rows(
        f"FROM cells WHERE {tidied(name)} IS NOT NULL LIMIT 1"
    )


def _is_libsvm(path: FilePath) -> bool:
    return any(suffix.lower() in _LIBSVM for suffix in Path(path).suffixes[-2:])


def _read_libsvm(
    path: FilePath, dialect: Dialect, columns: list[str], width: int | None
) -> tuple[Any, Any, Any]:
    """A feature's position is its index as written, so that all files are counted alike."""
    from sklearn.datasets import load_svmlight_file

    if columns or dialect != Dialect():
        raise ValueError(
            f"{str(path)!r} is LibSVM, which has its own labels, no named columns and "
            "no CSV options"
        )
    try:
        X, y, queries = load_svmlight_file(str(path), zero_based=True, query_id=True)
    except ValueError as error:
        raise ValueError(f"cannot read {str(path)!r} as LibSVM: {error}") from None
    X.resize(X.shape[0], width or X.shape[1])
    return (
        X,
        y.astype(np.int64) if (y == np.trunc(y)).all() and abs(y).max(initial=0) < 2**53 else y,
        queries if len(queries) else None,
    )
