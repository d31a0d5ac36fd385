"""A made-up clock, and running the command line on a table."""

import json

import pytest

from gradwood import _core
from gradwood._cli.main import main
from samples import mixed


@pytest.fixture
def clock(monkeypatch):
    """A second passes for each round of each booster."""
    now, boost = [0.0], _core.Ensemble.boost

    def timed(ensembles, rates):
        now[0] += len(rates)
        boost(ensembles, rates)

    monkeypatch.setattr(_core.Ensemble, "boost", timed)
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return now


@pytest.fixture
def clean(tmp_path, monkeypatch):
    """A frame, which the working directory has as clean.csv."""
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
