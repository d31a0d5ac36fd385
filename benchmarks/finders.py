"""What each idea in the exact and approximate methods buys."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import gradwood as gw
import synthetic
from gradwood._params import growth
from libraries import held_out_loss
from workloads import Settings, split


@dataclass
class Study:
    title: str
    x_label: str
    y_label: str
    scales: tuple[str, str] = ("log", "linear")
    lines: dict[str, dict[float, float]] = field(default_factory=dict)

    def add(self, line: str, x: float, y: float) -> None:
        self.lines.setdefault(line, {})[x] = y
        print(f"{self.title}: {line}, {self.x_label} {x:g}: {y:.5g}", flush=True)


def train_exactly(data: gw.Dataset, rounds: int, probe: Any, **options: Any) -> None:
    with mock.patch.object(growth, "Growth", partial(growth.Growth, probe=probe)):
        gw.train(
            data, preset="plain", tree_method="exact", n_estimators=rounds, verbose=False, **options
        )


def seconds_a_tree(data: gw.Dataset, **switches: bool) -> float:
    """The median, which leaves out the sorting."""
    probe = gw._core.ScanProbe()
    for name, value in switches.items():
        setattr(probe, name, value)
    ends: list[float] = []
    train_exactly(data, 6, probe, callbacks=[lambda _: ends.append(time.perf_counter())])
    return statistics.median(np.diff(ends))


def prefetching(scale: float) -> Study:
    study = Study("Prefetching, with the bound off", "rows", "ns for each cell and level")
    for rows in (scale * np.array([3e4, 1e5, 3e5, 1e6, 3e6])).astype(int):
        data = gw.Dataset(*synthetic.binary(rows, 8))
        for line, is_on in (("on", True), ("off", False)):
            seconds = seconds_a_tree(data, bounds=False, prefetches=is_on)
            study.add(line, rows, 1e9 * seconds / (rows * 8 * 6))
    return study


def sparsity(scale: float) -> Study:
    """Adding 1 to every cell keeps the trees, but leaves no zeros to skip."""
    study = Study("One-hot data, with the bound off", "columns", "ms a tree", ("log", "log"))
    for levels in (4, 16, 64, 256):
        X, y = synthetic.one_hot(int(50_000 * scale), 10, levels)
        for line, table in (("stored entries", X), ("every cell", X.toarray() + 1)):
            study.add(line, X.shape[1], 1e3 * seconds_a_tree(gw.Dataset(table, y), bounds=False))
    return study


def proposals(scale: float) -> Study:
    study = Study("Approximate splits", "sketch_eps", "held-out log loss")
    data = split(*synthetic.binary(int(360_000 * scale), 28))

    def loss(**method: Any) -> float:
        model = gw.BoostedClassifier(preset="plain", verbose=False, **method).fit(data.X, data.y)
        return held_out_loss(model, data, Settings("binary"))

    exact = loss(tree_method="exact")
    for epsilon in (0.3, 0.2, 0.1, 0.05, 0.02, 0.004):
        for line in ("global", "local"):
            study.add(line, epsilon, loss(tree_method="approx", proposal=line, sketch_eps=epsilon))
        study.add("exact", epsilon, exact)
    return study


def bound(scale: float) -> Study:
    study = Study("The bound", "round", "% of the block skipped", ("linear", "linear"))
    probe = gw._core.ScanProbe()
    totals = [(0, 0, 0)]

    def note(progress: gw.callbacks.Progress) -> None:
        if progress.round % 10 == 0:
            totals.append(probe.counts)
            offered, walked, fetched = np.subtract(totals[-1], totals[-2])
            study.add("not walked", progress.round, 100 * (1 - walked / offered))
            study.add("gradient not fetched", progress.round, 100 * (1 - fetched / offered))

    train_exactly(gw.Dataset(*synthetic.binary(int(1e6 * scale), 28)), 100, probe, callbacks=[note])
    return study


STUDIES: list[Callable[[float], Study]] = [bound, prefetching, sparsity, proposals]


def draw(studies: list[Study], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 6.5), layout="constrained")
    for axes, study in zip(figure.subplots(2, 2).flat, studies, strict=True):
        for line, points in study.lines.items():
            axes.plot(list(points), list(points.values()), ".-", label=line)
        axes.set(xlabel=study.x_label, ylabel=study.y_label)
        axes.set(xscale=study.scales[0], yscale=study.scales[1])
        axes.set_title(study.title, loc="left", fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows")
    parser.add_argument("--chart", type=Path, help="where to save the picture")
    options = parser.parse_args()
    studies = [study(0.05 if options.quick else 1.0) for study in STUDIES]
    if options.chart:
        draw(studies, options.chart)


if __name__ == "__main__":
    main()
