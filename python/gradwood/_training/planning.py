"""From what a user gave to all the parameters of a training, by rules and then by trials."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradwood._data.dataset import Dataset
from gradwood._model import Model
from gradwood._training import auto, presets
from gradwood._training.encoding import fit_encoding
from gradwood._training.folds import Fold
from gradwood._training.ground import Ground
from gradwood._training.holdout import trial_folds
from gradwood._training.loop import Callbacks, list_callbacks
from gradwood._training.mixture import is_unsampled
from gradwood._training.parameters import LOG_LINKED, OF_MEANS
from gradwood._training.quantile_shifts import shifts_after
from gradwood._training.resuming import check_resumable
from gradwood._training.task import Task
from gradwood._training.trials import Arena, Plan, run_trials
from gradwood._training.wild_labels import (
    are_skewed,
    clipping_range,
    find_wild,
    ordinary_range,
    within,
    without_wild_rows,
)
from gradwood.callbacks import EarlyStopping


class Planner:
    def __init__(
        self,
        given: dict[str, Any],
        data: Dataset,
        task: Task,
        callbacks: Callbacks,
        start: Model | None,
        *,
        has_valid: bool,
    ) -> None:
        source = data._source
        self.situation = auto.Situation(
            objective=task.objective,
            rows=len(data),
            width=source.width,
            outputs=task.outputs,
            targets=task.columns if task.outputs > 1 else 1,
            tail=task.tail,
            rarest_share=lambda: task.rarest_share(data),
            typical_weight=presets.typical_weight(data._some_weights())
            * min(10 * task.curvature(data), 1),
            can_stop=isinstance(task.objective, str) or "eval_metric" in given,
            is_continued=start is not None,
            has_valid=has_valid,
            has_stopper=callbacks.stops_early,
        )
        self.task, self.start, self._callbacks = task, start, callbacks
        self._last: tuple[Dataset, Ground] | None = None
        self.params = presets.resolve(given, self.situation)
        self.stops = callbacks.stops_early or self.params["early_stopping_rounds"] is not None
        patiences = [each.rounds for each in callbacks.all if isinstance(each, EarlyStopping)]
        patience = min(filter(None, [*patiences, given.get("early_stopping_rounds")]), default=None)
        self._sampled: tuple[Dataset, Dataset] | None = None
        self._given = given
        self._ordinary_range: Any = None  # of the labels that the trials are scored on
        is_untuned = self.params["preset"] == "auto" and self.stops
        self._suits_labels = is_untuned and task.objective in OF_MEANS
        self.trial_metrics = self.params["eval_metric"]
        self._search = auto.search_for(self.params, given, patience, self.situation)

    @property
    def chooses_rate(self) -> bool:
        return self.stops and self._search.is_free

    def suit_labels(self, data: Dataset) -> None:
        """Sets label_range, balance_totals and the metric by the labels' tails, if unset."""
        if not self._suits_labels:
            return
        params, sample, task = self.params, self.sample_of(data), self.task
        found = [] if "label_range" in self._given else find_wild(data, sample, task, params)
        keeps_totals = task.objective in LOG_LINKED
        if not keeps_totals:
            params["label_range"] = clipping_range(found) or params["label_range"]
        if any(each and (keeps_totals or not each.may_be_clipped) for each in found):
            # The labels stay, so the trials must find trees that wall them in. A penalty on the
            # leaves would hold those trees back.
            params["reg_lambda"] = self._given.get("reg_lambda", 0.0)
            if keeps_totals:
                self._ordinary_range = ordinary_range(found)
                self._search = auto.with_patience_for_wild_labels(self._search)
            elif "eval_metric" not in self._given:
                self.trial_metrics = ["median_error", "rmse"]
        elif "balance_totals" not in self._given and not keeps_totals:
            params["balance_totals"] = are_skewed(sample, task, params["label_range"])

    def without_wild_rows(self, valid: Dataset, data: Dataset) -> Dataset:
        if not self._suits_labels or "label_range" in self._given:
            return valid
        if self._ordinary_range is not None:
            return within(valid, self._ordinary_range, self.task)
        return without_wild_rows(valid, self.sample_of(data), self.task, self.params["label_range"])

    def sample_of(self, data: Dataset) -> Dataset:
        """The rows for the trials, in memory."""
        if self._sampled is None or self._sampled[0] is not data:
            self._sampled = (data, data._sample(auto.trial_share(self.situation, len(data))))
        return self._sampled[1]

    def follow(self, chosen: dict[str, Any]) -> bool:
        """Takes on the bins and the kind of mixture that a plan has chosen.

        Returns whether the rows must be prepared anew."""
        new = self.params | {
            name: chosen[name] for name in ("max_bin", "mixture") if name in chosen
        }
        if is_stale := _needs(new) != _needs(self.params):
            self._last = None
        self.params = new
        return is_stale

    def ground(self, data: Dataset) -> Ground:
        """The trials' last one serves again, if it has these very rows."""
        if self._last is None or self._last[0] is not data:
            is_gathered = self.params["preset"] == "auto" and data._is_small()
            rows = data._in_memory() if is_gathered and data._schema().levels else data
            self._last = (data, self._ground_of(rows, self.start))
            if self.start is not None:
                check_resumable(self.start, self._last[1], self.params)
        return self._last[1]

    def arenas(self, data: Dataset, folds: Sequence[Fold]) -> list[Arena]:
        take: Callable[..., Dataset] = data._fold if self.start is None else data._subset
        return [
            (self.ground(take(train)), {"valid": data._subset(valid)}) for train, valid in folds
        ]

    def shift_quantiles(self, data: Dataset) -> None:
        """Sets quantile_shifts by folds, where no trials will."""
        params, start = self.params, self.start
        is_shifted = start is None or start.params.get("quantile_shifts") is not None
        is_wanted = params["preset"] == "auto" and "quantile_shifts" not in self._given
        if self.stops or self.task.tail is None or not (is_wanted and is_shifted):
            return
        sample = self.sample_of(data)
        folds = trial_folds(sample, params, None, self.situation)
        if len(sample) >= auto.FEWEST_ROWS_TO_VALIDATE and folds:
            # From the first round, so that a training in two steps ends as one in a single step.
            arenas = [
                (self._ground_of(sample._fold(train), None), {"valid": sample._subset(valid)})
                for train, valid in folds
            ]
            rounds = params["n_estimators"] + (0 if start is None else start.n_rounds)
            params["quantile_shifts"] = shifts_after(rounds, arenas, params)

    def _ground_of(self, rows: Dataset, start: Model | None) -> Ground:
        self.task.check_learnable(rows)
        encoding = fit_encoding(rows, self.task, self.params, start)
        return Ground(rows, self.task, self.params, start, encoding)

    def try_out(self, arenas: Sequence[Arena], share: float = 1.0) -> Plan:
        shown = list_callbacks(self._callbacks.all, None, self.params["verbose"])
        if (ends := self._ordinary_range or self.params["label_range"]) is not None:
            arenas = [
                (ground, {name: within(valid, ends, self.task) for name, valid in sets.items()})
                for ground, sets in arenas
            ]
        params = self.params | {"eval_metric": self.trial_metrics}
        return run_trials(arenas, params, self._search, shown, share)


def _needs(params: dict[str, Any]) -> tuple[Any, bool]:
    """What a plan can change about a Ground."""
    return params.get("max_bin"), is_unsampled(params["mixture"])
