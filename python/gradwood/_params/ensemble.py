"""The boosters of an ensemble, which the parameter `mixture` lists."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

from gradwood._params.rules import OneOf, Real, Rule, Whole

WHOLE_WEIGHT = 32  # a booster's weight is a whole number of 32nds
VECTOR_TREES = 3  # in a round, one after another, if each serves all the outputs
_SHARE = Real(0, 1, "(]")
_FIELDS = {"weight": _SHARE, "pace": _SHARE}
_SETTINGS = {
    "max_depth": Whole(1, 16),
    "reg_lambda": Real(0),
    "min_child_weight": Real(0),
    "subsample": _SHARE,
    "colsample_bynode": _SHARE,
    "uses_pairs": OneOf(True, False),
    "additive_penalty": Real(1e-3, 1e6),
}


@dataclass(frozen=True)
class TreeType:
    """What a booster changes about the parameters. Users know it as a "shape"."""

    seed_key: int  # for its own random draws
    max_depth: int | None = None  # which only ever lowers the parameter
    tree_columns: float = 1  # a factor on colsample_bytree
    node_columns: float = 1  # and on colsample_bynode
    is_symmetric: bool = False
    random_cuts: int = 0
    smoothing: float = 0.0
    has_vector_leaves: bool = False
    sees_all_rows: bool = False
    # It sees every column at every node. Among its like, it also takes categories as they are.
    sees_all_columns: bool = False


TREE_TYPES = {
    "deep": TreeType(1, tree_columns=0.7, smoothing=100.0),
    "shallow": TreeType(2, max_depth=4, node_columns=0.4, smoothing=10.0),
    "symmetric": TreeType(3, max_depth=6, is_symmetric=True, smoothing=10.0),
    "coarse": TreeType(4, max_depth=6, is_symmetric=True, random_cuts=2),
    "random": TreeType(5, node_columns=0.4, random_cuts=1),
    "plain": TreeType(6, max_depth=6, sees_all_rows=True, sees_all_columns=True),
    "small": TreeType(7, max_depth=2, sees_all_columns=True),
    "vector": TreeType(8, max_depth=6, smoothing=100.0, has_vector_leaves=True),
    "vector_shallow": TreeType(9, 4, node_columns=0.4, smoothing=30.0, has_vector_leaves=True),
    "vector_symmetric": TreeType(10, 6, is_symmetric=True, smoothing=10.0, has_vector_leaves=True),
    "vector_coarse": TreeType(12, 6, is_symmetric=True, random_cuts=2, has_vector_leaves=True),
    "medium": TreeType(11, max_depth=6, node_columns=0.7, random_cuts=5, smoothing=30.0),
}


@dataclass(frozen=True)
class Member:
    """One booster."""

    shape: str  # among TREE_TYPES
    weight: float = 1.0
    pace: float = 1.0  # a factor on the learning rate
    settings: tuple[tuple[str, Any], ...] = ()  # in place of the fit's and the type's, by name

    @classmethod
    def of(cls, shape: str, weight: float = 1.0, pace: float = 1.0, **settings: Any) -> Self:
        return cls(shape, weight, pace, tuple(sorted(settings.items())))

    def having(self, **settings: Any) -> Self:
        return self.of(self.shape, self.weight, self.pace, **dict(self.settings) | settings)

    def without(self, setting: str) -> Self:
        return replace(self, settings=tuple(x for x in self.settings if x[0] != setting))

    def as_dict(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "weight": self.weight,
            "pace": self.pace,
            **dict(self.settings),
        }

    @property
    def additive_penalty(self) -> float | None:
        """Of the additive model that it starts from, if it does."""
        return dict(self.settings).get("additive_penalty")

    @property
    def tree_type(self) -> TreeType:
        return TREE_TYPES[self.shape]


Members: TypeAlias = tuple[Member, ...] | None  # None is one textbook booster


def sees_all_columns(ensemble: Members) -> bool:
    return ensemble is not None and all(each.tree_type.sees_all_columns for each in ensemble)


def has_vector_leaves(ensemble: Members) -> bool:
    return any(each.tree_type.has_vector_leaves for each in ensemble or ())


def Mixture() -> Rule:
    def is_member(each: Any) -> bool:
        rules = _FIELDS | _SETTINGS
        return (
            isinstance(each, Mapping)
            and {"shape", *_FIELDS} <= set(each) <= {"shape", *rules}
            and each["shape"] in [*TREE_TYPES]
            and all(rule.accepts(each[name]) for name, rule in rules.items() if name in each)
        )

    def accepts(value: Any) -> bool:
        if not isinstance(value, list | tuple) or not all(map(is_member, value)):
            return False
        parts = [each["weight"] * WHOLE_WEIGHT for each in value]
        return sum(parts) == WHOLE_WEIGHT and all(part == int(part) for part in parts)

    description = (
        "a list such as [{'shape': 'deep', 'weight': 1.0, 'pace': 1.0}]. A shape is one of "
        f"{', '.join(map(repr, TREE_TYPES))}. The weights are multiples of 1/32 that add up "
        "to 1, and a pace is above 0 and at most 1. Each needs those three, and may have its own "
        f"{', '.join(_SETTINGS)} (from 0.001)"
    )
    return Rule(description, accepts)
