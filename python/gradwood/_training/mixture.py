"""The boosters of a mixture: their shapes, and the parameter that lists them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gradwood._training.rules import BadParameter, Real, Rule

PARTS = 32  # weights are whole numbers of these

# What each adds to the parameters. A depth only ever lowers max_depth.
SHAPES: dict[str, dict[str, Any]] = {
    "deep": {"_smoothing": 100.0, "_columns": 0.7},
    "shallow": {"max_depth": 4, "_smoothing": 10.0, "_node_columns": 0.4},
    "symmetric": {"max_depth": 6, "_symmetric": True, "_smoothing": 10.0},
    "coarse": {"max_depth": 6, "_symmetric": True, "_random_cuts": 2},
    "random": {"_random_cuts": 1, "_node_columns": 0.4},
}
# These see every column at every node. By themselves, they also take categories as they are.
UNSAMPLED: dict[str, dict[str, Any]] = {
    "plain": {"max_depth": 6, "subsample": 1.0, "colsample_bylevel": 1.0},
    "small": {"max_depth": 2, "colsample_bylevel": 1.0},
}


def is_unsampled(mixture: Any) -> bool:
    return mixture is not None and all(each["shape"] in UNSAMPLED for each in mixture)


class Members(Rule):
    def accepts(self, value: Any) -> bool:
        def is_member(each: Any) -> bool:
            is_whole = isinstance(each, Mapping) and set(each) == {"shape", "weight", "pace"}
            shares = [each["weight"], each["pace"]] if is_whole else []
            return (
                is_whole
                and each["shape"] in [*SHAPES, *UNSAMPLED]
                and all(map(Real(0, 1, "(]").accepts, shares))
            )

        if not isinstance(value, list | tuple) or not all(map(is_member, value)):
            return False
        parts = [each["weight"] * PARTS for each in value]
        return sum(parts) == PARTS and all(part == int(part) for part in parts)

    def __str__(self) -> str:
        shapes = ", ".join(map(repr, SHAPES | UNSAMPLED))
        return (
            f"a list of dicts of a shape ({shapes}), a pace up to 1, and a weight, in 32nds "
            "that add up to 1"
        )


def members_of(params: dict[str, Any]) -> list[dict[str, Any]]:
    """Each booster's parameters, as the engine takes them."""
    if params["mixture"] is None:
        return [params | {"_weight": PARTS, "_pace": 1.0, "_salt": 0}]
    members, shapes = [], SHAPES | UNSAMPLED
    for each in params["mixture"]:
        shape = shapes[each["shape"]]
        needs_bins = "_symmetric" in shape or "_random_cuts" in shape
        lacks_bins = needs_bins and params["tree_method"] != "hist"
        if lacks_bins or ("_symmetric" in shape and params["max_leaves"] is not None):
            raise BadParameter(
                f"mixture has the shape {each['shape']!r}, which cannot follow this tree_method or "
                "max_leaves; leave mixture unset"
            )
        depths = [depth for depth in (params["max_depth"], shape.get("max_depth")) if depth]
        own = {
            "max_depth": min(depths, default=None),
            "colsample_bytree": params["colsample_bytree"] * shape.get("_columns", 1),
            "colsample_bynode": params["colsample_bynode"] * shape.get("_node_columns", 1),
            "_tolerates_rounding": each["shape"] != "plain",  # far less noise than sampling adds
            "_weight": int(each["weight"] * PARTS),
            "_pace": each["pace"],
            "_salt": 1 + list(shapes).index(each["shape"]),
        }
        members.append(params | shape | own)
    return members
