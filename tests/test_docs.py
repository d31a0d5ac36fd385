import re
import runpy
import shlex
import subprocess
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import gradwood as gw
from gradwood._cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def samples_of(page):
    blocks = re.findall(r"```py\w*\n(.*?)```", read(page), re.DOTALL)
    return [textwrap.dedent(block) for block in blocks]


def readers_table():
    """What the README leaves to its reader."""
    frame = pd.DataFrame({"area": range(200), "town": ["Ash", "Birch"] * 100})
    return {"frame": frame, "labels": frame["area"] > 99, "new_frame": frame[:5]}


# What a page's samples should arrive at. Those of any other page need only run.
OUTCOMES = {
    "docs/dates-and-text.md": lambda s: abs(s.busy - s.quiet - 70) < 10,
    "docs/defaults.md": lambda s: abs(s.model.expected_loss["rmse"] - 0.50) < 0.01,
    "docs/explaining.md": lambda s: abs(s.values).mean(axis=0).argmin() in (0, 3),
    "docs/forests.md": lambda s: s.forest.oob_score_ > 0.96,
    "docs/guide.md": lambda s: s.regressor.score(s.homes, s.price) > 0.99 and s.best < 10,
    "docs/index.md": lambda s: s.accuracy > 0.9,
    "docs/interchange.md": lambda s: (
        abs(s.model.predict(s.X) - s.theirs.predict(s.X)).max() < 1e-5 and abs(s.price - 160) < 5
    ),
    "docs/linear.md": lambda s: abs(s.coefficients["area"] - 2) < 0.05,
    "docs/losses.md": lambda s: (
        s.cautious.history["train"]["share_short"][-1] < 0.4
        and abs(s.chance_over_10.mean() - (s.cost[2000:] > 10).mean()) < 0.03
        and all(abs(x[:, 1].mean() - (s.lifetime > 4).mean()) < 0.03 for x in s.curves)
    ),
    "docs/optimizers.md": lambda s: abs(s.result.w - [1, -2, 3]).max() < 0.05,
    "docs/recipes.md": lambda s: (
        s.recall > s.detector.predict(s.X_test)[s.is_fraud[3000:]].mean() + 0.05
        and abs(s.expected_claims.sum() / s.claims[3000:].sum() - 1) < 0.15
        and s.decided[s.is_fraud[3000:]].mean() > 0.4
        and s.small.n_trees < s.default.n_trees / 5
    ),
    "docs/serving.md": lambda s: abs(s.price - 160) < 5 and abs(s.prices[50] - 160) < 5,
    "docs/splits.md": lambda s: abs(s.sharp.predict(s.X) - s.y).max() < 0.1,
    "docs/tables.md": lambda s: s.classifier.predict(s.new).tolist() == [True],
    "docs/scaling.md": lambda s: (s.shares == s.paged.predict(s.X)).all(),
    "docs/validation.md": lambda s: 1.5 < (s.high - s.low).mean() < 2,
    "docs/xgboost.md": lambda s: s.classifier.score(s.X, s.y) > 0.95,
}


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # shap's, of matplotlib
@pytest.mark.filterwarnings("ignore:::mlflow")
@pytest.mark.parametrize("page", sorted({*filter(samples_of, PAGES), *OUTCOMES}))
def test_a_page_s_samples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: None)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    names = {"__name__": "__main__"} | (readers_table() if page == "README.md" else {})
    exec("\n".join(samples_of(page)), names)
    assert page not in OUTCOMES or OUTCOMES[page](SimpleNamespace(**names))


def test_the_command_line_s_samples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    homes = readers_table()["frame"].assign(id=range(200), price=lambda x: 2.0 * x["area"])
    homes.to_csv("homes.csv", index=False)
    homes.drop(columns="price").to_csv("new.csv", index=False)
    homes.to_parquet("sold.parquet")
    [commands] = re.findall(r"```sh\n(.*?)```", read("docs/command-line.md"), re.DOTALL)
    for command in commands.splitlines():
        assert not main(shlex.split(command)[1:]), command
    assert (pd.read_csv("prices.csv")["prediction"] - homes["price"]).abs().mean() < 5


def test_the_sample_loss_compiles_as_an_objective():
    [loss] = re.findall(r"```cpp\n(.*?)```", read("docs/contributing.md"), re.DOTALL)
    includes = '#include "objective/pointwise.h"\n#include "objective/squared_error.h"\n'
    use = "Pointwise<Cubic> make(const LossSettings& given) { return Pointwise<Cubic>(given); }"
    command = ["c++", "-std=c++17", f"-I{ROOT}/cpp", "-fsyntax-only", "-xc++", "-"]
    source = f"{includes}namespace gradwood {{\n{loss}{use}\n}}"
    subprocess.run(command, input=source.encode(), check=True)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: gradwood\.(\S+)", read("docs/reference.md"), re.MULTILINE)
    assert set(gw.__all__) <= set(listed)


def test_the_changelog_starts_with_this_version():
    assert re.search(r"^## (.*)", read("CHANGELOG.md"), re.MULTILINE)[1] == gw.__version__


def test_the_quickstart_prints_a_good_score(capsys):
    runpy.run_path(str(ROOT / "examples/quickstart.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 0.93


def test_the_parameter_page_is_current(capsys):
    runpy.run_path(str(ROOT / "docs/write_parameters.py"))
    assert capsys.readouterr().out == read("docs/parameters.md")


@pytest.mark.parametrize(
    ("name", "is_right"),
    [
        (
            "valley",
            lambda names: all(
                names["height"](*names["path_of"](r)[-1]) < 0.5 for r in names["RULES"]
            ),
        ),
        ("forecast", lambda names: names["error"] < 1.5),
        ("remarks", lambda names: names["auc"] > names["auc_without"] + 0.1),
        ("batches", lambda names: names["losses"][-1] < 1e-3),
        ("network", lambda names: names["accuracy"] > 0.93),
    ],
)
def test_the_examples_learn_and_draw(name, is_right, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_right(runpy.run_path(str(ROOT / f"examples/{name}.py")))
    assert (tmp_path / f"{name}.png").exists()


@pytest.mark.parametrize(
    ("name", "is_right"),
    [
        ("claims", lambda names: 2 < names["quotes"].iloc[3, -1] / names["quotes"].iloc[0, -1] < 6),
        ("search", lambda names: names["ndcg"] > 0.88),
        ("credit", lambda names: names["reasons"].idxmax() == "debt_ratio"),
    ],
)
def test_the_modelling_examples_give_sensible_answers(name, is_right, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_right(runpy.run_path(str(ROOT / f"examples/{name}.py")))
