"""A network with one hidden layer learns two spirals. Saves network.png."""

import numpy as np
from matplotlib.figure import Figure

from gradwood import optim

HIDDEN = 48
rng = np.random.default_rng(0)


def spirals(rows):
    arm, radius = rng.integers(2, size=rows), np.sqrt(rng.random(rows))
    angle = 8 * radius + np.pi * arm
    points = 3 * radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    return points + 0.22 * rng.normal(size=(rows, 2)), arm


def forward(w, X):
    """`w` has a column for each hidden unit: its two weights, its bias and its weight out."""
    hidden = np.tanh(X @ w[:2] + w[2])
    return hidden, 1 / (1 + np.exp(-hidden @ w[3]))


def gradient(w, X, y):
    hidden, p = forward(w, X)
    error = (p - y) / len(y)
    back = np.outer(error, w[3]) * (1 - hidden**2)
    return np.vstack([X.T @ back, back.sum(axis=0), error @ hidden])


def validation_loss(w):
    p = forward(w, held_out)[1]
    return -np.log(np.where(truth == 1, p, 1 - p)).mean()


(X, y), (held_out, truth) = spirals(1500), spirals(500)
result = optim.minimize(
    gradient,
    rng.normal(size=(4, HIDDEN)) * [[1], [1], [2], [0.1]],
    optim.Adam(0.02),
    data=(X, y),
    batch_size=64,
    epochs=500,
    validation_loss=validation_loss,
    patience=25,
)
accuracy = np.mean((forward(result.w, held_out)[1] > 0.5) == truth)
print(f"best epoch {result.best_epoch}, accuracy {accuracy:.3f}")

figure = Figure(figsize=(10, 4), layout="constrained")
curve, plane = figure.subplots(1, 2, width_ratios=[3, 2])
losses = result.history["valid"]["loss"]
curve.plot(range(1, len(losses) + 1), losses, color="#2a7f62")
curve.axvline(result.best_epoch, color="0.6", linestyle=":", label="best epoch")
curve.set(xlabel="epoch", ylabel="validation log loss")
curve.legend(frameon=False)
grid = np.stack(np.meshgrid(*[np.linspace(-3.6, 3.6, 150)] * 2), axis=-1)
plane.contourf(*grid.transpose(2, 0, 1), forward(result.w, grid)[1], cmap="RdBu", alpha=0.4)
plane.scatter(*held_out.T, c=np.where(truth, "#2166ac", "#b2182b"), s=7)
plane.set(xticks=[], yticks=[], aspect=1, title="Validation rows, over the prediction")
figure.savefig("network.png", dpi=90)
