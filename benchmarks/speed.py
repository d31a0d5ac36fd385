"""Training time, held-out loss and peak memory, beside the peers."""

from __future__ import annotations

import argparse
import pickle
import statistics
import tempfile
from pathlib import Path

from libraries import LIBRARIES
from one_fit import Result, measure
from workloads import WORKLOADS

LOSS_MARGIN = 1.03  # a peer's time counts if its loss is within this factor of XGBoost's
LONG_FIT = 15  # seconds, above which a fit is not repeated


def run_workload(name: str, options: argparse.Namespace) -> dict[str, Result]:
    """Alternates the libraries, and takes each one's medians."""
    make, settings = WORKLOADS[name]
    able = LIBRARIES if settings.method == "hist" else ("gradwood", "xgboost")
    runs: dict[str, list[Result]] = {key: [] for key in options.libraries if key in able}
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder, "problem.pickle")
        problem.write_bytes(pickle.dumps((make(0.05 if options.quick else 1.0), settings)))
        for _ in range(1 if options.quick else options.repeats):
            for library, done in list(runs.items()):
                if done and done[0].seconds > LONG_FIT:
                    continue
                result = measure(library, problem, options.threads)
                if isinstance(result, Result):
                    done.append(result)
                elif library == "gradwood":
                    raise SystemExit(f"{name}: {result}")
                else:
                    print(f"{name:12} {library:19} refused: {result[:70]}")
                    del runs[library]
    return {
        library: Result(*(statistics.median(vars(r)[key] for r in done) for key in vars(done[0])))
        for library, done in runs.items()
    }


def fastest_peer(results: dict[str, Result]) -> str:
    limit = LOSS_MARGIN * results["xgboost"].loss
    peers = [name for name, r in results.items() if name != "gradwood" and r.loss <= limit]
    return min(peers, key=lambda library: results[library].seconds)


def report(name: str, results: dict[str, Result]) -> None:
    for library, r in results.items():
        print(
            f"{name:12} {library:19} {r.seconds:8.3f} s   loss {r.loss:<9.5g} {r.megabytes:6.0f} MB"
        )
    if "xgboost" in results and "gradwood" in results:
        ours, xgboost = results["gradwood"], results["xgboost"]
        fastest = fastest_peer(results)
        print(
            f"{name:12} {results[fastest].seconds / ours.seconds:.1f}× the fastest peer "
            f"({fastest}), {xgboost.seconds / ours.seconds:.1f}× XGBoost, "
            f"at {ours.loss / xgboost.loss - 1:+.1%} of its loss"
        )
    print(flush=True)


def draw(all_results: dict[str, dict[str, Result]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 1.7 * ((len(all_results) + 1) // 2) + 0.4), layout="constrained")
    figure.suptitle("Seconds from the table to the fitted model")
    for place, (name, results) in enumerate(all_results.items(), start=1):
        axes = figure.add_subplot((len(all_results) + 1) // 2, 2, place)
        colours = ["#2a7f62" if library == "gradwood" else "#b8b8b8" for library in results]
        bars = axes.barh(list(results), [r.seconds for r in results.values()], color=colours)
        axes.bar_label(bars, fmt="%.3g", padding=3)
        axes.set_title(name, loc="left", fontweight="bold")
        axes.set_xticks([])
        axes.margins(x=0.12)
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows, once")
    parser.add_argument("--chart", type=Path, help="where to save a picture of the times")
    options = parser.parse_args()
    all_results = {}
    for name in options.workloads:
        all_results[name] = run_workload(name, options)
        report(name, all_results[name])
    leads = [
        results[fastest_peer(results)].seconds / results["gradwood"].seconds
        for name, results in all_results.items()
        if WORKLOADS[name][1].method == "hist" and {"gradwood", "xgboost"} <= set(results)
    ]
    if leads:
        mean = statistics.geometric_mean(leads)
        print(
            f"On bins: {mean:.2f}× the fastest peer as a geometric mean, {min(leads):.2f}× at least"
        )
    if options.chart:
        draw(all_results, options.chart)


if __name__ == "__main__":
    main()
