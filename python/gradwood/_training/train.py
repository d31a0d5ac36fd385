"""Training boosted trees, from the arguments to the model."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from gradwood._atomic import FilePath
from gradwood._data.dataset import Dataset, check_dataset, takes_one_dataset
from gradwood._model import Model
from gradwood._training import auto, presets, resuming
from gradwood._training.boosting import Boosting
from gradwood._training.given import explicit
from gradwood._training.holdout import trial_folds
from gradwood._training.loop import Callbacks, Trainer, list_callbacks, run_rounds
from gradwood._training.oversampling import without_oversampling
from gradwood._training.parameters import Parameters
from gradwood._training.planning import Planner
from gradwood._training.task import Goal, Task
from gradwood._training.trials import Plan
from gradwood._training.validation import (
    Valid,
    check_undivided,
    complete_sets,
    name_sets,
    validated_on,
    vet_sets,
    weigh_classes,
)
from gradwood.callbacks import Callback


@takes_one_dataset
def train(
    data: Dataset,
    *,
    valid: Valid = None,
    callbacks: Iterable[Callback] | None = None,
    init_model: Model | FilePath | None = None,
    **params: Any,
) -> Model:
    """Trains boosted trees.

    After Ctrl-C, the KeyboardInterrupt's `model` attribute has the finished rounds.

    Args:
        data: The rows to learn from.
        valid: What to score after each round: a `Dataset`, `(X, y)` or `(X, y, weight)`, a list of
            those, or a dict of those by name. Early stopping follows the last that is not the
            training rows.
        callbacks: Functions to call after each round; see `gradwood.callbacks`.
        init_model: A model, or its file, to add rounds to.
        **params: Those of `BoostedRegressor`, whose help lists them.
    """
    return train_for(None, data, valid, callbacks, init_model, params)


class Rounds(Trainer[Model], Protocol):
    notes: dict[str, Any]  # for its models


# It starts the final rounds, from the rows, the sets, all the parameters and the user's.
Boost: TypeAlias = Callable[
    [Planner, Dataset, dict[str, Dataset], dict[str, Any], dict[str, Any]], Rounds
]


def boost_here(
    planner: Planner,
    data: Dataset,
    sets: dict[str, Dataset],
    params: dict[str, Any],
    given: dict[str, Any],
) -> Rounds:
    planner.follow(params)
    return Boosting(planner.ground(data), sets, params, given)


def train_for(
    goal: Goal,
    data: Dataset,
    valid: Valid,
    callbacks: Iterable[Callback] | None,
    init_model: Any,
    given: dict[str, Any],
    boost: Boost = boost_here,
) -> Model:
    check_dataset(data)
    given = explicit(given, Parameters)
    sets, own = name_sets(valid), list_callbacks(callbacks)
    start = resuming.open_model(init_model)
    if start is None:
        task = Task.of(given, data, goal)
    else:
        task = Task.resume(given, data, start, goal)
        given = resuming.constraints_of(start) | given
    sets, has_valid = vet_sets(sets, data, task, given, start)
    data = without_oversampling(data, task, given)
    holds_out = any(given.get(name) is not None for name in ("validation_fraction", "folds"))
    if sets and not has_valid and not holds_out and given.get("preset") == "plain":
        given, own = given | {"early_stopping_rounds": None}, own.without_stopping()
    planner = Planner(given, data, task, own, start, has_valid=has_valid)
    params = planner.params
    data, sets = weigh_classes(data, sets, task, given)
    presets.check_weights_allow_splits(data, task, params)
    if start is not None and params["preset"] == "auto" and "n_estimators" not in given:
        resuming.check_has_the_classes(start, planner.sample_of(data), task)
    if boost is boost_here and planner.stops:
        check_undivided(data, task)
    planner.suit_labels(data)
    planner.shift_quantiles(data)
    if has_valid and not (last := list(sets.values())[-1])._is_in_parts:
        ordinary = planner.without_wild_rows(last, data)
        sets = sets if ordinary is last else sets | {f"{list(sets)[-1]}_ordinary": ordinary}
    training = _Training(planner, task, given, own, start, boost)
    holds_out_for_good = params["preset"] == "plain" and params["folds"] is None
    if has_valid or not planner.stops or holds_out_for_good:
        return training.run_watched(*complete_sets(data, sets, task, params), has_valid=has_valid)
    return training.run_planned(data, sets)


@dataclass(frozen=True)
class _Training:
    planner: Planner
    task: Task
    given: dict[str, Any]
    callbacks: Callbacks
    start: Model | None
    boost: Boost

    @property
    def first(self) -> int:
        return 0 if self.start is None else self.start.n_rounds

    def run_watched(self, data: Dataset, sets: dict[str, Dataset], *, has_valid: bool) -> Model:
        """Scores the sets after each round. Any trials use the last one."""
        planner = self.planner
        params, last = planner.params, self.first + planner.params["n_estimators"]
        if has_valid and not any(each._is_in_parts for each in sets.values()):
            params = params | {"eval_metric": planner.trial_metrics}
        is_planned = has_valid and planner.chooses_rate
        if is_planned:
            if unfinished := resuming.unfinished_plan(self.start, self.given, has_valid=True):
                chosen, last = unfinished
            else:
                plan = self._plan_on(data, *list(sets.items())[-1])
                chosen, last = plan.params, self.first + plan.most_rounds
            params = params | chosen
        boosting = self.boost(
            planner, data, sets, params | {"n_estimators": last - self.first}, self.given
        )
        boosting.notes["validated_on"] = validated_on(sets, params, has_valid=has_valid)
        if is_planned:
            boosting.notes["plan"] = {"has_valid": True, "last_round": last}
        listed = list_callbacks(
            self.callbacks.all, params["early_stopping_rounds"], params["verbose"]
        )
        return run_rounds(boosting, range(self.first, last), listed, keeps_best=listed.stops_early)

    def run_planned(self, data: Dataset, reported: dict[str, Dataset]) -> Model:
        """Trials on folds decide the rounds, which then use all the rows."""
        plan = self._plan(data)
        unvalidated = {"n_estimators": plan.rounds, "early_stopping_rounds": None}
        params = self.planner.params | unvalidated | plan.params | self.given
        boosting = self.boost(self.planner, data, reported, params, self.given)
        last = self.first + plan.rounds
        boosting.notes |= {
            "plan": {"has_valid": False, "last_round": last},
            "validated_on": next(iter(plan.history), None),
        }
        boosting.scoreboard.replay(plan.history, self.first)
        return run_rounds(
            boosting,
            range(self.first, last),
            list_callbacks(self.callbacks.without_stopping().all, None, params["verbose"]),
            keeps_best=False,
        )

    def _plan_on(self, data: Dataset, name: str, valid: Dataset) -> Plan:
        planner = self.planner
        share, of_valid = (auto.trial_share(planner.situation, len(x)) for x in (data, valid))
        ground = planner.ground(planner.sample_of(data))
        return planner.try_out([(ground, {name: valid._sample(of_valid)})], share)

    def _plan(self, data: Dataset) -> Plan:
        planner, start = self.planner, self.start
        unfinished = resuming.unfinished_plan(start, self.given, has_valid=False)
        if start is not None and unfinished:
            chosen, last = unfinished
            rounds = min(last - self.first, planner.params["n_estimators"])
            return Plan(chosen, rounds, {k: v for k, v in start.history.items() if k == "holdout"})
        params, share = planner.params, 1.0
        if planner.chooses_rate and params["folds"] is params["validation_fraction"] is None:
            share = auto.trial_share(planner.situation, len(data))
            data = planner.sample_of(data)
        else:
            data = data._whole_for(
                "finding the rounds on folds", "give a validation set, or only n_estimators"
            )
        if folds := trial_folds(data, params, self.task.strata(data), planner.situation):
            return planner.try_out(planner.arenas(data, folds), share)
        if self.callbacks.stops_early or {"early_stopping_rounds", "folds"} & set(self.given):
            raise ValueError(
                "there are too few rows or groups to validate on; give a validation set, or set "
                "early_stopping_rounds=None"
            )
        return Plan({}, 100, {})
