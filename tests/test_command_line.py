import json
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
from gradwood._cli.main import main
from gradwood._files.table_file import Dialect, TableFile
from samples import fit, mixed, numbers, r2, trees

QUICK = ["--preset", "plain", "--n-estimators", "10"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, y = mixed()
    frame = frame.assign(size=frame["size"].round(3), y=y.round(3))
    frame.to_csv("clean.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main([*arguments, "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    def refusal(*arguments):
        assert main(arguments) == 1
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refusal


def train(path="clean.csv", *more):
    return ["train", path, "--target", "y", "--output", "m.gw", *QUICK, *more]


def test_the_commands_do_what_python_does(table, run):
    model = fit(table.drop(columns="y"), table["y"], max_depth=3)
    assert run(*train("clean.csv", "--max-depth", "3"))["rows"] == 400
    assert run("inspect", "m.gw")["features"]["town"]["categories"] == 4
    run("predict", "m.gw", "clean.csv", "--output", "p.parquet")
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], model.predict(table))
    run("explain", "m.gw", "clean.csv", "--output", "e.csv")
    assert_allclose(pd.read_csv("e.csv"), model.explain(table), atol=1e-14)
    rmse = run("evaluate", "m.gw", "clean.csv", "--target", "y")["rmse"]
    assert rmse == pytest.approx(np.mean((model.predict(table) - table["y"]) ** 2) ** 0.5)


@pytest.mark.parametrize("kind", ["boosted", "forest", "linear"])
def test_each_kind_of_model_learns_untuned(kind, table, run):
    run("train", "clean.csv", "--target", "y", "--output", "m.gw", "--kind", kind)
    assert r2(table["y"], gw.load("m.gw").predict(table)) > 0.9
    assert run("evaluate", "m.gw", "clean.csv", "--target", "y")["rmse"] < 0.5


def test_models_convert_both_ways(table, run):
    run(*train("clean.csv", "--ignore", "day"))
    run("convert", "m.gw", "--output", "x.json", "--to", "xgboost")
    assert xgboost.Booster(model_file="x.json").num_boosted_rounds() == 10
    run("convert", "x.json", "--output", "back.gw")
    assert_allclose(gw.load("back.gw").predict(table), gw.load("m.gw").predict(table), rtol=1e-6)


def rewritten(change):
    return lambda frame: Path("t.csv").write_text(change(frame.to_csv(index=False)), newline="")


def saved(**options):
    return lambda frame: frame.to_csv("t.csv", index=False, **options)


@pytest.mark.parametrize(
    ("write", "flags", "cause"),
    [
        (saved(sep=";"), [], None),
        (saved(sep="\t", na_rep="#N/A", encoding="utf-8-sig"), [], None),
        (saved(lineterminator="\r\n", na_rep="n/a"), [], None),
        (saved(date_format="%d.%m.%Y"), [], None),
        (rewritten(lambda text: text.replace("\n", "\n\n,,,,\n", 9)), [], None),
        (rewritten(lambda text: text.replace(",", ", ")), [], None),
        (rewritten(lambda text: text.replace("\n", ",\n")), [], None),
        (saved(sep=";", decimal=","), ["--decimal", ","], "--decimal"),
        (saved(date_format="%d %b %Y"), ["--date-format", "%d %b %Y"], "'day'.*--date-format"),
        (saved(date_format="%m/%d/%y"), ["--date-format", "%m/%d/%y"], "'day'.*--date-format"),
        (saved(sep="\t", encoding="utf-16"), ["--encoding", "utf-16"], "--encoding"),
        (rewritten(lambda text: "Sales,,,,\n" + text), ["--skip-rows", "1"], "--skip-rows"),
    ],
)
def test_a_saved_table_gives_the_clean_model_or_names_the_flag_that_does(
    write, flags, cause, table, run, refusal
):
    run(*train())
    clean = trees(gw.load("m.gw"))
    write(table)
    if cause:
        assert pd.Series(refusal(*train("t.csv"))).str.contains(cause).item()
    run(*train("t.csv", *flags))
    assert trees(gw.load("m.gw")) == clean


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (rewritten(lambda text: text.replace("\n", "\r\n", 9)), "line ending"),
        (rewritten(lambda text: ""), "is empty"),
        (
            lambda frame: saved()(pd.concat([frame, frame[["y"]].sum().to_frame().T])),
            "total of 'y'",
        ),
    ],
)
def test_a_table_that_no_flag_mends_is_refused_by_cause(write, cause, table, refusal):
    write(table)
    assert cause in refusal(*train("t.csv"))


@pytest.mark.parametrize("trained_on", ["Köln", " Köln", "Ko\u0308ln"])
def test_text_matches_a_model_however_it_is_padded_or_composed(trained_on, run):
    model = fit(pd.DataFrame({"town": [trained_on, "Oslo", "Oslo"] * 20}), [5.0, 0, 0] * 20)
    model.save("m.gw")
    cells = ["Köln", " Köln", "Ko\u0308ln"] if trained_on == "Köln" else [trained_on]
    pd.DataFrame({"town": cells, "id": 1}).to_csv("t.csv", index=False)
    run("predict", "m.gw", "t.csv", "--output", "p.csv")
    assert (pd.read_csv("p.csv")["prediction"] > 3).all()


def test_a_tab_in_one_category_leaves_the_others_trimmed(run):
    Path("t.csv").write_text("town,y\n" + ' Bern,5.5\n"Oslo\t",0\nRome,0\nRome,0\n' * 20)
    run(*train("t.csv"))
    run("predict", "m.gw", "t.csv", "--output", "p.csv")
    assert pd.read_csv("p.csv")["prediction"][0] > 3


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("y,a\n1,1 #1\n2,2\n#,3\n3,4\n", {"y": ["1", "2", "#", "3"], "a": ["1 #1", "2", "3", "4"]}),
        ("a,y\n'tis,1\nx,2\nboys',3\n", {"a": ["'tis", "x", "boys'"], "y": [1, 2, 3]}),
        ("a,y\n'one, two',1\nx,2\n", {"a": ["one, two", "x"], "y": [1, 2]}),
        ("EU,NA\n1,2\n3,NA\n", {"EU": [1, 3], "NA": [2, None]}),
        ("key,value\n1,2\n", {"key": [1], "value": [2]}),
    ],
    ids=["hashes", "apostrophes", "single quotes", "named like a gap", "named like a map"],
)
def test_cells_and_names_are_read_as_written(text, cells):
    Path("t.csv").write_text(text)
    file = TableFile("t.csv", Dialect())
    assert file.read({name: f'"{name}"' for name in file.types}).to_pydict() == cells


def test_durations_in_parquet_are_the_same_in_any_unit(run):
    frame = pd.DataFrame({"wait": np.arange(60).astype("m8[s]"), "y": np.arange(60) / 2})
    frame.to_parquet("seconds.parquet")
    frame.astype({"wait": "m8[ns]"}).to_parquet("nanoseconds.parquet")
    run(*train("seconds.parquet"))
    run("predict", "m.gw", "nanoseconds.parquet", "--output", "p.parquet")
    expected = fit(frame[["wait"]], frame["y"]).predict(frame)
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], expected)


def test_batches_are_streamed_and_outlast_other_queries():
    rows = 3_000_000
    pd.DataFrame({"x": np.arange(rows)}).to_parquet("t.parquet")
    file = TableFile("t.parquet", Dialect())
    batches = file.batches({"x": "x"}, keeps_blank=True)
    first = next(batches)
    assert file.rows("SELECT count(*) FROM cells") == [(rows,)]
    assert_array_equal(np.concatenate([each["x"] for each in (first, *batches)]), np.arange(rows))

    failing = {"x": f"CASE WHEN x < {rows - 1} THEN x ELSE error('the last row') END"}
    batches = file.batches(failing, keeps_blank=True)
    assert next(batches) == first
    with pytest.raises(ValueError, match="the last row"):
        list(batches)


def test_an_empty_column_changes_nothing(table, run):
    run(*train())
    clean = gw.load("m.gw").predict(table)
    table.assign(note=None).to_csv("t.csv", index=False)
    run(*train("t.csv"))
    run("predict", "m.gw", "t.csv", "--output", "p.parquet")
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], clean)


def test_one_dirty_cell_is_named_unless_the_column_is_declared(table, run, refusal):
    run(*train())
    table.assign(size=table["size"].astype(object).mask(table.index == 6, "12 kg")).to_csv(
        "t.csv", index=False
    )
    for arguments in (train("t.csv"), ["predict", "m.gw", "t.csv", "--output", "p.csv"]):
        line = refusal(*arguments)
        assert all(part in line for part in ("'size'", "row 7", "'12 kg'"))
    assert not Path("p.csv").exists()
    run(*train("t.csv", "--categorical", "size"))
    assert run("inspect", "m.gw")["features"]["size"]["kind"] == "category"


def test_users_text_stays_text(table, run):
    name, column = "it's [a] *.csv", 'km, "total"'
    labels = np.where(table["y"] > 3, "=1+1", "low")
    table.assign(y=labels, id=[f"{i:05}" for i in range(400)]).rename(
        columns={"size": column}
    ).to_csv(name, index=False)
    run(*train(name, "--ignore", "id"))
    assert gw.load("m.gw").feature_names[0] == column
    run("predict", "m.gw", name, "--output", "p.csv", "--keep", "id")
    written = pd.read_csv("p.csv", dtype=str)
    assert set(written["prediction"]) == {"'=1+1", "low"}
    assert written["id"][7] == "00007"


def test_prediction_keeps_the_order_of_many_batches(table, run):
    run(*train())
    many = pd.concat([table] * 350)
    many.assign(id=np.arange(len(many))).to_parquet("t.parquet")
    assert run("predict", "m.gw", "t.parquet", "--output", "p.parquet", "--keep", "id")[
        "rows"
    ] == len(many)
    assert_array_equal(
        pd.read_parquet("p.parquet"), np.c_[np.arange(len(many)), gw.load("m.gw").predict(many)]
    )


def test_libsvm_and_from_file(table, run):
    X, y = (values.round(3) for values in numbers())
    dump_svmlight_file(X, y, "t.libsvm")
    run("train", "t.libsvm", "--output", "m.gw", *QUICK)
    assert_array_equal(gw.load("m.gw").predict(X), fit(X, y).predict(X))
    model = gw.train(gw.Dataset.from_file("clean.csv", "y"), preset="plain", n_estimators=10)
    assert trees(model) == trees(fit(table.drop(columns="y"), table["y"]))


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
