"""Full-batch, mini-batch and stochastic descent on one regression. Saves batches.png."""

import numpy as np
from matplotlib.figure import Figure

from gradwood import optim

ROWS = 2000
rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 10))
y = X @ rng.normal(size=10) + rng.normal(size=ROWS)
least = np.mean((X @ np.linalg.lstsq(X, y, rcond=None)[0] - y) ** 2)


def excess_losses(batch_size, epochs):
    """The loss above its minimum, before each step."""
    losses = []

    def gradient(w, rows, labels):
        losses.append(np.mean((X @ w - y) ** 2) - least)
        return rows.T @ (rows @ w - labels) / len(labels)

    rule = optim.SGD(0.02)
    optim.minimize(gradient, np.zeros(10), rule, data=(X, y), batch_size=batch_size, epochs=epochs)
    return np.array(losses)


figure = Figure(figsize=(10, 3.8), layout="constrained")
by_step, by_row = figure.subplots(1, 2, sharey=True)
for name, size, epochs in [
    ("stochastic", 1, 1),
    ("batches of 50", 50, 50),
    ("full batch", ROWS, 300),
]:
    losses = excess_losses(size, epochs)
    print(f"{name}: {losses[-1]:.2g} above the minimum after {len(losses)} steps")
    steps = np.arange(1, len(losses) + 1)
    by_step.loglog(steps, losses, label=name)
    by_row.loglog(steps * size, losses)
by_step.set(xlabel="steps", ylabel="squared error above its minimum")
by_row.set(xlabel="rows read")
by_step.legend(frameon=False)
figure.savefig("batches.png", dpi=90)
