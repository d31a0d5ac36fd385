"""A trained model, and its file."""

from __future__ import annotations

import json
import numbers
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._data.classes import Classes
from gradwood._data.column import Array
from gradwood._data.levels import Levels
from gradwood._data.per_row import read_offsets
from gradwood._data.schema import Schema
from gradwood._data.source import open_table
from gradwood._threads import thread_count

if TYPE_CHECKING:
    from gradwood._data.dataset import Dataset
    from gradwood._training.validation import Valid
    from gradwood.callbacks import Callback

History: TypeAlias = dict[str, dict[str, list[float]]]
FilePath: TypeAlias = str | os.PathLike[str]


class Model:
    """A forest or a linear model, with its table's schema. It never changes; any thread may use it.

    Models come from `train`, from `load` and from an estimator's `model_`.
    """

    def __init__(self, engine: _core.Model) -> None:
        self._engine = engine

    @property
    def params(self) -> dict[str, Any]:
        """The parameters it was trained with, those that the preset chose included."""
        return dict(self._notes()["params"])

    @property
    def history(self) -> History:
        """`history[set][metric][i]` is the validation score after i + 1 rounds."""
        return dict(self._notes()["history"])

    @property
    def n_trees(self) -> int:
        """One a round, or with softmax, one for each class and round."""
        return self._engine.forest.n_trees

    @property
    def n_rounds(self) -> int:
        """The rounds or epochs that it keeps: after early stopping, those up to the best."""
        return (
            int(self._notes()["epochs"]) if self._engine.is_linear else self._engine.forest.rounds
        )

    @property
    def feature_names(self) -> list[str]:
        """The training columns' names, or x0, x1, ... if they had none."""
        return list(self._schema.names)

    @property
    def classes(self) -> Array | None:
        """The classes in the order of their probabilities; None unless it classifies."""
        return None if self._classes is None else self._classes.values()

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
            X: A table. Columns are matched by name if it and the training table have names.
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
        if output == "label" and self._classes is None:
            raise ValueError("output='label' needs a model of classes; use 'response'")
        rounds, threads = self._checked_rounds(rounds), thread_count(n_jobs)
        table = self._schema.encode(open_table(X))
        if output == "leaf":
            self._require_trees("output='leaf'")
            return self._engine.find_leaves(table, rounds, threads).view(np.int32)
        if offset is None and self._engine.needs_offsets:
            raise ValueError("this model was trained with offsets; pass offset=, or zeros for none")
        offsets = None if offset is None else read_offsets(offset, table.rows)
        result = self._engine.predict(table, offsets, rounds, output == "margin", threads)
        is_single = result.shape[1] == 1
        if output == "label" and self._classes is not None:
            codes = (result[:, 0] > 0.5).astype(np.intp) if is_single else result.argmax(axis=1)
            return self._classes.values()[codes]
        return result[:, 0] if is_single else result

    def importance(self, kind: Literal["gain", "cover", "count"] = "gain") -> dict[str, float]:
        """For each feature in turn, the total gain, cover (hessian) or count of its splits."""
        self._require_trees("importance")
        totals = self._engine.importance()
        if kind not in totals:
            raise ValueError(f"kind is {kind!r}, but must be 'gain', 'cover' or 'count'")
        return dict(zip(self._schema.names, totals[kind], strict=True))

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
            callbacks: As for `train`; they run after each epoch of each trial.
            **params: As for `LinearRegressor`, but for `objective` and `reg_alpha`. `reg_lambda`
                is the penalty on changes of leaf values, beside the summed loss. Unless it and an
                `optimizer` object are given, a few of each are tried.
        """
        from gradwood._training.refit import refit

        return refit(self, data, valid, callbacks, params)

    def save(self, path: FilePath) -> None:
        """Writes the model file. A failure leaves any earlier file at that path whole."""
        target = Path(path).resolve()
        draft = target.with_name(f".gradwood-{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                if target.is_file():
                    draft.chmod(target.stat().st_mode)
                file.write(self._engine.to_bytes())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        finally:
            if draft.exists():
                draft.unlink()

    def __getstate__(self) -> bytes:
        return self._engine.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._engine = _core.Model.from_bytes(state)

    def __repr__(self) -> str:
        objective, features = self.params["objective"], len(self._schema.names)
        body = "linear" if self._engine.is_linear else f"{self.n_trees:,} trees"
        return f"<Model: {objective}, {body}, {features:,} features>"

    @cached_property
    def _schema(self) -> Schema:
        return Schema.of_model(self._engine)

    @cached_property
    def _classes(self) -> Classes | None:
        values = self._engine.classes
        return Classes(Levels(list(values)), self._notes()["class_dtype"]) if values else None

    def _require_trees(self, use: str) -> None:
        if self._engine.is_linear:
            raise ValueError(f"{use} needs a model of trees, but this one is linear")

    def _given_params(self) -> dict[str, Any]:
        chosen = self._notes()["chosen"]
        return {name: value for name, value in self.params.items() if name not in chosen}

    def _notes(self) -> Any:
        return json.loads(self._engine.notes)

    def _checked_rounds(self, rounds: object) -> int:
        if rounds is None:
            return self._engine.forest.rounds
        self._require_trees("rounds")
        if not isinstance(rounds, numbers.Integral) or not 0 <= int(rounds) <= self.n_rounds:
            raise ValueError(f"rounds is {rounds!r}, but must be from 0 to {self.n_rounds}")
        return int(rounds)


# Pickles name the class by its public path, which outlives any move of this file.
Model.__module__ = "gradwood"


def assemble(
    forest: _core.Forest,
    link: _core.Link,
    schema: Schema,
    classes: Classes | None,
    *,
    needs_offsets: bool,
    notes: dict[str, Any],
    coefficients: Array | None = None,
) -> Model:
    notes = notes | {"class_dtype": classes and classes.dtype}
    values = [] if classes is None else classes.levels.values.tolist()
    model = Model(
        _core.Model(
            forest,
            np.zeros(0) if coefficients is None else coefficients,
            link,
            schema.features(),
            schema.named,
            schema.missing,
            values,
            needs_offsets,
            json.dumps(notes),
        )
    )
    model._schema = schema
    return model


def load(path: FilePath) -> Model:
    """Reads a model file. One that is damaged or from a newer version is a ValueError."""
    try:
        return Model(_core.Model.from_bytes(Path(path).read_bytes()))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None
