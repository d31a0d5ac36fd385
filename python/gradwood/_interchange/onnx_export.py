"""A model as an ONNX graph."""

import json
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Kind, Link
from gradwood._extras import needing
from gradwood._interchange.derived import refuse_derived
from gradwood._interchange.float32 import float32_problem, narrowed
from gradwood._interchange.onnx_calendar import calendar_columns
from gradwood._interchange.onnx_pairs import pair_column
from gradwood._interchange.onnx_trees import Lookups, tree_attributes
from gradwood._model.data import ModelData
from gradwood._model.trees import scalar_trees_of
from gradwood._table.derived import Derived
from gradwood._table.schema import Schema
from gradwood._types import Array
from gradwood._warn import warn

with needing("onnx", "to_onnx"):
    from onnx import TensorProto, helper, numpy_helper

_ML = "ai.onnx.ml"


class _Graph:
    def __init__(self, dtype: str) -> None:
        self.dtype = np.dtype(dtype)
        self.type = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.nodes: list[Any] = []
        self.table = "X"  # with any derived features

    def apply(
        self, operator: str, *inputs: str, name: str = "", results: int = 1, **attributes: Any
    ) -> str:
        own = f"gradwood/{len(self.nodes)}"
        names = [name or own, f"{own}/unused"][:results]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0]

    def matrix(self, name: str, columns: int, *, is_text: bool = False) -> Any:
        kind = TensorProto.STRING if is_text else self.type
        return helper.make_tensor_value_info(name, kind, ["rows", columns])

    def tensor(self, values: Any, dtype: Any = None) -> Any:
        return numpy_helper.from_array(np.asarray(values, dtype or self.dtype))

    def constant(self, values: Any, dtype: Any = None) -> str:
        return self.apply("Constant", value=self.tensor(values, dtype))

    def columns(self, matrix: str, positions: Any) -> str:
        return self.apply("Gather", matrix, self.constant(positions, np.int64), axis=1)

    def look_up(self, schema: Schema, feature: int, numbers: Array, default: float) -> str:
        """A column with a number for each of a feature's categories."""
        categories = schema.categories[feature]
        keys = np.arange(len(categories)) if categories.is_text() else categories.values
        if len(np.unique(keys.astype(self.dtype))) < len(keys):
            raise ValueError(
                f"{self.dtype} cannot tell the categories of column {schema.names[feature]!r} "
                "apart; use float64, or make them text"
            )
        return self.mapped(self.columns(self.table, [feature]), keys, numbers, default)

    def codes(self, column: str, texts: list[str]) -> str:
        """Each string's position among the texts, or NaN."""
        places = self.apply(
            "LabelEncoder",
            column,
            domain=_ML,
            keys_strings=texts,
            values_floats=np.arange(len(texts), dtype=float).tolist(),
            default_float=np.nan,
        )
        return self.apply("Cast", places, to=self.type)

    def mapped(self, column: str, keys: Any, numbers: Any, default: float) -> str:
        return self.apply(
            "LabelEncoder",
            column,
            domain=_ML,
            keys_tensor=self.tensor([*keys, np.nan]),
            values_tensor=self.tensor([*numbers, default]),
            default_tensor=self.tensor([default]),
        )


def to_onnx(model: ModelData, dtype: Any, form: Any) -> bytes:
    if form not in ("matrix", "columns"):
        raise ValueError(f"inputs is {form!r}, but must be 'matrix' or 'columns'")
    if dtype not in ("auto", "float32", "float64", np.float32, np.float64):
        raise ValueError(f"dtype is {dtype!r}, but must be 'auto', 'float32' or 'float64'")
    refuse_derived(model.schema, (x.source for x in model.schema.derived if x.is_text), "ONNX")
    problem = None if dtype in ("float64", np.float64) else float32_problem(model)
    if dtype == "auto":
        dtype = "float64" if problem or _has_close_categories(model.schema) else "float32"
    elif problem and model.schema.derived:
        raise ValueError(f"{problem}; leave dtype unset")
    elif problem:
        warn(f"{problem}; leave dtype unset")
    engine, schema, graph = model.engine, model.schema, _Graph(dtype)
    width, outputs = len(schema.names), len(engine.forest.base)
    inputs = [graph.matrix("X", width)] if form == "matrix" else _join_columns(graph, model)
    inputs += [graph.matrix("offset", outputs)] * engine.needs_offsets
    cells = graph.table
    if not np.isnan(schema.missing):
        missing = [schema.missing if kind is Kind.NUMBER else np.nan for kind in schema.kinds]
        is_missing = graph.apply("Equal", cells, graph.constant(missing))
        cells = graph.apply("Where", is_missing, graph.constant(np.nan), cells)
    if parts := [x for each in schema.derived for x in _derived(graph, schema, each, cells)]:
        cells = graph.table = graph.apply("Concat", cells, *parts, axis=1)
    sums = _linear(graph, model, cells) if engine.is_linear else _trees(graph, model, cells)
    sums = graph.apply("Add", sums, "offset") if engine.needs_offsets else sums
    _respond(
        graph,
        engine.link,
        graph.apply("Add", sums, graph.constant(engine.forest.base), name="margin"),
        outputs,
    )

    result = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "gradwood",
            inputs,
            [graph.matrix("margin", outputs), graph.matrix("response", outputs)],
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_ML, 4)],
        ir_version=9,
        producer_name="gradwood",
        producer_version=_core.version,
    )
    metadata = {
        "features": schema.names,
        "categories": {schema.names[i]: x.values.tolist() for i, x in schema.categories.items()},
        "classes": None if model.classes is None else model.classes.values().tolist(),
    }
    helper.set_model_props(result, {key: json.dumps(value) for key, value in metadata.items()})
    return bytes(result.SerializeToString())


def _join_columns(graph: _Graph, model: ModelData) -> list[Any]:
    """Makes the graph's table of an input for each column, and returns those."""
    schema, inputs, columns = model.schema, [], []
    taken = {"", "margin", "response", *["offset"] * model.engine.needs_offsets}
    for feature, name in enumerate(schema.names):
        if name in taken:
            raise ValueError(
                f"the graph cannot have an input named {name!r}; rename that column and train "
                "again, or leave inputs unset"
            )
        categories = schema.categories.get(feature)
        is_text = categories is not None and categories.is_text()
        inputs.append(graph.matrix(name, 1, is_text=is_text or schema.kinds[feature] is Kind.TEXT))
        if schema.kinds[feature] is Kind.TEXT:  # of which nothing is derived
            name = graph.codes(name, [""])
        elif categories is not None and is_text:
            name = graph.codes(name, categories.values.tolist())
        columns.append(name)
    graph.table = graph.apply("Concat", *columns, axis=1)
    return inputs


def _derived(graph: _Graph, schema: Schema, derived: Derived, cells: str) -> list[str]:
    if isinstance(recipe := derived.recipe, _core.Calendar):
        return calendar_columns(graph, graph.columns(cells, [derived.source]), recipe)
    assert isinstance(recipe, _core.Pair)
    return [pair_column(graph, schema, derived.source, recipe, cells)]


def _has_close_categories(schema: Schema) -> bool:
    """Or whole ones that float32 would round, and so confuse with unknown ones."""
    numeric = (x.values for x in schema.categories.values() if not x.is_text())
    return any(
        abs(x).max(initial=0) > 2**24 or len(np.unique(x.astype(np.float32))) < len(x)
        for x in numeric
    )


def _trees(graph: _Graph, model: ModelData, cells: str) -> str:
    schema, forest = model.schema.wide, model.engine.forest
    trees, outputs = list(scalar_trees_of(forest)), len(forest.base)
    if not trees:
        raise ValueError("the model has no trees to export")
    lookups, thresholds = Lookups(trees, schema), [tree.threshold for tree in trees]
    if graph.dtype == np.float32:
        thresholds = [np.where(each == -np.inf, each, narrowed(each)) for each in thresholds]
    attributes: dict[str, Any] = tree_attributes(trees, thresholds, lookups, outputs)
    for name in ("nodes_values", "target_weights"):
        values = np.array(attributes.pop(name), np.float64)
        if graph.dtype == np.float32:
            attributes[name] = values.tolist()
        else:
            attributes[f"{name}_as_tensor"] = graph.tensor(values)
    added = [
        graph.look_up(schema, feature, numbers, np.nan) for feature, numbers in lookups.columns
    ]
    cells = graph.apply("Concat", cells, *added, axis=1) if added else cells
    parts = graph.apply(
        "TreeEnsembleRegressor", cells, domain=_ML, n_targets=2 * outputs, **attributes
    )
    parts = graph.apply("Cast", parts, to=graph.type)
    return graph.apply(
        "Add", *(graph.columns(parts, half) for half in np.arange(2 * outputs).reshape(2, -1))
    )


def _linear(graph: _Graph, model: ModelData, cells: str) -> str:
    schema, width = model.schema, len(model.schema.names)
    terms = model.engine.coefficients().reshape(len(model.engine.forest.base), -1).T
    is_ordered = np.array([[i not in schema.categories] for i in range(width)])
    slopes, of_missing, rest = np.split(terms, [width, 2 * width])
    is_missing = graph.apply("IsNaN", cells)
    parts = [
        graph.apply(
            "MatMul",
            graph.apply("Where", is_missing, graph.constant(0), cells),
            graph.constant(slopes * is_ordered),
        ),
        graph.apply(
            "MatMul",
            graph.apply("Cast", is_missing, to=graph.type),
            graph.constant(of_missing * is_ordered),
        ),
    ]
    for feature, categories in sorted(schema.categories.items()):
        own, rest = np.split(rest, [len(categories)])
        columns = (
            graph.look_up(schema, feature, *pair)
            for pair in zip(own.T, of_missing[feature], strict=True)
        )
        parts.append(graph.apply("Concat", *columns, axis=1))
    return graph.apply("Sum", *parts)


def _respond(graph: _Graph, link: Link, margin: str, outputs: int) -> None:
    if link is Link.SORTED:
        graph.apply(
            "TopK",
            margin,
            graph.constant([outputs], np.int64),
            largest=0,
            name="response",
            results=2,
        )
    elif link is Link.MEAN_AND_SPREAD:
        mean, log = (graph.columns(margin, [output]) for output in range(2))
        graph.apply("Concat", mean, graph.apply("Exp", log), axis=1, name="response")
    elif link is Link.SHARES:
        graph.apply("Clip", margin, graph.constant(0), graph.constant(1), name="response")
    elif link is Link.LOGIT:  # ONNX Runtime's own Sigmoid is coarse for small probabilities
        odds_against = graph.apply("Exp", graph.apply("Neg", margin))
        graph.apply(
            "Reciprocal", graph.apply("Add", odds_against, graph.constant(1)), name="response"
        )
    else:
        operator = {Link.IDENTITY: "Identity", Link.SOFTMAX: "Softmax", Link.LOG: "Exp"}[link]
        graph.apply(operator, margin, name="response")
