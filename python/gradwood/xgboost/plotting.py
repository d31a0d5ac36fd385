"""XGBoost's plots."""

import io
from dataclasses import replace
from importlib import import_module
from typing import Any

from gradwood import plot
from gradwood._api.model import Model, data_of
from gradwood.plot._canvas import PLAIN, open_axes
from gradwood.xgboost import _dump
from gradwood.xgboost._booster import nodes_of, shown_names

__all__ = ["plot_importance", "plot_tree", "to_graphviz"]


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: str = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **style: Any,
) -> Any:
    """Bars for a booster, an estimator or a dict of scores."""
    scores = (
        booster
        if isinstance(booster, dict)
        else _booster_of(booster).get_score(fmap, importance_type)
    )
    if not scores:
        raise ValueError("the booster has no splits to plot")
    names = sorted(scores, key=scores.__getitem__)[-(max_num_features or len(scores)) :]
    values = [scores[name] for name in names]
    ax = open_axes(ax, 6.4, 4.8)
    bars = ax.barh(range(len(names)), values, height=height, **style)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=value) for value in values], padding=2)
    ax.set_yticks(range(len(names)), names, **PLAIN)
    ax.set(
        xlim=xlim or (0, 1.1 * max(values)),
        ylim=ylim or (-1, len(names)),
        title=title,
        xlabel=xlabel,
        ylabel=ylabel,
    )
    ax.grid(grid)
    return ax


def plot_tree(
    booster: Any,
    *,
    fmap: str = "",
    tree_idx: int = 0,
    num_trees: int | None = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """The top of one tree as `gradwood.plot.tree` draws it. Any of Graphviz's options uses that."""
    if not fmap and not style:
        booster = _booster_of(booster)
        model = data_of(booster.model_)
        named = model.revised(schema=replace(model.schema, names=list(shown_names(booster))))
        return plot.tree(Model(named), num_trees or tree_idx, ax=ax)
    picture = to_graphviz(booster, fmap=fmap, tree_idx=num_trees or tree_idx, **style).pipe("png")
    ax = open_axes(ax, 6.4, 4.8)
    ax.imshow(import_module("matplotlib.image").imread(io.BytesIO(picture)))
    ax.set_axis_off()
    return ax


def to_graphviz(
    booster: Any,
    *,
    fmap: str = "",
    num_trees: int | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, Any] | None = None,
    leaf_node_params: dict[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **of_graph: Any,
) -> Any:
    """One tree as a `graphviz.Source`. It needs the package `graphviz`."""
    text = _dump.dot(
        nodes_of(_booster_of(booster), fmap)[num_trees or tree_idx],
        with_stats,
        colours=(yes_color or "#0000FF", no_color or "#FF0000"),
        of_splits=condition_node_params,
        of_leaves=leaf_node_params,
        of_graph={name: value for name, value in of_graph.items() if value is not None},
    )
    return import_module("graphviz").Source(text)


def _booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model
