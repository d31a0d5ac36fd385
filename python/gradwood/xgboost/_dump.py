"""A booster as XGBoost shows it: its trees, leaves, importances and configuration."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gradwood._api.model import Model, data_of
from gradwood._interchange.xgboost_export import document_of, node_numbers
from gradwood._model.data import ModelData
from gradwood._model.trees import scalar_trees_of
from gradwood._types import Array, FilePath
from gradwood.xgboost import _metrics, _params
from gradwood.xgboost._errors import Lacking, XGBoostError, as_xgboost_error

Features: TypeAlias = Sequence[tuple[str, str]]  # their names and types


def read_feature_map(path: FilePath) -> Features:
    """Its lines have a number, a name and a type."""
    with as_xgboost_error():
        lines = [x.split() for x in Path(path).read_text("utf-8-sig").splitlines() if x.strip()]
    if any(len(each) < 3 or each[0] != str(index) for index, each in enumerate(lines)):
        raise XGBoostError(
            "each line of fmap needs the feature's number, from 0, its name and type"
        )
    return [(" ".join(each[1:-1]), each[-1]) for each in lines]


def nodes_of(model: ModelData, names: Features) -> list[list[dict[str, Any]]]:
    """For each tree, each node as in XGBoost's JSON dump, but without its children."""
    booster = document_of(model)["learner"]["gradient_booster"]["model"]
    return [_nodes(tree, names) for tree in booster["trees"]]


def _nodes(tree: dict[str, Any], names: Features) -> list[dict[str, Any]]:
    sets = dict(
        zip(
            tree["categories_nodes"],
            np.split(tree["categories"], tree["categories_segments"][1:]),
            strict=False,
        )
    )
    nodes: list[dict[str, Any]] = []
    for node, left in enumerate(tree["left_children"].tolist()):
        number, gain, cover = (
            float(f"{tree[name][node]:.9g}")
            for name in ("split_conditions", "loss_changes", "sum_hessian")
        )
        if left < 0:
            nodes.append({"nodeid": node, "leaf": number, "cover": cover})
            continue
        (name, kind), is_set = names[tree["split_indices"][node]], node in sets
        test = sets[node].tolist() if is_set else math.ceil(number) if kind == "int" else number
        missing = left + (not tree["default_left"][node])
        sides = {"split_condition": test, "yes": left + is_set, "no": left + (not is_set)}
        if kind == "i" and not is_set:  # an indicator, which is either present or missing
            sides = {"yes": 2 * left + 1 - missing, "no": missing}
        else:
            sides["missing"] = missing
        nodes.append({"nodeid": node, "split": name, **sides, "gain": gain, "cover": cover})
    return nodes


def dump(nodes: list[dict[str, Any]], with_stats: bool, form: str) -> str:
    def nested(index: int, depth: int) -> dict[str, Any]:
        node = {k: v for k, v in nodes[index].items() if with_stats or k not in ("gain", "cover")}
        if "leaf" in node:
            return node
        return node | {
            "depth": depth,
            "children": [nested(i, depth + 1) for i in sorted((node["yes"], node["no"]))],
        }

    def lines(node: dict[str, Any], depth: int) -> str:
        if "leaf" in node:
            text = f"leaf={node['leaf']:.9g}"
        else:
            sides = (f"{side}={node[side]}" for side in ("yes", "no", "missing") if side in node)
            text = f"[{_escaped(question(node))}] {','.join(sides)}"
        stats = "".join(f",{name}={node[name]:.9g}" for name in ("gain", "cover") if name in node)
        return (
            "\t" * depth
            + f"{node['nodeid']}:{text}{stats}\n"
            + "".join(lines(child, depth + 1) for child in node.get("children", ()))
        )

    if form == "dot":
        return dot(nodes, with_stats)
    if form not in ("text", "json"):
        raise Lacking(f"dump_format={form!r}")
    try:
        return lines(nested(0, 0), 0) if form == "text" else json.dumps(nested(0, 0))
    except RecursionError:
        raise ValueError("a tree is too deep for a nested dump; use trees_to_dataframe") from None


def dot(
    nodes: list[dict[str, Any]],
    with_stats: bool,
    *,
    colours: Sequence[str] = ("#0000FF", "#FF0000"),
    of_splits: Mapping[str, Any] | None = None,
    of_leaves: Mapping[str, Any] | None = None,
    of_graph: Mapping[str, Any] | None = None,
) -> str:
    """In Graphviz's language."""

    def attributes(values: Mapping[str, Any]) -> str:
        return " ".join(f'{name}="{_escaped(str(value))}"' for name, value in values.items())

    lines = [f"graph [ {attributes({'rankdir': 'TB', **(of_graph or {})})} ]"]
    for node in nodes:
        label = f"leaf={node['leaf']:.9g}" if "leaf" in node else question(node)
        label += "".join(
            f"\n{x}={node[x]:.9g}" for x in ("gain", "cover") if with_stats and x in node
        )
        own = (of_leaves if "leaf" in node else of_splits) or {}
        lines.append(f"{node['nodeid']} [ {attributes({'label': label, **own})} ]")
        for side, colour in zip(("yes", "no") * ("yes" in node), colours, strict=False):
            label = side + ", missing" * (node[side] == node.get("missing", node["no"]))
            edge = attributes({"label": label, "color": colour})
            lines.append(f"{node['nodeid']} -> {node[side]} [ {edge} ]")
    return "digraph {\n" + "".join(f"    {line}\n" for line in lines) + "}"


def question(node: dict[str, Any]) -> str:
    if (test := node.get("split_condition")) is None:
        return str(node["split"])
    if isinstance(test, list):
        return f"{node['split']}:{{{','.join(map(str, test))}}}"
    return f"{node['split']}<{test:.9g}"


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def threshold_histogram(trees: list[list[dict[str, Any]]], feature: str, bins: int | None) -> Array:
    """The upper edge and the count of each bin that has any."""
    tests = [
        x.get("split_condition") for nodes in trees for x in nodes if x.get("split") == feature
    ]
    if any(isinstance(test, list) for test in tests):
        raise XGBoostError(f"{feature!r} is categorical, and so doesn't have thresholds")
    thresholds = [test for test in tests if test is not None]
    distinct = len(set(thresholds))
    counts, edges = np.histogram(thresholds, max(min(distinct, bins or distinct), 1))
    return np.column_stack([edges[1:], counts])[counts > 0]


def frame_of(model: ModelData, names: Features) -> Any:
    import pandas as pd

    outputs = [tree.output for tree in scalar_trees_of(model.engine.forest)]

    def row(tree: int, node: dict[str, Any]) -> dict[str, Any]:
        test = node.get("split_condition", np.nan)
        is_set = isinstance(test, list)
        sides = ("yes", "no", "missing")
        node = {"missing": node["no"]} | node if "no" in node else node
        return {
            "Tree": tree,
            "Target": outputs[tree],
            "Node": node["nodeid"],
            "ID": f"{tree}-{node['nodeid']}",
            "Feature": node.get("split", "Leaf"),
            "Split": np.nan if is_set else test,
            **{side.title(): f"{tree}-{node[side]}" if side in node else np.nan for side in sides},
            "Gain": node.get("gain", node.get("leaf")),
            "Cover": node["cover"],
            "Category": test if is_set else None,
        }

    return pd.DataFrame(
        row(tree, node) for tree, nodes in enumerate(nodes_of(model, names)) for node in nodes
    )


def configuration(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, in the sections where scripts look for them."""
    texts = {
        name: f"{value:.9g}" if isinstance(value, float) else str(value)
        for name, value in settings.items()
        if value is not None
    }
    texts |= {alias: texts[name] for alias, name in _params.ALIASES.items()}
    booster = {
        "name": "gbtree",
        "gbtree_model_param": texts,
        "gbtree_train_param": texts,
        "tree_train_param": texts,
    }
    noise = {name: text for name, text in texts.items() if name.startswith("aft_")}
    of_metrics: dict[str, Any] = {"aft-nloglik": {"aft_loss_param": noise}}
    return {
        "generic_param": texts | {"device": "cpu"},
        "gradient_booster": booster,
        "learner_train_param": texts | {"booster": "gbtree"},
        "metrics": [
            {"name": name} | of_metrics.get(name, {}) for name in _metrics.names_of(settings)
        ],
        "objective": {"name": texts["objective"]},
    }


def importances(model: Model) -> dict[str, Array]:
    """Of each type, for each feature."""
    counts, gains, covers = (
        np.array(list(model.importance(kind).values())) for kind in ("count", "gain", "cover")
    )
    means = {"gain": 2 * gains / counts.clip(1), "cover": covers / counts.clip(1)}
    return {"weight": counts, "total_gain": 2 * gains, "total_cover": covers} | means


def leaves(model: Model, source: Any, rounds: int, n_jobs: int | None, strict_shape: bool) -> Array:
    """By the numbers that they have in the dump."""
    leaves = model.predict(source, "leaf", rounds=rounds, n_jobs=n_jobs)
    for column, order in zip(leaves.T, node_numbers(data_of(model)), strict=False):
        column[:] = order[column]
    if strict_shape:
        forest = data_of(model).engine.forest
        if leaves.shape[1] != rounds * forest.head(1).n_trees:
            raise XGBoostError("strict_shape needs as many trees in every round; leave it unset")
        return leaves.reshape(len(leaves), rounds, len(forest.base), -1)
    return leaves[:, 0] if leaves.shape[1] == 1 else leaves
