"""Each built-in loss as its textbook states it, summed over the rows, with a problem for it."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp

from gradwood._data.rows import Rows
from gradwood._fit.task import Task
from gradwood._params.resolved import BoostParams

LEVELS = np.array([0.1, 0.5, 0.8])


def pinball(y, m):
    return np.maximum(LEVELS * (y - m), (LEVELS - 1) * (y - m))


def huber(y, m):
    return np.where(abs(y - m) < 0.7, (y - m) ** 2 / 2, 0.7 * (abs(y - m) - 0.35))


def softmax(y, m):
    return logsumexp(m, axis=1, keepdims=True) - np.take_along_axis(m, y.astype(int), axis=1)


def cox(y, m, weight, _):
    time, event = y.T
    at_risk = (time[None, :] >= time[:, None]) @ (weight * np.exp(m[:, 0]))
    return (weight * event) @ (np.log(at_risk) - m[:, 0])


def pairwise(y, m, weight, group):
    is_pair = (group[:, None] == group) & (y > y.T)
    share = weight / np.maximum(np.bincount(group)[group] - 1, 1)
    return share @ (is_pair * np.logaddexp(0, m.T - m)).sum(axis=1)


def by_row(loss):
    return lambda y, m, weight, _: weight @ loss(y, m).sum(axis=1)


def counts(signal, rng):
    return rng.poisson(np.exp(signal / 2))


def as_it_is(signal, rng):
    return signal + rng.normal(size=signal.shape) / 2


def grades(signal, rng):
    return np.digitize(as_it_is(signal, rng), [-0.5, 1])


def survival(signal, rng):
    time = np.ceil(5 * rng.exponential(np.exp(-signal)))
    return np.column_stack([time, rng.random(len(signal)) < 0.7])


@dataclass
class Loss:
    total: object
    labels: object
    settings: dict = field(default_factory=dict)
    curvature: float | None = 1  # the hessian over the true one; None for a stand-in


LOSSES = {
    "squared_error": Loss(by_row(lambda y, m: (y - m) ** 2 / 2), as_it_is),
    "logistic": Loss(
        by_row(lambda y, m: np.logaddexp(0, m) - y * m), lambda s, rng: as_it_is(s, rng) > 0
    ),
    "softmax": Loss(by_row(softmax), grades, curvature=2),
    "absolute_error": Loss(by_row(lambda y, m: abs(y - m)), as_it_is, curvature=None),
    "huber": Loss(by_row(huber), as_it_is, {"huber_delta": 0.7}, None),
    "quantile": Loss(by_row(pinball), as_it_is, {"quantiles": LEVELS.tolist()}, None),
    "poisson": Loss(by_row(lambda y, m: np.exp(m) - y * m), counts, curvature=2),
    "gamma": Loss(
        by_row(lambda y, m: y * np.exp(-m) + m), lambda s, rng: rng.gamma(3, np.exp(s / 2))
    ),
    "tweedie": Loss(
        by_row(lambda y, m: y * np.exp(-0.3 * m) / 0.3 + np.exp(0.7 * m) / 0.7),
        lambda s, rng: rng.gamma(counts(s, rng)),
        {"tweedie_power": 1.3},
    ),
    "cox": Loss(cox, survival),
    "pairwise": Loss(pairwise, grades, curvature=0.8),
    "lambdarank": Loss(None, grades),  # it is defined by its gradients
}
ROW_BY_ROW = [name for name in LOSSES if name not in ("cox", "pairwise", "lambdarank")]


def problem(name, rows=300, seed=0):
    """X, y, the rows' groups and the parameters. The signal rises with column 0, but not always."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    signal = X[:, 0] + np.sin(4 * X[:, 0]) / 2 - X[:, 1] + X[:, 2] * X[:, 3] / 2
    group = rng.integers(0, rows // 10, rows)
    return X, LOSSES[name].labels(signal, rng), group, {"objective": name} | LOSSES[name].settings


def engine_loss(y, weight=None, group=None, offset=None, **params):
    """The engine's objective, and the targets to call it with."""
    data = Rows(np.zeros((len(y), 1)), y, weight, group, offset)
    task = Task.of(BoostParams.of(params), data, None)
    labels = task.encode(data)
    return task.engine_objective(labels), task.targets(data, labels)
