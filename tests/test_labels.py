import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from reference_booster import derivatives
from samples import fit, mixed, numbers, r2, trees


@pytest.mark.parametrize(
    "classes", [["no", "yes"], [1, 2], [False, True], [-1.0, 1.0], ["a", "b", "c"]]
)
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_classes_are_returned_as_given(classes, wrap, tmp_path):
    X = np.arange(60)[:, None] % len(classes)
    y = [classes[i] for i in X[:, 0]]
    gw.BoostedClassifier().fit(X, wrap(y)).save(tmp_path / "m.gw")
    for predicted in (
        gw.BoostedClassifier.load(tmp_path / "m.gw").predict(X),
        fit(X, wrap(y)).predict(X, "label"),
    ):
        assert [(v, type(v)) for v in predicted.tolist()] == [(v, type(v)) for v in y]


@pytest.mark.parametrize(
    ("y", "objective"),
    [
        ([1, 2] * 3, "logistic"),
        ([0, 1, 2] * 2, "squared_error"),
        ([0.5, 1] * 3, "squared_error"),
        (list("abcabc"), "softmax"),
    ],
)
def test_the_objective_follows_the_labels(y, objective):
    assert fit(np.eye(6), y).params["objective"] == objective


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-6, 0), (1e20, 0), (1, 1e9), (1e-90, 0), (1e90, 0)]
)
@pytest.mark.parametrize("preset", ["auto", "plain"])
def test_the_labels_units_do_not_matter(scale, shift, preset):
    X, y = numbers()
    plain, moved = (
        gw.BoostedRegressor(preset=preset).fit(X, z).score(X, z) for z in (y, y * scale + shift)
    )
    # A shift rounds the labels, which may tip the rounding of an untuned model's leaf.
    assert moved == pytest.approx(plain, abs=1e-3 if shift and preset == "auto" else 1e-4)


def test_huge_labels_leave_the_others_their_precision():
    X, y = numbers(50_000)
    X[:, 3] = np.arange(len(y)) < 5
    params = {"base_score": 0, "reg_lambda": 0, "n_estimators": 20, "learning_rate": 0.3}
    wild = fit(X, y + 1e6 * X[:, 3], max_depth=4, **params).predict(X[5:])
    tame = fit(X[5:], y[5:], max_depth=3, **params).predict(X[5:])
    assert r2(y[5:], wild) == pytest.approx(r2(y[5:], tame), abs=2e-3)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["y", "weight", "offset"])
def test_bad_numbers_are_counted_and_located(name, bad):
    X, y = numbers(20)
    given = {"y": y, "weight": np.arange(20.0), "offset": np.zeros(20)}
    given[name][[7, 9, 11]] = bad
    with pytest.raises(ValueError, match=f"^{name} is .* in 3 rows, first in row 7"):
        gw.Dataset(X, **given)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 0], {"weight": [1, -1, -2]}, "negative in 2 rows, first in row 1"),
        ([0, 1, 0], {"weight": [0, 0, 0]}, "every weight is zero"),
        ([0.5, 3, 4], {"objective": "logistic"}, r"y\[1\] is 3 \(2 such rows"),
        (["a", None, "b"], {}, "missing.* first in row 1"),
        (["a", "b", "c"], {"objective": "logistic"}, "use 'softmax'"),
        (["a", "b", "c"], {"objective": "squared_error"}, "y holds text"),
        (["a", "a", "a"], {}, "only one class, 'a'"),
        ([0.5, 1, 2], {"objective": "softmax"}, "continuous"),
        (np.ones((2, 3)), {}, r"shape \(2, 3\)"),
        (["a", "b", "c"], {"offset": [0, 0, 0]}, "3 outputs"),
        (["a", "b", "a"], {"valid": (np.eye(3), ["a", "z", "b"])}, "set 'valid'.*'z'"),
    ],
)
def test_bad_labels_and_weights_are_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit(np.eye(3), y, **options)


@pytest.mark.parametrize("params", [{"preset": "plain", "subsample": 0.5}, {}])
def test_rows_of_weight_zero_change_nothing(params):
    frame, y = mixed()
    labels = np.where(y > 3, "high", "low")
    junk = frame[:200].assign(size=1e9, town="junk")
    clean = gw.train(gw.Dataset(frame, labels), **params)
    dirty = gw.train(
        gw.Dataset(pd.concat([junk, frame]), ["low"] * 200 + list(labels), [0] * 200 + [1] * 400),
        **params,
    )
    assert dirty._engine.to_bytes() == clean._engine.to_bytes()


@pytest.mark.parametrize("is_paged", [False, True])
def test_a_class_of_weight_zero_keeps_its_column(tmp_path, is_paged):
    x = np.arange(140_000)
    frame = pd.DataFrame({"x": x % 7, "y": np.where(x < 70_000, "b", np.where(x % 7, "a", "c"))})
    frame.assign(w=1 * (frame["y"] != "b")).to_parquet(path := tmp_path / "rows.parquet")
    data = gw.Dataset.from_file(path, "y", weight="w", cache_dir=tmp_path if is_paged else None)
    model = gw.train(data, n_estimators=10, learning_rate=0.5)
    assert model.classes.tolist() == ["a", "b", "c"]
    assert_allclose(model.predict(frame[:2]), [[0, 0, 1], [1, 0, 0]], atol=0.02)


def test_a_whole_weight_is_a_repeated_row():
    X, y = numbers(200)
    counts = np.random.default_rng(0).integers(1, 4, 200)
    repeated = fit(np.repeat(X, counts, axis=0), np.repeat(y, counts))
    assert_allclose(fit(X, y, weight=counts).predict(X), repeated.predict(X), atol=1e-9)


@pytest.mark.parametrize("weight", [np.full(2000, 1 / 2000), np.append(1e6, np.ones(1999))])
def test_odd_weights_learn_normally(weight):
    X, y = numbers(2000)
    new, truth = numbers(2000, seed=1)
    assert gw.BoostedRegressor().fit(X, y, weight).score(new, truth) > 0.85
    assert gw.BoostedClassifier().fit(X, y > 0, weight).score(new, truth > 0) > 0.87


def test_an_offset_is_taken_off_the_labels_and_required_later():
    X, y = numbers()
    offset = 5 + 3 * X[:, 2]
    model = fit(X, y + offset, offset=offset)
    assert_allclose(model.predict(X, offset=offset), fit(X, y).predict(X) + offset, atol=1e-7)
    with pytest.raises(ValueError, match="trained with offsets"):
        model.predict(X)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_start_minimises_the_loss_on_top_of_offsets(classes):
    X, _ = numbers()
    y = np.arange(400) % 5 % classes
    offset = 2 + X[:, :3] if classes == 3 else 2 + X[:, 0]
    start = fit(X, y, offset=offset, objective="softmax" if classes == 3 else "logistic").predict(
        X, offset=offset, rounds=0
    )
    assert_allclose(start.mean(axis=0), np.bincount(y) / 400 if classes == 3 else y.mean(), 1e-8)


def test_base_score_is_a_response():
    X, y = numbers()
    assert_allclose(fit(X, y > 0, base_score=0.2).predict(X, rounds=0), 0.2)


def test_a_hand_written_squared_error_matches_the_built_in_one():
    X, y = numbers()
    weight = np.linspace(1, 2, len(y))
    custom = fit(X, y + 100, weight=weight, objective=lambda y, m: (m - y, np.ones_like(y)))
    assert_allclose(custom.predict(X), fit(X, y + 100, weight=weight).predict(X), atol=1e-9)


@pytest.mark.parametrize(("name", "cuts"), [("logistic", [0]), ("softmax", [-1, 1])])
def test_hand_written_class_losses_match_the_built_in_ones(name, cuts):
    X, y = numbers()
    y = np.digitize(y, cuts)

    def loss(y, margin):
        return derivatives(name, np.eye(3)[y.astype(int)] if name == "softmax" else y, margin)

    custom, built_in = (
        gw.BoostedClassifier(objective=o, n_estimators=5, max_depth=2).fit(X, y)
        for o in (loss, name)
    )
    assert_allclose(custom.predict_proba(X), built_in.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda y, m: m - y, r"must return \(gradient, hessian\)"),
        (lambda y, m: (m[:5], m[:5]), r"shape \(5,\)"),
        (lambda y, m: (m - y + np.nan, 1), "NaN or infinite"),
        (lambda y, m: (m - y, -1), "negative"),
        (lambda y, m: (np.sign(m - y), 0), "return ones"),
    ],
)
def test_a_broken_objective_is_named(objective, message):
    with pytest.raises(ValueError, match=message):
        fit(*numbers(), objective=objective)


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="lower learning_rate"):
        fit(*numbers(), learning_rate=1e200, objective=lambda y, margin: (margin - y, 1))


def test_the_caller_s_arrays_are_left_alone():
    X, y = numbers()
    weight = np.full(len(y), 0.5)
    model = fit(X, y, weight=weight, preset="auto")
    assert y.flags.writeable
    assert_array_equal(weight, 0.5)
    assert trees(model) == trees(fit(*numbers(), preset="auto"))


def test_one_huge_weight_among_fractions_leaves_the_rest_learnable():
    X, y = numbers(2000)
    weight = np.append(1e6, np.random.default_rng(0).uniform(0.5, 1.5, 1999))
    assert gw.BoostedRegressor().fit(X, y, weight).score(*numbers(seed=1)) > 0.85
