"""Files that several releases of XGBoost and LightGBM wrote; see foreign/write.py."""

import json
import pickle

import pytest
from numpy.testing import assert_allclose

import gradwood as gw
from foreign.write import HERE, RELEASES, tables

TABLES = tables()[0]
FILES = {
    file: entry
    for path in sorted(HERE.glob("*.predictions"))
    for file, entry in json.loads(path.read_text()).items()
}


def test_every_release_has_its_files():
    assert len({file.rsplit(".", 1)[0].split("-")[1] for file in FILES}) == len(RELEASES)


@pytest.mark.parametrize("file", FILES)
def test_a_file_predicts_as_in_the_release_that_wrote_it(file):
    table, expected = FILES[file]
    model = (gw.from_lightgbm if file.endswith(".txt") else gw.from_xgboost)(HERE / file)
    model, rows = pickle.loads(pickle.dumps(model)), TABLES[table][:40]
    assert_allclose(model.predict(rows), expected, rtol=1e-5, atol=1e-6)
    assert_allclose(model.predict(rows[3:4]), expected[3:4], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("file", [file for file in FILES if FILES[file][0] == "frame"])
def test_an_array_of_codes_gets_the_library_s_answer_or_is_refused(file):
    model = (gw.from_lightgbm if file.endswith(".txt") else gw.from_xgboost)(HERE / file)
    if file.startswith("xgboost") and file < "xgboost-3.1":
        assert_allclose(model.predict(TABLES["codes"][:40]), FILES[file][1], rtol=1e-5, atol=1e-6)
    else:
        with pytest.raises(ValueError, match="codes of categories"):
            model.predict(TABLES["codes"][:1])
