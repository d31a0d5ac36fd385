"""XGBoost's callbacks."""

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from gradwood._atomic import replacing
from gradwood._types import FilePath

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]

_Log: TypeAlias = dict[str, dict[str, list[Any]]]


class TrainingCallback:
    """Override any of these. Training stops if one returns true before or after an iteration."""

    EvalsLog: TypeAlias = _Log

    def before_training(self, model: Any) -> Any:
        return model

    def after_training(self, model: Any) -> Any:
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        return False


class EarlyStopping(TrainingCallback):
    """Follows the last metric of the last set, unless told otherwise."""

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        if min_delta < 0:
            raise ValueError("min_delta must be greater or equal to 0.")
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best, self._min_delta = maximize, save_best, min_delta
        self.stopping_history: _Log = {}
        self.current_rounds = self.starting_round = 0
        self._best: float | None = None

    def before_training(self, model: Any) -> Any:
        if self.save_best and hasattr(model, "cvfolds"):
            raise ValueError("`save_best` is not applicable to the `cv` function")
        self.starting_round, self.current_rounds = model.num_boosted_rounds(), 0
        self.stopping_history, self._best = {}, None
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        if not evals_log:
            raise ValueError("Must have at least 1 validation dataset for early stopping.")
        if (name := self.data or list(evals_log)[-1]) not in evals_log:
            raise ValueError(f"No dataset named: {name}")
        if (metric := self.metric_name or list(evals_log[name])[-1]) not in evals_log[name]:
            raise ValueError(f"No metric named: {metric}")
        entry = evals_log[name][metric][-1]
        self.stopping_history.setdefault(name, {}).setdefault(metric, []).append(entry)
        score = entry[0] if isinstance(entry, tuple) else entry
        maximize = self.maximize
        if maximize is None:
            maximize = metric.startswith(("auc", "pre", "map", "ndcg")) and metric != "mape"
        sign = 1 if maximize else -1
        self.current_rounds += 1
        if self._best is None or sign * (score - self._best) > self._min_delta:
            self._best, self.current_rounds = score, 0
            model.set_attr(best_score=score, best_iteration=self.starting_round + epoch)
        return self.current_rounds >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not self.save_best or self._best is None:
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_score=model.best_score, best_iteration=model.best_iteration)
        return best


class EvaluationMonitor(TrainingCallback):
    """Prints the scores of every so many rounds, and of the last."""

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], object] = print,
    ) -> None:
        self.period, self.show_stdv, self._logger = period, show_stdv, logger
        self._unprinted: str | None = None

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        def shown(entry: Any) -> str:
            mean, *spread = entry if isinstance(entry, tuple) else [entry]
            return "+".join(f"{x:.5f}" for x in [mean, *spread * self.show_stdv])

        cells = [
            f"\t{name}-{metric}:{shown(log[-1])}"
            for name, logs in evals_log.items()
            for metric, log in logs.items()
        ]
        self._unprinted = f"[{epoch}]{''.join(cells)}" if cells else None
        if epoch % self.period == 0:
            self._flush()
        return False

    def after_training(self, model: Any) -> Any:
        self._flush()
        return model

    def _flush(self) -> None:
        if self._unprinted is not None:
            self._logger(self._unprinted)
        self._unprinted = None


class LearningRateScheduler(TrainingCallback):
    """As in XGBoost, an epoch's rate takes effect after that epoch."""

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not callable(learning_rates) and not isinstance(learning_rates, Sequence):
            raise TypeError(
                "Invalid learning rates, expecting callable or sequence, got: "
                f"{type(learning_rates)}"
            )
        self.learning_rates = (
            learning_rates if callable(learning_rates) else learning_rates.__getitem__
        )

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        model.set_param("learning_rate", self.learning_rates(epoch))
        return False


class TrainingCheckPoint(TrainingCallback):
    """Saves the model every so many rounds, as `name_round.ubj` or `.pkl`."""

    default_format = "ubj"

    def __init__(
        self, directory: FilePath, name: str = "model", as_pickle: bool = False, interval: int = 100
    ) -> None:
        self._directory, self._name = directory, name
        self._as_pickle, self._interval = as_pickle, interval

    def after_iteration(self, model: Any, epoch: int, evals_log: _Log) -> bool:
        if epoch > 0 and epoch % self._interval == 0:
            suffix = "pkl" if self._as_pickle else self.default_format
            with replacing(
                Path(self._directory, f"{self._name}_{model.num_boosted_rounds() - 1}.{suffix}")
            ) as file:
                file.write(pickle.dumps(model) if self._as_pickle else model.save_raw(suffix))
        return False
