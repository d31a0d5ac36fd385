from functools import partial

import numpy as np
import pytest
from sklearn import metrics

import gradwood as gw
from reference_losses import LOSSES, engine_loss, problem
from samples import fit, numbers


def error_rate(y, p, sample_weight):
    return metrics.zero_one_loss(
        y, p > 0.5 if p.ndim == 1 else p.argmax(axis=1), sample_weight=sample_weight
    )


def auc(y, p, sample_weight):
    return metrics.roc_auc_score(y, p, sample_weight=sample_weight, multi_class="ovr")


@pytest.mark.parametrize(
    ("name", "cuts", "reference"),
    [
        ("rmse", None, metrics.root_mean_squared_error),
        ("mae", None, metrics.mean_absolute_error),
        *(
            (name, cuts, reference)
            for name, reference in [
                ("logloss", metrics.log_loss),
                ("error", error_rate),
                ("auc", auc),
            ]
            for cuts in ([0], [-1, 1])
        ),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_match_scikit_learn(name, cuts, reference, weighted):
    X, y = numbers(5000)
    y = y if cuts is None else np.digitize(y, cuts)
    weight = np.linspace(0.1, 3, len(y)) if weighted else None
    objective = {0: "squared_error", 1: "logistic", 2: "softmax"}[len(cuts or [])]
    model = fit(X, y, weight=weight, objective=objective, eval_metric=name, max_depth=2)
    expected = [reference(y, model.predict(X, rounds=k), sample_weight=weight) for k in (1, 10)]
    assert model.history["train"][name][::9] == pytest.approx(expected, rel=1e-12)


def test_a_user_s_metric_gets_labels_responses_and_weights():
    X, y = numbers()

    def brier(y, response, weight):
        return np.average((y - response) ** 2, weights=weight) ** 0.5

    scores = fit(X, y > 0, weight=np.linspace(1, 2, 400), eval_metric=[brier, "rmse"]).history[
        "train"
    ]
    assert scores["brier"] == pytest.approx(scores["rmse"])


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("logloss", "scores probabilities"),
        ("auc", "labels from 0 to 1"),
        (lambda y, p, w: ("a", 1.0), "one number"),
        (lambda y, p, w: np.nan, "one number"),
    ],
)
def test_a_metric_that_cannot_score_is_named(metric, message):
    with pytest.raises(ValueError, match=message):
        fit(*numbers(), eval_metric=metric)


@pytest.mark.parametrize(
    ("metric", "objective", "theirs"),
    [
        ("rmse", "squared_error", metrics.root_mean_squared_error),
        ("mae", "squared_error", metrics.mean_absolute_error),
        ("mape", "squared_error", metrics.mean_absolute_percentage_error),
        ("rmsle", "squared_error", metrics.root_mean_squared_log_error),
        ("quantile", "quantile", partial(metrics.mean_pinball_loss, alpha=0.8)),
        ("poisson", "poisson", metrics.mean_poisson_deviance),
        ("gamma", "gamma", metrics.mean_gamma_deviance),
        ("tweedie", "tweedie", partial(metrics.mean_tweedie_deviance, power=1.3)),
    ],
)
def test_metrics_of_numbers_are_scikit_learn_s(metric, objective, theirs):
    y, predicted, weight = np.random.default_rng(0).gamma(2, size=(3, 500))
    y[:50] *= metric not in ("poisson", "tweedie")
    settings = {"quantile": {"quantiles": 0.8}, "tweedie": {"tweedie_power": 1.3}}.get(metric, {})
    loss, targets = engine_loss(y, weight, objective=objective, **settings)
    assert loss.score(metric, targets, predicted) == pytest.approx(
        theirs(y, predicted, sample_weight=weight)
    )


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
@pytest.mark.parametrize(
    ("metric", "theirs"),
    [("auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)],
)
def test_areas_are_scikit_learn_s(kind, metric, theirs):
    rng = np.random.default_rng(0)
    codes, scores, weight = rng.integers(0, 3, 400), rng.random((400, 3)).round(1), rng.random(400)
    members = np.eye(3)[codes] if kind == "multiclass" else 1.0 * (scores > rng.random((400, 3)))
    if kind == "binary":
        members, scores = members[:, 0], scores[:, 0]
    y, objective = (codes, "softmax") if kind == "multiclass" else (members, "logistic")
    loss, targets = engine_loss(y, weight, objective=objective)
    assert loss.score(metric, targets, scores.T) == pytest.approx(
        theirs(members, scores, sample_weight=weight)
    )


@pytest.mark.parametrize(("name", "outputs"), [("huber", 1), ("quantile", 3), ("cox", 1)])
def test_a_loss_s_metric_is_its_mean(name, outputs):
    _, y, _, params = problem(name)
    weight, *margins = np.random.default_rng(0).uniform(0.5, 2, (1 + outputs, len(y)))
    loss, targets = engine_loss(y, weight, **params)
    total = LOSSES[name].total(y.reshape(len(y), -1), np.transpose(margins), weight, None)
    responses, count = (
        (np.exp(margins), weight @ y[:, 1]) if name == "cox" else (margins, weight.sum())
    )
    assert loss.score(name, targets, responses) == pytest.approx(total / count / outputs)


def test_concordance_counts_the_pairs():
    _, y, _, params = problem("cox")
    rng = np.random.default_rng(0)
    (time, event), hazard, weight = y.T, rng.integers(1, 9, len(y)), rng.random(len(y))
    is_later = (time > time[:, None]) | ((time == time[:, None]) & (event == 0))
    pairs = np.outer(weight * event, weight) * is_later
    right = (1 + np.sign(hazard[:, None] - hazard)) / 2
    loss, targets = engine_loss(y, weight, **params)
    assert loss.score("concordance", targets, hazard) == pytest.approx(
        np.average(right, weights=pairs)
    )


@pytest.mark.parametrize("metric", gw._core.metric_names())
def test_each_metric_knows_which_way_is_better(metric):
    name = {"concordance": "cox", "ndcg": "pairwise", "map": "pairwise"}.get(metric, metric)
    if name not in LOSSES:
        name = "gamma" if metric in ("rmse", "mae", "mape", "rmsle") else "logistic"
    X, y, group, params = problem("gamma" if metric.endswith("nll") else name)
    params |= {"objective": "lognormal"} if metric.endswith("nll") else {}
    data = gw.Dataset(X, y, group=group)
    model = gw.train(
        data, valid=data, eval_metric=metric, early_stopping_rounds=9, n_estimators=9, **params
    )
    assert model.n_rounds > 3


def test_the_median_error_is_numpy_s():
    X, y = numbers(401)
    model = gw.train(gw.Dataset(X, y), n_estimators=3, eval_metric="median_error")
    assert model.history["train"]["median_error"][-1] == np.median(np.abs(y - model.predict(X)))
