"""The six update rules' paths across a curved valley. Saves valley.png."""

import numpy as np
from matplotlib.figure import Figure

from gradwood import optim

STEPS = 300
RULES = [
    optim.SGD(0.01),
    optim.Momentum(0.003),
    optim.Nesterov(0.003),
    optim.Adagrad(0.5),
    optim.RMSProp(0.03),
    optim.Adam(0.1),
]


def height(x, y):
    return (1 - x) ** 2 + 10 * (y - x**2) ** 2


def gradient(w):
    x, y = w
    return [-2 * (1 - x) - 40 * x * (y - x**2), 20 * (y - x**2)]


def path_of(rule):
    w = np.array([-1.2, 1.8])
    state, path = rule.init(w), [w.copy()]
    for _ in range(STEPS):
        rule.step(w, gradient(rule.lookahead(w, state)), state)
        path.append(w.copy())
    return np.array(path)


figure = Figure(figsize=(10, 6), layout="constrained")
x, y = np.meshgrid(np.linspace(-1.8, 1.6, 200), np.linspace(-0.5, 2.3, 200))
for axes, rule in zip(figure.subplots(2, 3).flat, RULES, strict=True):
    path = path_of(rule)
    title = f"{type(rule).__name__}({rule.learning_rate}): {height(*path[-1]):.1e}"
    print(title)
    axes.contour(x, y, height(x, y), np.geomspace(0.1, 100, 9), colors="0.8", linewidths=0.8)
    axes.plot(*path.T, ".-", markersize=3, linewidth=0.8, color="#2a7f62")
    axes.plot(1, 1, "*", markersize=11, color="#c0392b")
    axes.set(title=title, xticks=[], yticks=[])
figure.suptitle(f"The height after {STEPS} steps toward the star, where it is 0")
figure.savefig("valley.png", dpi=90)
