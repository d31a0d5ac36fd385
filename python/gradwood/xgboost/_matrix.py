"""XGBoost's DMatrix."""

from __future__ import annotations

import copy
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwood._table.source import Source, open_table
from gradwood._types import Array
from gradwood.xgboost._errors import Lacking, LackingName, XGBoostError, as_xgboost_error, refuse
from gradwood.xgboost._tables import read_libsvm, read_table

_FIELDS = ("label", "weight", "base_margin")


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
        refuse(**others)
        if hasattr(data, "next") and hasattr(data, "reset"):
            raise Lacking("DataIter")
        with as_xgboost_error():
            if isinstance(data, str | os.PathLike):
                data, own_label, own_qid = read_libsvm(data)
                label = own_label if label is None else label
                qid = own_qid if qid is None else qid
            self._table, self._names, self._types = read_table(data, missing, enable_categorical)
        self._fields: dict[str, Array] = {}
        self._sizes: Array | None = None  # of the queries
        self._version = 0  # how often it has been changed
        self.set_info(
            label=label,
            weight=weight,
            base_margin=base_margin,
            group=group,
            qid=qid,
            feature_names=feature_names,
            feature_types=feature_types,
        )

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Any = None,
        **others: Any,
    ) -> None:
        refuse(**others)
        for name, values in zip(_FIELDS, (label, weight, base_margin), strict=True):
            if values is not None:
                self.set_float_info(name, values)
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
            or not np.isfinite(values).all()
            or (field == "weight" and (values < 0).any())
        ):
            raise XGBoostError(
                f"{field} has a NaN, an infinity, a negative weight or too many dimensions"
            )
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

    def num_row(self) -> int:
        return source_of(self).rows

    def num_col(self) -> int:
        return source_of(self).width

    def num_nonmissing(self) -> int:
        source = source_of(self)
        if source.csr is not None:
            return int(np.count_nonzero(~np.isnan(source.csr.data)))
        return sum(
            int((~source.column(i, as_category=False).is_missing()).sum())
            for i in range(source.width)
        )

    def slice(self, rindex: Any, allow_groups: bool = False) -> DMatrix:
        if self._sizes is not None and not allow_groups:
            raise XGBoostError("slice does not support group structure; pass allow_groups=True")
        rows, part = np.asarray(rindex, np.intp), copy.copy(self)
        part._table, part._sizes = self._table[rows], None
        part._fields = {
            name: by_row(self, name)[rows] for name in self._fields if self._fields[name].size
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
                f"weight has {values.size} values, but needs one for each of "
                f"{len(matrix._sizes)} query groups"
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
