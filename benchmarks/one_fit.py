"""Times one fit in a process of its own, so that its peak memory is its own too."""

from __future__ import annotations

import json
import os
import pickle
import re
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from libraries import LIBRARIES, held_out_loss, prepared


@dataclass(frozen=True)
class Result:
    seconds: float
    loss: float
    megabytes: float  # at the peak, above what the process held with the table loaded


def measure(library: str, problem: Path, threads: int) -> Result | str:
    """`problem` is a pickled (Split, Settings). A library that refuses it gives its reason."""
    process = subprocess.run(
        [sys.executable, __file__, library, problem, str(threads)],
        env=os.environ | {"OMP_NUM_THREADS": str(threads)},
        capture_output=True,
        text=True,
        check=False,
    )
    if process.returncode != 0:
        return (process.stderr.strip() or f"exit status {process.returncode}").splitlines()[-1]
    return Result(**json.loads(process.stdout.splitlines()[-1]))


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def _fit(library: str, problem: Path, threads: int) -> Result:
    data, settings = pickle.loads(problem.read_bytes())
    estimator = LIBRARIES[library](settings, threads, data.X)
    data = prepared(library, data)
    is_linux = sys.platform == "linux"
    if is_linux:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS") if is_linux else 0
    start = time.perf_counter()
    estimator.fit(data.X, data.y)
    seconds = time.perf_counter() - start
    peak = megabytes("VmHWM") if is_linux else float("nan")
    return Result(seconds, held_out_loss(estimator, data, settings), peak - before)


if __name__ == "__main__":
    print(json.dumps(asdict(_fit(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))))
