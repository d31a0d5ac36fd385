import numpy as np
import pytest
from sklearn import metrics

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
