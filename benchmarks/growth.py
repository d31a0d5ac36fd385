"""How training time and peak memory grow with ten times the rows, and the columns."""

from __future__ import annotations

import argparse
import pickle
import tempfile
from pathlib import Path

import synthetic
from one_fit import Result, measure
from workloads import Settings, split

STEPS = [
    ((100_000, 28), (1_000_000, 28)),
    ((1_000_000, 28), (10_000_000, 28)),
    ((100_000, 28), (100_000, 280)),
    ((100_000, 280), (100_000, 2800)),
]


def median_fit(rows: int, columns: int, threads: int, repeats: int) -> Result:
    data = split(*synthetic.binary(rows * 6 // 5, columns))
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder, "problem.pickle")
        problem.write_bytes(pickle.dumps((data, Settings("binary"))))
        results = [measure("gradwood", problem, threads) for _ in range(repeats)]
    for result in results:
        if isinstance(result, str):
            raise SystemExit(result)
    return sorted(results, key=lambda result: result.seconds)[repeats // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows")
    options = parser.parse_args()
    results = {}
    for step in STEPS:
        for rows, columns in set(step) - set(results):
            repeats = 1 if options.quick or rows * columns > 10**8 else 3
            used = rows // 20 if options.quick else rows
            results[rows, columns] = median_fit(used, columns, options.threads, repeats)
        small, large = (results[shape] for shape in step)
        print(
            f"{step[0]} to {step[1]}: {small.seconds:.2f} to {large.seconds:.2f} s "
            f"({large.seconds / small.seconds:.1f}×), {small.megabytes:.0f} to "
            f"{large.megabytes:.0f} MB ({large.megabytes / small.megabytes:.1f}×)",
            flush=True,
        )


if __name__ == "__main__":
    main()
