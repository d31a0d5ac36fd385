"""XGBoost's `train` and `cv`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np

from gradwood.xgboost._booster import Booster, evaluate
from gradwood.xgboost._errors import XGBoostError
from gradwood.xgboost._matrix import DMatrix, query_sizes
from gradwood.xgboost.callback import EarlyStopping, EvaluationMonitor, TrainingCallback

__all__ = ["cv", "train"]
_Model = TypeVar("_Model")


def train(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    evals: Sequence[tuple[DMatrix, str]] | None = None,
    *,
    obj: Callable[..., Any] | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: dict[str, Any] | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Any = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: Callable[..., Any] | None = None,
) -> Booster:
    """Trains a booster, which keeps all its rounds, also after early stopping."""
    evals = list(evals or ())
    booster = Booster(params, [dtrain, *(matrix for matrix, _ in evals)], xgb_model)

    def run_round(model: Booster, epoch: int) -> Iterable[tuple[str, str, Any]]:
        model.update(dtrain, epoch, obj)
        return evaluate(model, evals, custom_metric, obj is not None)

    listed = _callbacks(callbacks, verbose_eval, False, early_stopping_rounds, maximize)
    booster, history = _run(booster, num_boost_round, listed, run_round)
    if evals_result is not None:
        evals_result.update(history)
    return booster.reset()


@dataclass
class _Fold:
    dtrain: DMatrix
    dtest: DMatrix
    bst: Booster


class _Folds:
    """What callbacks get in place of a booster."""

    def __init__(self, folds: list[_Fold]) -> None:
        self.cvfolds = folds

    def set_attr(self, **attributes: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**attributes)

    def set_param(self, params: Any, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cvfolds[0].bst, name)


def cv(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    *,
    stratified: bool = False,
    folds: Any = None,
    metrics: Sequence[str] | str = (),
    obj: Callable[..., Any] | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Callable[..., Any] | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: Callable[..., Any] | None = None,
) -> Any:
    """Each round's mean and spread of the scores over the folds, up to the best round."""
    packs = []
    for parts in _divide(dtrain, nfold, stratified, folds, seed, shuffle):
        fitted, held, own = fpreproc(*parts, dict(params)) if fpreproc else (*parts, params)
        packs.append(_Fold(fitted, held, Booster(own, [fitted, held])))
        packs[-1].bst.set_param("eval_metric", metrics or None)

    def run_round(model: _Folds, epoch: int) -> Iterable[tuple[str, str, Any]]:
        scores: dict[tuple[str, str], list[float]] = {}
        for fold in packs:
            fold.bst.update(fold.dtrain, epoch, obj)
            sets = [(fold.dtrain, "train"), (fold.dtest, "test")]
            for name, metric, score in evaluate(fold.bst, sets, custom_metric, obj is not None):
                scores.setdefault((name, metric), []).append(score)
        return [(*key, (float(np.mean(each)), float(np.std(each)))) for key, each in scores.items()]

    listed = _callbacks(callbacks, verbose_eval, show_stdv, early_stopping_rounds, maximize)
    model, history = _run(_Folds(packs), num_boost_round, listed, run_round)
    is_stopped = any(isinstance(x, EarlyStopping) and x.current_rounds >= x.rounds for x in listed)
    results = {
        f"{name}-{metric}-{statistic}": [
            entry[i] for entry in log[: model.best_iteration + 1 if is_stopped else None]
        ]
        for name, logs in history.items()
        for metric, log in logs.items()
        for i, statistic in enumerate(("mean", "std"))
    }
    return (
        import_module("pandas").DataFrame(results) if as_pandas and find_spec("pandas") else results
    )


def _divide(
    data: DMatrix, count: int, stratified: bool, folds: Any, seed: int, shuffle: bool
) -> Iterable[list[DMatrix]]:
    rows, labels, sizes = data.num_row(), data.get_label(), query_sizes(data)
    if folds is None and stratified:
        from sklearn.model_selection import StratifiedKFold

        folds = StratifiedKFold(count, shuffle=True, random_state=seed)
    if folds is not None:
        pairs = folds.split(labels, labels) if hasattr(folds, "split") else folds
        return [[data.slice(side) for side in pair] for pair in pairs]
    units = rows if sizes is None else len(sizes)
    if not 2 <= count <= units:
        raise XGBoostError(f"nfold is {count}, but must be from 2 to {units}")
    parts = np.array_split(
        np.random.RandomState(seed).permutation(units) if shuffle else np.arange(units), count
    )

    def taken(chosen: Any) -> DMatrix:
        if sizes is None:
            return data.slice(chosen)
        members = np.split(np.arange(rows), np.cumsum(sizes))
        part = data.slice(np.concatenate([members[i] for i in chosen]), allow_groups=True)
        part.set_info(
            group=sizes[chosen],
            weight=data.get_weight()[chosen] if data.get_weight().size else None,
        )
        return part

    return [
        [taken(np.concatenate(parts[:i] + parts[i + 1 :])), taken(parts[i])] for i in range(count)
    ]


def _callbacks(
    own: Any, verbose: Any, show_stdv: bool, patience: int | None, maximize: bool | None
) -> list[Any]:
    listed = list(own or ())
    if not all(hasattr(callback, "after_iteration") for callback in listed):
        raise TypeError("callback must be an instance of `TrainingCallback`.")
    if verbose:
        listed.append(EvaluationMonitor(period=int(verbose), show_stdv=show_stdv))
    if patience:
        listed.append(EarlyStopping(patience, maximize=maximize))
    return listed


def _run(
    model: _Model, rounds: int, callbacks: list[Any], run_round: Callable[..., Any]
) -> tuple[_Model, dict[str, Any]]:
    history: dict[str, Any] = {}
    for callback in callbacks:
        model = callback.before_training(model)
    for epoch in range(rounds):
        if any(callback.before_iteration(model, epoch, history) for callback in callbacks):
            break
        for name, metric, score in run_round(model, epoch):
            history.setdefault(name, {}).setdefault(metric, []).append(score)
        if any(callback.after_iteration(model, epoch, history) for callback in callbacks):
            break
    for callback in callbacks:
        model = callback.after_training(model)
    return model, history
