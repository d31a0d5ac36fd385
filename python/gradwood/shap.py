"""Explanations for the plots of the package `shap`, which is the extra of that name."""

from typing import Any

import numpy as np

from gradwood._api.model import data_of, model_in
from gradwood._core import Kind
from gradwood._extras import needing
from gradwood._model.names import output_names
from gradwood._table.column import Column
from gradwood._table.source import open_table
from gradwood._table.zones import Zone, offsets_of
from gradwood._types import Array

with needing("shap", "gradwood.shap"):
    import shap

__all__ = ["Explainer"]
_YEAR = 365.2425 * 86_400  # seconds
_LONGEST = 40  # characters of a text


class Explainer:
    """Called on a table, it returns a `shap.Explanation` of a model's or an estimator's margins.

    With several outputs, the last axis has those. A `background` table makes the values
    interventional, as in `Model.explain`.
    """

    def __init__(self, model: Any, background: Any = None) -> None:
        self.model, self.background = model_in(model), background

    def __call__(self, X: Any, *, offset: Any = None) -> Any:
        model, source = data_of(self.model), open_table(X)
        values = np.moveaxis(
            self.model.explain(X, background=self.background, offset=offset), -1, 1
        )
        schema, table = model.schema, model.schema.encode(source)
        plotted, shown = np.empty((2, source.rows, len(schema.names)), object)
        for feature, position in enumerate(schema.locate(source)):
            if schema.kinds[feature] in (Kind.CATEGORY, Kind.TEXT):
                cells = _labels(source.as_given(position, as_category=True))
                plotted[:, feature] = shown[:, feature] = cells
            elif schema.kinds[feature] is Kind.DATE:
                seconds = table.column(feature)
                zone = source.column(position, as_category=False, kind=Kind.DATE).zone
                plotted[:, feature], shown[:, feature] = (
                    1970 + seconds / _YEAR,
                    _dates(seconds, zone),
                )
            else:
                plotted[:, feature] = shown[:, feature] = list(table.column(feature))
        is_numeric = set(schema.kinds) <= {Kind.NUMBER, Kind.DURATION}
        return shap.Explanation(
            values[:, :-1],
            values[:, -1],
            plotted.astype(float) if is_numeric else plotted,
            None if is_numeric else shown,
            feature_names=schema.names,
            output_names=output_names(model) if values.ndim > 2 else None,
        )


def _labels(column: Column) -> Array:
    codes, values = column.as_codes()
    texts = (str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in values.tolist())
    labels = [text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…" for text in texts]
    escaped = [each.replace("$", r"\$") for each in labels]  # which matplotlib would take for maths
    by_code: Array = np.array([*escaped, "missing"], object)
    return by_code[codes]


def _dates(seconds: Array, zone: Zone) -> Array:
    """In local time, and as days if none has a time of day."""
    transitions, offsets = offsets_of(zone)
    local = seconds + np.array(offsets or [0])[np.searchsorted(transitions, seconds, "right")]
    is_known = np.isfinite(local)
    times = np.where(is_known, local, 0).round().astype("datetime64[s]")
    times = times if np.any(local[is_known] % 86_400) else times.astype("datetime64[D]")
    return np.where(is_known, times, np.datetime64("NaT", "D")).astype(object)
