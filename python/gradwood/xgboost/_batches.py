"""XGBoost's DataIter. Its batches are joined in memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood._table.source import Columns
from gradwood.xgboost._errors import XGBoostError


class DataIter:
    """Override `next` and `reset`. For a table beyond memory, use `Dataset.from_batches`."""

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix = cache_prefix

    def next(self, input_data: Callable[..., None]) -> bool:
        """Calls input_data(data=, label=, ...) and returns true, or at the end returns false."""
        raise NotImplementedError

    def reset(self) -> None:
        """Goes back to the first batch."""
        raise NotImplementedError


def joined(tables: Sequence[Any]) -> Any:
    """Of tables as `read_table` gives them."""
    if len({(type(each), each.shape[1]) for each in tables}) != 1:
        raise XGBoostError("the iterator must give at least 1 batch, and all of one kind and width")
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    if not isinstance(tables[0], Columns):
        from scipy import sparse

        return sparse.vstack(tables, "csr")
    columns = []
    for parts in zip(*(each.columns for each in tables), strict=True):
        if not all(np.array_equal(each.categories, parts[0].categories) for each in parts):
            raise XGBoostError(
                "Inconsistent number of categories between batches, or other ones; make them equal"
            )
        columns.append(replace(parts[0], values=np.concatenate([each.values for each in parts])))
    return Columns(columns)
