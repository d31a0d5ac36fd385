"""The update rules beside PyTorch's: do they take the same steps, and how fast is Adam's?"""

from __future__ import annotations

import argparse
import statistics
import timeit

import numpy as np
import torch

from bandwidth import update_bandwidth
from gradwood import optim

# Each of our rules, with PyTorch's class and settings for it.
PAIRS = [
    (optim.SGD(0.01), torch.optim.SGD, {}),
    (optim.Momentum(0.01), torch.optim.SGD, {"momentum": 0.9}),
    (optim.Nesterov(0.01), torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
    (optim.Adagrad(0.01, epsilon_inside=False), torch.optim.Adagrad, {"eps": 1e-8}),
    (optim.RMSProp(0.01, epsilon_inside=False), torch.optim.RMSprop, {"alpha": 0.9}),
    (optim.Adam(0.01, epsilon_inside=False), torch.optim.Adam, {}),
]


def agreement() -> None:
    """PyTorch keeps its parameters at Nesterov's look-ahead point."""
    rng = np.random.default_rng(0)
    for ours, make, settings in PAIRS:
        w = rng.normal(size=1001)
        state, tensor = ours.init(w), torch.tensor(w)
        theirs = make([tensor], lr=0.01, **settings)
        for _ in range(200):
            noise = rng.normal(size=w.shape)
            ours.step(w, ours.lookahead(w, state) + noise, state)
            tensor.grad = tensor + torch.from_numpy(noise)
            theirs.step()
        distance = np.abs(ours.lookahead(w, state) - tensor.numpy()).max()
        print(f"{type(ours).__name__:9} is {distance:.1e} from PyTorch after 200 steps")


def speed(size: int, threads: int) -> None:
    torch.set_num_threads(threads)
    w, gradient = np.random.default_rng(0).standard_normal((2, size), dtype=np.float32)
    ours, tensor = optim.Adam(epsilon_inside=False), torch.tensor(w)
    state, theirs = ours.init(w), torch.optim.Adam([tensor], fused=True)
    tensor.grad = torch.tensor(gradient)
    steps = {
        "gradwood": lambda: ours.step(w, gradient, state, n_jobs=threads),
        "PyTorch fused": theirs.step,
    }
    runs = [[timeit.timeit(step, number=10) / 10 for step in steps.values()] for _ in range(15)]
    bandwidth = update_bandwidth(threads)
    print(f"Memory is updated at {bandwidth / 1e9:.1f} GB/s; a step reads 4 arrays and writes 3.")
    for name, times in zip(steps, zip(*runs, strict=True), strict=True):
        seconds = statistics.median(times)
        print(f"{name:14}{1e3 * seconds:6.2f} ms, {7 * w.nbytes / seconds / 1e9:.1f} GB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--size", type=int, default=10_000_000)
    options = parser.parse_args()
    agreement()
    speed(options.size, options.threads)


if __name__ == "__main__":
    main()
