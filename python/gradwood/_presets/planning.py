"""From the user's parameters to a plan: by the preset's rules, and then by pilot runs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from gradwood._boosting.budget import Budget
from gradwood._boosting.plan import Plan
from gradwood._boosting.resuming import check_has_the_classes, unfinished_plan
from gradwood._boosting.training_data import prepare, prepares_alike
from gradwood._data.rows import Rows
from gradwood._fit.folds import Fold
from gradwood._fit.holdout import later_folds, validation_folds
from gradwood._fit.loop import Callbacks
from gradwood._fit.time_order import LAST_TENTHS, times_of
from gradwood._fit.validation import Problem, check_can_stop, check_undivided
from gradwood._model.data import ModelData
from gradwood._params.arguments import DISTRIBUTIONS, LOG_LINKED, OF_MEANS, SWAYED_BY_OUTLIERS
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter
from gradwood._presets import auto, outliers, plain, rates, residuals, reuse
from gradwood._presets.deriving import with_own_features
from gradwood._presets.pilots import Outcome, run_pilots, scores_after, shifts_after
from gradwood._presets.race import PreparedFold
from gradwood._presets.situation import Preset, Situation


class Planner:
    def __init__(
        self,
        problem: Problem,
        params: BoostParams,
        start: ModelData | None,
        callbacks: Callbacks,
        budget: Budget,
    ) -> None:
        holds_out = params.validation_fraction is not None or params.folds is not None
        if params.is_plain and problem.sets and not (problem.has_valid or holds_out):
            # The only sets are of training rows, on which nothing is stopped.
            params = replace(params, early_stopping_rounds=None)
            callbacks = callbacks.without_stopping()
        if start is not None or params.max_model_size:
            params = replace(params, pilot_rounds=0)
        self._start, self._first = start, 0 if start is None else start.n_rounds
        self._callbacks, self._task, self._budget = callbacks, problem.task, budget
        self._situation = situation = Situation.of(problem, params.preset, start, callbacks)
        preset: Preset = plain if params.is_plain else auto
        self.params = params = preset.choose(params, situation)
        self._search = preset.search(params, situation)
        self.stops = callbacks.stops_early or params.early_stopping_rounds is not None
        _check(params, situation, stops=self.stops)
        if problem.has_valid:
            self.params = replace(params, validation_fraction=None)
        if params.balance_totals:
            self._task = problem.task.balancing(problem.data)
        self.problem = replace(problem, task=self._task).with_class_weights(params)
        if self.stops and not problem.data.is_remote:
            check_undivided(self.problem.data, self._task)
        self.metrics = params.eval_metric  # of the pilot runs
        if self._search.shift_name == "spread_shift" and not params.is_given("eval_metric"):
            self.metrics = ["scaled_nll", "nll"]
        self._scored_range = params.label_range  # of the labels that they are scored on
        self._minds_outliers = (
            not params.is_plain and self.stops and self._task.objective in SWAYED_BY_OUTLIERS
        )
        if self._minds_outliers:
            self._suit_labels()

    @property
    def chooses_rate(self) -> bool:
        return self.stops and self._search.chooses_rate

    def plan(self) -> Plan:
        params, problem = self.params, self.problem
        if params.is_plain:
            plain.check_weights_allow_splits(problem.data, self._task, params)
        elif self._start is not None and not params.is_given("n_estimators"):
            check_has_the_classes(self._start, self._sample, self._task)
        if problem.has_valid:
            plan = self._plan_on_valid(self._without_outliers(problem))
        elif self.stops and (params.folds is not None or not params.is_plain):
            plan = self._plan_on_folds()
        else:
            plan = self._stopping(problem.with_holdout(params), self._with_shifts(params))
        if plan.params.pilot_rounds:
            return reuse.going_on(plan, self._situation, self._budget)
        return plan

    def prepare_folds(
        self,
        data: Rows,
        folds: Sequence[Fold],
        params: BoostParams,
        start: ModelData | None,
        *,
        are_random: bool = False,
    ) -> list[PreparedFold]:
        """Each picks its own pairs. Scores of text suit random folds, but no others."""
        knows_labels = any(x.is_pair or (x.is_text and not are_random) for x in data.derived)
        if knows_labels and start is None:
            sides = [with_own_features(data, fold, self._task, params) for fold in folds]
        else:
            take = data.fold if start is None else data.subset
            sides = [(take(train), take(valid)) for train, valid in folds]
        return [(prepare(x, self._task, params, start), {"valid": valid}) for x, valid in sides]

    def run_pilots(self, folds: Sequence[PreparedFold], share: float = 1.0) -> Outcome:
        folds = self._ordinary(folds)
        if not reuse.stands_for(folds[0][0], self.problem.data):
            self._search = replace(self._search, may_be_reused=False)
        return run_pilots(
            folds,
            self.params,
            self.metrics,
            self._search,
            self._situation,
            self._callbacks,
            self._budget,
            share,
        )

    def _ordinary(self, folds: Sequence[PreparedFold]) -> Sequence[PreparedFold]:
        if (ends := self._scored_range) is None:
            return folds
        return [
            (data, {name: outliers.within(x, ends, self._task) for name, x in sets.items()})
            for data, sets in folds
        ]

    def _plan_on_valid(self, problem: Problem) -> Plan:
        """Any pilot runs use the user's set, and the final rounds stop early on it."""
        params, prepared = self._with_shifts(self.params), None
        rounds, start = params.n_estimators, self._start
        if self.chooses_rate and (rest := unfinished_plan(self._start, params, has_valid=True)):
            params, rounds = rest[0], rest[1] - self._first
        elif self.chooses_rate:
            name, valid = list(problem.sets.items())[-1]
            valid = auto.pilot_sample(self._situation, valid)
            prepared = prepare(self._sample, self._task, params, self._start)
            outcome = self.run_pilots([(prepared, {name: valid})], self._share)
            if self._sample is not problem.data or not prepares_alike(params, outcome.params):
                prepared = None
            params, rounds, start = outcome.params, outcome.most_rounds, outcome.reused or start
        if not any(each.is_in_parts for each in problem.sets.values()):
            params = params.filled(eval_metric=self.metrics)
        plan = self._stopping(problem, params.filled(n_estimators=rounds))
        return replace(plan, start=start, was_piloted=self.chooses_rate, prepared=prepared)

    def _plan_on_folds(self) -> Plan:
        """Pilot runs on folds decide the rounds, which then use all the rows."""
        outcome = self._outcome_on_folds()
        params = replace(outcome.params, n_estimators=outcome.rounds, early_stopping_rounds=None)
        return Plan(
            self.problem,
            replace(params, folds=None, validation_fraction=None),
            outcome.reused or self._start,
            range(self._first, self._first + outcome.rounds),
            self._callbacks.without_stopping().completed(None, self.params.verbose),
            was_piloted=True,
            measured=outcome.history,
        )

    def _outcome_on_folds(self) -> Outcome:
        params, start = self.params, self._start
        if start is not None and (rest := unfinished_plan(start, params, has_valid=False)):
            history = {k: v for k, v in start.metadata.history.items() if k == "holdout"}
            return Outcome(rest[0], min(rest[1] - self._first, params.n_estimators), history)
        if self.chooses_rate and params.folds is params.validation_fraction is None:
            data, share = self._sample, self._share
        else:
            fix = "give a validation set, or only n_estimators"
            data, share = self.problem.data.whole_for("finding the rounds on folds", fix), 1.0
        if folds := self._folds_of(data):
            are_random = params.folds is None and times_of(data) is None
            if not are_random or data.groups is not None:
                # Later rows and other groups are new ones.
                self._search = replace(self._search, tries_residual_forest=False)
            prepared = self.prepare_folds(data, folds, params, start, are_random=are_random)
            outcome = self.run_pilots(prepared, share)
            is_own = start is params.folds is params.validation_fraction is None
            return self._scored_forward(outcome, data, share) if is_own else outcome
        if self._callbacks.stops_early or params.is_given("early_stopping_rounds", "folds"):
            raise ValueError(
                "there are too few rows or groups to validate on; give a validation set, or set "
                "early_stopping_rounds=None"
            )
        return Outcome(params, 100, {})

    def _scored_forward(self, outcome: Outcome, data: Rows, share: float) -> Outcome:
        """For rows in time order, the last score is the plan's on later rows than it learnt."""
        count = 1 if self._budget.spent > 0.1 else auto.folds_to_use(self._situation)
        if not (folds := later_folds(data, self._task, LAST_TENTHS[-count:])):
            return outcome
        params, rounds = replace(outcome.params, eval_metric=self.metrics), outcome.rounds
        if self.chooses_rate:
            params, rounds = rates.hastened(params, rounds, share)
        prepared = self._ordinary(self.prepare_folds(data, folds, params, None))
        for name, score in scores_after(rounds, prepared, params).items():
            outcome.history["holdout"][name][outcome.rounds - 1] = score
        return outcome

    def _stopping(self, problem: Problem, params: BoostParams) -> Plan:
        """For `n_estimators` rounds, unless the user or the preset stops them early."""
        rounds = range(self._first, self._first + params.n_estimators)
        callbacks = self._callbacks.completed(params.early_stopping_rounds, params.verbose)
        return Plan(problem, params, self._start, rounds, callbacks)

    @cached_property
    def _share(self) -> float:
        return auto.pilot_share(self._situation, len(self.problem.data))

    @cached_property
    def _sample(self) -> Rows:
        """The rows for the pilot runs, in memory."""
        return auto.pilot_sample(self._situation, self.problem.data)

    def _folds_of(self, data: Rows) -> list[Fold]:
        return validation_folds(data, self.params, self._task, auto.folds_to_use(self._situation))

    def _with_shifts(self, params: BoostParams) -> BoostParams:
        """Measures any shifts of the margins on folds, where no pilot runs will."""
        start, name = self._start, self._task.shift_name
        if self.stops or name is None or params.is_plain or params.is_given(name):
            return params
        if start is not None and start.params.get(name) is None:
            return params
        folds = self._folds_of(self._sample)
        if len(self._sample) < auto.FEWEST_ROWS_TO_VALIDATE or not folds:
            return params
        # From the first round, so that a fit in two steps ends as one in a single step.
        prepared = self.prepare_folds(self._sample, folds, params, None)
        rounds = self._first + params.n_estimators
        return params.shifted(name, shifts_after(rounds, prepared, params))

    def _suit_labels(self) -> None:
        """Fills in label_range, balance_totals and the metric by the labels' tails."""
        params, task, found = self.params, self._task, []
        if not params.is_given("label_range"):
            found = outliers.find_outliers(self.problem.data, self._sample, task, params.n_jobs)
        if task.objective in DISTRIBUTIONS:
            # No family has such a tail, so they could only make every row's spread too wide.
            self.params = params.filled(label_range=outliers.ordinary_range(found))
            self._scored_range = self.params.label_range
            return
        keeps_totals = task.objective in LOG_LINKED
        if not keeps_totals:
            params = params.filled(label_range=outliers.clipping_range(found))
            self._scored_range = params.label_range
        if any(each and (keeps_totals or not each.may_be_clipped) for each in found):
            # The labels stay, so the pilot runs must find trees that isolate them. A penalty on the
            # leaves would hold those trees back, and so would samples without them.
            params = params.filled(reg_lambda=0.0, subsample=1.0)
            self._search = auto.prolonged(self._search)
            if keeps_totals:
                # The other rows gain nothing until the trees have climbed to those.
                self._search = replace(self._search, patience=max(self._search.patience, 80))
                self._scored_range = outliers.ordinary_range(found)
            elif not params.is_given("eval_metric"):
                self.metrics = ["median_error", "rmse"]
        elif not keeps_totals and not params.is_given("balance_totals"):
            is_skewed = outliers.are_skewed(self._sample, task, params.label_range)
            params = params.filled(balance_totals=is_skewed)
            self._search = auto.search(params, self._situation)
        self.params = params

    def _without_outliers(self, problem: Problem) -> Problem:
        """If the last set has outliers, its other rows are scored too, and decide."""
        name, valid = list(problem.sets.items())[-1]
        if not self._minds_outliers or self.params.is_given("label_range") or valid.is_in_parts:
            return problem
        if self._scored_range is self.params.label_range:
            kept = outliers.without_outliers(valid, self._sample, self._task, self._scored_range)
        else:
            kept = outliers.within(valid, self._scored_range, self._task)
        return problem if kept is valid else problem.validating_on(f"{name}_ordinary", kept)


def _check(params: BoostParams, situation: Situation, *, stops: bool) -> None:
    if params.balance_totals and situation.objective not in OF_MEANS:
        raise BadParameter(
            "balance_totals applies only to 'squared_error', 'poisson', 'gamma' and 'tweedie'; "
            "leave it unset"
        )
    if params.drop_oversampled and situation.objective not in ("logistic", "softmax"):
        raise BadParameter("drop_oversampled applies only to classes; leave it unset")
    is_unused = params.validation_fraction is not None or not stops
    if params.folds is not None and not situation.has_valid and is_unused:
        raise BadParameter(
            "folds says how early stopping validates, so it needs early_stopping_rounds and no "
            "validation_fraction"
        )
    if params.residual_forest:
        residuals.check_is_possible(params, situation, stops=stops)
    makes_folds = not params.is_plain and not params.is_given("validation_fraction")
    has_valid = situation.has_valid or params.folds is not None or makes_folds
    check_can_stop(params, stops=stops, has_valid=has_valid)
