"""Features of two columns, which preset="best" derives."""

import json
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from gradwood._data import batched
from parts import assert_same
from samples import loans, reviews, rmse, sales, trees
from test_explain import enumerated

QUICK = {"preset": "best", "n_estimators": 30}
X, Y = loans()
NEW, TRUTH = loans(seed=1)


@pytest.fixture(scope="module")
def model():
    return gw.train(gw.Dataset(X, Y), **QUICK)


def pairs_of(model):
    return [x for x in json.loads(model.to_json()).get("derived", []) if "other" in x]


def test_the_pairs_that_matter_are_found(model):
    found = {
        (X.columns[x["source"]], x["operation"], X.columns[x["other"]]) for x in pairs_of(model)
    }
    assert found >= {
        ("debt", "ratio", "income"),
        ("due", "difference", "paid"),
        ("rate", "product", "term"),
        ("bank", "categories", "town"),
    }
    without = gw.train(gw.Dataset(X, Y), derive=None, **QUICK)
    assert rmse(model, NEW, TRUTH) < 0.5 * rmse(without, NEW, TRUTH)


def test_features_equal_the_reference(model):
    table, features = model._encode(NEW), json.loads(model.to_json())["features"]
    for place, pair in enumerate(pairs_of(model), X.shape[1]):
        a, b = (NEW.iloc[:, pair[side]] for side in ("source", "other"))
        if pair["operation"] == "categories":
            first, second = (features[pair[side]]["categories"] for side in ("source", "other"))
            codes = {(first[i], second[j]): code for code, (i, j) in enumerate(pair["pairs"])}
            expected = np.array([codes.get(cells, np.nan) for cells in zip(a, b, strict=True)])
        else:
            values = {"difference": a - pair["factor"] * b, "ratio": a / b, "product": a * b}
            expected = values[pair["operation"]].replace([np.inf, -np.inf], np.nan)
        assert_array_equal(table.column(place), np.float32(expected))


@pytest.mark.parametrize("seed", range(4))
def test_noise_gets_no_pairs(seed):
    cells = np.random.default_rng(seed).normal(size=(1000, 7))
    assert not pairs_of(gw.train(gw.Dataset(cells[:, 1:], cells[:, 0]), **QUICK))


def test_a_pair_s_credit_is_shared_equally():
    cells = np.random.default_rng(0).normal(size=(1500, 3))
    model = gw.train(
        gw.Dataset(cells, cells[:, 0] * cells[:, 1] + cells[:, 2] * cells[:, 0] / 2),
        **QUICK | {"n_estimators": 4, "max_depth": 4},
    )
    sources = [(i, i) for i in range(3)] + [(x["source"], x["other"]) for x in pairs_of(model)]
    players = sorted(set(sources))
    assert len(players) > 4
    shares = np.zeros((len(players) + 1, 4))
    np.add.at(shares, (np.arange(len(players))[:, None], players), 0.5)
    shares[-1, -1] = 1
    table = model._encode(cells[:1])
    row = [table.column(i)[0] for i in range(len(sources))]
    values, matrix = enumerated(model, row, [players.index(each) for each in sources])
    assert_allclose(model.explain(cells[:1])[0], values @ shares, atol=1e-12)
    found = model.explain(cells[:1], interactions=True)[0]
    assert_allclose(found, shares.T @ matrix @ shares, atol=1e-12)
    splits = sum(node["left"] > 0 for nodes in trees(model) for node in nodes)
    assert sum(model.importance("count").values()) == splits


def test_files_single_rows_and_threads_give_the_same_bits(model):
    expected = model.predict(NEW)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(NEW.iloc[:, ::-1]), expected)
    assert model.predict(NEW.iloc[2].to_dict()) == expected[2]
    assert pickle.dumps(gw.train(gw.Dataset(X, Y), n_jobs=3, **QUICK)) == pickle.dumps(model)


def test_a_number_that_means_missing_is_no_operand():
    cells = X.iloc[:, :6].to_numpy()
    expected = gw.train(gw.Dataset(cells, Y), **QUICK).predict(cells)
    marked = np.nan_to_num(cells, nan=-999.9)
    model = gw.train(gw.Dataset(marked, Y, missing=-999.9), **QUICK)
    assert pairs_of(model)
    assert_array_equal(model.predict(marked), expected)


def test_onnx_carries_them_and_xgboost_is_refused(model, tmp_path):
    model.to_onnx(tmp_path / "m.onnx")
    cells = NEW.assign(bank=NEW["bank"].str[1:]).to_numpy(float)
    [found] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["response"], {"X": cells})
    assert_allclose(found[:, 0], model.predict(NEW), atol=1e-9)
    with pytest.raises(ValueError, match="derive=None"):
        model.to_xgboost(tmp_path / "m.json")


def test_more_rounds_with_new_categories_keep_the_old_ones_pairs(model):
    more = NEW.assign(bank=NEW["bank"].where(np.arange(len(NEW)) % 5 > 0, "a new bank"))
    longer = gw.train(gw.Dataset(more, TRUTH), init_model=model, **QUICK)
    assert_array_equal(pickle.loads(pickle.dumps(longer)).predict(X, rounds=30), model.predict(X))
    assert rmse(longer, NEW, TRUTH) < rmse(model, NEW, TRUTH)
    assert rmse(model.refit(gw.Dataset(NEW, TRUTH)), NEW, TRUTH) < rmse(model, NEW, TRUTH)


def test_constraints_hold():
    model = gw.train(gw.Dataset(X, Y), monotone_constraints={"due": 1}, **QUICK)
    assert pairs_of(model)
    assert (model.predict(X.assign(due=X["due"] + 1)) >= model.predict(X)).all()
    assert not pairs_of(gw.train(gw.Dataset(X, Y), interaction_constraints=[[0, 2]], **QUICK))


def test_partial_dependence_moves_the_pairs_too(model):
    grid, means = gw.plot.partial_dependence(model, X[:200], "paid").lines[0].get_data()
    assert_allclose(means[::9], [model.predict(X[:200].assign(paid=x)).mean() for x in grid[::9]])


def test_beside_dates_and_text_and_from_pages(monkeypatch, tmp_path):
    (dates, seasons), (texts, moods) = sales(1500), reviews(1500)
    table, y = X.assign(when=dates["when"], review=texts["review"]), Y + seasons + moods
    expected = gw.train(gw.Dataset(table, y), **QUICK)
    assert pairs_of(expected)
    assert min(expected.importance("count")[name] for name in ("when", "review")) > 0
    monkeypatch.setattr(batched, "MOST_CELLS_TO_GATHER", 0)
    parts = [(table[i : i + 400], y[i : i + 400]) for i in range(0, 1500, 400)]
    paged = gw.train(gw.Dataset.from_batches(lambda: parts, tmp_path), **QUICK)
    assert_same(paged, expected, table)


def test_extreme_numbers_are_safe():
    cells = X.iloc[:, :6] * [1e300, 1e-300, 1, 1, 1e25, 1e25]
    model = gw.train(gw.Dataset(cells, Y), **QUICK)
    assert pairs_of(model)
    assert np.isfinite(model.predict(pd.concat([cells, cells * 1e7]))).all()


def test_no_fold_is_scored_with_pairs_that_its_own_labels_picked():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 8))
    y = 2 * X[:, 0] * X[:, 1] + rng.normal(size=400)
    held, rest = np.arange(100), np.arange(100, 400)
    other = np.where(np.arange(400) < 100, y + 3 * X[:, 2] * X[:, 3], y)
    first, second = (gw.cv(gw.Dataset(X, z), folds=[(rest, held)], **QUICK) for z in (y, other))
    assert pairs_of(first.models[0])
    assert_array_equal(first.predictions, second.predictions)


@pytest.mark.filterwarnings("error")
def test_a_fold_that_is_too_small_for_pairs_still_knows_all_the_categories():
    [model] = gw.cv(gw.Dataset(X, Y), folds=[(np.arange(3), np.arange(3, 200))], **QUICK).models
    assert not pairs_of(model)
