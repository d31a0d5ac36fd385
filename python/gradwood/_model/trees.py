"""One tree as arrays, to read it out of a forest or to add it to one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._types import Array


@dataclass(frozen=True)
class Tree:
    """The fields of cpp/model/tree.h, with one entry for each node."""

    output: int
    round: int
    left: Array  # 0 in a leaf; the right child is the next node
    feature: Array
    threshold: Array
    missing_left: Array
    value: Array
    cover: Array
    gain: Array
    first_category: Array
    category_count: Array
    categories: Array
    all_values: Array  # empty, unless the tree adds to every output

    @classmethod
    def of(cls, forest: _core.Forest, index: int) -> Tree:
        return cls(**forest.tree(index))

    def add_to(self, forest: _core.Forest) -> None:
        forest.add_tree(vars(self))

    def codes(self, node: int) -> Array:
        """The categories that go left."""
        return self.categories[self.first_category[node] :][: self.category_count[node]]

    def set_key(self, node: int) -> tuple[int, int, int]:
        """Equal for splits that share their categories, while their forest lives."""
        codes = self.codes(node)
        return int(self.feature[node]), codes.ctypes.data, len(codes)

    def nodes(self) -> list[dict[str, Any]]:
        names = ("value", "cover", "gain", "left", "feature", "threshold", "missing_left")
        columns = {name: getattr(self, name).tolist() for name in names}
        columns["all_values"] = self.all_values.reshape(len(self.left), -1).tolist()
        columns["categories"] = [self.codes(node).tolist() for node in range(len(self.left))]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def trees_of(forest: _core.Forest) -> Iterator[Tree]:
    return (Tree.of(forest, index) for index in range(forest.n_trees))


def scalar_trees_of(forest: _core.Forest) -> Iterator[Tree]:
    """With a tree for each output in place of one that adds to them all."""
    for tree in trees_of(forest):
        if not len(tree.all_values):
            yield tree
        for output, values in enumerate(tree.all_values.reshape(len(tree.left), -1).T):
            yield replace(tree, output=output, value=values, all_values=np.zeros(0))
