"""How one tree grows: the parameters as the engine takes them."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from gradwood import _core
from gradwood._params.ensemble import VECTOR_TREES, WHOLE_WEIGHT, Member
from gradwood._params.resolved import BoostParams, TreeParams
from gradwood._params.rules import BadParameter


@dataclass(frozen=True, kw_only=True)
class Growth:
    """The fields of cpp/grow/tree_params.h."""

    tree_method: str
    is_proposal_local: bool
    sketch_eps: float
    max_depth: int | None
    max_leaves: int | None
    prunes_first: bool
    leaf_penalty: float
    min_child_weight: float
    min_samples_leaf: int
    subsample: float
    colsample_bytree: float
    colsample_bylevel: float
    colsample_bynode: float
    directions: Sequence[int]
    interactions: Sequence[Sequence[int]]
    feature_outputs: Sequence[tuple[int, int]]
    feature_weights: Sequence[float] = ()
    best_first: bool = True
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    max_delta_step: float = 0.0
    balances_totals: bool = False
    is_symmetric: bool = False
    random_cuts: int = 0
    smoothing: float = 0.0
    vector_trees: int = 0
    has_short_numbers: bool = False
    tolerates_rounding: bool = False
    most_listed: int = 32
    light_category: float = 10.0
    one_hot_below: int = 0
    parallel_trees: int = 1
    is_left_to_right: bool = False
    explains_as_xgboost: bool = False
    probe: _core.ScanProbe | None = None


@dataclass(frozen=True)
class Constraints:
    """By the engine's features. Each is empty if it constrains nothing."""

    directions: Sequence[int]
    interactions: Sequence[Sequence[int]]
    feature_outputs: Sequence[tuple[int, int]] = ()
    is_of_pair: Sequence[bool] = ()  # of columns, which a booster may go without


def without_features(
    feature_outputs: Sequence[tuple[int, int]], is_unused: Sequence[bool]
) -> Sequence[tuple[int, int]]:
    """With no output's trees testing those."""
    if not any(is_unused):
        return feature_outputs
    users = feature_outputs or [(0, sys.maxsize)] * len(is_unused)
    return [(0, 0) if unused else each for each, unused in zip(users, is_unused, strict=True)]


@dataclass(frozen=True)
class BoosterSpec:
    """As `Ensemble::Member` in cpp/train/ensemble.h."""

    tree: Growth
    weight: int = WHOLE_WEIGHT
    seed_key: int = 0
    first_trees: _core.Forest = field(default_factory=lambda: _core.Forest([]))


def growth_of(params: TreeParams, constraints: Constraints) -> Growth:
    """What boosted trees and random forests share."""
    return Growth(
        tree_method=params.tree_method,
        is_proposal_local=params.proposal == "local",
        sketch_eps=params.sketch_eps if params.tree_method == "approx" else 0.0,
        max_depth=params.max_depth,
        max_leaves=params.max_leaves,
        prunes_first=params.pruning == "pre",
        leaf_penalty=params.leaf_penalty or 0.0,
        min_child_weight=params.min_child_weight or 0.0,
        min_samples_leaf=params.min_samples_leaf,
        subsample=params.subsample,
        colsample_bytree=params.colsample_bytree,
        colsample_bylevel=params.colsample_bylevel,
        colsample_bynode=params.colsample_bynode,
        directions=constraints.directions,
        interactions=constraints.interactions,
        feature_outputs=constraints.feature_outputs,
    )


def boosters_of(
    params: BoostParams,
    constraints: Constraints,
    additive_model: Callable[[Growth, float], _core.Forest],
) -> list[BoosterSpec]:
    tree = replace(
        growth_of(params, constraints),
        best_first=params.grow_policy == "lossguide",
        reg_lambda=params.reg_lambda or 0.0,
        reg_alpha=params.reg_alpha or 0.0,
        max_delta_step=params.max_delta_step or 0.0,
        balances_totals=params.balance_totals,
    )
    if (xgboost := params.as_xgboost) is not None:
        tree = replace(
            tree,
            parallel_trees=xgboost.num_parallel_tree,
            most_listed=xgboost.max_cat_threshold,
            one_hot_below=xgboost.max_cat_to_onehot,
            feature_weights=xgboost.feature_weights,
            light_category=0.0,
            is_left_to_right=True,
            explains_as_xgboost=True,
        )
    members = params.mixture or ()
    shapes = [each.shape for each in members]
    boosters = [
        _booster(tree, each, shapes[:i].count(each.shape), constraints.is_of_pair)
        for i, each in enumerate(members)
    ]
    for i, member in enumerate(members):
        if member.additive_penalty and params.allows_additive_start:
            own = replace(tree, feature_outputs=boosters[i].tree.feature_outputs)
            boosters[i] = replace(
                boosters[i], first_trees=additive_model(own, member.additive_penalty)
            )
    return boosters or [BoosterSpec(tree)]


def _booster(tree: Growth, member: Member, repeats: int, is_of_pair: Sequence[bool]) -> BoosterSpec:
    """A type that is listed again gets other random draws."""
    kind = member.tree_type
    lacks_bins = (kind.is_symmetric or kind.random_cuts) and tree.tree_method != "hist"
    if lacks_bins or (kind.is_symmetric and tree.max_leaves is not None):
        raise BadParameter(
            f"mixture has the shape {member.shape!r}, which cannot follow this tree_method or "
            "max_leaves; leave mixture unset"
        )
    tree = replace(
        tree,
        max_depth=min(filter(None, (tree.max_depth, kind.max_depth)), default=None),
        subsample=1.0 if kind.sees_all_rows else tree.subsample,
        colsample_bytree=tree.colsample_bytree * kind.tree_columns,
        colsample_bylevel=1.0 if kind.sees_all_columns else tree.colsample_bylevel,
        colsample_bynode=tree.colsample_bynode * kind.node_columns,
        is_symmetric=kind.is_symmetric,
        random_cuts=kind.random_cuts,
        smoothing=kind.smoothing,
        vector_trees=VECTOR_TREES * kind.has_vector_leaves,
        has_short_numbers=True,
        tolerates_rounding=not kind.sees_all_rows,  # far less noise than sampling adds
    )
    settings = dict(member.settings)
    settings.pop("additive_penalty", None)
    if not settings.pop("uses_pairs", True):
        settings["feature_outputs"] = without_features(tree.feature_outputs, is_of_pair)
    tree = replace(tree, **settings)
    return BoosterSpec(tree, int(member.weight * WHOLE_WEIGHT), kind.seed_key + 100 * repeats)
