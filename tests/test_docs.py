import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def run_page(name):
    names = {"__name__": "__main__"}
    exec("\n".join(re.findall(r"```python\n(.*?)```", read(name), re.DOTALL)), names)
    return names


def test_the_guide_s_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("docs/guide.md")
    assert names["regressor"].score(names["homes"], names["price"]) > 0.99


@pytest.mark.parametrize(
    ("page", "is_right"),
    [
        ("losses", lambda names: names["cautious"].history["train"]["share_short"][-1] < 0.4),
        ("validation", lambda names: 1.5 < (names["high"] - names["low"]).mean() < 2),
        ("explaining", lambda names: abs(names["values"]).mean(axis=0).argmin() in (0, 3)),
        ("forests", lambda names: names["forest"].oob_score_ > 0.96),
        (
            "interchange",
            lambda names: (
                abs(names["model"].predict(names["X"]) - names["theirs"].predict(names["X"])).max()
                < 1e-5
            ),
        ),
        (
            "scaling",
            lambda names: (names["shares"] == names["paged"].predict(names["X"])).all(),
        ),
        ("xgboost", lambda names: names["classifier"].score(names["X"], names["y"]) > 0.95),
    ],
)
def test_the_other_pages_code_runs(page, is_right, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_right(run_page(f"docs/{page}.md"))


def test_the_quickstart_prints_a_good_score(capsys):
    runpy.run_path(str(ROOT / "examples/quickstart.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 0.93


def test_the_parameter_page_is_current(capsys):
    runpy.run_path(str(ROOT / "docs/write_parameters.py"))
    assert capsys.readouterr().out == read("docs/parameters.md")


def test_the_optimizer_page_s_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("docs/optimizers.md")
    assert abs(names["result"].w - [1, -2, 3]).max() < 0.05


def test_the_linear_page_s_code_runs():
    names = run_page("docs/linear.md")
    assert abs(names["coefficients"]["area"] - 2) < 0.05


@pytest.mark.parametrize(
    ("name", "is_right"),
    [
        (
            "valley",
            lambda names: all(
                names["height"](*names["path_of"](r)[-1]) < 0.5 for r in names["RULES"]
            ),
        ),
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
        ("forecast", lambda names: 0.7 < names["covered"] < 0.85),
        ("search", lambda names: names["ndcg"] > 0.88),
        ("credit", lambda names: names["reasons"].idxmax() == "debt_ratio"),
    ],
)
def test_the_modelling_examples_give_sensible_answers(name, is_right, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_right(runpy.run_path(str(ROOT / f"examples/{name}.py")))
