"""The public model, and the ways to get one from a file."""

from __future__ import annotations

import copy
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gradwood import _core
from gradwood._api.dataset import Dataset, checked_rows
from gradwood._api.valid import Valid, named_sets
from gradwood._atomic import replacing
from gradwood._data.per_row import read_offsets
from gradwood._fit.loop import Callbacks
from gradwood._interchange.json_export import to_json
from gradwood._interchange.lightgbm_import import import_lightgbm
from gradwood._interchange.xgboost_export import export
from gradwood._interchange.xgboost_import import import_xgboost
from gradwood._model.data import ModelData
from gradwood._model.distributions import check_has_distribution, frozen, has_distribution
from gradwood._model.intervals import Band
from gradwood._model.one_row import RowReader
from gradwood._model.survival import check_has_survival, survival
from gradwood._posthoc.calibrate import calibrate
from gradwood._posthoc.refit import refit
from gradwood._posthoc.totals import actual_vs_expected
from gradwood._table.frames import check_same_order
from gradwood._table.source import open_row, open_table
from gradwood._threads import thread_count
from gradwood._types import Array, FilePath, History
from gradwood.callbacks import Callback


class Model:
    """A forest or a linear model, with its table's schema. It never changes; any thread may use it.

    Models come from `train`, from `load` and from an estimator's `model_`.
    """

    def __init__(self, data: ModelData) -> None:
        self._data, self._engine = data, data.engine

    @property
    def params(self) -> dict[str, Any]:
        """The parameters it was trained with, those that the preset chose included."""
        return copy.deepcopy(self._data.metadata.params)

    @property
    def history(self) -> History:
        """`history[set][metric][i]` is the validation score after i + 1 rounds.

        A set is "valid", or "valid_0" and so on, or as it was named. Rows that the training held
        out itself are "holdout", and the training rows are "train".
        """
        return copy.deepcopy(self._data.metadata.history)

    @property
    def expected_loss(self) -> dict[str, float]:
        """What to expect on new rows, by metric, as measured on rows that were not trained on.

        Those are the validation set, the held-out folds of an untuned fit, or a random forest's
        out-of-bag rows, with their weights. It is empty if the training had none of them.
        """
        return self._data.expected_loss

    @property
    def n_trees(self) -> int:
        """One for each round, output and booster, besides any additive start or residual forest.

        A tree of vector leaves serves all outputs.
        """
        return self._engine.forest.n_trees

    @property
    def n_rounds(self) -> int:
        """The rounds or epochs that it keeps: after early stopping, those up to the best."""
        return self._data.n_rounds

    @property
    def feature_names(self) -> list[str]:
        """The training columns' names, or x0, x1, ... if they had none."""
        return list(self._data.schema.names)

    @property
    def classes(self) -> Array | None:
        """The classes in the order of their probabilities; None unless it classifies."""
        return None if self._data.classes is None else self._data.classes.values()

    def predict(
        self,
        X: Any,
        output: Literal["response", "margin", "label", "leaf"] = "response",
        *,
        offset: Any = None,
        rounds: int | None = None,
        n_jobs: int | None = None,
    ) -> Array:
        """Predicts each row: shape (n,) for one output, two classes included, and else (n, k).

        Args:
            X: A table, or one row as a dict. Columns are matched by name if it and the training
                table have names.
            output: "response" for values or probabilities, "margin" for the sums before the link,
                "label" for the likeliest class, or "leaf" for the row's node in each tree.
            offset: Added to the margins. A model that was trained with offsets requires them.
            rounds: Use only this many rounds.
            n_jobs: The number of threads; every CPU by default.
        """
        if output not in ("response", "margin", "label", "leaf"):
            raise ValueError(
                f"output is {output!r}, but must be 'response', 'margin', 'label' or 'leaf'"
            )
        if output == "label" and self._data.classes is None:
            raise ValueError("output='label' needs a model of classes; use 'response'")
        if output == "leaf":
            self._data.require_trees("output='leaf'")
            leaves = self._engine.find_leaves(
                self._encode(X, n_jobs), self._checked_rounds(rounds), thread_count(n_jobs)
            )
            return leaves.view(np.int32)
        is_plain = offset is None and rounds is None and n_jobs in (None, 1, -1)
        if is_plain and self._row_reader and (cells := self._row_reader.read(X)) is not None:
            result = self._engine.predict_row(cells, output == "margin")
            result = result if len(result) == 1 else result[None]
        else:
            rounds, threads = self._checked_rounds(rounds), thread_count(n_jobs)
            table = self._encode(X, n_jobs)
            self._data.check_offsets(offset)
            offsets = self._offsets(X, offset, table.rows)
            result = self._engine.predict(table, offsets, rounds, output == "margin", threads)
            result = result[:, 0] if result.shape[1] == 1 else result
        if output == "label" and self._data.classes is not None:
            codes = (
                result.argmax(axis=1)
                if self._data.is_multiclass
                else (result > 0.5).astype(np.intp)
            )
            return self._data.classes.values()[codes]
        return result

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, offset: Any = None, n_jobs: int | None = None
    ) -> Array:
        """Each row's lower and upper end: shape (n, 2), or (n, k, 2) for k columns of y.

        The model must come from `calibrate`. On average over rows like those that it was calibrated
        on, at least the share `coverage` of the labels then lie in their intervals. A model of
        distributions needs no calibration, and gives the central interval of each.
        """
        if not isinstance(coverage, numbers.Real) or not 0 < coverage < 1:
            raise ValueError(f"coverage is {coverage!r}, but must be above 0 and below 1")
        if self._data.classes is not None:
            raise ValueError("predict_interval needs a model of numbers; for classes use predict")
        if has_distribution(self._data):
            spread = self.predict_distribution(X, offset=offset, n_jobs=n_jobs)
            return np.column_stack(spread.interval(coverage))
        weights, scores = self._engine.calibration()
        if not len(weights):
            raise ValueError(
                "predict_interval needs a calibrated model; call it on what calibrate "
                "returns, with rows that the model was not trained on"
            )
        responses = self.predict(X, offset=offset, n_jobs=n_jobs)
        return Band.around(responses, self._data.params).widened(weights, scores, float(coverage))

    def predict_distribution(self, X: Any, *, offset: Any = None, n_jobs: int | None = None) -> Any:
        """A frozen SciPy distribution with an entry for each row.

        The objective must be "normal", "lognormal", "negative_binomial" or "aft".
        """
        check_has_distribution(self._data)
        return frozen(self._data, self.predict(X, offset=offset, n_jobs=n_jobs).reshape(-1, 2))

    def predict_survival(
        self, X: Any, times: Any, *, offset: Any = None, n_jobs: int | None = None
    ) -> Array:
        """Each row's probability of lasting beyond each time: shape (n, times).

        The objective must be "cox" or "aft".
        """
        check_has_survival(self._data)
        return survival(self._data, self.predict(X, offset=offset, n_jobs=n_jobs), times)

    def explain(
        self,
        X: Any,
        interactions: bool = False,
        *,
        background: Any = None,
        offset: Any = None,
        n_jobs: int | None = None,
    ) -> Array:
        """SHAP values, which add up to each row's margin: one for each feature, and the bias last.

        The shape is (n, features + 1), or (n, k, features + 1) for k outputs.

        Args:
            X: A table, as for `predict`.
            interactions: Whether to split each value over one more axis, into the feature's own
                effect and half of its interaction with each other feature.
            background: A table whose rows stand in for the features that are left out. The values
                are then interventional, and the bias is the mean margin of those rows.
            offset: Added to the bias. Without it, the values add up to the margin less the offset.
            n_jobs: The number of threads; every CPU by default.
        """
        self._data.require_trees("explain")
        table, outputs = self._encode(X, n_jobs), len(self._engine.forest.base)
        axes = [len(self._data.schema.names) + 1] * (2 if interactions else 1)
        values = np.zeros((table.rows, outputs, *axes))
        if (offsets := self._offsets(X, offset, table.rows)) is not None:
            if offsets.shape[1] != outputs:
                raise ValueError(f"offset needs {outputs} values a row, but has {offsets.shape[1]}")
            (values[..., -1] if interactions else values)[..., -1] = offsets
        if background is None:
            self._engine.explain(table, bool(interactions), thread_count(n_jobs), values)
        elif interactions:
            raise ValueError("interactions cannot be had with a background; leave one of them out")
        else:
            others = self._encode(background, n_jobs)
            self._engine.explain_against(table, others, thread_count(n_jobs), values)
        return values[:, 0] if outputs == 1 else values

    def importance(self, kind: Literal["gain", "cover", "count"] = "gain") -> dict[str, float]:
        """For each feature in turn, the total gain, cover (weight of rows) or count of its splits.

        A gain is without what noise would give.
        """
        self._data.require_trees("importance")
        totals = self._engine.importance()
        if kind not in totals:
            raise ValueError(f"kind is {kind!r}, but must be 'gain', 'cover' or 'count'")
        return {
            name: max(x, 0.0) for name, x in zip(self._data.schema.names, totals[kind], strict=True)
        }

    def actual_vs_expected(
        self, data: Dataset, by: Any = None, *, bands: int = 10, output: Any = None
    ) -> dict[str, Array]:
        """The labels' totals beside the predictions', as columns for `pandas.DataFrame`.

        Each row of the result is a "band", with its "rows", their "weight", the weighted totals
        "actual" and "expected", and the "ratio" of those. For a classifier they count a class.

        Args:
            data: The rows, with any weights and offsets.
            by: A column's name or position, or one value for each row. Unset, the prediction.
            bands: How many bands of about equal weight a number is cut into. Each category, and
                each value of a number that has no more than that, is a band of its own.
            output: With several classes or targets, which one.
        """
        return actual_vs_expected(self._data, checked_rows(data), by, bands, output)

    def refit(
        self,
        data: Dataset,
        *,
        valid: Valid = None,
        callbacks: Iterable[Callback] | None = None,
        **params: Any,
    ) -> Model:
        """A forest with the same splits, and all its leaf values fitted together to `data`.

        It returns this very model if no epoch scores better in validation.

        Args:
            data: The training rows, to polish a small model, or new rows, to follow drift.
            valid: As for `train`. Without it, a `validation_fraction` of 0.2 is held out.
            callbacks: As for `train`; they run after each epoch of each attempt.
            **params: As for `LinearRegressor`, but for `objective` and `reg_alpha`. `reg_lambda`
                is the penalty on changes of leaf values, beside the summed loss. Unless it and an
                `optimizer` object are given, a few of each are tried.
        """
        self._data.require_trees("refit")
        rows, sets = checked_rows(data), named_sets(valid)
        refitted = refit(self._data, rows, sets, callbacks_of(callbacks), params)
        return self if refitted is self._data else Model(refitted)

    def calibrate(self, data: Dataset, *, n_jobs: int | None = None) -> Model:
        """A copy that is calibrated on `data`, whose rows it must not have been trained on.

        A model of numbers gains `predict_interval`. It predicts the same, but for one of counts or
        amounts whose total is clearly off on these rows: that is scaled to match, unless it has
        `balance_totals=False`. A model of classes has its margins scaled and shifted, so that its
        probabilities fit these rows. A Cox model takes its baseline hazard from them.
        """
        return Model(calibrate(self._data, checked_rows(data), thread_count(n_jobs)))

    def save(self, path: FilePath) -> None:
        """Writes the model file. A failure leaves any earlier file at that path whole."""
        with replacing(path) as file:
            file.write(self._engine.to_bytes())

    def to_json(self, path: FilePath | None = None) -> str:
        """The whole model as JSON, for other programs to read. With `path`, it is written too."""
        text = to_json(self._data)
        if path is not None:
            with replacing(path) as file:
                file.write(text.encode())
        return text

    def to_xgboost(self, path: FilePath, *, exact: bool = True) -> None:
        """Writes a model file of XGBoost's: JSON if the name ends in .json, and else UBJSON.

        It is refused, with the cause, if XGBoost would not predict the training rows as this model
        does. With `exact=False` that is only a warning.
        """
        export(self._data, path, exact)

    def to_onnx(
        self,
        path: FilePath,
        dtype: Literal["auto", "float32", "float64"] = "auto",
        *,
        inputs: Literal["matrix", "columns"] = "matrix",
    ) -> None:
        """Writes an ONNX graph from a matrix "X" of that type to "margin" and then "response".

        "auto" is float32, unless that would change predictions, as with timestamps.
        A category of text is given as its position among the column's sorted categories, which the
        file's metadata lists. With `inputs="columns"`, each column is an input of its own name and
        of shape (n, 1), and text is given as strings. It needs the extra `onnx`.
        """
        from gradwood._interchange.onnx_export import to_onnx  # it needs the extra

        content = to_onnx(self._data, dtype, inputs)
        with replacing(path) as file:
            file.write(content)

    def __getstate__(self) -> bytes:
        return self._engine.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._engine = _core.Model.from_bytes(state)
        self._data = ModelData(self._engine)

    def __repr__(self) -> str:
        parts = [
            self._data.params["objective"],
            "linear" if self._engine.is_linear else f"{self.n_trees:,} trees",
            f"{len(self._data.schema.names):,} features",
        ]
        if self._data.is_multiclass and self._data.classes is not None:
            parts.append(f"{len(self._data.classes)} classes")
        for name, metrics in list(self._data.metadata.history.items())[-1:]:
            metric, scores = next(iter(metrics.items()))
            parts += [f"{name} {metric} {x:.4g}" for x in scores[: self.n_rounds][-1:]]
        return f"<Model: {', '.join(parts)}>"

    @cached_property
    def _row_reader(self) -> RowReader | None:
        return None if self._engine.needs_offsets else RowReader(self._data.schema)

    def _encode(self, X: Any, n_jobs: int | None = None) -> _core.Table:
        is_row = isinstance(X, Mapping) and not hasattr(X, "shape")  # SciPy's DOK is a dict too
        return self._data.schema.encode(open_row(X) if is_row else open_table(X), n_jobs)

    def _offsets(self, X: Any, offset: Any, rows: int) -> Array | None:
        if offset is None:
            return None
        check_same_order(X=X, offset=offset)
        return self._data.for_margins(read_offsets(offset, rows))

    def _checked_rounds(self, rounds: object) -> int:
        if rounds is None:
            return self._engine.forest.rounds
        self._data.require_trees("rounds")
        if not isinstance(rounds, numbers.Integral) or not 0 <= int(rounds) <= self.n_rounds:
            raise ValueError(f"rounds is {rounds!r}, but must be from 0 to {self.n_rounds}")
        if self._data.metadata.kind == "forest" and rounds != self.n_rounds:
            raise ValueError("a random forest is the mean of all its trees; leave rounds unset")
        return int(rounds)


# Pickles name the class by its public path, which outlives any move of this file.
Model.__module__ = "gradwood"


def load(path: FilePath) -> Model:
    """Reads a model file. One that is damaged or from a newer version is a ValueError."""
    try:
        return Model(ModelData.from_bytes(Path(path).read_bytes()))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None


def from_xgboost(source: Any, *, feature_names: Sequence[str] | None = None) -> Model:
    """A model of XGBoost's trees, which predicts as it does there.

    As there, an estimator or its file ends at its best iteration, and a booster has all its trees.

    Args:
        source: A JSON or UBJSON model file, its bytes, a `Booster` or a fitted estimator.
        feature_names: The columns' names, in place of any that the model has.
    """
    return Model(import_xgboost(source, feature_names))


def from_lightgbm(source: Any, *, feature_names: Sequence[str] | None = None) -> Model:
    """A model of LightGBM's trees, which predicts as it does there.

    Args:
        source: A model file, a `Booster` or a fitted estimator.
        feature_names: The columns' names, in place of the model's, in which LightGBM has replaced
            each space by an underscore.
    """
    return Model(import_lightgbm(source, feature_names))


def data_of(model: Model) -> ModelData:
    return model._data


def model_in(given: Any) -> Model:
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise TypeError(
            f"model is a {type(given).__name__}, but must be a Model or a fitted estimator"
        )
    return model


def callbacks_of(given: Any) -> Callbacks:
    """The user's, which are shown a `Model`."""
    return Callbacks.of(given, lambda x: Model(x) if isinstance(x, ModelData) else x)
