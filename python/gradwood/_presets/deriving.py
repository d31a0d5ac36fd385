"""What the presets derive from dates, free text and pairs of columns."""

import copy
import math
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._boosting.budget import Budget
from gradwood._boosting.encoding import folds_by, share_to_gather
from gradwood._core import CalendarPart, Kind
from gradwood._data.derivation import Derivation
from gradwood._data.joining import detached
from gradwood._data.rows import Rows
from gradwood._data.target_encoding import RowFolds
from gradwood._fit.constraints import directions_of
from gradwood._fit.folds import Fold
from gradwood._fit.holdout import later_folds
from gradwood._fit.task import Task
from gradwood._fit.time_order import LAST_TENTHS, times_of
from gradwood._fit.validation import naming_set
from gradwood._model.data import ModelData
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter
from gradwood._presets import auto
from gradwood._presets.effort import EFFORTS
from gradwood._presets.pairing import helpful_pairs, pairs_of_one_fold
from gradwood._presets.trial import Trial, few_ordinary, quick_params, trial_folds
from gradwood._table.derived import Derived, as_free_text, texts_of
from gradwood._table.positions import positions_of
from gradwood._table.schema import Schema
from gradwood._table.text import FEW, is_free_text
from gradwood._table.zones import offsets_of
from gradwood._types import Array

_ROWS_TO_FIT, _ROWS_TO_JUDGE, _ROWS_TO_PAIR = 300_000, 50_000, 20_000
_FEWEST_TO_PAIR = 100
# Either shows that features help. A gain on a few rows, as on holidays, has a large standard error.
_STANDARD_ERRORS, _LARGE_GAIN = 3.0, 0.1
_RUNS_IN_TIME = 30
_CLEAR_GAIN, _FAR_WORSE = 0.03, 1.0
_LATEST = (0.99, 0.997)  # shares of the rows
# A part that has not come round again says no more than the date itself. A day of the year as a
# category needs several years, or it learns each date's own noise.
_DAYS_NEEDED = {
    CalendarPart.TIME_OF_DAY: 1,
    CalendarPart.WEEKDAY: 7,
    CalendarPart.DAY_OF_MONTH: 31,
    CalendarPart.DAYS_LEFT_IN_MONTH: 31,
    CalendarPart.DAY_OF_YEAR: 365,
    CalendarPart.MONTH_AND_DAY: 4 * 365,
    CalendarPart.MONTH_AND_WEEKDAY: 4 * 365,
}


def with_derived_features(
    data: Rows,
    sets: dict[str, Rows],
    task: Task,
    params: BoostParams,
    start: ModelData | None,
    budget: Budget,
) -> tuple[Rows, dict[str, Rows]]:
    """The training rows and the validation sets, which are as they were if nothing is derived."""
    has_any = start is None or {Kind.DATE, Kind.TEXT} & {*start.schema.kinds}
    derivation = _choose(data, task, params) if has_any else None
    if start is None:
        derivation = _with_pairs(derivation, data, task, params, budget)
    elif derivation and _essence(derivation.schema) == _essence(start.schema):
        # Scores of text can be out of fold only on the very rows that an init_model was trained on.
        pairs = [each for each in start.schema.derived if each.is_pair]
        derivation = _deriving(derivation, [*derivation.schema.derived, *pairs])
    else:
        is_needed = start.schema.derived or Kind.TEXT in start.schema.kinds
        derivation = Derivation(start.schema, params.threads) if is_needed else None
    if derivation is None:
        return data, sets
    wide = data.mapped(derivation.of_training)
    widened = {}
    for name, valid in sets.items():
        with naming_set(name):
            widened[name] = wide if valid is data else valid.mapped(derivation.of_others)
    return wide, widened


def with_own_features(data: Rows, fold: Fold, task: Task, params: BoostParams) -> tuple[Rows, Rows]:
    """A fold's two sides, with scores of text and with pairs that know only its training rows."""
    train = detached(data.subset(fold[0]))
    sample = train.sample(share := _share_to_fit(train))
    folds, of_sample = _text_folds(sample, len(train), share, params)
    derived = [
        _fit_text(sample, each.source, of_sample, task, params) if each.is_text else each
        for each in data.derived
        if not each.is_pair
    ]
    schema = data.schema().narrowed(data.derived)
    derivation = _deriving(Derivation(schema, params.threads, folds, data.ignored), derived)
    if any(each.is_pair for each in data.derived):
        rows = _rows_to_pair(derivation, sample, of_sample, task)
        pairs = pairs_of_one_fold(rows, derivation.schema, task, params)
        derivation = _deriving(derivation, [*derived, *pairs])
    wide = derivation.of_training(train)
    wide.own_schema = replace(derivation.schema.wide, ignored=data.ignored)  # all the categories
    return wide, derivation.of_others(data.subset(fold[1]))


def _share_to_fit(data: Rows) -> float:
    return min(_ROWS_TO_FIT / len(data), share_to_gather(data))


def _text_folds(
    sample: Rows, rows: int, share: float, params: BoostParams
) -> tuple[RowFolds, Array]:
    """Neighbours in time share a fold, or a passing topic would look like a lasting one."""
    run = 1 if times_of(sample) is None else 1 + rows // _RUNS_IN_TIME
    return folds_by(sample, rows, share, params, run)


def _choose(data: Rows, task: Task, params: BoostParams) -> Derivation | None:
    """None if the table is best as it is."""
    source = data.source
    if params.text and not _may_derive(data, params):
        raise BadParameter(
            "text needs a table that is not sparse, derive='auto', and another preset than 'plain'"
        )
    if not _may_derive(data, params) or not (params.text or _may_have_any(data)):
        return None
    sample = data.sample(share := _share_to_fit(data))
    texts = positions_of(params.text or (), source.names, source.width, "text")
    texts, dates = _find_columns(sample, set(texts))
    if not texts and not dates:
        return None

    sample = _with_free_text(sample, texts)
    schema = sample.schema()
    # A weekday could undo the date's direction.
    directions = directions_of(params.monotone_constraints, schema)
    dates = [i for i in dates if not (directions and directions[i])]
    folds, of_sample = _text_folds(sample, len(data), share, params) if texts else (None, None)
    derived = [Derived(i, _calendar_of(sample, i)) for i in dates]
    derived += [_fit_text(sample, i, of_sample, task, params) for i in texts]
    derivation = _deriving(Derivation(schema, params.threads, folds), derived)
    if _can_judge(task, params) and len(sample) >= auto.FEWEST_ROWS_TO_VALIDATE:
        few = few_ordinary(sample, task, _ROWS_TO_JUDGE)
        rows, own = detached(sample.subset(few)), None if of_sample is None else of_sample[few]
        derivation = _relevant(
            derivation,
            dates,
            lambda x, forward: _trial(x.widened(rows, own), task, params, forward),
        )
    return derivation if texts or derivation.schema.derived or derivation.ignored else None


def _with_pairs(
    derivation: Derivation | None, data: Rows, task: Task, params: BoostParams, budget: Budget
) -> Derivation | None:
    is_wanted = EFFORTS[params.preset].derives_pairs and not params.interaction_constraints
    is_possible = _may_derive(data, params) and _can_judge(task, params)
    if not is_wanted or not is_possible or len(data) < _FEWEST_TO_PAIR:
        return derivation
    sample = data.sample(share := _share_to_fit(data))
    base = derivation or Derivation(sample.schema(), params.threads)
    folds = None if base.folds is None else _text_folds(sample, len(data), share, params)[1]
    rows = _rows_to_pair(base, sample, folds, task)
    pairs = helpful_pairs(rows, base.schema, task, params, budget)
    return _deriving(base, [*base.schema.derived, *pairs]) if pairs else derivation


def _rows_to_pair(base: Derivation, sample: Rows, text_folds: Array | None, task: Task) -> Rows:
    few = few_ordinary(sample, task, _ROWS_TO_PAIR)
    own = None if text_folds is None else text_folds[few]
    return base.widened(detached(sample.subset(few)), own)


def _may_derive(data: Rows, params: BoostParams) -> bool:
    return params.derives and data.source.csr is None and not data.source.is_sparse_frame


def _can_judge(task: Task, params: BoostParams) -> bool:
    return isinstance(task.objective, str) or params.is_given("eval_metric")


def _may_have_any(data: Rows) -> bool:
    """Without gathering a sample."""
    if not data.is_in_parts:
        return getattr(getattr(data.source.table, "dtype", None), "kind", "O") not in "biuf"
    schema = data.schema()
    has_texts = any(x.is_text() and len(x) > FEW for x in schema.categories.values())
    return has_texts or Kind.DATE in schema.kinds


def _find_columns(sample: Rows, texts: set[int]) -> tuple[list[int], list[int]]:
    """Of free text, and of dates."""
    source, dates = sample.source, []
    for position in sorted(set(range(source.width)) - texts - (sample.declared or set())):
        column = source.as_given(position)
        if (
            sample.declared is not None
            and column.is_text()
            and is_free_text(column.take(sample.row_ids))
        ):
            texts.add(position)
        elif source.column(position, as_category=False).kind is Kind.DATE:
            dates.append(position)
    return sorted(texts), dates


def _with_free_text(sample: Rows, texts: list[int]) -> Rows:
    source, marked = sample.source, copy.copy(sample)
    read = {i: as_free_text(source.as_given(i, as_category=True)) for i in texts}
    marked.source = source.rearranged(range(source.width), read, source.names)
    marked.declared = sample.declared and sample.declared - {*texts}
    return detached(marked)


def _calendar_of(sample: Rows, position: int) -> _core.Calendar:
    """With the parts that vary, and that come round often enough within the training rows."""
    column = sample.source.fetch(position)
    zone, seconds = offsets_of(column.zone), column.values[np.isfinite(column.values)]
    values = _core.Calendar((list(_DAYS_NEEDED), *zone)).derive(seconds, 1)
    parts = [
        part
        for (part, days), own in zip(_DAYS_NEEDED.items(), values, strict=True)
        if len(seconds) and np.ptp(seconds) >= days * 86_400 and np.ptp(own) > 0
    ]
    return _core.Calendar((parts, *zone))


def _fit_text(sample: Rows, position: int, folds: Any, task: Task, params: BoostParams) -> Derived:
    labels, weights = task.encode(sample), sample.weights
    *out_of_fold, whole = _core.fit_text(
        *texts_of(sample.source.fetch(position).take(sample.row_ids)),
        task.targets(sample, labels, 1.0 if weights is None else 1 / weights.mean()),
        task.engine_objective(labels),
        folds,
        params.random_state,
        params.threads,
    )
    return Derived(position, whole, out_of_fold)


def _trial(data: Rows, task: Task, params: BoostParams, forward: Sequence[float]) -> Trial:
    """Unless they go `forward`, the folds are random, so that a change in the latest rows shows."""
    quick = quick_params(data, task, params)
    if forward:
        folds = later_folds(data, task, forward)
    else:
        folds = trial_folds(data, task, quick, minds_time=False)
    return Trial([data] * len(folds), folds, task, quick)


def _is_shown(features: Sequence[int], trial: Trial) -> bool:
    """Whether held-out rows do clearly worse if those are shuffled."""
    shuffled = [trial.shuffled(fold, features) for fold in range(len(trial.models))]
    gain, error = trial.gain(trial.margins, shuffled)
    return not shuffled or gain > min(_STANDARD_ERRORS * error, _LARGE_GAIN * abs(trial.loss))


def _relevant(
    derivation: Derivation,
    dates: list[int],
    trial: Callable[[Derivation, Sequence[float]], Trial],
) -> Derivation:
    """Without the features that do not help on held-out rows, and so could only add noise."""
    whole, derived = trial(derivation, ()), derivation.schema.derived_features()
    kept = [each for each, features in derived if _is_shown(features, whole)]
    with_parts = {each.source for each in kept if not each.is_text}
    useless = frozenset(i for i in dates if i not in with_parts and not _is_shown([i], whole))
    chosen = replace(_deriving(derivation, kept), ignored=useless)
    # A split by the date itself holds later rows at the latest level, which may be a season's. But
    # only such a split can follow a level that has just changed.
    seasonal = replace(chosen, ignored=useless | with_parts)

    def excess(shares: Sequence[float]) -> float:
        loss = trial(chosen, shares).loss
        return (trial(seasonal, shares).loss - loss) / abs(loss) if loss else math.inf

    is_better = with_parts and excess(LAST_TENTHS) < -_CLEAR_GAIN and excess(_LATEST) < _FAR_WORSE
    return seasonal if is_better else chosen


def _deriving(derivation: Derivation, derived: list[Derived]) -> Derivation:
    kept = tuple(each for each in derived if each.features())
    return replace(derivation, schema=replace(derivation.schema, derived=kept))


def _essence(schema: Schema) -> tuple[object, ...]:
    recipes = [(x.source, pickle.dumps(x.recipe)) for x in schema.derived if not x.is_pair]
    return schema.names, schema.kinds, recipes
