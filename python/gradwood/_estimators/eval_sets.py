"""The ways in which `fit` takes validation sets."""

from __future__ import annotations

from typing import Any

from gradwood._data.dataset import Dataset
from gradwood._training.validation import entries_of


def gather_sets(
    eval_set: Any, weights: Any, X_val: Any, y_val: Any, weight_val: Any, kind: type = Dataset
) -> Any:
    """As `train` takes them. `kind` is the class of a whole dataset."""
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
