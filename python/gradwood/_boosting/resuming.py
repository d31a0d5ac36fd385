"""Going on from an init_model."""

import numpy as np

from gradwood import _core
from gradwood._core import Link
from gradwood._data.rows import Rows
from gradwood._fit.constraints import check_was_constrained
from gradwood._fit.task import Task
from gradwood._model.data import ModelData
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter

_CONSTRAINTS = ("monotone_constraints", "interaction_constraints")
_TIMES_RARER = 10  # than expected, that a class is missing; a rare one may be absent by chance
_OF_CLASSES = (_core.Link.LOGIT, _core.Link.SOFTMAX)
_OF_PILOTS = (
    "mixture",
    "learning_rate",
    "subsample",
    "reg_lambda",
    "max_depth",
    "max_bin",
    "colsample_bylevel",
    "quantile_shifts",
    "spread_shift",
    "unused_columns",
    "residual_forest",
)


def with_constraints_of(model: ModelData, params: BoostParams) -> BoostParams:
    return params.inheriting(**{x: model.params[x] for x in _CONSTRAINTS if model.params[x]})


def unfinished_plan(
    model: ModelData | None, params: BoostParams, *, has_valid: bool
) -> tuple[BoostParams, int] | None:
    """If pilot runs planned more rounds than the model has: their choices, and the last round."""
    if model is None or (last := model.metadata.planned_rounds) is None or model.n_rounds >= last:
        return None
    chosen = [name for name in _OF_PILOTS if name in model.metadata.chosen]
    is_same = model.metadata.was_planned_on_valid == has_valid
    if not is_same or params.preset != model.params["preset"] or params.is_given(*chosen):
        return None
    earlier = BoostParams.of({name: model.params[name] for name in chosen})
    return params.filled(**{name: getattr(earlier, name) for name in chosen}), last


def check_has_the_classes(model: ModelData, data: Rows, task: Task) -> None:
    """Validation on rows that lack a class rewards every round that makes the model forget it."""
    if task.classes is None or task.columns > 1 or model.engine.link not in _OF_CLASSES:
        return
    counts = np.bincount(task.encode(data).astype(np.intp), minlength=len(task.classes))
    engine = model.engine
    # Its base gives the classes' shares in its own training rows. Offsets hide those.
    shares = _core.respond(engine.link, np.array(engine.forest.base)[:, None])[:, 0]
    expected = len(data) * (shares if model.is_multiclass else np.append(1 - shares, shares))
    is_one_class = np.count_nonzero(counts) == 1
    is_rare = (expected >= _TIMES_RARER * (counts + 1)) & (not engine.needs_offsets)
    is_lacking = counts == 0 if is_one_class else is_rare
    if is_lacking.any():
        index = np.argmax(np.where(is_lacking, expected, -1))
        raise ValueError(
            f"y has {'only one class' if is_one_class else 'too little of some class'}: "
            f"{counts[index]} rows of {task.classes.values().tolist()[index]!r}, where init_model "
            f"expects {expected[index]:.0f}. More rounds would make it forget that class; add rows "
            "of every class, or set n_estimators to a few"
        )


def check_resumable(
    model: ModelData, params: BoostParams, task: Task, link: Link, data: Rows
) -> None:
    if model.engine.link is not link:
        raise BadParameter(
            f"init_model was trained with objective {model.params['objective']!r}, whose margins "
            "mean something else; keep that objective"
        )
    own = task.settings.levels
    if task.objective == "quantile" and own != list(np.ravel(model.params.get("quantiles", own))):
        raise BadParameter("quantiles cannot change from those of init_model; leave it unset")
    if params.base_score not in ("auto", model.params.get("base_score")):
        raise BadParameter("base_score cannot change where init_model started; leave it unset")
    if model.engine.needs_offsets and data.offsets is None:
        raise ValueError("init_model was trained with offsets; pass offset=, or zeros for none")
    check_was_constrained(model, params)
