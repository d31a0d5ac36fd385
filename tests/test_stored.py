"""What users stored with a release opens, whole. formats/write.py makes the files."""

import json
import pickle
import pickletools
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import gradwood as gw
import gradwood.xgboost as xgb

FORMATS = Path(__file__).with_name("formats")
WRITER = runpy.run_path(str(FORMATS / "write.py"))
X, y = WRITER["shops"]()


@pytest.fixture(params=sorted(path.name[0] for path in FORMATS.glob("*-expected.json")))
def version(request):
    return request.param


@pytest.fixture
def expected(version):
    return json.loads((FORMATS / f"{version}-expected.json").read_text())


@pytest.fixture
def stored(version):
    return pickle.loads((FORMATS / f"{version}-estimators.pickle").read_bytes())


def modules_in(pickled):
    texts = (text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str))
    return {text for text in texts if text.startswith("gradwood")}


@pytest.mark.parametrize("name", ["boosted", "forest", "linear", "drop-in"])
def test_a_pickled_estimator_predicts_and_fits_again(stored, expected, name):
    estimator = stored[name]
    table = X[estimator.feature_names_in_]
    predicted = estimator.predict(table)
    assert_array_equal(predicted[:20], expected[name])
    assert clone(estimator).fit(table, predicted).score(table, predicted) > 0.3


def test_pickles_keep_what_a_model_file_lacks(stored, expected):
    assert_array_equal(stored["forest"].oob_prediction_[:20], expected["out of bag"])
    assert_allclose(stored["linear"].partial_fit(X, y).predict(X[:20]), expected["partial_fit"])
    assert_array_equal(stored["cv"].models[1].predict(X[:20]), expected["cv"])
    assert stored["dask"].get_params()["max_depth"] == 2


def test_a_pickle_opens_before_anything_is_imported(version):
    code = "import pickle, sys; assert pickle.load(open(sys.argv[1], 'rb'))['forest'].oob_score_"
    subprocess.run(
        [sys.executable, "-c", code, FORMATS / f"{version}-estimators.pickle"], check=True
    )


def test_a_pickle_names_only_public_modules(stored):
    booster = xgb.train({}, xgb.DMatrix(X[["size"]], y), 1)
    pickled = pickle.dumps([stored, WRITER["estimators"](X, y), booster])
    assert "gradwood" in modules_in(pickled)
    assert not [module for module in modules_in(pickled) if "._" in module]


def test_a_checkpoint_of_target_encoded_boosters_resumes(version, expected):
    start = gw.load(FORMATS / f"{version}-checkpoint.gw")
    params = {"mixture": start.params["mixture"], "n_estimators": 3, "max_depth": 3}
    resumed = gw.train(gw.Dataset(X, y), init_model=start, **params)
    # Format 2's release did not round the new trees' values.
    assert_allclose(resumed.predict(X[:20]), expected["resumed"], rtol=1e-3 * (version == "2"))


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*-vectors.gw")), ids=lambda path: path.name)
def test_boosted_trees_with_vector_leaves(path):
    expected = json.loads((FORMATS / f"{path.name[0]}-expected.json").read_text())["vectors"]
    assert_array_equal(gw.load(path).predict(X[:20]), expected)


def test_intervals_of_several_weighted_targets(version, expected):
    model = gw.load(FORMATS / f"{version}-targets.gw")
    assert_array_equal(model.predict_interval(X[:20])[:, 1, 1], expected["upper end"])


@pytest.mark.parametrize(
    ("name", "table"), [("3-derived", "visits"), ("3-pairs", "areas"), ("3-residual", "shops")]
)
def test_features_are_derived_as_they_were(name, table):
    expected = json.loads((FORMATS / f"{name[0]}-expected.json").read_text())[name[2:]]
    model = gw.load(FORMATS / f"{name}.gw")
    assert min(model.importance("count").values()) > 0
    assert_array_equal(model.predict(WRITER[table]()[0][:20]), expected)
