"""A booster as XGBoost shows it: its trees, leaves, importances and configuration."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gradwood._api.model import Model, data_of
from gradwood._interchange.xgboost_export import document_of, node_numbers
from gradwood._model.data import ModelData
from gradwood._model.trees import scalar_trees_of
from gradwood._types import Array
from gradwood.xgboost import _metrics, _params
from gradwood.xgboost._errors import Lacking


def nodes_of(model: ModelData, names: Sequence[str]) -> list[list[dict[str, Any]]]:
    """For each tree, each node as in XGBoost's JSON dump, but without its children."""
    booster = document_of(model)["learner"]["gradient_booster"]["model"]
    return [_nodes(tree, names) for tree in booster["trees"]]


def _nodes(tree: dict[str, Any], names: Sequence[str]) -> list[dict[str, Any]]:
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
        is_set = node in sets
        nodes.append(
            {
                "nodeid": node,
                "split": names[tree["split_indices"][node]],
                "split_condition": sets[node].tolist() if is_set else number,
                "yes": left + is_set,
                "no": left + (not is_set),
                "missing": left + (not tree["default_left"][node]),
                "gain": gain,
                "cover": cover,
            }
        )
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
        text = (
            f"leaf={node['leaf']:.9g}"
            if "leaf" in node
            else f"[{question(node)}] yes={node['yes']},no={node['no']},missing={node['missing']}"
        )
        stats = "".join(f",{name}={node[name]:.9g}" for name in ("gain", "cover") if name in node)
        return (
            "\t" * depth
            + f"{node['nodeid']}:{text}{stats}\n"
            + "".join(lines(child, depth + 1) for child in node.get("children", ()))
        )

    if form not in ("text", "json"):
        raise Lacking(f"dump_format={form!r}")
    try:
        return lines(nested(0, 0), 0) if form == "text" else json.dumps(nested(0, 0))
    except RecursionError:
        raise ValueError("a tree is too deep for a nested dump; use trees_to_dataframe") from None


def question(node: dict[str, Any]) -> str:
    test = node["split_condition"]
    return (
        f"{node['split']}:{{{','.join(map(str, test))}}}"
        if isinstance(test, list)
        else f"{node['split']}<{test:.9g}"
    )


def frame_of(model: ModelData, names: Sequence[str]) -> Any:
    import pandas as pd

    outputs = [tree.output for tree in scalar_trees_of(model.engine.forest)]

    def row(tree: int, node: dict[str, Any]) -> dict[str, Any]:
        test = node.get("split_condition", np.nan)
        is_set = isinstance(test, list)
        sides = ("yes", "no", "missing")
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
    return {
        "generic_param": texts | {"device": "cpu"},
        "gradient_booster": booster,
        "learner_train_param": texts | {"booster": "gbtree"},
        "metrics": [{"name": name} for name in _metrics.names_of(settings)],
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
        return leaves.reshape(len(leaves), rounds, len(data_of(model).engine.forest.base), -1)
    return leaves[:, 0] if leaves.shape[1] == 1 else leaves
