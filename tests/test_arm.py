"""The portable engine, compiled for ARM64 and run under QEMU, builds the same models."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from gradwood._model.data import ModelData
from samples import fit, numbers, trees

pytestmark = pytest.mark.skipif(
    not (shutil.which("aarch64-linux-gnu-g++") and shutil.which("qemu-aarch64")),
    reason="it needs Debian's g++-aarch64-linux-gnu and qemu-user",
)
LABELS = {
    "squared_error": lambda y: y,
    "huber": lambda y: y,
    "logistic": lambda y: y > 0,
    "softmax": lambda y: np.digitize(y, [-1, 1]),
    "gamma": np.exp,
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    build, cmake = tmp_path_factory.mktemp("arm"), [sys.executable, "-m", "cmake"]
    subprocess.run([*cmake, "-S", Path(__file__).with_name("arm"), "-B", build], check=True)
    threads = str(gw.build_info()["threads"])
    subprocess.run([*cmake, "--build", build, "--parallel", threads], check=True)
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", build / "train"]


@pytest.mark.parametrize(("method", "rows"), [("hist", 900), ("hist", 45_000), ("exact", 3000)])
@pytest.mark.parametrize("objective", LABELS)
def test_the_trees_and_predictions_have_the_same_bits(objective, method, rows, program):
    X, y = numbers(rows, 5)
    X[::9, 0], X[:, 4] = np.nan, np.arange(rows) % 12
    labels = LABELS[objective](y + np.sin(X[:, 4]))
    settings = {"max_depth": 5, "subsample": 0.8, "colsample_bynode": 0.8, "max_delta_step": None}
    if objective == "huber":
        settings["huber_delta"] = 1
    ours = fit(
        X,
        labels,
        categorical=[4],
        objective=objective,
        tree_method=method,
        n_estimators=5,
        **settings,
    )
    expected = ours.predict(X).ravel()
    printed = subprocess.check_output(
        [*program, objective, method], input=np.column_stack([X, labels]).tobytes()
    )
    theirs = ModelData(gw._core.Model.from_bytes(printed[expected.nbytes :]))
    assert trees(gw.Model(theirs)) == trees(ours)
    assert_array_equal(np.frombuffer(printed[: expected.nbytes]), expected)
