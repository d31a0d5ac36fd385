"""The public dataset."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from gradwood._data.batched import Batched
from gradwood._data.joining import NoRows, naming_part, open_part
from gradwood._data.rows import Categorical, Rows
from gradwood._types import FilePath

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")


class Dataset:
    """A table with its labels.

    `X` is read in place, and binned once for all the models that are trained on it, so a
    dataset whose `X` has changed since its first use is refused.

    Args:
        X: A NumPy array, a list of rows, a SciPy sparse matrix, or a pandas, polars or Arrow table.
        y: One label a row: numbers, or classes of any one type. Or several columns of numbers.
        weight: One number a row. Rows of weight 0 are left out, though their classes still count.
        group: One id a row, in any order: its query, for ranking. Validation keeps it whole.
        offset: Added to each row's margin; one column for each output.
        categorical: Names or positions of numeric columns to treat as categories, besides text and
            category columns. None allows no categories.
        missing: A number that means a missing value, as NaN does.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        weight: Any = None,
        group: Any = None,
        offset: Any = None,
        categorical: Categorical = "auto",
        missing: float = np.nan,
    ) -> None:
        self._rows = Rows(X, y, weight, group, offset, categorical, missing)

    @classmethod
    def from_file(
        cls,
        path: FilePath,
        target: str | Sequence[str] = (),
        *,
        weight: str | None = None,
        group: str | None = None,
        offset: str | None = None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        missing: float = np.nan,
        separator: str | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        skip_rows: int | None = None,
        encoding: str | None = None,
        date_format: str | None = None,
        na_values: Sequence[str] = (),
        sheet: str | None = None,
        cache_dir: FilePath | None = None,
    ) -> Dataset:
        """Reads a text, Excel, JSON Lines, Parquet or LibSVM file. It needs the extra `cli`.

        Text is read as in a data frame. With `cache_dir`, or from 2²⁸ cells up, the file is read as
        by `from_batches`.

        Args:
            path: The file, whose suffix tells its format, or a folder of Parquet files.
            target: The column of labels, or several. LibSVM has its own.
            weight, group, offset: The columns that hold those.
            ignore: Other columns that are no features.
            categorical, missing: As for `Dataset`.
            separator, decimal, thousands, skip_rows, date_format: Where the file leaves them in
                doubt: such as ";", ",", ".", 2 and "%d/%m/%Y".
            encoding: Of a text file that is not UTF-8, such as "cp1252".
            na_values: More texts that stand for a missing value.
            sheet: Of a workbook; by default its first.
            cache_dir: As for `from_batches`.
        """
        from gradwood._files.dialect import Dialect
        from gradwood._files.reading import Roles, read_dataset

        targets, ignored, declared, absent = (
            [x] if isinstance(x, str) else list(x) for x in (target, ignore, categorical, na_values)
        )
        dialect = Dialect(
            separator, decimal, thousands, skip_rows, encoding, date_format, tuple(absent), sheet
        )
        roles = Roles(targets, weight, group, offset)
        return _wrapped(read_dataset(path, dialect, roles, ignored, declared, missing, cache_dir))

    @classmethod
    def from_batches(
        cls,
        make_iterator: Callable[[], Iterable[Any]],
        cache_dir: FilePath | None = None,
        *,
        categorical: Categorical = "auto",
        missing: float = np.nan,
    ) -> Dataset:
        """A table that is never whole in memory, and that trains the very same model.

        Args:
            make_iterator: Called for each pass over the table. It yields the same rows each time,
                as pairs `(X, y)`, or as datasets if they have weights, groups or offsets.
            cache_dir: A folder for the table's bins, which go when the dataset does. Without it,
                they stay in memory.
            categorical, missing: As for `Dataset`, for the pairs.
        """
        if not callable(make_iterator):
            raise TypeError(
                f"make_iterator is a {type(make_iterator).__name__}, but must be a function that "
                "starts the batches anew, since they are read more than once"
            )

        def make_batches() -> Iterator[Rows | NoRows]:
            for index, batch in enumerate(make_iterator()):
                yield _open_batch(batch, f"batch {index}", categorical, missing)

        return _wrapped(Batched(make_batches, cache_dir))

    def __len__(self) -> int:
        """The number of rows, without those of weight 0."""
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self):,} rows, {self._rows.source.width:,} features>"


Dataset.__module__ = "gradwood"


def rows_of(data: Dataset) -> Rows:
    return data._rows


def checked_rows(data: object) -> Rows:
    """For a use that may rely on the bins of an earlier one."""
    if not isinstance(data, Dataset):
        raise TypeError(f"data is a {type(data).__name__}; wrap it as gradwood.Dataset(X, y)")
    data._rows.check_unchanged()
    return data._rows


def takes_one_dataset(function: Callable[_Params, _Result]) -> Callable[_Params, _Result]:
    """Answers a call with `(X, y)` with the fix, where Python would only count the arguments."""

    @functools.wraps(function)
    def checked(*arguments: _Params.args, **keywords: _Params.kwargs) -> _Result:
        if len(arguments) > 1:
            name = function.__name__
            raise TypeError(
                f"{name} got {len(arguments)} positional arguments, but takes one Dataset and the "
                f"rest by keyword; call {name}(gradwood.Dataset(X, y), ...)"
            )
        return function(*arguments, **keywords)

    return checked


def _wrapped(rows: Rows) -> Dataset:
    data = object.__new__(Dataset)
    data._rows = rows
    return data


def _open_batch(batch: Any, name: str, categorical: Categorical, missing: float) -> Rows | NoRows:
    if isinstance(batch, tuple | list) and len(batch) == 2:
        with naming_part(name):
            return open_part(batch[0], batch[1], None, None, None, categorical, missing)
    if not isinstance(batch, Dataset):
        raise TypeError(f"{name} is a {type(batch).__name__}, but must be (X, y) or a Dataset")
    if not (isinstance(categorical, str) and categorical == "auto" and str(missing) == "nan"):
        raise ValueError(
            f"{name} is a Dataset, so categorical= and missing= belong there "
            "and not in from_batches"
        )
    return batch._rows
