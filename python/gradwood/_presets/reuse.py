"""A fit whose first rounds are a pilot run's, as `pilot_rounds` says.

Slower rounds on all the rows are more accurate, so a preset chooses that only for lack of time.
"""

from dataclasses import replace

from gradwood._boosting.budget import Budget
from gradwood._boosting.plan import Plan
from gradwood._boosting.training_data import TrainingData, prepare
from gradwood._data.rows import Rows
from gradwood._fit.holdout import validation_folds
from gradwood._fit.loop import run_rounds
from gradwood._model.data import ModelData
from gradwood._presets import auto
from gradwood._presets.race import Pilot
from gradwood._presets.situation import Situation

_ROWS_FOR_A_CATEGORY = 30


def stands_for(fold: TrainingData, whole: Rows) -> bool:
    """Whether its trees suit the whole table. Later ones hardly learn the categories it lacks."""
    rows, most = len(fold.data), max(map(len, fold.schema.categories.values()), default=0)
    has_categories = rows == len(whole) or rows >= _ROWS_FOR_A_CATEGORY * most
    return has_categories and fold.data.derived is whole.derived


def going_on(plan: Plan, situation: Situation, budget: Budget) -> Plan:
    """From the pilot run's trees. They are the plan's start, or else are grown again."""
    start = plan.start or _grown_again(plan, situation, budget)
    if start is None:
        return replace(plan, params=replace(plan.params, pilot_rounds=0))
    name, scores = plan.problem.validated_on, start.metadata.history["valid"]
    # As it is midway, the later rounds are grown on a target encoding, as its own were.
    metadata = replace(
        start.metadata, history={name: scores} if name else {}, planned_rounds=plan.rounds.stop
    )
    return replace(
        plan,
        params=replace(plan.params, pilot_rounds=start.n_rounds),
        start=start.revised(metadata=metadata),
        rounds=range(start.n_rounds, plan.rounds.stop),
        prepared=None,
    )


def _grown_again(plan: Plan, situation: Situation, budget: Budget) -> ModelData | None:
    """None if no round would be left for all the rows, or if those are too few to divide."""
    problem, rounds = plan.problem, min(plan.params.pilot_rounds, plan.rounds.stop - 1)
    params = replace(
        plan.params, pilot_rounds=0, folds=None, validation_fraction=None, residual_forest=None
    )
    if not callable(rate := params.learning_rate):
        params = replace(params, learning_rate=min(rate, auto.pilot_rate(situation)))
    data = auto.pilot_sample(situation, problem.data)
    if problem.validated_on:
        valid = auto.pilot_sample(situation, problem.sets[problem.validated_on])
    elif folds := validation_folds(data, params, problem.task, auto.folds_to_use(situation)):
        data, valid = map(data.fold, folds[0])
    else:
        return None
    # The pilot runs share one encoding, whatever their types of tree.
    prepared = prepare(data, problem.task, replace(params, mixture=None), None)
    [trainer] = Pilot([(prepared, {"valid": valid})], params, kept=rounds).trainers
    in_time = replace(plan.callbacks, all=[lambda _: budget.spent >= 1])
    rounds = run_rounds(trainer, range(rounds), in_time).n_rounds
    return trainer.model(rounds, keeps_categories=True) if rounds else None
