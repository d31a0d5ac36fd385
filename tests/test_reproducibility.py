"""Run as a script, this prints a digest of some models and their predictions."""

import hashlib
import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import gradwood as gw
from reference_losses import LOSSES, problem
from reference_rules import RULES
from samples import METHODS, fit, numbers, scattered, trees


def digest(n_jobs):
    rng = np.random.default_rng(0)
    X, y = numbers(70_000, 6)
    X[:, 2], X[:, 3], X[:, 4] = rng.integers(0, 700, len(X)), X[:, 3] > 0, X[:, 4].round()
    y += X[:, 2] % 3
    X[rng.random(X.shape) < 0.1] = np.nan
    rare = sparse.csr_array(np.where(rng.random(X.shape) < 0.1, X, 0))
    cases = [
        (X, y, {"categorical": [2], "reg_alpha": 1, "eval_metric": ["rmse", "mae"]}),
        (X, y > 1, {"subsample": 0.7, "colsample_bynode": 0.5, "eval_metric": ["logloss", "auc"]}),
        (X, y > 1, {"weight": rng.lognormal(0, 3, len(y)), "min_samples_leaf": 9, "offset": y / 9}),
        (
            X,
            np.digitize(y, [0, 2]),
            {"objective": "softmax", "preset": "auto", "validation_fraction": 0.1},
        ),
        (X, y, {"grow_policy": "lossguide", "max_leaves": 90, "max_bin": 999}),
        (rare, y, {}),
    ]
    mixture = [
        {"shape": shape, "weight": 0.25, "pace": 1}
        for shape in ("deep", "symmetric", "coarse", "random")
    ]
    cases.append((X, y, {"categorical": [2, 4], "preset": "auto", "mixture": mixture}))
    mixture = [
        {"shape": shape, "weight": 0.5, "pace": 1} for shape in ("vector_symmetric", "shallow")
    ]
    three = np.column_stack([y, y > 0, -y])
    cases.append((X, three, {"mixture": mixture, "validation_fraction": 0.1}))
    wide = scattered(3000, 4000, 0.01).tocsr()
    cases.append((wide, wide @ rng.normal(size=4000), {"max_depth": 2}))
    for name in ("exact", "global", "local"):
        cases += [(table, labels, more | METHODS[name]) for table, labels, more in cases[:3]]
        cases.append((rare, y, {"grow_policy": "lossguide", "max_leaves": 30} | METHODS[name]))
    total = hashlib.sha256()
    for table, labels, options in cases:
        model = fit(table, labels, n_estimators=4, n_jobs=n_jobs, **options)
        total.update(model._engine.to_bytes())
        total.update(model.predict(table, offset=options.get("offset"), n_jobs=n_jobs).tobytes())
    for table, labels in [(X, y), (X, np.digitize(y, [0, 2])), (rare, y > 1)]:
        make = gw.LinearRegressor if labels is y else gw.LinearClassifier
        linear = make(epochs=1, batch_size=9000, categorical=[2], reg_alpha=1e-3, n_jobs=n_jobs)
        total.update(linear.fit(table, labels).model_._engine.to_bytes())
    for name in LOSSES:
        table, labels, group, params = problem(name, 6000)
        params |= {"n_estimators": 3, "monotone_constraints": {0: 1}, "n_jobs": n_jobs}
        model = gw.train(gw.Dataset(table, labels, group=group), validation_fraction=0.3, **params)
        total.update(
            model._engine.to_bytes() + model.explain(table[:200], True, n_jobs=n_jobs).tobytes()
        )
    for forest, labels in [(gw.ForestRegressor, y), (gw.ForestClassifier, np.digitize(y, [0, 2]))]:
        total.update(forest(n_estimators=3, n_jobs=n_jobs).fit(X, labels).model_._engine.to_bytes())
    refitted = fit(X, y).refit(gw.Dataset(X, -y), epochs=1, n_jobs=n_jobs)
    total.update(refitted._engine.to_bytes())
    for rule, dtype, size in itertools.product(RULES, ["f4", "f8"], [1, 7, 37, 140_001]):
        w = rng.normal(size=size).astype(dtype)
        opt = rule(gw.optim.CosineDecay(0.1, 7))
        state = opt.init(w)
        for _ in range(3):
            opt.step(w, opt.lookahead(w, state), state, n_jobs=n_jobs)
        total.update(w.tobytes())
    return total.hexdigest()


@pytest.fixture(scope="module")
def on_one_thread():
    return digest(1)


@pytest.mark.parametrize("n_jobs", [2, 3, 7])
def test_every_thread_count_gives_the_same_bits(n_jobs, on_one_thread):
    assert digest(n_jobs) == on_one_thread


def run_with(isa):
    env = os.environ | {"GRADWOOD_ISA": isa}
    return subprocess.run(
        [sys.executable, __file__], env=env, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("isa", gw._core.supported_isas())
def test_every_instruction_set_gives_the_same_bits(isa, on_one_thread):
    assert run_with(isa).stdout.split() == [isa, on_one_thread]


def test_an_unknown_instruction_set_is_named():
    assert "GRADWOOD_ISA is 'sse9'" in run_with("sse9").stderr


def test_the_seed_decides_the_sample():
    a, b, c = (
        trees(fit(*numbers(), subsample=0.5, **seed))
        for seed in ({}, {"random_state": 0}, {"random_state": 1})
    )
    assert a == b != c


if __name__ == "__main__":
    print(gw.build_info()["isa"], digest(2))
