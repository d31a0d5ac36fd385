"""A forest as the attributes of ONNX's TreeEnsembleRegressor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gradwood._model.trees import Tree
from gradwood._table.schema import Schema
from gradwood._types import Array

_MOST_COMPARED = 32

# What the operator calls each field of a node, and of a leaf's part of a target.
_NODE_FIELDS = (
    "treeids",
    "nodeids",
    "modes",
    "featureids",
    "values",
    "truenodeids",
    "falsenodeids",
    "missing_value_tracks_true",
)
_TARGET_FIELDS = ("treeids", "nodeids", "ids", "weights")


class Lookups:
    """Columns to append to the input, which each map one feature's categories to numbers.

    A small set of categories is a chain of tests for equality. Large ones mostly lie each within
    the next, and then one column of ranks makes them all thresholds.
    """

    def __init__(self, trees: Sequence[Tree], schema: Schema) -> None:
        self._width = len(schema.names)
        self.columns: list[tuple[int, Array]] = []  # the feature, and a number for each category
        self.of_codes = {i: self._add(i, np.arange(len(x))) for i, x in schema.categories.items()}
        self.thresholds: dict[Any, tuple[int, float]] = {}
        large = {
            tree.set_key(node): tree.codes(node)
            for tree in trees
            for node in np.flatnonzero(tree.category_count > _MOST_COMPARED).tolist()
            if tree.feature[node] in schema.categories
        }
        # For each feature: each of its columns, with the largest set that it serves so far.
        chains: dict[int, list[tuple[int, Array]]] = defaultdict(list)
        for key, codes in sorted(large.items(), key=lambda item: len(item[1])):
            feature, own = key[0], chains[key[0]]
            is_in = np.zeros(len(schema.categories[feature]), bool)
            is_in[codes] = True
            index = next((i for i, (_, end) in enumerate(own) if is_in[end].all()), len(own))
            column = (
                own[index][0]
                if index < len(own)
                else self._add(feature, np.full(len(is_in), len(is_in) + 1))
            )
            own[index : index + 1] = [(column, codes)]
            ranks = self.columns[column - self._width][1]
            ranks[codes] = np.minimum(ranks[codes], len(codes))
            self.thresholds[key] = column, len(codes) + 1

    def _add(self, feature: int, numbers: Array) -> int:
        self.columns.append((feature, numbers))
        return self._width + len(self.columns) - 1


def tree_attributes(
    trees: Sequence[Tree], thresholds: Sequence[Array], lookups: Lookups, outputs: int
) -> dict[str, list[Any]]:
    """The operator's sums are float32. So each output has two targets: one for coarse parts of the
    values, which add up without rounding, and after all those, one for the small rests."""
    reach = sum(abs(tree.value).max() for tree in trees)
    unit = 2.0 ** (np.frexp(reach)[1] - 23)
    nodes, targets = [], []
    for index, tree in enumerate(trees):
        nodes += [(index, *node) for node in _nodes(tree, thresholds[index], lookups)]
        for leaf in np.flatnonzero(tree.left == 0).tolist():
            value = float(tree.value[leaf])
            coarse = round(value / unit) * unit
            targets.append((index, leaf, tree.output, coarse))
            targets.append((index, leaf, outputs + tree.output, value - coarse))
    nodes.sort()
    return _by_field("nodes", _NODE_FIELDS, nodes) | _by_field("target", _TARGET_FIELDS, targets)


def _nodes(tree: Tree, thresholds: Array, lookups: Lookups) -> Iterator[tuple[Any, ...]]:
    """Each with the `_NODE_FIELDS` after the first."""
    spare = len(tree.left)  # the next free number, for the nodes of a chain
    fields = (
        tree.left,
        tree.feature,
        thresholds,
        tree.missing_left.astype(int),  # protobuf takes no truth values for integers
        tree.category_count,
    )
    rows = zip(*(field.tolist() for field in fields), strict=True)
    for node, (left, feature, threshold, missing_left, count) in enumerate(rows):
        column = lookups.of_codes.get(feature, feature)
        if left == 0:
            yield node, "LEAF", 0, 0.0, 0, 0, 0
        elif count == 0 or tree.set_key(node) in lookups.thresholds:
            if count:
                column, threshold = lookups.thresholds[tree.set_key(node)]
            yield node, "BRANCH_LT", column, threshold, left, left + 1, missing_left
        else:
            chain = [node, *range(spare, spare + count - 1), left + 1]
            spare += count - 1
            for step, code in enumerate(tree.codes(node).tolist()):
                yield chain[step], "BRANCH_EQ", column, code, left, chain[step + 1], missing_left


def _by_field(
    prefix: str, names: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> dict[str, list[Any]]:
    return {f"{prefix}_{name}": [row[i] for row in rows] for i, name in enumerate(names)}
