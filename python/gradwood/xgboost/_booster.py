"""XGBoost's Booster: a model that grows in place."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, Self

import numpy as np

from gradwood import _core
from gradwood._api.model import Model, data_of
from gradwood._atomic import replacing
from gradwood._interchange.xgboost_export import (
    document_of,
    encode_document,
    write_document,
)
from gradwood._interchange.xgboost_import import model_of, read_document
from gradwood._model.trees import trees_of
from gradwood._types import Array, FilePath
from gradwood.xgboost import _dump, _metrics, _params
from gradwood.xgboost._errors import Lacking, LackingName, XGBoostError, as_xgboost_error, refuse
from gradwood.xgboost._matrix import DMatrix, listed_names
from gradwood.xgboost._session import Session, offsets_of, padded


class Booster:
    """Boosted trees. Its `model_` is the `gradwood.Model` that it holds now."""

    def __init__(
        self, params: Any = None, cache: Sequence[DMatrix] | None = None, model_file: Any = None
    ) -> None:
        self._given: dict[str, Any] = {}
        self._attributes: dict[str, str] = {}
        self._model: Model | None = None  # None too while the session is ahead of it
        self._session: Session | None = None
        self._names: list[str] | None = None
        self.feature_types: Sequence[str] | None = None
        if isinstance(model_file, Booster):
            self.__dict__ = copy.deepcopy(model_file).__dict__
        elif model_file is not None:
            self.load_model(model_file)
        self.set_param(params)
        for matrix in cache or ():
            self._check_features(matrix, adopts=True)

    @property
    def model_(self) -> Model:
        if self._model is None:
            if self._session is None:
                raise XGBoostError("the booster has not been trained or loaded")
            self._model = Model(self._session.model())
        return self._model

    def set_param(self, params: Any, value: Any = None) -> None:
        self._given = _params.merged(
            self._given, [(params, value)] if isinstance(params, str) else params
        )

    def update(
        self, dtrain: DMatrix, iteration: int, fobj: Callable[..., Any] | None = None
    ) -> None:
        """Adds a round."""

        def derivatives(margins: Array) -> Any:
            grad, hess = fobj(margins.astype(np.float32), dtrain) if fobj else (0, 0)
            return np.reshape(grad, margins.shape), np.reshape(hess, margins.shape).clip(0)

        self._check_features(dtrain, adopts=True)
        settings, is_custom = settings_of(self), fobj is not None
        if getattr(dtrain, "max_bin", None) not in (None, settings["max_bin"]):
            raise XGBoostError(
                "Inconsistent `max_bin`: give the QuantileDMatrix and the training the same"
            )
        with as_xgboost_error():
            if self._session is None or not self._session.serves(dtrain, settings, is_custom):
                start = None if self._latest is None else data_of(self._latest)
                self._session = Session(dtrain, settings, start, is_custom)
            self._session.advance(settings, derivatives)
        self._model = None

    def boost(self, dtrain: DMatrix, iteration: int, grad: Any, hess: Any) -> None:
        self.update(dtrain, iteration, lambda margins, matrix: (grad, hess))

    def eval_set(
        self,
        evals: Any,
        iteration: int = 0,
        feval: Callable[..., Any] | None = None,
        output_margin: bool = True,
    ) -> str:
        scores = evaluate(self, evals, feval, output_margin)
        return f"[{iteration}]" + "".join(
            f"\t{name}-{metric}:{score:.17f}" for name, metric, score in scores
        )

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        return self.eval_set([(data, name)], iteration)

    def predict(
        self,
        data: DMatrix,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> Array:
        refuse(approx_contribs=approx_contribs)
        self._check_features(data, validates=validate_features)
        count = self.num_boosted_rounds()
        first, end = map(int, iteration_range)
        end = end or count
        if not 0 <= first <= end <= count:
            raise XGBoostError(
                f"iteration_range is {iteration_range}, but the booster has {count} rounds"
            )
        is_explained = pred_contribs or pred_interactions
        model, rounds = self.model_, end - first
        if first > 0 or (is_explained and end < count):  # predict can stop early, but explain not
            model = _with_rounds(model, range(first, end))
        source = padded(data, self.num_features())
        base, n_jobs = data_of(model).engine.forest.base, _params.threads(self._given)
        with as_xgboost_error():
            offset = offsets_of(data, base)
            if pred_leaf:
                result = _dump.leaves(model, source, rounds, n_jobs, strict_shape)
            elif is_explained:
                result = model.explain(source, pred_interactions, offset=offset, n_jobs=n_jobs)
                result = result[:, None] if strict_shape and len(base) == 1 else result
            else:
                output: Any = "margin" if output_margin else "response"
                result = model.predict(source, output, offset=offset, rounds=rounds, n_jobs=n_jobs)
                result = result.reshape(source.rows, len(base))
                result = self._shaped(result, output_margin, strict_shape)
        return result.astype(np.float32)

    def inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> Array:
        if predict_type not in ("value", "margin"):
            raise Lacking(f"predict_type={predict_type!r}")
        matrix = data
        if not isinstance(data, DMatrix):
            matrix = DMatrix(data, missing=missing, base_margin=base_margin)
        return self.predict(
            matrix,
            predict_type == "margin",
            validate_features=validate_features and matrix.feature_names is not None,
            iteration_range=iteration_range,
            strict_shape=strict_shape,
        )

    def get_score(self, fmap: FilePath = "", importance_type: str = "weight") -> dict[str, float]:
        scores = _dump.importances(self.model_)
        if importance_type not in scores:
            raise XGBoostError(
                f"importance_type is {importance_type!r}, but must be one of {', '.join(scores)}"
            )
        names, values = (
            [name for name, _ in _features(self, fmap)],
            scores[importance_type].astype(np.float32),
        )
        return {names[i]: float(values[i]) for i in np.flatnonzero(scores["weight"]).tolist()}

    def get_fscore(self, fmap: FilePath = "") -> dict[str, float]:
        return self.get_score(fmap)

    def get_dump(
        self, fmap: FilePath = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        return [_dump.dump(nodes, with_stats, dump_format) for nodes in nodes_of(self, fmap)]

    def dump_model(
        self,
        fout: FilePath,
        fmap: FilePath = "",
        with_stats: bool = False,
        dump_format: str = "text",
    ) -> None:
        trees = self.get_dump(fmap, with_stats, dump_format)
        text = "".join(f"booster[{i}]:\n{tree}" for i, tree in enumerate(trees))
        with replacing(fout) as file:
            file.write((text if dump_format == "text" else f"[{','.join(trees)}]").encode())

    def trees_to_dataframe(self, fmap: FilePath = "") -> Any:
        return _dump.frame_of(data_of(self.model_), _features(self, fmap))

    def get_split_value_histogram(
        self, feature: str, fmap: FilePath = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        counts = _dump.threshold_histogram(nodes_of(self, fmap), feature, bins)
        if not as_pandas:
            return counts
        return import_module("pandas").DataFrame(counts, columns=["SplitValue", "Count"])

    def save_model(self, fname: FilePath) -> None:
        """In XGBoost's own format."""
        with as_xgboost_error():
            write_document(self._document(), fname)

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        if raw_format not in ("json", "ubj"):
            raise XGBoostError(f"Unknown model format {raw_format!r}; use 'json' or 'ubj'")
        return bytearray(encode_document(self._document(), as_json=raw_format == "json"))

    def load_model(self, fname: Any) -> None:
        with as_xgboost_error():
            document = read_document(fname)
            self._model, self._session = Model(model_of(document)), None
        learner = document["learner"]
        self._attributes = dict(learner.get("attributes", {}))
        self._names = learner.get("feature_names") or None
        self.feature_types = learner.get("feature_types") or None
        self.set_param(_params.saved_in(learner))

    def save_config(self) -> str:
        learner = _dump.configuration(settings_of(self))
        if self._session or self._model:
            trained = document_of(data_of(_with_rounds(self.model_, range(0))))["learner"]
            learner |= {key: trained[key] for key in ("learner_model_param", "objective")}
        return json.dumps({"learner": learner, "parameters": self._given, "version": [3, 4, 1]})

    def load_config(self, config: str) -> None:
        if "parameters" not in (document := json.loads(config)):
            raise Lacking("load_config of XGBoost's own configurations; use set_param")
        self.set_param(document["parameters"])

    def attr(self, key: str) -> str | None:
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        return dict(self._attributes)

    def set_attr(self, **attributes: Any) -> None:
        self._attributes = {
            k: str(v) for k, v in (self._attributes | attributes).items() if v is not None
        }

    @property
    def best_iteration(self) -> int:
        return int(self._best("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        return float(self._best("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    @property
    def feature_names(self) -> Sequence[str] | None:
        return self._names

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._names = listed_names(names, self.num_features() or None)

    def get_categories(self) -> Sequence[str] | None:
        """For a DMatrix's `feature_types`. Categories are matched by value, so types are enough."""
        return self.feature_types

    def num_boosted_rounds(self) -> int:
        if self._session is not None:
            return self._session.rounds
        return 0 if self._model is None else self._model.n_rounds

    def num_features(self) -> int:
        if self._session is not None:
            return self._session.width
        return 0 if self._model is None else len(self._model.feature_names)

    def copy(self) -> Booster:
        return copy.deepcopy(self)

    def reset(self) -> Self:
        """Frees what only training needs."""
        self.__dict__ = self.__getstate__()
        return self

    def __copy__(self) -> Booster:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_model": self._latest, "_session": None}

    def __getitem__(self, rounds: Any) -> Booster:
        count = self.num_boosted_rounds()
        rounds = slice(None) if rounds is Ellipsis else rounds
        if not isinstance(rounds, slice | int | np.integer):
            raise TypeError(f"Expecting a slice or an integer, but got {type(rounds).__name__}")
        rounds = rounds if isinstance(rounds, slice) else slice(rounds, rounds + 1)
        first = rounds.start or 0
        end = count if rounds.stop is None else rounds.stop
        step = 1 if rounds.step is None else rounds.step
        if first >= count or end > count:
            raise IndexError("Layer index out of range")
        if first == end:
            raise XGBoostError("Empty slice: it must have a round")
        if not 0 <= first < end or step < 1:
            raise XGBoostError("Invalid slice: it must have rising rounds >= 0, and a step >= 1")
        part = self.copy()
        part._model = _with_rounds(self.model_, range(first, end, step))
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def __iter__(self) -> Iterator[Booster]:
        return (self[index] for index in range(self.num_boosted_rounds()))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("best_"):
            raise AttributeError(f"`{name}` is only defined when early stopping is used.")
        raise LackingName(f"gradwood.xgboost lacks Booster.{name}")

    @property
    def _latest(self) -> Model | None:
        """As `model_`, but None before any training."""
        return self.model_ if self._session else self._model

    def _best(self, name: str) -> Any:
        return self.attr(name) or self.__getattr__(name)  # which raises XGBoost's error

    def _document(self) -> dict[str, Any]:
        document = document_of(data_of(self.model_), self._names)
        learner = document["learner"]
        learner |= {"attributes": self.attributes(), "feature_names": self._names or []}
        if self.feature_types:
            learner["feature_types"] = list(self.feature_types)
        return document

    def _check_features(
        self, matrix: DMatrix, *, adopts: bool = False, validates: bool = True
    ) -> None:
        if not isinstance(matrix, DMatrix):
            raise TypeError(f"Expecting data to be a DMatrix object, got: {type(matrix).__name__}")
        if adopts:
            self._names = self._names or listed_names(matrix.feature_names, None)
            self.feature_types = self.feature_types or matrix.feature_types
        is_mismatch = self._names is not None and matrix.feature_names != self._names
        if validates and is_mismatch and matrix.num_row():
            raise ValueError(f"feature_names mismatch: {self._names} {matrix.feature_names}")

    def _shaped(self, results: Array, is_margin: bool, strict_shape: bool = False) -> Array:
        if settings_of(self)["objective"] == "multi:softmax" and not is_margin:
            results = results.argmax(axis=1)[:, None]
        return results[:, 0] if results.shape[1] == 1 and not strict_shape else results

    def _margins(self, matrix: DMatrix) -> tuple[Array, _core.Link]:
        if self._session is not None:
            return self._session.margins(matrix), self._session.link
        margins = self.predict(matrix, output_margin=True, strict_shape=True)
        return margins.T, data_of(self.model_).engine.link


Booster.__module__ = "gradwood.xgboost"  # for pickles


def _with_rounds(model: Model, rounds: range) -> Model:
    """A copy with only those, counted anew from 0."""
    whole = data_of(model).engine.forest
    forest = _core.Forest(whole.base)
    for tree in trees_of(whole) if rounds else ():
        if tree.round in rounds:
            replace(tree, round=rounds.index(tree.round)).add_to(forest)
    return Model(data_of(model).revised(forest=forest))


def settings_of(booster: Booster) -> dict[str, Any]:
    return _params.DEFAULTS | booster._given


def shown_names(booster: Booster) -> Sequence[str]:
    return booster.feature_names or [f"f{i}" for i in range(booster.num_features())]


def _features(booster: Booster, fmap: FilePath) -> _dump.Features:
    if not fmap:
        types = booster.feature_types or ["q"] * booster.num_features()
        return list(zip(shown_names(booster), types, strict=True))
    if len(features := _dump.read_feature_map(fmap)) < booster.num_features():
        raise XGBoostError(f"fmap has {len(features)} of {booster.num_features()} features")
    return features


def nodes_of(booster: Booster, fmap: FilePath) -> list[list[dict[str, Any]]]:
    return _dump.nodes_of(data_of(booster.model_), _features(booster, fmap))


def evaluate(
    booster: Booster, evals: Any, feval: Any, feval_takes_margins: bool
) -> Iterator[tuple[str, str, float]]:
    for matrix, name in evals:
        booster._check_features(matrix)
        with as_xgboost_error():
            margins, link = booster._margins(matrix)
            responses = _core.respond(link, margins)
            scores = _metrics.scores_of(matrix, responses, settings_of(booster))
        if feval is not None:
            given = (margins if feval_takes_margins else responses).T.astype(np.float32)
            own = feval(booster._shaped(given, feval_takes_margins).astype(np.float32), matrix)
            scores |= dict(own if isinstance(own, list) else [own])
        yield from ((name, metric, float(score)) for metric, score in scores.items())
