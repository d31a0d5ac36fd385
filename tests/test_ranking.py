import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score, ndcg_score

import gradwood as gw
from reference_losses import engine_loss, problem


def slow_lambdas(grades, scores):
    order = np.argsort(-scores)
    gain, discount = 2.0**grades - 1, 1 / np.log2(2 + np.arange(len(grades)))
    ideal = np.sort(gain)[::-1][:32] @ discount[:32]
    grad, hess, total = np.zeros(len(grades)), np.zeros(len(grades)), 0
    for top, a in enumerate(order[:32]):
        for rank, b in enumerate(order[top + 1 :], top + 1):
            better, worse = (a, b) if gain[a] > gain[b] else (b, a)
            lead = scores[better] - scores[worse]
            change = abs(gain[a] - gain[b]) * (discount[top] - discount[rank]) / ideal
            pull = change / (0.01 + abs(lead)) / (1 + np.exp(lead))
            grad[[better, worse]] += -pull, pull
            hess[[better, worse]] += pull / (1 + np.exp(-lead))
            total += 2 * pull
    return np.array([grad, hess]) * np.log2(1 + total) / total


def test_lambdarank_s_gradients_follow_their_formula():
    rng = np.random.default_rng(0)
    group = rng.permutation(np.repeat([0, 1, 2], [5, 33, 70]))
    grades, scores = rng.integers(0, 5, len(group)), rng.normal(size=len(group))
    objective, targets = engine_loss(grades, group=group, objective="lambdarank")
    ours = objective.derivatives(targets, scores)[0].T
    for rows in (group == query for query in range(3)):
        assert_allclose(ours[:, rows], slow_lambdas(grades[rows], scores[rows]), atol=1e-12)


@pytest.mark.parametrize("size", [130, 131, 1000])
def test_a_long_query_s_pairs_pull_about_as_all_of_them_would(size):
    grades = np.arange(size) * 4 // size
    objective, targets = engine_loss(grades, group=np.zeros(size), objective="pairwise")
    grad = objective.derivatives(targets, np.zeros(size))[0, :, 0]
    assert_allclose(grad, np.sign(grades - grades[:, None]).mean(axis=1) / 2, atol=0.02)


@pytest.mark.parametrize("depth", [None, 1, 4])
def test_ndcg_is_scikit_learn_s_with_ties_and_weights(depth):
    rng = np.random.default_rng(0)
    grades, scores = rng.integers(0, 4, (30, 9)), rng.integers(0, 6, (30, 9))
    grades[0] = 0
    weight, group = rng.uniform(0.5, 2, 30), np.tile(np.arange(30), 9)
    objective, targets = engine_loss(grades.T.ravel(), weight[group], group, objective="pairwise")
    ours = objective.score(f"ndcg@{depth}" if depth else "ndcg", targets, scores.T.ravel())
    assert ours == pytest.approx(ndcg_score(2**grades - 1, scores, k=depth, sample_weight=weight))


def test_map_is_the_mean_of_the_queries_average_precisions():
    rng = np.random.default_rng(0)
    grades, scores = rng.integers(0, 3, (30, 12)), rng.integers(0, 6, (30, 12))
    objective, targets = engine_loss(
        grades.ravel(), group=np.repeat(np.arange(30), 12), objective="pairwise"
    )
    expected = np.mean(list(map(average_precision_score, grades > 0, scores)))
    assert objective.score("map", targets, scores.ravel()) == pytest.approx(expected)
    objective, targets = engine_loss([1, 0, 2, 1, 1], group=[0] * 5, objective="pairwise")
    assert objective.score("map@3", targets, [5, 4, 3, 2, 1]) == pytest.approx((1 + 2 / 3) / 3)


@pytest.mark.parametrize("objective", ["lambdarank", "pairwise"])
def test_query_ids_may_come_in_any_order_and_grades_be_high(objective):
    X, y, group, _ = problem(objective, 1000)
    ids, y = np.array([f"q{query}" for query in group]), 37 + y
    ranker = gw.BoostedRanker(objective=objective, preset="plain", n_estimators=20)
    interleaved = ranker.fit(X, y, group=ids).predict(X)
    order = np.argsort(ids, kind="stable")
    assert_allclose(ranker.fit(X[order], y[order], group=ids[order]).predict(X), interleaved)
    assert ranker.score(X, y, group=ids) > 0.97


def test_an_untuned_ranker_stops_on_whole_held_out_queries(tmp_path):
    X, y, group, _ = problem("lambdarank", 3000)
    ranker = gw.BoostedRanker(eval_metric="ndcg@3").fit(X, y, group=group)
    assert ranker.best_iteration_ == len(ranker.model_.history["holdout"]["ndcg@3"]) < 2000
    ranker.save(tmp_path / "m.gw")
    assert gw.BoostedRanker.load(tmp_path / "m.gw").score(X, y, group=group) > 0.93


def test_a_ranker_without_queries_warns():
    X, y, _, _ = problem("lambdarank")
    with pytest.warns(UserWarning, match="no group was given"):
        gw.BoostedRanker().fit(X, y)


def test_queries_without_an_order_and_folds_that_divide_them_are_refused():
    X, y, group, params = problem("lambdarank")
    with pytest.raises(ValueError, match="nothing to order"):
        gw.BoostedRanker().fit(X, y, group=np.arange(len(y)))
    with pytest.raises(ValueError, match="divides the rows of a query"):
        gw.cv(gw.Dataset(X, y, group=group), folds=[(range(200), range(200, 300))], **params)
