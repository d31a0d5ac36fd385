import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_guide_s_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", read("docs/guide.md"), re.DOTALL)), names)
    assert names["regressor"].score(names["homes"], names["price"]) > 0.99
    assert names["cautious"].history["train"]["share_short"][-1] < 0.4


def test_the_quickstart_prints_a_good_score(capsys):
    runpy.run_path(str(ROOT / "examples/quickstart.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 0.93


def test_the_parameter_page_is_current(capsys):
    runpy.run_path(str(ROOT / "docs/write_parameters.py"))
    assert capsys.readouterr().out == read("docs/parameters.md")
