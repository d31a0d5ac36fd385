import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.preprocessing import scale

import gradwood as gw
from gradwood import optim
from reference_rules import RULES, slow_lookahead, slow_step
from samples import fit, mixed, numbers, r2


def lines(rows=1000, columns=5, seed=0):
    """Correlated columns in very different units."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    y = Z[:, :3] @ [1, -2, 0.5] + 0.5 * rng.normal(size=rows)
    return Z * np.geomspace(1000, 0.01, columns) + 5000, y


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("kind", ["numbers", "binary", "classes"])
def test_matches_the_rule_on_a_standardised_copy(rule, kind):
    X, y = lines(300, 11)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    labels = {"numbers": y, "binary": y > 0, "classes": np.digitize(y, [-1, 1])}[kind]
    make = gw.LinearRegressor if kind == "numbers" else gw.LinearClassifier
    opt = rule(0.01)
    model = (
        make(optimizer=opt, batch_size=140, epochs=3, reg_lambda=0).fit(X, labels, weight).model_
    )

    def standardised(values):
        centred = values - np.average(values, 0, weight)
        return centred / np.sqrt(np.average(centred**2, 0, weight))

    Z = np.c_[standardised(X), np.ones(len(X))]
    target = np.eye(3)[labels] if kind == "classes" else labels[:, None] * 1.0
    unit = np.sqrt(np.cov(y, aweights=weight, bias=True)) if kind == "numbers" else 1
    mean = np.average(target / unit, 0, weight)
    w, v, s, t = np.zeros((12, len(mean))), 0, 0, 0
    w[-1] = mean if kind == "numbers" else np.log(mean / (1 - mean) if kind == "binary" else mean)
    for epoch in range(3):
        for rows in np.split(gw._core.shuffled(300, 0, epoch), [140, 280]):
            p = Z[rows] @ slow_lookahead(opt, w, v)
            if kind != "numbers":
                p = np.exp(p) / (np.exp(p).sum(1, keepdims=True) + (kind == "binary"))
            residuals = (p - target[rows] / unit) * weight[rows, None] / weight.mean()
            w, v, s = slow_step(opt, w, Z[rows].T @ residuals / 140, v, s, t := t + 1)
    expected = (unit * Z @ slow_lookahead(opt, w, v)).squeeze()
    assert_allclose(model.predict(X, "margin"), expected, atol=1e-7)


@pytest.mark.parametrize("optimizer", ["auto", *(rule.__name__.lower() for rule in RULES)])
def test_every_rule_reaches_ridge_s_coefficients_untuned(optimizer):
    X, y = lines()
    ours = gw.LinearRegressor(optimizer=optimizer, reg_lambda=0.1).fit(X, y)
    ridge = Ridge(alpha=0.1 * len(y)).fit(scale(X), y)
    assert_allclose(ours.coef_ * X.std(0), ridge.coef_, atol=0.01)
    assert_allclose(ours.predict(X), X @ ours.coef_ + ours.intercept_, atol=1e-8)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_frame_gives_logistic_regression_on_its_encoding(classes):
    frame, y = mixed(2000)
    labels = pd.qcut(y, classes, list("wxyz")[:classes]).astype(str)
    size = scale(frame["size"].to_numpy())
    columns = [np.nan_to_num(size), np.isnan(size), pd.get_dummies(frame["town"])]
    encoded = np.column_stack(
        [
            *columns,
            scale(np.array(frame["open"], float)),
            scale(frame["day"].dt.day_of_year.to_numpy(float)),
        ]
    )
    theirs = LogisticRegression(tol=1e-8, max_iter=999).fit(
        encoded.astype(float), labels, np.full(2000, 1 / 20)
    )
    ours = gw.LinearClassifier(reg_lambda=0.01).fit(frame, labels)
    assert_allclose(
        ours.predict_proba(frame), theirs.predict_proba(encoded.astype(float)), atol=0.01
    )
    assert ours.coef_names_.tolist() == ["size", *(f"town={x}" for x in "abcd"), "open", "day"]
    assert_allclose(ours.coef_[:, 1:5], theirs.coef_[:, 2:6], atol=0.03)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("optimizer", ["auto", "sgd", "adam"])
def test_l1_gives_the_elastic_net_s_exact_zeros(form, optimizer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 40)) * (rng.random((4000, 40)) < np.geomspace(1, 0.01, 40))
    y = 10 * (scale(X)[:, ::8].sum(1) + rng.normal(size=len(X)))
    theirs = ElasticNet(alpha=1.1, l1_ratio=1 / 1.1).fit(scale(X), y).coef_
    ours = (
        gw.LinearRegressor(optimizer=optimizer, reg_alpha=1, reg_lambda=0.1).fit(form(X), y).coef_
    )
    assert np.flatnonzero(ours).tolist() == np.flatnonzero(theirs).tolist() == [0, 8, 16, 24, 32]
    assert_allclose(ours * X.std(0), theirs, rtol=0.03)


@pytest.mark.parametrize(("columns", "rows_per_gap"), [(9, 7), (141, 7), (141, 100)])
def test_any_container_of_the_same_values_gives_the_same_bits(columns, rows_per_gap):
    X, y = lines(300, columns)
    X = X.astype(np.float32)
    X[::rows_per_gap, 2] = np.nan
    unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    tables = [X, X.astype(float), np.asfortranarray(X), X[::-1].copy()[::-1], pl.DataFrame(X)]
    tables.append(unaligned)
    fits = [gw.LinearRegressor(epochs=5).fit(table, y).predict(table) for table in tables]
    marked = np.nan_to_num(X, nan=-9)
    fits.append(gw.LinearRegressor(epochs=5, missing=-9).fit(marked, y).predict(marked))
    assert all(np.array_equal(fits[0], other) for other in fits)


@pytest.mark.parametrize("options", [{}, {"missing": 0}, {"categorical": [1]}])
def test_sparse_and_dense_copies_agree(options):
    rng = np.random.default_rng(0)
    X = (
        rng.integers(1, 5, (2000, 6))
        * (rng.random((2000, 6)) < [1, 0.5, 0.3, 0.05, 0.02, 0.02])
        * 1.0
    )
    y = X.sum(1) + rng.normal(size=len(X))
    X[:, 0] += 1_700_000_000
    X[::9, 2] = np.nan
    dense, stored = (gw.LinearRegressor(**options).fit(x, y) for x in (X, sparse.csr_array(X)))
    assert_allclose(stored.predict(X), dense.predict(X), atol=0.1)
    assert_allclose(dense.predict(sparse.csr_array(X)), dense.predict(X), atol=1e-5)


@pytest.mark.parametrize("change", [lambda y: y * 1e-6, lambda y: y * 1e20, lambda y: y + 1e9])
def test_units_do_not_matter(change):
    X, y = lines()
    plain = r2(y, gw.LinearRegressor().fit(X, y).predict(X))
    X = X * [1e-100, 1e100, 1, 1, 1] + [0, 0, 1.7e9, 0, 0]
    assert gw.LinearRegressor().fit(X, change(y)).score(X, change(y)) == pytest.approx(
        plain, abs=1e-5
    )


@pytest.mark.parametrize("weight", [np.full(1000, 1e-3), np.append(1e6, np.ones(999))])
def test_odd_weights_learn_normally(weight):
    X, y = lines()
    assert gw.LinearRegressor().fit(X, y, weight).score(*lines(seed=1)) > 0.9
    assert gw.LinearClassifier().fit(X, y > 0, weight).score(X, y > 0) > 0.88


def test_offsets_and_rows_of_weight_zero():
    X, y = lines()
    offset = np.arange(1000.0)
    junk = np.r_[X, np.full((9, 5), np.inf)], np.r_[y + offset, [np.nan] * 9]
    shifted = gw.LinearRegressor().fit(*junk, np.arange(1009) < 1000, offset=np.arange(1009))
    expected = gw.LinearRegressor().fit(X, y).predict(X) + offset
    assert_allclose(shifted.predict(X, offset=offset), expected, atol=1e-6)


def test_what_training_never_saw_is_neutral():
    frame, y = mixed()
    frame = frame.assign(size=frame["size"].fillna(2), constant=0.1, empty=np.nan)
    model = gw.LinearRegressor().fit(frame, y)
    assert model.coef_[-2:].tolist() == [0, 0]
    gap, mean = (model.predict(frame.assign(size=x)) for x in (np.nan, frame["size"].mean()))
    assert_allclose(gap, mean)
    known = [model.predict(frame[:1].assign(town=town)) for town in "abcd"]
    assert min(known) < model.predict(frame[:1].assign(town="new")) < max(known)


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_tiny_tables(rows):
    X, y = lines(rows)
    assert np.abs(gw.LinearRegressor().fit(X, y).predict(X) - y).max() < 1.5


def test_early_stopping_keeps_the_best_epoch():
    X, y = numbers(60, 50)
    options = {"optimizer": optim.SGD(0.05), "batch_size": 10, "reg_lambda": None}
    stopped = gw.LinearRegressor(early_stopping_rounds=3, **options).fit(
        X, y, eval_set=[numbers(400, 50, 1)]
    )
    scores = stopped.model_.history["valid"]["rmse"]
    assert stopped.best_iteration_ == np.argmin(scores) + 1 == len(scores) - 3
    short = gw.LinearRegressor(epochs=stopped.best_iteration_, **options).fit(X, y)
    assert_array_equal(stopped.coef_, short.coef_)
    assert "holdout" in gw.LinearRegressor(early_stopping_rounds=3).fit(X, y).model_.history


def test_partial_fit_follows_a_stream_with_new_categories(tmp_path):
    frame, y = mixed(6000)
    batches = np.split(np.arange(6000), 30)
    batches[0] = batches[0][(frame["town"][:200] == "c") & frame["open"][:200]]
    model = gw.LinearRegressor()
    for rows in batches:
        model = pickle.loads(pickle.dumps(model.partial_fit(frame.iloc[rows], y[rows])))
    best = gw.LinearRegressor().fit(frame, y).score(frame, y)
    assert model.score(frame, y) > best - 0.01
    model.save(tmp_path / "m.gw")
    loaded = gw.LinearRegressor.load(tmp_path / "m.gw").partial_fit(frame, y)
    assert loaded.score(frame, y) > best - 0.01


def test_partial_fit_takes_classes_that_come_later():
    X, y = lines()
    labels = np.where(y > 0, "up", "down")
    model = gw.LinearClassifier().partial_fit(X[:1], labels[:1], classes=["up", "down"])
    assert model.partial_fit(X, labels).score(X, labels) > 0.85
    with pytest.raises(ValueError, match="unknown class"):
        model.partial_fit(X[:1], ["sideways"])


@pytest.mark.parametrize("opt", [optim.SGD(30), optim.SGD(0.42), optim.RMSProp(3)])
def test_divergence_names_the_learning_rate(opt):
    with pytest.raises(ValueError, match=f"diverged.*learning_rate of .* from {opt.learning_rate}"):
        gw.LinearRegressor(optimizer=opt, epochs=20, batch_size=100).fit(*lines(columns=9))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("factor", "message"), [(np.inf, "holds inf"), (1e200, "has values too large")]
)
def test_a_column_that_cannot_be_standardised_is_named(form, factor, message):
    X, y = lines()
    with pytest.raises(ValueError, match=f"column 'x3' {message}"):
        gw.LinearRegressor().fit(form(X * [1, 1, 1, factor, 1]), y)


def test_long_rows_read_in_place_give_the_formula_s_margins_and_refuse_infinity():
    X, y = lines(301, 141)
    X[:, 140] = 0
    model = gw.LinearRegressor(epochs=2).fit(X, y)
    assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_, atol=1e-6)
    assert model.predict(X[5:6]) == model.predict(X)[5]
    X[300, 140] = np.inf  # whose coefficient is 0
    with pytest.raises(ValueError, match="column 'x140' holds inf"):
        model.predict(X)


def test_a_saved_model_comes_back_and_refuses_what_needs_trees(tmp_path):
    frame, y = mixed()
    saved = gw.LinearClassifier(epochs=5).fit(frame, np.digitize(y, [2, 4]))
    saved.save(tmp_path / "m.gw")
    loaded = gw.LinearClassifier.load(tmp_path / "m.gw")
    assert_array_equal(loaded.predict_proba(frame[frame.columns[::-1]]), saved.predict_proba(frame))
    assert (repr(loaded), loaded.coef_.shape) == (
        "LinearClassifier(categorical=['town'], epochs=5)",
        (3, 7),
    )
    model = loaded.model_
    for call in (
        model.importance,
        lambda: model.predict(frame, "leaf"),
        lambda: model.predict(frame, rounds=1),
        lambda: model.refit(gw.Dataset(frame, y)),
        lambda: fit(frame, np.digitize(y, [2, 4]), init_model=model),
    ):
        with pytest.raises(ValueError, match="this one is linear"):
            call()
    with pytest.raises(ValueError, match="is for LinearRegressor or"):
        gw.BoostedClassifier.load(tmp_path / "m.gw")


@pytest.mark.parametrize("classes", [2, 3])
def test_a_crowded_sparse_batch_takes_the_step_that_its_formula_gives(classes):
    X = sparse.random(8000, 200, density=0.04, format="csr", random_state=0, data_rvs=np.ones)
    y = np.arange(8000) % classes
    step = gw.LinearClassifier(optimizer=optim.SGD(1), epochs=1, batch_size=None, reg_lambda=0)
    share = X.mean(axis=0).A1
    errors = np.eye(classes)[y] - np.bincount(y) / 8000
    expected = (X.T @ errors).T / 8000 / (1 - share)
    assert_allclose(step.fit(X, y).coef_, expected[classes == 2 :], atol=1e-12)
    assert_array_equal(step.coef_, step.set_params(n_jobs=1).fit(X, y).coef_)


@pytest.mark.parametrize("objective", ["poisson", "tweedie"])
@pytest.mark.parametrize("rows", [2000, 20_000])
def test_a_log_link_converges_on_a_long_tailed_column(objective, rows):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(rows, 2))
    X = np.column_stack([np.exp(6 + 1.8 * x[:, 0]), x[:, 1]])
    y = rng.poisson(np.exp(1 + x @ [0.5, 0.3])) * (rng.random(rows) < 0.3)
    predicted = gw.LinearRegressor(objective=objective).fit(X, y).predict(X)
    assert predicted.sum() == pytest.approx(y.sum(), rel=0.2)
    assert np.corrcoef(np.log(predicted), x[:, 1])[0, 1] > 0.7
