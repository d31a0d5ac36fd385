"""Weights for whole classes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradwood._data.classes import Classes
from gradwood._data.rows import Rows
from gradwood._fit.task import Task
from gradwood._params.resolved import Params
from gradwood._params.rules import BadParameter
from gradwood._types import Array


def class_weigher(task: Task, data: Rows, params: Params) -> Callable[[Rows], Rows]:
    """What weighs any set's rows by their class. "balanced" goes by the classes in `data`."""
    by_class, of_second = params.class_weight, params.scale_pos_weight or 1
    if by_class is None and of_second == 1:
        return lambda rows: rows
    name = "scale_pos_weight" if by_class is None else "class_weight"
    if task.classes is None or task.columns > 1:
        raise BadParameter(f"{name} needs y to be one column of classes; weigh the rows instead")
    count = len(task.classes)
    if of_second != 1 and count > 2:
        raise BadParameter(f"scale_pos_weight needs 2 classes, but y has {count}; use class_weight")

    if by_class == "balanced":
        totals = np.bincount(task.encode(data).astype(np.intp), data.weights, count)
        factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    else:
        factors = _listed(by_class or {}, task.classes)
    if (largest := max([of_second, *(factors if isinstance(by_class, Mapping) else [])])) > 1e30:
        raise BadParameter(
            f"{'scale_pos_weight' if largest == of_second else 'class_weight'} gives a class a "
            f"weight of {largest:g}, but at most 1e30 is allowed; use a smaller one"
        )
    factors[1] *= of_second

    def weigh(rows: Rows) -> Rows:
        of_rows = factors[task.encode(rows).astype(np.intp)]
        if not of_rows.any():
            raise BadParameter("class_weight gives every row a weight of 0; some must be positive")
        return rows.weighted(of_rows)

    return weigh


def _listed(weights: Mapping[Any, float], classes: Classes) -> Array:
    values = classes.values().tolist()
    # A model file keeps the keys as text.
    texts = [*enumerate(values), *enumerate(classes.categories.values.tolist())]
    codes = {str(value): code for code, value in texts} | {v: i for i, v in enumerate(values)}
    factors = np.ones(len(values))
    for key, weight in weights.items():
        if key not in codes:
            shown = ", ".join(map(repr, values[:10]))
            raise BadParameter(
                f"class_weight has {key!r}, which is not among the classes ({shown})"
            )
        factors[codes[key]] = weight
    return factors
