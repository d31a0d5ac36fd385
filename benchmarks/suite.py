"""Every benchmark of training and serving speed on one machine, one after another."""

from __future__ import annotations

import argparse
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
    for script, *arguments in [
        ["speed.py", "--chart", options.chart, *quick],
        ["scaling.py", "--workloads", "tall", "--threads", "1", "2", *quick],
        ["growth.py", *quick],
        ["floor.py"],
        ["serving.py", *quick],
        ["linear.py", "speed", *quick],
        ["optimizers.py"],
    ]:
        print(f"\n== {script}", flush=True)
        if subprocess.call([sys.executable, Path(__file__).with_name(script), *arguments]) != 0:
            failed.append(script)
    if failed:
        raise SystemExit(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
