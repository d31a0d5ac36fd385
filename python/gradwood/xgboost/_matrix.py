"""XGBoost's DMatrix."""

from __future__ import annotations

import copy
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwood._table.source import Source, open_table
from gradwood._types import Array, FilePath
from gradwood.xgboost._batches import DataIter, joined
from gradwood.xgboost._binary import read_binary, write_binary
from gradwood.xgboost._errors import Lacking, LackingName, XGBoostError, as_xgboost_error, refuse
from gradwood.xgboost._tables import as_csr, read_table, read_text_file

_BOUNDS = ("label_lower_bound", "label_upper_bound")
_FIELDS = ("label", "weight", "base_margin", *_BOUNDS, "feature_weights")


class DMatrix:
    """A table with its labels, weights, base margins and queries."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Any = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        enable_categorical: bool = True,
        **others: Any,
    ) -> None:
        self._fields: dict[str, Array] = {}
        self._sizes: Array | None = None  # of the queries
        self._version = 0  # how often it has been changed
        with as_xgboost_error():
            if isinstance(data, DataIter):
                self._read_batches(data, missing, enable_categorical)
            elif not isinstance(data, str | os.PathLike):
                self._table, self._names, self._types = read_table(
                    data, missing, enable_categorical
                )
            elif "?" in (uri := os.fspath(data)):
                data, own_label, own_qid = read_text_file(uri)
                self._table, self._names, self._types = read_table(
                    data, missing, enable_categorical
                )
                self.set_info(label=own_label, qid=own_qid if group is None else None)
            else:
                self._table, self._fields, (self._names, self._types, sizes) = read_binary(uri)
                self.set_info(group=sizes)
        self.set_info(
            label=label,
            weight=weight,
            base_margin=base_margin,
            group=group,
            qid=qid,
            feature_names=feature_names,
            feature_types=feature_types,
            **others,
        )

    def _read_batches(self, batches: DataIter, missing: Any, enable_categorical: bool) -> None:
        parts: list[DMatrix] = []
        ids: list[Array] = []  # of the queries, which may go on in the next batch

        def take(*unnamed: Any, data: Any = None, qid: Any = None, **info: Any) -> None:
            if unnamed:
                raise TypeError("Keyword arguments are required, as in input_data(data=X, label=y)")
            parts.append(
                DMatrix(data, missing=missing, enable_categorical=enable_categorical, **info)
            )
            ids.extend([] if qid is None else [np.array(qid).ravel()])

        batches.reset()
        while batches.next(take):
            pass
        batches.reset()
        self._table, first = joined([each._table for each in parts]), parts[0]
        self._names, self._types = first._names, first._types
        for name in {name for each in parts for name in each._fields}:
            values = [each.get_float_info(name) for each in parts]
            self._fields[name] = values[0] if name == "feature_weights" else np.concatenate(values)
        sizes = [each._sizes for each in parts if each._sizes is not None]
        self.set_info(
            qid=np.concatenate(ids) if ids else None, group=np.concatenate(sizes) if sizes else None
        )

    def set_info(
        self,
        *,
        group: Any = None,
        qid: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Any = None,
        **fields: Any,
    ) -> None:
        """Also takes label, weight, base_margin, the labels' two bounds and feature_weights."""
        refuse(**{name: values for name, values in fields.items() if name not in _FIELDS})
        for name in _FIELDS:
            if fields.get(name) is not None:
                self.set_float_info(name, fields[name])
        if qid is not None:
            if group is not None or (np.diff(np.asarray(qid, np.int64).ravel()) < 0).any():
                raise XGBoostError(
                    "qid must be sorted in non-decreasing order, and given without group"
                )
            group = np.unique(np.asarray(qid), return_counts=True)[1]
        if group is not None:
            self.set_group(group)
        if feature_names is not None:
            self.feature_names = feature_names
        if feature_types is not None:
            self.feature_types = feature_types

    def set_float_info(self, field: str, data: Any) -> None:
        _check_field(field, _FIELDS)
        with as_xgboost_error(), np.errstate(over="ignore"):
            values = np.array(data, np.float32)
        if (
            values.ndim > 2
            or not (np.isfinite(values) | (np.isinf(values) & (field in _BOUNDS))).all()
            or ("weight" in field and (values < 0).any())
        ):
            raise XGBoostError(
                f"{field.capitalize()} contains NaN, infinity or a value too large, or has a "
                "negative weight or too many dimensions"
            )
        if field == "feature_weights" and values.size not in (0, self.num_col()):
            raise XGBoostError("feature_weights needs one value for each column")
        self._fields[field] = values
        self._version += 1

    def get_float_info(self, field: str) -> Array:
        _check_field(field, _FIELDS)
        values = self._fields.get(field, np.zeros(0, np.float32))
        return values.copy() if values.ndim == 2 and values.shape[1] > 1 else values.flatten()

    def set_uint_info(self, field: str, data: Any) -> None:
        _check_field(field, ("group",))
        self.set_group(data)

    def get_uint_info(self, field: str) -> Array:
        _check_field(field, ("group_ptr",))
        return np.cumsum([] if self._sizes is None else [0, *self._sizes], dtype=np.uint32)

    def set_label(self, label: Any) -> None:
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        self._sizes = np.array(group, np.intp).ravel()
        self._version += 1

    def get_label(self) -> Array:
        return self.get_float_info("label")

    def get_weight(self) -> Array:
        return self.get_float_info("weight")

    def get_base_margin(self) -> Array:
        return self.get_float_info("base_margin")

    def get_group(self) -> Array:
        return np.diff(self.get_uint_info("group_ptr"))

    def get_categories(self) -> Any:
        """As `Booster.get_categories`."""
        return self._types

    def num_row(self) -> int:
        return source_of(self).rows

    def num_col(self) -> int:
        return source_of(self).width

    def num_nonmissing(self) -> int:
        return int(self.get_data().nnz)

    def get_data(self) -> Any:
        return as_csr(self._table)

    def save_binary(self, fname: FilePath, silent: bool = True) -> None:
        """For `DMatrix(fname)` of this module."""
        sizes = None if self._sizes is None else self._sizes.tolist()
        write_binary(fname, self._table, self._fields, (self._names, self._types, sizes))

    def slice(self, rindex: Any, allow_groups: bool = False) -> DMatrix:
        if self._sizes is not None and not allow_groups:
            raise XGBoostError("slice does not support group structure; pass allow_groups=True")
        rows, part = np.asarray(rindex, np.intp), copy.copy(self)
        part._table, part._sizes = self._table[rows], None
        part._fields = {
            name: values if name == "feature_weights" else by_row(self, name)[rows]
            for name, values in self._fields.items()
            if values.size
        }
        return part

    @property
    def feature_names(self) -> Sequence[str] | None:
        return self._names

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._names = listed_names(names, self.num_col())

    @property
    def feature_types(self) -> Any:
        return self._types

    @feature_types.setter
    def feature_types(self, types: Any) -> None:
        types = [types] * self.num_col() if isinstance(types, str) else types
        if types is not None and (
            len(types) != self.num_col() or not set(types) <= {"int", "float", "i", "q", "c"}
        ):
            raise XGBoostError(
                "feature_types must have one of int, float, i, q and c for each column"
            )
        self._types = None if types is None else list(types)
        self._version += 1

    def __getattr__(self, name: str) -> Any:
        raise LackingName(f"gradwood.xgboost lacks DMatrix.{name}")


class QuantileDMatrix(DMatrix):
    """A DMatrix. Every table is binned once, by the training's `max_bin` and cuts."""

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(data, label, **arguments)
        self.max_bin = max_bin


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """The same again: its batches are joined in memory."""


def source_of(matrix: DMatrix) -> Source:
    return open_table(matrix._table)


def by_row(matrix: DMatrix, field: str) -> Any:
    """With a row for each of the table's, or None. Weights are given for each query, if any."""
    values, rows = matrix._fields.get(field), matrix.num_row()
    if values is None or not values.size:
        return None
    if field == "weight" and matrix._sizes is not None:
        if values.size != len(matrix._sizes):
            raise XGBoostError(
                f"weight has {values.size} values, but their number must be equal to the number "
                f"of query groups, {len(matrix._sizes)}"
            )
        values = np.repeat(values.ravel(), matrix._sizes)
    if not rows or values.size % rows or (values.ndim == 2 and len(values) != rows):
        raise XGBoostError(f"{field} has shape {values.shape}, but the table has {rows} rows")
    return values.reshape(rows, -1) if values.size > rows else values.ravel()


def query_sizes(matrix: DMatrix) -> Array | None:
    return matrix._sizes


def version_of(matrix: DMatrix) -> int:
    """It rises with every change."""
    return matrix._version


def listed_names(names: Any, count: int | None) -> list[str] | None:
    if names is None:
        return None
    listed = list(names)
    if (
        count not in (None, len(listed))
        or len(set(listed)) < len(listed)
        or not all(isinstance(x, str) for x in listed)
    ):
        raise XGBoostError("feature_names must be unique strings, one for each column")
    return listed


def _check_field(field: str, known: Sequence[str]) -> None:
    if field not in known:
        raise Lacking(f"the field {field!r}")
