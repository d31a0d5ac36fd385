"""Pictures of what training recorded."""

from __future__ import annotations

from typing import Any, Literal

from gradwood._api.model import data_of, model_in
from gradwood._params.rules import Whole
from gradwood.plot._canvas import GREEN, GREY, PLAIN, Axes, add_legend, open_axes, open_rows


def learning_curve(model: Any, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each validation set's score by round, for the first metric or the named one.

    It also takes the result of `cv`.
    """
    is_cv = hasattr(model, "models")
    history = model.history if is_cv else model_in(model).history
    if not history:
        raise ValueError("the model has no scores; train it with a validation set or eval_metric")
    metrics = list(next(iter(history.values())))
    metric = metrics[0] if metric is None else metric
    if metric not in metrics:
        raise ValueError(f"metric is {metric!r}, but the model was scored by {metrics}")

    ax = open_axes(ax)
    lines = {}
    for name, scores in history.items():
        is_fold = is_cv and name != "valid"
        style: dict[str, Any] = {"color": GREY, "linewidth": 0.7} if is_fold else {}
        label = name
        if is_cv:
            label = "each fold" if is_fold else "mean"
        [lines[label]] = ax.plot(range(1, len(scores[metric]) + 1), scores[metric], **style)
    kept = model.best_round if is_cv else model_in(model).n_rounds
    if kept < len(scores[metric]):
        lines[f"best round, {kept}"] = ax.axvline(kept, color="black", linestyle=":", linewidth=1)
    add_legend(ax, list(lines.values()), list(lines))
    ax.set_xlabel("epoch" if not is_cv and data_of(model_in(model)).engine.is_linear else "round")
    ax.set_ylabel(metric, **PLAIN)
    return ax


def importance(
    model: Any,
    kind: Literal["gain", "cover", "count"] = "gain",
    *,
    max_features: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """The features with the highest `Model.importance`."""
    Whole(1).check("max_features", max_features)
    totals = model_in(model).importance(kind)
    names = sorted(totals, key=lambda name: -totals[name])[:max_features]
    ax = open_rows(ax, names)
    ax.barh(range(len(names)), [totals[name] for name in names], color=GREEN)
    ax.set_xlabel("splits" if kind == "count" else f"total {kind} of the splits")
    return ax
