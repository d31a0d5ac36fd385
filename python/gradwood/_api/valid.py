"""The ways in which users give validation sets."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from gradwood._api.dataset import Dataset, rows_of
from gradwood._data.rows import Rows
from gradwood._fit.validation import naming_set

OneSet: TypeAlias = Dataset | tuple[Any, Any] | tuple[Any, Any, Any]
Valid: TypeAlias = OneSet | Sequence[OneSet] | Mapping[str, OneSet] | None


def named_sets(valid: Valid) -> dict[str, Rows]:
    named = entries_of(valid, Dataset)
    for name, entry in named.items():
        with naming_set(name):
            named[name] = rows_of(entry) if isinstance(entry, Dataset) else Rows(*entry)
    return named


def entries_of(valid: Any, kind: type) -> dict[str, Any]:
    """By name, each (X, y), (X, y, weight) or a dataset of that kind."""

    def is_pair(entry: Any) -> bool:
        return (
            isinstance(entry, tuple | list)
            and len(entry) in (2, 3)
            and not isinstance(entry[1], kind | tuple)
        )

    if isinstance(valid, Mapping):
        named: dict[str, Any] = {str(name): entry for name, entry in valid.items()}
    elif isinstance(valid, list | tuple) and not (isinstance(valid, tuple) and is_pair(valid)):
        named = {"valid" if len(valid) == 1 else f"valid_{i}": x for i, x in enumerate(valid)}
    else:
        named = {} if valid is None else {"valid": valid}
    for name, entry in named.items():
        if not isinstance(entry, kind) and not is_pair(entry):
            shown = "gradwood.dask.Dataset" if kind is not Dataset else "Dataset"
            raise TypeError(
                f"validation set {name!r} must be a {shown}, a pair (X, y), or (X, y, weight)"
            )
    return named


def gather_sets(
    eval_set: Any, weights: Any, X_val: Any, y_val: Any, weight_val: Any, kind: type = Dataset
) -> Any:
    """From the arguments of `fit` to `valid`. `kind` is the class of a whole dataset."""
    if X_val is not None or y_val is not None or weight_val is not None:
        if X_val is None or y_val is None or eval_set is not None or weights is not None:
            raise ValueError("give both X_val and y_val, or else eval_set")
        return [(X_val, y_val, weight_val)]
    if weights is None:
        return eval_set
    named = entries_of(eval_set, kind)
    if not isinstance(weights, list | tuple) or len(weights) != len(named):
        raise ValueError(
            "sample_weight_eval_set must be a list with the weights, or None, of each of the "
            f"{len(named)} sets in eval_set"
        )
    for (name, entry), weight in zip(named.items(), weights, strict=True):
        if weight is not None and (isinstance(entry, kind) or len(entry) > 2):
            raise ValueError(f"validation set {name!r} takes its own weights; give them only there")
        named[name] = entry if weight is None else (*entry, weight)
    return named
