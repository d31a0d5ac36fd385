"""The chart of loss against time."""

from __future__ import annotations

from matplotlib.figure import Figure

NAMES = {
    "catboost": "CatBoost",
    "lightgbm": "LightGBM",
    "xgboost": "XGBoost",
    "tuned": "LightGBM, 50 Optuna trials",
}
LABELLED_ABOVE = ("catboost", "xgboost", "tuned")


def draw_loss_against_time(points: dict[str, tuple[float, float]], tables: int, path: str) -> None:
    """Each point is a time and a loss. Those that are not a peer's are the presets', in order."""
    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    ax = figure.subplots()
    for library, point in points.items():
        colour = "0.35" if library in NAMES else "tab:green"
        ax.plot(*point, "o", color=colour)
        label = NAMES.get(library, f'"{library}"')
        place = (0, 8) if library in LABELLED_ABOVE else (0, -16)
        ax.annotate(label, point, place, textcoords="offset points", ha="center", color=colour)
    ours = [point for library, point in points.items() if library not in NAMES]
    ax.plot(*zip(*ours, strict=True), color="tab:green", label="Gradwood's presets")
    ax.legend(frameon=False)
    ax.set(xscale="log", xlabel="Time to fit, over CatBoost's", ylabel="Loss, over CatBoost's")
    ax.set_title(f"Geometric means on {tables} real tables; lower and further left is better")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(0.24, 0.12)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
