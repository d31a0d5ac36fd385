"""A bound on the speed-up from many threads, measured on one. many_cores.cpp has the method.

It builds a second copy of the package. Where the cores are at hand, use scaling.py instead.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import site
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from defaults import ALL_TASKS, divide, untuned
from libraries import LIBRARIES
from workloads import WORKLOADS, Split

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build" / "many-cores"
PLAIN = ("tall", "deep", "wide", "sparse", "classes", "flights", "small")
UNTUNED = ("million", "proteins", "diamonds", "credit", "satimage", "50 classes")


def build() -> None:
    workers = f"-Ccmake.define.GRADWOOD_WORKERS={HERE / 'many_cores.cpp'}"
    where = [f"--target={BUILD / 'package'}", f"-Cbuild-dir={BUILD / 'objects'}"]
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
    subprocess.run([*command, *where, workers, HERE.parent], check=True)


def report(name: str, estimator: Callable[[int], Any], data: Split, threads: int) -> None:
    from gradwood import _core

    saved = ctypes.CDLL(_core.__file__).saved_seconds
    saved.restype = ctypes.c_double

    def seconds(count: int) -> tuple[float, float]:
        start, before = time.perf_counter(), saved()
        estimator(count).fit(data.X, data.y)
        work = time.perf_counter() - start
        return work, work - (saved() - before)

    (alone, _), (work, shared) = seconds(1), seconds(threads)
    print(f"{name:22}{alone:12.2f}{work / shared:14.1f}{alone / shared:14.1f}", flush=True)


def measure(names: list[str], threads: int) -> None:
    print(f"{'':22}  one thread  of own work  of one thread's")
    for name in names:
        if name in PLAIN:
            make, settings = WORKLOADS[name]
            data = make(1.0)
            report(name, partial(LIBRARIES["gradwood"], settings, X=data.X), data, threads)
        else:
            data = divide(*ALL_TASKS[name].load(), seed=0)
            estimator = partial(untuned, "auto", ALL_TASKS[name].kind, data.X)
            report(f"{name}, untuned", estimator, data, threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=[*PLAIN, *UNTUNED])
    parser.add_argument("--threads", type=int, default=16)
    options = parser.parse_args()
    if sys.flags.no_site:
        measure(options.workloads, options.threads)
        return
    build()
    # Without site, an editable install cannot take the copy's place.
    path = os.pathsep.join([str(BUILD / "package"), *site.getsitepackages()])
    subprocess.run(
        [sys.executable, "-S", *sys.argv], env=os.environ | {"PYTHONPATH": path}, check=True
    )


if __name__ == "__main__":
    main()
