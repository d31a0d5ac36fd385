import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import gradwood as gw
from commands import QUICK, train
from samples import fit, numbers, r2, trees

pytestmark = pytest.mark.usefixtures("clean")


def test_the_commands_do_what_python_does(clean, run):
    model = fit(clean.drop(columns="y"), clean["y"], max_depth=3)
    assert run(*train("clean.csv", "--max-depth", "3"))["rows"] == 400
    assert run("inspect", "m.gw")["features"]["town"]["categories"] == 4
    run("predict", "m.gw", "clean.csv", "--output", "p.parquet")
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], model.predict(clean))
    run("explain", "m.gw", "clean.csv", "--output", "e.csv")
    assert_allclose(pd.read_csv("e.csv"), model.explain(clean), atol=1e-14)
    rmse = run("evaluate", "m.gw", "clean.csv", "--target", "y")["rmse"]
    assert rmse == pytest.approx(np.mean((model.predict(clean) - clean["y"]) ** 2) ** 0.5)


@pytest.mark.parametrize("kind", ["boosted", "forest", "linear"])
def test_each_kind_of_model_learns_untuned(kind, clean, run):
    run("train", "clean.csv", "--target", "y", "--output", "m.gw", "--kind", kind)
    assert r2(clean["y"], gw.load("m.gw").predict(clean)) > 0.9
    assert run("evaluate", "m.gw", "clean.csv", "--target", "y")["rmse"] < 0.5


def test_models_convert_both_ways(clean, run):
    run(*train("clean.csv", "--ignore", "day"))
    run("convert", "m.gw", "--output", "x.json", "--to", "xgboost")
    assert xgboost.Booster(model_file="x.json").num_boosted_rounds() == 10
    run("convert", "x.json", "--output", "back.gw")
    assert_allclose(gw.load("back.gw").predict(clean), gw.load("m.gw").predict(clean), rtol=1e-6)


def test_one_dirty_cell_is_named_unless_the_column_is_declared(clean, run, refusal):
    run(*train())
    clean.assign(size=clean["size"].astype(object).mask(clean.index == 6, "12 kg")).to_csv(
        "t.csv", index=False
    )
    for arguments in (train("t.csv"), ["predict", "m.gw", "t.csv", "--output", "p.csv"]):
        line = refusal(*arguments)
        assert all(part in line for part in ("'size'", "row 7", "'12 kg'"))
    assert not Path("p.csv").exists()
    run(*train("t.csv", "--categorical", "size"))
    assert run("inspect", "m.gw")["features"]["size"]["kind"] == "category"


def test_users_text_stays_text(clean, run):
    name, column = "it's [a] *.csv", 'km, "total"'
    labels = np.where(clean["y"] > 3, "=1+1", "low")
    clean.assign(y=labels, id=[f"{i:05}" for i in range(400)]).rename(
        columns={"size": column}
    ).to_csv(name, index=False)
    run(*train(name, "--ignore", "id"))
    assert gw.load("m.gw").feature_names[0] == column
    run("predict", "m.gw", name, "--output", "p.csv", "--keep", "id")
    written = pd.read_csv("p.csv", dtype=str)
    assert set(written["prediction"]) == {"'=1+1", "low"}
    assert written["id"][7] == "00007"


def test_prediction_keeps_the_order_of_many_batches(clean, run):
    run(*train())
    many = pd.concat([clean] * 350)
    many.assign(id=np.arange(len(many))).to_parquet("t.parquet")
    assert run("predict", "m.gw", "t.parquet", "--output", "p.parquet", "--keep", "id")[
        "rows"
    ] == len(many)
    assert_array_equal(
        pd.read_parquet("p.parquet"), np.c_[np.arange(len(many)), gw.load("m.gw").predict(many)]
    )


def test_libsvm_and_from_file(clean, run):
    X, y = (values.round(3) for values in numbers())
    dump_svmlight_file(X, y, "t.libsvm")
    run("train", "t.libsvm", "--output", "m.gw", *QUICK)
    assert_array_equal(gw.load("m.gw").predict(X), fit(X, y).predict(X))
    model = gw.train(gw.Dataset.from_file("clean.csv", "y"), preset="plain", n_estimators=10)
    assert trees(model) == trees(fit(clean.drop(columns="y"), clean["y"]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (train("none.csv"), "no such file"),
        (train("clean.csv", "--weight", "sizes"), "'size'"),
        (train("clean.csv", "--max-depth", "deep"), "max_depth"),
        (train("clean.csv", "--output", "clean.csv"), "would be lost"),
        (train("clean.csv", "--output", "none/m.gw"), "folder"),
        (["inspect", "clean.csv"], "not a Gradwood"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(arguments, cause, refusal):
    assert cause in refusal(*arguments)
    assert [path.name for path in Path().iterdir()] == ["clean.csv"]


def test_the_installed_command_writes_only_results_to_standard_output(run):
    run(*train())
    command = [
        Path(sys.executable).with_name("gradwood"),
        "predict",
        "m.gw",
        "clean.csv",
        "-o",
        "-",
    ]
    assert len(subprocess.check_output(command).splitlines()) == 401
