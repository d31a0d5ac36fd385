"""LibSVM files, read by scikit-learn."""

from pathlib import Path
from typing import Any

import numpy as np

from gradwood._files.dialect import Dialect
from gradwood._types import FilePath

_LIBSVM = (".libsvm", ".svm", ".svmlight")


def is_libsvm(path: FilePath) -> bool:
    return any(suffix.lower() in _LIBSVM for suffix in Path(path).suffixes[-2:])


def read_libsvm(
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
