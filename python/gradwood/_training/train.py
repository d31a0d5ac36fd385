"""Training boosted trees, from the arguments to the model."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from gradwood._atomic import FilePath
from gradwood._data.dataset import Dataset, check_is_dataset, takes_one_dataset
from gradwood._model import History, Model
from gradwood._training import auto, resuming
from gradwood._training.boosting import Boosting
from gradwood._training.given import explicit
from gradwood._training.ground import warn_without_stand_ins
from gradwood._training.holdout import trial_folds
from gradwood._training.loop import Callbacks, Trainer, list_callbacks, run_rounds
from gradwood._training.parameters import Parameters
from gradwood._training.planning import Planner
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Goal, Task
from gradwood._training.trials import Plan
from gradwood._training.validation import (
    Valid,
    check_undivided,
    complete_sets,
    name_sets,
    weigh_classes,
)
from gradwood.callbacks import Callback, EarlyStopping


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
        valid: What to score after each round: a `Dataset` or `(X, y)`, a list of those, or a dict
            of those by name. Early stopping follows the last.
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
    check_is_dataset(data)
    given = explicit(given, Parameters)
    sets, own = name_sets(valid), list_callbacks(callbacks)
    start = resuming.open_model(init_model)
    if start is None:
        task = Task.of(given, data, goal)
    else:
        task = Task.resume(given, data, start, goal)
        given = resuming.constraints_of(start) | given
    planner = Planner(given, data, task, own, start, has_valid=bool(sets))
    if planner.params["preset"] == "auto":
        warn_without_stand_ins(data)
    data, sets = weigh_classes(data, sets, task, given)
    if boost is boost_here and (planner.stops or planner.chooses_rate):
        check_undivided(data, task)
    training = _Training(planner, task, given, own, start, boost)
    holds_out_for_good = planner.params["preset"] == "plain" and planner.params["folds"] is None
    if sets or not planner.stops or holds_out_for_good:
        return training.run_watched(
            *complete_sets(data, sets, task, planner.params), has_valid=bool(sets)
        )
    return training.run_planned(data)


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
        if is_planned:
            boosting.notes["plan"] = {"has_valid": True, "last_round": last}
        listed = list_callbacks(
            self.callbacks.all, params["early_stopping_rounds"], params["verbose"]
        )
        return run_rounds(boosting, range(self.first, last), listed, keeps_best=listed.stops_early)

    def run_planned(self, data: Dataset) -> Model:
        """Trials on folds decide the rounds, which then use all the rows."""
        plan = self._plan(data)
        unvalidated = {"n_estimators": plan.rounds, "early_stopping_rounds": None}
        params = self.planner.params | unvalidated | plan.params | self.given
        boosting = self.boost(self.planner, data, {}, params, self.given)
        last = self.first + plan.rounds
        boosting.notes |= {
            "plan": {"has_valid": False, "last_round": last},
            "history": plan.history,
        }
        boosting.scoreboard = _replayed(
            plan.history, self.first, boosting.scoreboard.higher_is_better
        )
        others = [each for each in self.callbacks.all if not isinstance(each, EarlyStopping)]
        return run_rounds(
            boosting,
            range(self.first, last),
            list_callbacks(others, None, params["verbose"]),
            keeps_best=False,
        )

    def _plan_on(self, data: Dataset, name: str, valid: Dataset) -> Plan:
        planner = self.planner
        share, of_valid = (auto.trial_share(planner.situation, len(x)) for x in (data, valid))
        ground = planner.ground(data._sample(share))
        return planner.try_out([(ground, {name: valid._sample(of_valid)})], share)

    def _plan(self, data: Dataset) -> Plan:
        planner, start = self.planner, self.start
        unfinished = resuming.unfinished_plan(start, self.given, has_valid=False)
        if start is not None and unfinished:
            chosen, last = unfinished
            rounds = min(last - self.first, planner.params["n_estimators"])
            return Plan(chosen, rounds, start.history)
        params, share = planner.params, 1.0
        if planner.chooses_rate and params["folds"] is params["validation_fraction"] is None:
            share = auto.trial_share(planner.situation, len(data))
            data = data._sample(share)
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


def _replayed(history: History, first: int, higher_is_better: bool) -> Scoreboard:
    """Shows callbacks the trials' scores, a round at a time."""
    scorers = {
        name: {metric: iter(scores).__next__ for metric, scores in metrics.items()}
        for name, metrics in history.items()
    }
    board = Scoreboard(scorers, higher_is_better=higher_is_better)
    for _ in range(first):
        board.record()
    return board
