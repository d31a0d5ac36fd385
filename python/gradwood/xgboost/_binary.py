"""The file of `DMatrix.save_binary`: a NumPy archive, and not XGBoost's own format."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from gradwood._atomic import replacing
from gradwood._core import Kind
from gradwood._table.column import Column
from gradwood._table.notation import Notation
from gradwood._table.source import Columns
from gradwood._types import Array, FilePath
from gradwood.xgboost._errors import Lacking


def write_binary(path: FilePath, table: Any, fields: dict[str, Array], notes: Any) -> None:
    arrays: dict[str, Any] = {f"field {name}": values for name, values in fields.items()}
    columns = []
    if isinstance(table, Columns):
        for index, each in enumerate(table.columns):
            arrays[f"column {index}"] = each.values
            columns.append(
                None if each.categories is None else (each.categories.tolist(), each.dtype)
            )
    elif isinstance(table, np.ndarray):
        arrays["cells"] = table
    else:
        arrays |= {name: getattr(table, name) for name in ("data", "indices", "indptr", "shape")}
    np.savez(content := io.BytesIO(), notes=json.dumps([notes, columns]), **arrays)
    with replacing(path) as file:
        file.write(content.getbuffer())


def read_binary(path: FilePath) -> tuple[Any, dict[str, Array], Any]:
    from scipy import sparse

    try:
        with np.load(path) as archive:
            arrays = dict(archive)
        notes, columns = json.loads(str(arrays["notes"]))
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise Lacking(
            f"reading {str(path)!r}; it reads only its own save_binary, and files given as "
            "'path?format=libsvm' or 'path?format=csv'"
        ) from None
    if columns:
        table = Columns([_column(arrays[f"column {i}"], each) for i, each in enumerate(columns)])
    elif (table := arrays.get("cells")) is None:  # type: ignore[assignment]
        parts = tuple(arrays[name] for name in ("data", "indices", "indptr"))
        table = sparse.csr_matrix(parts, arrays["shape"])
    fields = {name[6:]: values for name, values in arrays.items() if name.startswith("field ")}
    return table, fields, notes


def _column(values: Array, described: Any) -> Column:
    if described is None:
        return Column(Kind.NUMBER, values)
    categories, dtype = described
    is_text = any(isinstance(each, str) for each in categories)
    return Column(
        Kind.CATEGORY, values, np.array(categories, object if is_text else None), Notation(), dtype
    )
