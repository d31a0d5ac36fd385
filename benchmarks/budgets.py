"""What max_model_size and time_limit cost in loss, and how closely a fit keeps to them."""

from __future__ import annotations

import pickle
import time
from typing import Any

from defaults import ALL_TASKS, divide, untuned
from libraries import held_out_loss
from workloads import Settings

SIZES = [{"max_model_size": size} for size in (1_000_000, 200_000, 50_000)]
BUDGETS: dict[str, list[dict[str, Any]]] = {
    "proteins": [*SIZES, {"time_limit": 1}, {"time_limit": 0.3}],
    "flights": [SIZES[1], {"time_limit": 0.5}],
    "50 classes": [*SIZES[:2], {"time_limit": 1}],
    "million": [SIZES[1], {"time_limit": 8}, {"time_limit": 3}],
}


def main() -> None:
    print(f"{'':42}  seconds     bytes  loss, over that without")
    for name, budgets in BUDGETS.items():
        kind, data, losses = ALL_TASKS[name].kind, divide(*ALL_TASKS[name].load(), seed=0), []
        for budget in [{}, *budgets]:
            estimator = untuned("auto", kind, data.X, 2).set_params(**budget)
            start = time.perf_counter()
            estimator.fit(data.X, data.y)
            seconds, size = time.perf_counter() - start, len(pickle.dumps(estimator.model_))
            losses.append(held_out_loss(estimator, data, Settings(kind)))
            print(f"{name:12}{budget!s:30}{seconds:9.2f}{size:10}{losses[-1] / losses[0]:8.3f}")


if __name__ == "__main__":
    main()
