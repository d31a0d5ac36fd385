"""The promises of the design, on problems that draw table, loss, finder and parameters together.

GRADWOOD_SEEDS=100:2000 tries those seeds in place of the usual few.
"""

import hashlib
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood as gw
from gradwood._data import summary
from gradwood._params.arguments import DISTRIBUTIONS
from parts import labels_for
from problems import picker
from samples import METHODS, trees

SEEDS = range(*map(int, os.environ.get("GRADWOOD_SEEDS", "0:24").split(":")))
every_seed = pytest.mark.parametrize("seed", SEEDS)

LOSSES = sorted(gw._core.objective_names())
LOSSES_IN_UNITS = ["squared_error", "absolute_error", "huber", "quantile"]

NUMBERS = [
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.lognormal(0, 9, rows),
    lambda rng, rows: rng.integers(-2, 3, rows) * 1.0,
    lambda rng, rows: rng.integers(0, 2, rows) * 1.0,
    lambda rng, rows: rng.normal(size=rows) * (rng.random(rows) < 0.05),
    lambda rng, rows: 1_700_000_000.0 + rng.integers(0, 60, rows),
    lambda rng, rows: 1 + rng.integers(0, 9, rows) * 2.0**-52,
    lambda rng, rows: rng.choice([-np.inf, -1, -0.0, 0, 2, np.inf], rows),
    lambda rng, rows: np.sort(rng.random(rows)),
    lambda rng, rows: np.full(rows, 3.0),
]


def as_frame(cells, categorical):
    frame = pd.DataFrame(cells).add_prefix("c")
    for name in frame.columns[categorical]:
        frame[name] = [None if np.isnan(x) else f"k{x:04.0f}" for x in frame[name]]
    return frame


FORMS = {
    "array": lambda cells, categorical: cells,
    "fortran": lambda cells, categorical: np.asfortranarray(cells),
    "csr": lambda cells, categorical: sparse.csr_array(cells),
    "csc": lambda cells, categorical: sparse.csc_matrix(cells),
    "pandas": as_frame,
    "polars": lambda cells, categorical: pl.from_pandas(as_frame(cells, categorical)),
}


@dataclass(frozen=True)
class Problem:
    cells: np.ndarray  # the first column is a number, and categories are whole numbers
    categorical: list
    form: str
    missing: float
    y: np.ndarray
    per_row: dict
    params: dict

    def table(self, rows=slice(None)):
        return FORMS[self.form](self.cells[rows], self.categorical)

    def dataset(self, rows=slice(None)):
        per_row = {name: values[rows] for name, values in self.per_row.items()}
        options = {"categorical": self.categorical, "missing": self.missing}
        return gw.Dataset(self.table(rows), self.y[rows], **per_row, **options)

    def train(self, **changes):
        return gw.train(self.dataset(), **self.params | changes)

    def margins(self, model, rows=slice(None), **options):
        offset = self.per_row["offset"][rows] if "offset" in self.per_row else None
        return model.predict(self.table(rows), "margin", offset=offset, **options)


def draw_cells(rng):
    pick = picker(rng)
    rows, width = pick(40, 150, 700, 700, 2500, 9000), pick(1, 3, 6, 6, 12)
    width = pick(width, width, width, 70) if rows <= 700 else width
    categorical = [i for i in range(1, width) if rng.random() < 0.25]
    cells = rng.normal(size=(rows, width))
    signal = cells[:, 0] + rng.normal(size=rows) / 2
    for i in range(1, width):
        if i in categorical:
            cells[:, i] = np.floor(pick(2, 5, 40, 400) * rng.random(rows) ** pick(1, 3))
        else:
            cells[:, i] = pick(*NUMBERS)(rng, rows)
        cells[rng.random(rows) < pick(0, 0, 0.1, 0.9, i not in categorical), i] = np.nan
        ranks = np.unique(cells[:, i], return_inverse=True)[1]
        signal += np.sin(1 + 9 * ranks / (1 + ranks.max())) / np.sqrt(i)
    cells[rng.random(rows) < pick(0, 0.1), 0] = np.nan
    return cells, categorical, signal


def draw_params(rng, objective, width):
    pick = picker(rng)
    method = pick(*METHODS, "hist")
    params = METHODS[method] | {
        "objective": objective,
        "preset": pick("plain", "plain", "auto"),
        "n_estimators": 4,
        "learning_rate": pick(0.1, 0.5),
        "random_state": pick(0, 7, 2**64 - 1),
    }
    options = {
        "max_depth": (1, 3, 9, None),
        "max_leaves": (2, 7, 50),
        "grow_policy": ("lossguide",),
        "min_child_weight": (0, 0.01, 3),
        "min_samples_leaf": (2, 8),
        "reg_lambda": (0, 0.1, 9),
        "reg_alpha": (0.3,),
        "max_delta_step": (0.7,),
        "leaf_penalty": (0.01, 0.5),
        "pruning": ("pre",),
        "subsample": (0.5, 0.9),
        "colsample_bytree": (0.7,),
        "colsample_bylevel": (0.7,),
        "colsample_bynode": (0.5,),
        "monotone_constraints": ({0: 1}, {0: -1}),
        "interaction_constraints": ([list(range(0, width, 2)), [0, *range(1, width, 2)]],),
    }
    options |= {"hist": {"max_bin": (3, 16, 1000)}, "exact": {}}.get(
        method, {"sketch_eps": (0.02, 0.3)}
    )
    options |= {
        "quantile": {"quantiles": (0.2, [0.1, 0.5, 0.9])},
        "tweedie": {"tweedie_power": (1.1, 1.9)},
    }.get(objective, {})
    return params | {name: pick(*each) for name, each in options.items() if rng.random() < 0.3}


def draw(seed, losses=LOSSES):
    rng = np.random.default_rng(seed)
    pick, objective = picker(rng), losses[seed % len(losses)]
    cells, categorical, signal = draw_cells(rng)
    rows, width = cells.shape
    params = draw_params(rng, objective, width)
    per_row = {}
    if rng.random() < 0.5:
        per_row["weight"] = pick(
            rng.integers(1, 4, rows), rng.uniform(0.5, 2, rows), rng.lognormal(0, 3, rows)
        ) * (rng.random(rows) < pick(1, 0.9))
    if objective in ("lambdarank", "pairwise"):
        per_row["group"] = rng.integers(0, pick(3, rows // 9), rows)
    if rng.random() < 0.2 and objective != "softmax" and "quantiles" not in params:
        per_row["offset"] = rng.normal(size=(rows, 2) if objective in DISTRIBUTIONS else rows) / 3
    form = pick(*FORMS)
    missing = np.nan if form in ("pandas", "polars") else pick(np.nan, np.nan, 0)
    return Problem(
        cells, categorical, form, missing, labels_for(objective, signal), per_row, params
    )


# One seed, one model.


@every_seed
def test_threads_pages_and_resuming_give_the_same_trees(seed, tmp_path, monkeypatch):
    problem = draw(seed)
    model = problem.train(n_jobs=1)
    assert trees(problem.train(n_jobs=3)) == trees(model)

    problem.train(callbacks=[lambda progress: progress.round == 2]).save(tmp_path / "half.gw")
    assert trees(problem.train(init_model=tmp_path / "half.gw", n_estimators=2)) == trees(model)

    if "tree_method" not in problem.params and problem.params.get("max_bin", 0) <= 256:
        monkeypatch.setattr(summary, "PAGE_BYTES", 2**12)
        edges = [0, 13, len(problem.y) // 2 + 7, None]
        batches = [problem.dataset(slice(*ends)) for ends in pairwise(edges)]
        data = gw.Dataset.from_batches(lambda: batches, tmp_path if seed % 2 else None)
        assert trees(gw.train(data, **problem.params)) == trees(model)


@every_seed
@pytest.mark.filterwarnings("ignore:most values of column")
def test_rows_of_weight_zero_are_not_there(seed):
    problem = draw(seed)
    rows = len(problem.y)
    order = np.sort(np.append(np.arange(rows), np.random.default_rng(seed).integers(0, rows, 30)))
    is_real = np.diff(order, prepend=-1) > 0
    per_row = {"weight": np.ones(rows)} | problem.per_row
    per_row = {name: values[order] for name, values in per_row.items()}
    per_row["weight"] = per_row["weight"] * is_real
    cells = np.where(is_real[:, None], problem.cells[order], 999)
    padded = replace(problem, cells=cells, y=problem.y[order], per_row=per_row)
    assert trees(padded.train()) == trees(problem.train())


def digests():
    for seed in SEEDS:
        model = (problem := draw(seed)).train()
        content = model._engine.to_bytes() + problem.margins(model).tobytes()
        yield f"{seed}:{hashlib.sha256(content).hexdigest()[:12]}"


def test_the_portable_engine_gives_the_same_bits():
    env = os.environ | {"GRADWOOD_ISA": "portable"}
    theirs = subprocess.check_output([sys.executable, __file__], env=env, text=True)
    assert theirs.split() == list(digests())


# Tables as they come.


@every_seed
def test_any_container_and_order_of_the_same_values_gives_the_same_model(seed):
    problem, rng = draw(seed), np.random.default_rng(seed + 1)
    forms = [form for form in FORMS if form != problem.form]
    other = replace(problem, form=picker(rng)(*forms if np.isnan(problem.missing) else forms[:3]))
    model, twin = problem.train(), other.train()
    assert trees(twin) == trees(model)
    margins = problem.margins(model)
    assert_array_equal(other.margins(twin), margins)

    for count in (1, 5, 600):  # few rows take other paths, and know only some categories
        rows = rng.integers(0, len(margins), count)
        assert_array_equal(problem.margins(model, rows), margins[rows])
    if problem.form in ("pandas", "polars"):
        frame = as_frame(problem.cells, problem.categorical).assign(extra="x")
        frame = frame.astype({f"c{i}": "category" for i in problem.categorical})
        shuffled = frame[rng.permutation(frame.columns)]
        offset = problem.per_row.get("offset")
        assert_array_equal(model.predict(shuffled, "margin", offset=offset), margins)


# Units don't matter. Powers of two are exact, so not even a near tie may turn.


@every_seed
def test_the_features_units_do_not_matter(seed):
    problem = draw(seed)
    factors = 2.0 ** np.random.default_rng(seed).integers(-300, 300, problem.cells.shape[1])
    factors[problem.categorical] = 1
    scaled = replace(problem, cells=problem.cells * factors)
    assert_array_equal(scaled.margins(scaled.train()), problem.margins(problem.train()))


@every_seed
def test_the_labels_units_do_not_matter(seed):
    problem = draw(seed, LOSSES_IN_UNITS)
    factor = 2.0 ** picker(np.random.default_rng(seed))(-70, -20, 20, 70)
    in_units = ("reg_alpha", "max_delta_step", "leaf_penalty")
    problem = replace(problem, params=problem.params | dict.fromkeys(in_units))
    per_row = {name: x * factor if name == "offset" else x for name, x in problem.per_row.items()}
    scaled = replace(problem, y=problem.y * factor, per_row=per_row)
    expected = problem.margins(problem.train())
    assert_allclose(scaled.margins(scaled.train()) / factor, expected, rtol=0, atol=1e-12)


# Nothing is ignored.

EXTREMES = {
    "learning_rate": (5e-324, 1.99, 1e300),
    "max_depth": (2**31, 2**63 - 1),
    "max_leaves": (2**32, 2**63 - 1),
    "min_child_weight": (5e-324, 1e308),
    "min_samples_leaf": (2**32 + 1, 2**63 - 1),
    "reg_lambda": (5e-324, 1e308),
    "reg_alpha": (5e-324, 1e308),
    "max_delta_step": (5e-324, 1e308),
    "leaf_penalty": (5e-324, 1e308),
    "subsample": (5e-324, 0.01),
    "colsample_bytree": (5e-324,),
    "colsample_bynode": (5e-324,),
    "max_bin": (2, 65536),
    "sketch_eps": (5e-324, 1 - 1e-16),
    "base_score": (-1e300, 1e-300, 1e300),
    "huber_delta": (5e-324, 1e308),
    "quantiles": (5e-324, 1 - 1e-16),
    "validation_fraction": (5e-324, 1 - 1e-16),
    "scale_pos_weight": (5e-324, 1e30, 1e308),
}


@every_seed
def test_an_extreme_value_gives_a_finite_model_or_is_named(seed):
    problem, pick = draw(seed), picker(np.random.default_rng(seed + 1))
    for name in (pick(*EXTREMES) for _ in range(3)):
        try:
            outcome = np.isfinite(problem.margins(problem.train(**{name: pick(*EXTREMES[name])})))
        except ValueError as error:
            outcome = str(error)
        assert name in outcome if isinstance(outcome, str) else outcome.all()


@every_seed
def test_an_unknown_or_idle_parameter_is_named(seed):
    problem = draw(seed)
    params = problem.params
    slips = {
        "sub_sample": 0.5,
        "sketch_eps" if params.get("tree_method") != "approx" else "max_bin": 0.5,
        "huber_delta" if params["objective"] != "huber" else "tweedie_power": 1.5,
    }
    for name, value in slips.items():
        with pytest.raises(ValueError, match=name):
            problem.train(**{name: 9 if name == "max_bin" else value})


# A model is an immutable value.


@every_seed
def test_no_use_changes_a_model(seed):
    problem = draw(seed)
    model = problem.train()
    before = pickle.dumps(model)
    expected = problem.margins(pickle.loads(before))
    with ThreadPoolExecutor(4) as pool:  # they race to its first prediction
        for margins in pool.map(lambda jobs: problem.margins(model, n_jobs=jobs), [1, 2, 1, 2]):
            assert_array_equal(margins, expected)

    replace(problem, cells=problem.cells + 1).train(init_model=model)
    model.params.clear()
    model.feature_names.clear()
    problem.margins(model).fill(0)
    assert pickle.dumps(model) == before
    assert_array_equal(problem.margins(model), expected)


# Every tree model is one ordinary forest.


def leaves_of(document, tree, problem):
    """Each leaf, with its rows and the features above it, by the JSON document alone."""
    pending = [(0, np.arange(len(problem.y)), ())]
    while pending:
        index, rows, path = pending.pop()
        if "value" in (node := tree["nodes"][index]):
            yield node, rows, path
            continue
        cells = problem.cells[rows, node["feature"]]
        is_gap = np.isnan(cells) | (cells == problem.missing)
        if "categories" in (feature := document["features"][node["feature"]]):
            is_gap |= ~np.isin(cells, as_numbers(feature["categories"]))
        if "category_set" in node:
            is_left = np.isin(cells, as_numbers(document["category_sets"][node["category_set"]]))
        else:
            is_left = cells < float(node["threshold"])
        is_left = np.where(is_gap, node["missing_left"], is_left)
        path = (*path, node["feature"])
        pending += [(node["left"], rows[is_left], path), (node["right"], rows[~is_left], path)]


def as_numbers(categories):
    return [float(str(each).lstrip("k")) for each in categories]


def assert_is_ordinary_forest(model, problem):
    document, params = json.loads(model.to_json()), problem.params
    assert len(document["features"]) == problem.cells.shape[1]
    sums = np.tile(document["base"], (len(problem.y), 1))
    for tree in document["trees"]:
        leaves = list(leaves_of(document, tree, problem))
        assert len(leaves) <= params.get("max_leaves", np.inf)
        for leaf, rows, path in leaves:
            sums[rows, slice(None) if tree["output"] is None else tree["output"]] += leaf["value"]
            assert len(path) <= (params.get("max_depth") or np.inf)
            assert len(rows) >= params.get("min_samples_leaf", 0)
            sets = params.get("interaction_constraints", [path])
            assert any(set(path) <= set(each) for each in sets)

    offset = problem.per_row.get("offset", np.zeros(len(sums))).reshape(len(sums), -1)
    tolerance = 1e-9 * (1 + np.abs(sums).max())
    margins = problem.margins(model).reshape(sums.shape)
    assert_allclose(margins, sums + offset, rtol=0, atol=tolerance)
    shap = model.explain(problem.table(slice(20))).sum(axis=-1)
    assert_allclose(shap.reshape(20, -1), sums[:20], rtol=0, atol=tolerance)

    if sign := params.get("monotone_constraints", {}).get(0):
        raised = problem.cells.copy()
        raised[:, 0] += np.random.default_rng(0).exponential(size=len(raised))
        moved = replace(problem, cells=raised).margins(model).reshape(sums.shape)
        assert (sign * (moved - margins) >= 0).all()


@every_seed
def test_the_model_is_an_ordinary_forest_within_its_constraints(seed):
    problem = draw(seed)
    assert_is_ordinary_forest(problem.train(), problem)


# The other families.


@every_seed
def test_forests_and_linear_models_keep_the_promises(seed):
    problem = draw(seed, ["squared_error", "logistic", "softmax"])
    problem = replace(problem, per_row={k: x for k, x in problem.per_row.items() if k == "weight"})
    is_regression = problem.params["objective"] == "squared_error"
    make = gw.ForestRegressor if is_regression else gw.ForestClassifier
    if is_linear := seed % 4 == 0:
        make = gw.LinearRegressor if is_regression else gw.LinearClassifier
        problem = replace(problem, cells=problem.cells.clip(-1e12, 1e12))
    params = {name: x for name, x in problem.params.items() if name in make().get_params()}
    if is_linear:
        params["epochs"] = 10
    elif problem.params["objective"] == "softmax":
        for name in ("tree_method", "proposal", "sketch_eps", "monotone_constraints"):
            params.pop(name, None)

    def train(problem, n_jobs):
        return make(n_jobs=n_jobs, **params).fit(problem.dataset()).model_

    model = train(problem, 1)
    margins = problem.margins(model)
    assert np.isfinite(margins).all()
    assert_array_equal(problem.margins(train(problem, 3)), margins)
    assert_array_equal(problem.margins(pickle.loads(pickle.dumps(model)), [7]), margins[[7]])

    factors = np.where(np.isin(range(problem.cells.shape[1]), problem.categorical), 1, 2.0**-40)
    other = replace(problem, cells=problem.cells * factors)
    if not is_linear:  # whose sums take another order in a sparse table
        other = replace(other, form="csr" if problem.form != "csr" else "array")
        assert_is_ordinary_forest(model, replace(problem, params=params))
    assert_array_equal(other.margins(train(other, 1)), margins)


if __name__ == "__main__":
    print(*digests())
