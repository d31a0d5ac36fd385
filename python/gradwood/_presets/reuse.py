"""A fit whose first rounds are a pilot run's, as `pilot_rounds` says.

Slower rounds on all the rows are more accurate, so a preset chooses that only for lack of time.
"""

from dataclasses import replace

from gradwood._boosting.boosting import advance_together
from gradwood._boosting.budget import Budget
from gradwood._boosting.plan import Plan
from gradwood._boosting.training_data import prepare
from gradwood._fit.holdout import validation_folds
from gradwood._model.data import ModelData
from gradwood._params.schedules import rate_at
from gradwood._presets import auto
from gradwood._presets.race import Pilot
from gradwood._presets.situation import Situation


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
    """None if there is no time, or if the rows are too few to divide."""
    problem, last = plan.problem, plan.rounds.stop
    # A residual forest ends a round on all the rows.
    rounds = min(plan.params.pilot_rounds, last - 1 if plan.params.residual_forest else last)
    params = replace(
        plan.params,
        learning_rate=min(rate_at(plan.params.learning_rate, 0), auto.pilot_rate(situation)),
        folds=None,
        validation_fraction=None,
        residual_forest=None,
    )
    data = problem.data.sample(auto.pilot_share(situation, len(problem.data)))
    if problem.validated_on:
        valid = problem.sets[problem.validated_on]
        valid = valid.sample(auto.pilot_share(situation, len(valid)))
    elif folds := validation_folds(data, params, problem.task, auto.folds_to_use(situation)):
        data, valid = map(data.fold, folds[0])
    else:
        return None
    # The pilot runs share one encoding, whatever their types of tree.
    prepared = prepare(data, problem.task, replace(params, mixture=None), None)
    pilot = Pilot([(prepared, {"valid": valid})], params, kept=rounds)
    while len(pilot.losses) < rounds and budget.spent < 1:
        advance_together(pilot.trainers, len(pilot.losses))
        pilot.record()
    return pilot.model(len(pilot.losses)) if pilot.losses else None
