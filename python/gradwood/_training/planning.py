"""From what a user gave to all the parameters of a training, by rules and then by trials."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradwood._data.dataset import Dataset
from gradwood._model import Model
from gradwood._training import auto, presets
from gradwood._training.folds import Fold
from gradwood._training.ground import Ground
from gradwood._training.loop import Callbacks, list_callbacks
from gradwood._training.resuming import check_resumable
from gradwood._training.task import Task
from gradwood._training.trials import Arena, Plan, run_trials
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
        self._search = auto.search_for(self.params, given, patience, self.situation)

    @property
    def chooses_rate(self) -> bool:
        return self.stops and self._search.is_free

    def ground(self, data: Dataset) -> Ground:
        """The trials' last one serves again, if it has these very rows."""
        if self._last is None or self._last[0] is not data:
            self._last = (data, Ground(data, self.task, self.params, self.start))
            if self.start is not None:
                check_resumable(self.start, self._last[1], self.params)
        return self._last[1]

    def arenas(self, data: Dataset, folds: Sequence[Fold]) -> list[Arena]:
        take: Callable[..., Dataset] = data._fold if self.start is None else data._subset
        return [
            (self.ground(take(train)), {"valid": data._subset(valid)}) for train, valid in folds
        ]

    def try_out(self, arenas: Sequence[Arena], share: float = 1.0) -> Plan:
        shown = list_callbacks(self._callbacks.all, None, self.params["verbose"])
        return run_trials(arenas, self.params, self._search, shown, share)
