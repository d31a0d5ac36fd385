"""One table, saved as people and programs save it."""

import decimal
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from commands import train
from gradwood._files import cells, text_file
from gradwood._files.dialect import Dialect
from gradwood._files.formats import open_file
from samples import fit, trees

pytestmark = pytest.mark.usefixtures("clean")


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
        (rewritten(lambda text: text.replace("\n", "\r\n", 9)), [], None),
        (rewritten(lambda text: text.replace("\n", "\r")), [], None),
        (rewritten(lambda text: text.replace("\n", "\n  \n", 2)), [], None),
        (rewritten(lambda text: "Sales,,,,\n,,,,\nBy,me\n" + text), [], None),
        (rewritten(lambda text: "sep=,\n" + text), [], None),
        (saved(sep=";", decimal=","), [], None),
        (saved(date_format="%d %b %Y"), [], None),
        (saved(quoting=1), [], None),
        (lambda frame: frame.to_csv("t.csv"), [], None),
        (lambda frame: frame.set_index([frame.index] * 2).to_csv("t.csv"), [], None),
        (lambda frame: frame.reset_index(names="Unnamed: 0").to_csv("t.csv"), [], None),
        (saved(date_format="%d/%m/%y"), ["--date-format", "%d/%m/%y"], "'day'.*--date-format"),
        (saved(na_rep="?"), ["--na-values", "?"], "'size'.*--na-values"),
        (saved(sep="\t", encoding="utf-16"), ["--encoding", "utf-16"], "--encoding utf-16"),
        (
            lambda frame: saved(encoding="cp1252")(frame.replace("a", "a\u2019s")),
            ["--encoding", "cp1252"],
            "--encoding cp1252",
        ),
    ],
)
def test_a_saved_table_gives_the_clean_model_or_names_the_flag_that_does(
    write, flags, cause, clean, run, refusal
):
    run(*train())
    expected = trees(gw.load("m.gw"))
    write(clean)
    if cause:
        assert pd.Series(refusal(*train("t.csv"))).str.contains(cause).item()
    run(*train("t.csv", *flags))
    assert trees(gw.load("m.gw")) == expected


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (rewritten(lambda text: text + "1,a,True\n"), "line 402 of 't.csv' has 3 of 5 cells"),
        (rewritten(lambda text: text + '1,"a,True,2020-01-01,1\n'), "never closes"),
        (rewritten(lambda text: text.replace("town", "size")), "2 columns named 'size'"),
        (rewritten(lambda text: ""), "is empty"),
        (
            lambda frame: saved()(pd.concat([frame, frame[["y"]].sum().to_frame().T])),
            "total of 'y'",
        ),
    ],
)
def test_a_table_that_no_flag_mends_is_refused_by_cause(write, cause, clean, refusal):
    write(clean)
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
    ("text", "written"),
    [
        ("y,a\n1,1 #1\n2,2\n#,3\n3,4\n", {"y": ["1", "2", "#", "3"], "a": ["1 #1", "2", "3", "4"]}),
        ("a,y\n'tis,1\nx,2\nboys',3\n", {"a": ["'tis", "x", "boys'"], "y": ["1", "2", "3"]}),
        ("a,y\n'one, two',1\nx,2\n", {"a": ["one, two", "x"], "y": ["1", "2"]}),
        ("EU,NA\n1,2\n3,NA\n", {"EU": ["1", "3"], "NA": ["2", "NA"]}),
        ('a,y\n12" pipe,"1\r\n2"\n', {"a": ['12" pipe'], "y": ["1\r\n2"]}),
    ],
    ids=["hashes", "apostrophes", "single quotes", "named like a gap", "inner quotes"],
)
def test_cells_and_names_are_read_as_written(text, written):
    Path("t.csv").write_text(text, newline="")
    file = open_file("t.csv", Dialect(), [])
    assert next(file.read(file.names)).to_pydict() == written


def test_durations_in_parquet_are_the_same_in_any_unit(run):
    frame = pd.DataFrame({"wait": np.arange(60).astype("m8[s]"), "y": np.arange(60) / 2})
    frame.to_parquet("seconds.parquet")
    frame.astype({"wait": "m8[ns]"}).to_parquet("nanoseconds.parquet")
    run(*train("seconds.parquet"))
    run("predict", "m.gw", "nanoseconds.parquet", "--output", "p.parquet")
    expected = fit(frame[["wait"]], frame["y"]).predict(frame)
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], expected)


def test_blocks_end_between_rows_and_keep_one_notation(monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(cells, "_ROWS_TO_SETTLE_BY", 3)
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=40), "note": "a\nb;\nc"})
    frame = frame.assign(size=np.r_[1:31, 1.5:11.5], y=np.arange(40) / 2)
    frame.to_csv("t.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    data, expected = gw.Dataset.from_file("t.csv", "y"), gw.Dataset(frame.iloc[:, :3], frame["y"])
    for feature in range(3):
        assert_array_equal(
            *(x._rows.table(x._rows.schema()).column(feature) for x in (data, expected))
        )
    Path("t.csv").write_text(Path("t.csv").read_text() + "02/13/2020;a;1;1\n")
    with pytest.raises(ValueError, match=r"row 41 .* '02/13/2020'"):
        gw.Dataset.from_file("t.csv", "y")


def as_workbook(frame):
    with pd.ExcelWriter("t.xlsx", engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="Sales", startrow=2, startcol=1)
        book.sheets["Sales"]["A1"] = "Sales of 2020"
        frame[:3].to_excel(book, sheet_name="Notes")
    return "t.xlsx"


def as_folder(frame):
    Path("t").mkdir()
    Path("t/_SUCCESS").touch()
    for part in range(20):
        frame[20 * part : 20 * part + 20].to_parquet(f"t/part.{part}.parquet", index=True)
    return "t"


def as_json_lines(frame):
    frame.to_json("t.jsonl", orient="records", lines=True, date_format="iso")
    return "t.jsonl"


def as_parquet_with_an_index(frame):
    frame.set_axis(pd.Index(np.arange(400) ** 2, name="id")).to_parquet("t.parquet")
    return "t.parquet"


def compressed(frame):
    frame.to_csv("t.csv.gz", index=False)
    return "t.csv.gz"


@pytest.mark.parametrize(
    "save", [as_workbook, as_folder, as_json_lines, as_parquet_with_an_index, compressed]
)
def test_other_formats_give_the_clean_model_and_predictions(save, clean, run):
    run(*train())
    expected = gw.load("m.gw")
    run(*train(path := save(clean)))
    assert (gw.load("m.gw").feature_names, trees(gw.load("m.gw"))) == (
        expected.feature_names,
        trees(expected),
    )
    run("predict", "m.gw", path, "--output", "p.parquet")
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], expected.predict(clean))


def test_a_folder_s_partitions_are_columns_and_its_files_must_agree(clean, run, refusal):
    clean.to_parquet("t", partition_cols=["town"])
    run(*train("t"))
    assert run("inspect", "m.gw")["features"]["town"]["categories"] == 4
    clean[["size", "y"]].to_parquet("t/town=a/more.parquet")
    assert "has the column 'day'" in refusal(*train("t"))


def test_another_sheet_and_a_damaged_workbook(clean, run, refusal):
    assert run(*train(as_workbook(clean), "--sheet", "Notes"))["rows"] == 3
    assert "no sheet 'notes'" in refusal(*train("t.xlsx", "--sheet", "notes"))
    Path("t.xlsx").write_bytes(Path("t.xlsx").read_bytes()[:999])
    assert "workbook" in refusal(*train("t.xlsx"))


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ('x,y\n586,1.5\n"1,393",2\n', [], None),
        ("x;y\n586;1,5\n1.393;2\n", [], None),
        ("x;y\n586;15\n1.393;2\n", ["--thousands", "."], "1393 or 1.393; .*--thousands"),
        ("x,y\n586 sq. ft.,1.5\n1393 sq. ft.,2\n", [], None),
    ],
)
def test_thousands_are_never_read_as_a_fraction(text, flags, cause, run, refusal):
    Path("t.csv").write_text(text)
    if cause:
        assert pd.Series(refusal(*train("t.csv"))).str.contains(cause).item()
    run(*train("t.csv", *flags))
    assert trees(gw.load("m.gw"))[0][0]["threshold"] == pytest.approx((586 + 1393) / 2)


def test_a_rare_respelling_in_training_is_a_slip_but_a_common_one_is_not(run):
    for towns, count in ((["Bern"] * 30 + ["bern", "Bern\xa0"], 1), (["Bern", "bern"] * 16, 2)):
        pd.DataFrame({"town": towns, "y": np.arange(32) / 2}).to_csv("t.csv", index=False)
        run(*train("t.csv"))
        assert run("inspect", "m.gw")["features"]["town"]["categories"] == count


def test_huge_identifiers_in_a_file_are_exact(run):
    ids = [2**64 - 1, 2**64 - 2, 2**70, 7] * 10
    frame = pd.DataFrame(
        {"id": list(map(str, ids)), "user": list(map(str, ids)), "y": [0.5, 9, 3, 6] * 10}
    )
    frame.to_csv("t.csv", index=False)
    frame.assign(id=list(map(decimal.Decimal, ids))).to_parquet("t.parquet")
    for path in ("t.csv", "t.parquet"):
        data = gw.Dataset.from_file(path, "y", group="user", categorical="id")
        model = gw.train(data, preset="plain")
        assert data._rows.group_count() == 4
        assert model.predict([[x] for x in ids[:4]]) == pytest.approx([0.5, 9, 3, 6], abs=0.01)


def test_headers_in_another_case_and_empty_rows_at_the_end(clean, run):
    run(*train())
    Path("t.csv").write_text(clean.rename(columns=str.upper).to_csv(index=False) + ",,,,\n" * 3)
    run("predict", "m.gw", "t.csv", "--output", "p.parquet")
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], gw.load("m.gw").predict(clean))


def test_kept_cells_are_copied_as_they_were_and_formulas_stay_text(run):
    frame = pd.DataFrame({"land": ["NA", "DE", "DE", "=1+1"], "x": ["1.50", "2", "", "1e3"]})
    fit(frame[:3], [9.5, 0, 0]).save("m.gw")
    frame.to_csv("t.csv", index=False)
    frame.astype({"land": "category"}).to_parquet("t.parquet")
    for path in ("t.csv", "t.parquet"):
        run("predict", "m.gw", path, "--output", "p.csv", "--keep", "land", "x")
        written = pd.read_csv("p.csv", dtype={"x": str}, keep_default_na=False)
        assert written[["land", "x"]].equals(frame.replace("=1+1", "'=1+1"))
        assert written["prediction"].tolist() == pytest.approx(gw.load("m.gw").predict(frame))


@pytest.mark.skipif(os.name != "posix", reason="it needs /dev/stdout")
def test_standard_output_is_added_to(run):
    run(*train())
    Path("all.csv").write_text("earlier\n")
    command = [
        sys.executable,
        "-m",
        "gradwood",
        "predict",
        "m.gw",
        "clean.csv",
        "-o",
        "/dev/stdout",
    ]
    with Path("all.csv").open("a") as file:
        subprocess.run(command, stdout=file, check=True)
    lines = Path("all.csv").read_text().splitlines()
    assert (lines[0], len(lines)) == ("earlier", 402)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can be another user")
def test_saving_ends_as_writing_in_place_would(clean):
    model, nobody = fit(clean[["size"]], clean["y"]), 65534
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        theirs, locked, shared = (folder / x for x in ("theirs", "locked", "shared"))
        for path, mode in ((theirs, 0o640), (locked, 0o444), (shared, 0o666)):
            path.write_text("earlier" * 9999)
            path.chmod(mode)
        os.chown(theirs, nobody, nobody)
        model.save(theirs)
        assert (theirs.stat().st_uid, theirs.stat().st_mode & 0o777) == (nobody, 0o640)
        (folder / "link").hardlink_to(theirs)
        model.to_json(theirs)
        assert (folder / "link").read_text() == model.to_json()
        os.seteuid(nobody)
        try:
            with pytest.raises(PermissionError, match="locked"):
                model.save(locked)
            model.save(shared)
        finally:
            os.seteuid(0)
        assert locked.read_text().startswith("earlier")
        assert (shared.stat().st_uid, trees(gw.load(shared))) == (0, trees(model))
        assert len(list(folder.iterdir())) == 4


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_ctrl_c_while_reading_is_a_keyboard_interrupt(suffix, clean):
    getattr(pd.concat([clean] * 100), f"to_{suffix}")(f"t.{suffix}")
    for delay in np.linspace(0.01, 0.1, 8):
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            for _ in range(5):  # a press can be lost, as one that lands in a finalizer is
                threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
                end = time.monotonic() + 3
                while time.monotonic() < end:
                    gw.Dataset.from_file(f"t.{suffix}", "y")


def test_an_empty_column_changes_nothing(clean, run):
    run(*train())
    expected = gw.load("m.gw").predict(clean)
    clean.assign(note=None).to_csv("t.csv", index=False)
    run(*train("t.csv"))
    run("predict", "m.gw", "t.csv", "--output", "p.parquet")
    assert_array_equal(pd.read_parquet("p.parquet")["prediction"], expected)
