"""`fit` and `partial_fit` of a linear model."""

from dataclasses import replace

from gradwood._data.batched import Batched
from gradwood._data.rows import Rows
from gradwood._fit.loop import Callbacks
from gradwood._fit.task import Goal, Task
from gradwood._fit.validation import Problem, check_can_stop
from gradwood._linear.passes import fit_in_passes
from gradwood._linear.training import Learnt, LinearTraining
from gradwood._model.terms import term_count
from gradwood._params.resolved import LinearParams
from gradwood._params.rules import BadParameter

_ROWS_FOR_A_TERM = 1000  # from which a row's copies tell the model next to nothing about it


def fit_linear(
    data: Rows, sets: dict[str, Rows], params: LinearParams, callbacks: Callbacks, goal: Goal = None
) -> Learnt:
    data = data.in_memory() if data.is_small() else data
    problem = Problem.of(Task.of(params, data, goal), data, sets, None, params.threads)
    callbacks = callbacks.completed(params.early_stopping_rounds, params.verbose)
    if problem.has_valid:
        params = replace(params, validation_fraction=None)
    elif callbacks.stops_early:
        params = params.filled(validation_fraction=0.2 if len(data) < 10_000 else 0.1)
    check_can_stop(params, stops=callbacks.stops_early, has_valid=problem.has_valid)
    may_memorise = len(data) < _ROWS_FOR_A_TERM * term_count(data.schema())
    problem = problem.with_class_weights(params).with_holdout(params, minds_copies=may_memorise)
    if isinstance(problem.data, Batched):
        return fit_in_passes(problem, params, callbacks)
    return LinearTraining(problem, params, None, is_stream=False).run(callbacks)


def partial_fit_linear(data: Rows, task: Task, params: LinearParams, past: Learnt | None) -> Learnt:
    for name in ("early_stopping_rounds", "validation_fraction"):
        if getattr(params, name) is not None:
            raise BadParameter(f"partial_fit makes one pass and holds nothing out; unset {name}")
    if past is not None and past.model.engine.needs_offsets != (data.offsets is not None):
        raise ValueError("give an offset to every batch, or to none")
    if params.class_weight == "balanced":
        raise BadParameter("one batch cannot tell what is 'balanced'; give class_weight as a dict")
    problem = Problem(task, data, {}).with_class_weights(params).with_holdout(params)
    return LinearTraining(problem, params, past, is_stream=True).run(Callbacks())
