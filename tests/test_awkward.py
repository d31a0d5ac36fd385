"""The untuned fit on tables that are wide, of many classes or targets, or otherwise unusual."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss

import gradwood as gw
from gradwood._model.trees import trees_of
from samples import every_method, fit, numbers, r2, shops


def error_over_plain(X, y, cut):
    models = gw.train(gw.Dataset(X[:cut], y[:cut])), fit(X[:cut], y[:cut], n_estimators=100)
    untuned, plain = (np.sqrt(np.mean((x.predict(X[cut:]) - y[cut:]) ** 2)) for x in models)
    return untuned / plain


def test_two_useful_columns_among_many():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1150, 600))
    assert error_over_plain(X, 3 * X[:, 0] + 2 * X[:, 1] + 0.3 * rng.normal(size=1150), 150) < 1


def test_a_few_useful_columns_among_many_rare_ones():
    rng = np.random.default_rng(0)
    A = (rng.random((2000, 6)) < 0.5) * 1.0
    y = 2 * A[:, 0] * A[:, 1] + 2 * A[:, 2] * (1 - A[:, 3]) + A[:, 4] + 0.1 * rng.normal(size=2000)
    entries = np.ones(10_000), rng.integers(3000, size=10_000), 5 * np.arange(2001)
    X = sparse.hstack([A, sparse.csr_array(entries, shape=(2000, 3000))], format="csr")
    assert error_over_plain(X, y, 1000) < 1.03


def test_a_category_that_all_but_decides_the_label():
    rng = np.random.default_rng(0)
    level = rng.integers(150, size=3000)
    y = 10 * rng.normal(size=150)[level] + rng.normal(size=3000) / 10
    assert error_over_plain(pd.DataFrame({"level": pd.Categorical(level)}), y, 1500) < 1.03


@pytest.mark.parametrize(("classes", "least"), [(32, 1), (33, 1), (70, 1), (4, 2), (4, 20)])
def test_a_useless_id_does_no_harm_with_any_classes_or_leaf_size(classes, least):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 4)))
    y = (2 * X @ rng.normal(size=(4, classes)) + rng.gumbel(size=(4000, classes))).idxmax(axis=1)
    y[:classes] = range(classes)
    frame = X.assign(id=pd.Categorical(rng.integers(600, size=4000)))

    def loss(table):
        classifier = gw.BoostedClassifier(n_estimators=30, min_samples_leaf=least)
        shares = classifier.fit(table[:2000], y[:2000]).predict_proba(table[2000:])
        return log_loss(y[2000:], shares, labels=range(classes))

    assert loss(frame) < 1.02 * loss(X)


def test_a_useful_id_is_learnt_for_each_of_many_classes():
    rng = np.random.default_rng(0)
    level = rng.integers(200, size=4000)
    X, y = pd.DataFrame({"id": pd.Categorical(level)}), level % 50
    y = np.where(rng.random(4000) < 0.1, rng.integers(50, size=4000), y)
    assert (
        gw.BoostedClassifier(n_estimators=20).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:])
        > 0.85
    )


@every_method
def test_target_encoding_leaves_no_leaf_too_few_rows(method):
    X, y = shops()
    model = fit(X, y, preset="auto", n_estimators=30, min_samples_leaf=9, subsample=0.9, **method)
    for tree, leaves in zip(
        trees_of(model._engine.forest), model.predict(X, "leaf").T, strict=True
    ):
        assert np.bincount(leaves, minlength=len(tree.left))[tree.left == 0].min() >= 9
    assert r2(shops(seed=1)[1], model.predict(shops(seed=1)[0])) > 0.75


@pytest.mark.parametrize("objective", ["squared_error", "huber"])
@pytest.mark.parametrize("has_valid", [False, True])
def test_a_target_s_fit_is_independent_of_another_s_units(objective, has_valid):
    def predictions(units):
        def table(seed):
            X, y = numbers(500, seed=seed)
            return X, np.column_stack([y, np.random.default_rng(seed + 9).normal(size=500) * units])

        valid = table(1) if has_valid else None
        return gw.train(gw.Dataset(*table(0)), objective=objective, valid=valid).predict(
            table(2)[0]
        )

    small, large = predictions(1), predictions(4096)
    assert_allclose(large, small * [1, 4096], atol=1e-9)
    assert r2(numbers(500, seed=2)[1], large[:, 0]) > 0.85


def test_the_relative_loss_is_each_target_s_over_that_of_its_mean():
    X, y = numbers()
    y = np.column_stack([y, 100 * X[:, 2], np.full(400, 0.1)])
    model = fit(X, y, eval_metric="relative_loss")
    ratios = np.sqrt(np.mean((model.predict(X) - y) ** 2, axis=0))[:2] / y.std(axis=0)[:2]
    assert model.history["train"]["relative_loss"][-1] == pytest.approx(ratios.sum() / 3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in kilobytes")
def test_many_targets_take_memory_in_proportion():
    script = """if True:
        import numpy as np, gradwood as gw
        rng = np.random.default_rng(0)
        X = rng.normal(size=(400, 4))
        data = gw.Dataset(X, np.sin(X @ rng.normal(size=(4, 30))))
        gw.train(data, validation_fraction=0.2, callbacks=[lambda _: True])
        print(*(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 150_000


def uneven_noise(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    return X, X[:, 0] + (0.2 + np.abs(X[:, 1])) * rng.normal(size=rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rounds", ["untuned", "validated", 200])
def test_quantiles_hold_on_new_rows(seed, rounds):
    given = {"untuned": {}, "validated": {"valid": uneven_noise(1000, seed + 10)}}
    data, given = gw.Dataset(*uneven_noise(1000, seed)), given.get(rounds, {"n_estimators": rounds})
    model = gw.train(data, objective="quantile", quantiles=[0.05, 0.95], **given)
    X, y = uneven_noise(20_000, 99)
    low, high = model.predict(X).T
    assert 0.87 < np.mean((low <= y) & (y <= high)) < 0.93


def test_shifted_quantiles_resume_repeat_and_report_their_true_score():
    (X, y), valid = uneven_noise(300, 0), uneven_noise(300, 1)
    data, params = gw.Dataset(X, y), {"objective": "quantile", "quantiles": 0.9}
    whole = gw.train(data, **params)
    part = gw.train(data, **params, callbacks=[lambda progress: progress.round == 9])
    assert_array_equal(gw.train(data, init_model=part).predict(X), whole.predict(X))
    assert_array_equal(gw.train(data, **whole.params).predict(X), whole.predict(X))
    ten, twenty = (gw.train(data, n_estimators=x, **params) for x in (10, 20))
    resumed = gw.train(data, init_model=ten, n_estimators=10)
    assert_array_equal(resumed.predict(X), twenty.predict(X))
    watched = gw.train(data, valid=valid, **params)
    misses = valid[1] - watched.predict(valid[0])
    loss = np.maximum(0.9 * misses, -0.1 * misses).mean()
    assert watched.expected_loss["quantile"] == pytest.approx(loss)


@pytest.mark.parametrize("is_continued", [False, True])
def test_ctrl_c_in_the_pilot_runs_resumes_to_the_unbroken_model(is_continued):
    def rmse(y, response, weight):
        if next(calls, None) == 100:
            raise KeyboardInterrupt
        return np.sqrt(np.mean((y - response) ** 2))

    X, y = shops(500)
    start = fit(X, y, n_estimators=2) if is_continued else None
    data, calls = gw.Dataset(X, y), iter(range(101))
    with pytest.raises(KeyboardInterrupt) as caught:
        gw.train(data, eval_metric=rmse, init_model=start)
    assert r2(y, caught.value.model.predict(X)) > 0.15
    resumed, whole = (
        gw.train(data, eval_metric=rmse, init_model=x) for x in (caught.value.model, start)
    )
    assert_array_equal(resumed.predict(X), whole.predict(X))


def test_an_untuned_fit_is_not_continued_on_rows_that_lack_a_class():
    X, y = numbers()
    y = np.digitize(y, [-0.5, 0.5])
    y[:2] = 3
    model = gw.BoostedClassifier().fit(X, y).model_
    for kept, message in [
        (y == 1, "only one class"),
        ((y != 1) | (np.arange(400) == np.argmax(y == 1)), "1 rows of 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            gw.BoostedClassifier().fit(X[kept], y[kept], init_model=model)
    assert gw.BoostedClassifier().fit(X[2:], y[2:], init_model=model).score(X, y) > 0.8


@pytest.mark.parametrize("kind", [gw.BoostedClassifier, gw.ForestClassifier, gw.LinearClassifier])
@pytest.mark.parametrize("classes", [np.array(["a", "b", "c"]), np.array([3, 5, 8])], ids=str)
def test_a_class_whose_rows_all_weigh_nothing_keeps_its_column(kind, classes):
    X, y = numbers()
    codes = np.digitize(y, [-0.5, 0.5])
    for data in (
        gw.Dataset(X, classes[codes], codes != 1),
        gw.Dataset.from_batches(
            lambda: (
                gw.Dataset(X[x], classes[codes][x], codes[x] != 1) for x in (codes < 1, codes >= 1)
            )
        ),
    ):
        classifier = kind().fit(data)
        assert_array_equal(classifier.classes_, classes)
        assert classifier.predict_proba(X)[:, 1].max() < 0.02
        assert classifier.score(X[codes != 1], classes[codes[codes != 1]]) > 0.85


@pytest.mark.parametrize("labels", [lambda y: y, lambda y: y > 0], ids=["numbers", "classes"])
def test_plain_boosting_refuses_weights_too_small_to_split(labels):
    X, y = numbers()
    weight = np.full(400, 1 / 400)
    with pytest.raises(ValueError, match=r"weights add up to 1, .* min_child_weight is 1"):
        fit(X, labels(y), weight=weight)
    assert np.ptp(fit(X, labels(y), weight=weight, min_child_weight=0.001).predict(X)) > 0
