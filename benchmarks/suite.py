"""The benchmarks of speed on one machine, and those of losses and intervals, one after another."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows")
    parser.add_argument("--chart", default="speed.png", help="where to draw the training times")
    options = parser.parse_args()
    quick = ["--quick"] * options.quick
    failed = []
    portable = {"GRADWOOD_ISA": "portable"}
    for variables, (script, *arguments) in [
        ({}, ["speed.py", "--chart", options.chart, *quick]),
        ({}, ["scaling.py", "--workloads", "tall", "--threads", "1", "2", *quick]),
        ({}, ["many_cores.py"]),
        ({}, ["budgets.py"]),
        ({}, ["growth.py", *quick]),
        ({}, ["floor.py"]),
        ({}, ["serving.py", *quick]),
        (portable, ["serving.py", "--workloads", "tall", "deep", "--no-one-row", *quick]),
        ({}, ["linear.py", "speed", *quick]),
        ({}, ["optimizers.py"]),
        ({}, ["forests.py", *["--trees", "10", "--repeats", "1"] * options.quick]),
        ({}, ["losses.py"]),
        ({}, ["intervals.py"]),
    ]:
        print(f"\n== {script}", flush=True)
        command = [sys.executable, str(Path(__file__).with_name(script)), *arguments]
        if subprocess.call(command, env=os.environ | variables) != 0:
            failed.append(script)
    if failed:
        raise SystemExit(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
