import re
from pathlib import Path

import pytest

ENGINE = Path(__file__).parents[1] / "cpp"

# A folder may include only those before it. Nothing up to `capi` knows about training.
LAYERS = [
    "core",
    "simd",
    "data",
    "model",
    "predict",
    "explain",
    "capi",
    "objective",
    "metric",
    "optim",
    "grow",
    "train",
    "bindings",
]


def includes(folder):
    texts = (path.read_text(encoding="utf-8") for path in (ENGINE / folder).iterdir())
    return {name for text in texts for name in re.findall(r'#include ["<]([\w.]+)', text)}


def test_every_folder_has_its_place():
    assert sorted(LAYERS) == sorted(path.name for path in ENGINE.iterdir())


@pytest.mark.parametrize("folder", LAYERS[:-1])
def test_includes_run_one_way(folder):
    assert not includes(folder) & {*LAYERS[LAYERS.index(folder) + 1 :], "pybind11", "Python.h"}


def test_openmp_stays_in_one_place():
    assert [folder for folder in LAYERS if "omp.h" in includes(folder)] == ["core"]
