"""Calibrating a model on rows that it was not trained on."""

import numpy as np

from gradwood._core import Link
from gradwood._data.rows import Rows
from gradwood._data.weights import weight_scale
from gradwood._fit.task import Task
from gradwood._model.data import ModelData, assemble
from gradwood._model.intervals import Band
from gradwood._model.survival import with_baseline
from gradwood._params.arguments import BETWEEN_ROWS, DISTRIBUTIONS
from gradwood._posthoc.totals import balancing_shifts
from gradwood._types import Array

_MOST_STEPS = 100


def calibrate(model: ModelData, data: Rows, threads: int) -> ModelData:
    data = data.whole_for("calibrate")
    objective, engine = model.params["objective"], model.engine
    if objective == "cox":
        return with_baseline(model, data, threads)
    if objective in DISTRIBUTIONS:
        raise ValueError(f"calibrate is not for {objective!r}, which has its own predict_interval")
    if objective in BETWEEN_ROWS:
        raise ValueError(f"calibrate needs values or classes, but {objective!r} predicts an order")
    model.check_offsets(data.offsets)
    base = np.array(engine.forest.base)
    is_one_label = model.is_multiclass or engine.link is Link.SORTED
    labels = Task(objective, model.classes, 1 if is_one_label else len(base)).encode(data)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    weights = weights * weight_scale(weights)

    link, factors, calibration = engine.link, np.ones(len(base)), None
    if model.classes is None:
        responses = model.responses(data, threads)
        is_textbook = model.params.get("preset") == "plain"
        if link is Link.LOG and model.params.get("balance_totals", not is_textbook):
            shifts = balancing_shifts(model, data, threads, errors=2)
            base, responses = base + shifts, responses * np.exp(shifts)
        calibration = weights / weights.mean(), Band.around(responses, model.params).scores(labels)
    else:
        margins = engine.predict(
            data.table(model.schema), None, engine.forest.rounds, True, threads
        )
        offsets = np.zeros(margins.shape) + (0 if data.offsets is None else data.offsets)
        link = Link.SOFTMAX if model.is_multiclass else Link.LOGIT
        fit = _scale_together if model.is_multiclass else _scale_each
        factors, shifts = fit(margins, offsets, labels, weights)
        base = factors * base + shifts
    coefficients = engine.coefficients().reshape(len(base), -1) * factors[:, None]
    return assemble(
        engine.forest.mapped(factors.tolist(), base.tolist()),
        link,
        model.schema,
        model.classes,
        model.metadata,
        needs_offsets=engine.needs_offsets,
        coefficients=coefficients,
        calibration=calibration,
    )


def _scale_each(
    margins: Array, offsets: Array, labels: Array, weights: Array
) -> tuple[Array, Array]:
    """A margin of two classes is the second of two, beside a margin of 0."""
    zeros = np.zeros(len(margins))
    fits = [
        _scale_together(
            np.column_stack([zeros, margin]), np.column_stack([zeros, offset]), y, weights
        )
        for margin, offset, y in zip(
            margins.T, offsets.T, labels.reshape(len(margins), -1).T, strict=True
        )
    ]
    return np.array([factors[0] for factors, _ in fits]), np.array([b[1] - b[0] for _, b in fits])


def _scale_together(
    margins: Array, offsets: Array, labels: Array, weights: Array
) -> tuple[Array, Array]:
    """One factor for all the margins and a shift for each, of least log loss, by Newton's method.

    As in Platt (1999), each class is softened by one row of every other, so the optimum is finite.
    """
    classes = margins.shape[1]
    members = np.eye(classes)[labels.astype(np.intp)]
    counts = weights @ members
    if np.count_nonzero(counts) < 2:
        raise ValueError("calibrate needs rows of at least 2 classes, but y has 1; use more rows")
    softness = 1 / (members @ counts + classes)[:, None]
    wanted = members * (1 - classes * softness) + softness
    centre = weights @ margins / weights.sum()
    spread = float(np.std(margins - centre)) if np.ptp(margins, axis=0).any() else np.inf
    margins = (margins - centre) / spread

    def evaluate(point: Array) -> tuple[float, Array]:
        logits = point[0] * margins + point[1:] + offsets
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return float(-weights @ (wanted * logits).sum(axis=1)), np.exp(logits)

    point = np.zeros(1 + classes)
    loss, shares = evaluate(point)
    for _ in range(_MOST_STEPS):
        step = _newton_step(margins, shares, wanted, weights)
        # A negative factor would turn the model, and its monotone constraints, upside down.
        if point[0] == 0 and step[0] > 0:
            step = _newton_step(0 * margins, shares, wanted, weights)
        for length in 0.5 ** np.arange(30):
            trial = point - length * step
            trial[0] = max(trial[0], 0)
            if (reached := evaluate(trial))[0] < loss * (1 - 1e-13):
                break
        else:
            break
        point, (loss, shares) = trial, reached
    return np.full(classes, point[0] / spread), point[1:] - point[0] / spread * centre


def _newton_step(margins: Array, shares: Array, wanted: Array, weights: Array) -> Array:
    errors, weighted = weights[:, None] * (shares - wanted), weights[:, None] * shares
    deviations = margins - (shares * margins).sum(axis=1, keepdims=True)
    cross = (weighted * deviations).sum(axis=0, keepdims=True)
    hessian = np.block(
        [
            [(weighted * deviations**2).sum(keepdims=True), cross],
            [cross.T, np.diag(weighted.sum(axis=0)) - weighted.T @ shares],
        ]
    )
    gradient = np.append((errors * margins).sum(), errors.sum(axis=0))
    step: Array = np.linalg.lstsq(hessian, gradient, rcond=1e-12)[0]
    return step
