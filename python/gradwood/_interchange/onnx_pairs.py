"""The feature of two columns in ONNX's arithmetic, as in cpp/derive/pair.cpp."""

from typing import Any

import numpy as np
from onnx import TensorProto

from gradwood import _core
from gradwood._core import PairOperation
from gradwood._table.schema import Schema

_OPERATORS = {PairOperation.DIFFERENCE: "Sub", PairOperation.RATIO: "Div"}


def pair_column(graph: Any, schema: Schema, source: int, pair: _core.Pair, cells: str) -> str:
    operation, other, factor, firsts, seconds = pair.fields()
    if operation is PairOperation.CATEGORIES:
        step = len(schema.categories[other])
        first = graph.look_up(
            schema, source, step * np.arange(len(schema.categories[source])), np.nan
        )
        second = graph.look_up(schema, other, np.arange(step), np.nan)
        pairs = enumerate(zip(firsts, seconds, strict=True))
        codes = {a * step + b: code for code, (a, b) in pairs if min(a, b) >= 0}
        return str(graph.mapped(graph.apply("Add", first, second), codes, codes.values(), np.nan))
    first, second = (graph.columns(cells, [column]) for column in (source, other))
    if operation is PairOperation.DIFFERENCE:
        second = graph.apply("Mul", graph.constant(factor), second)
    exact = graph.apply(_OPERATORS.get(operation, "Mul"), first, second)
    rounded = graph.apply("Cast", graph.apply("Cast", exact, to=TensorProto.FLOAT), to=graph.type)
    return str(graph.apply("Where", graph.apply("IsInf", rounded), graph.constant(np.nan), rounded))
