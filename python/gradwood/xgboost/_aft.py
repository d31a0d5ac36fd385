"""survival:aft: the log of a time is the margin plus noise of a set distribution and scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradwood._types import Array
from gradwood.xgboost._errors import XGBoostError
from gradwood.xgboost._matrix import DMatrix, by_row

# SciPy's name, and the first two derivatives of the log density.
_NOISES: dict[str, tuple[str, Any, Any]] = {
    "normal": ("norm", np.negative, lambda z: np.full_like(z, -1)),
    "logistic": ("logistic", lambda z: -np.tanh(z / 2), lambda z: (np.tanh(z / 2) ** 2 - 1) / 2),
    "extreme": ("gumbel_l", lambda z: -np.expm1(z), lambda z: -np.exp(z)),
}
_STEEPEST, _LEAST_CHANCE, _FAR = 15, 1e-12, 300


class FailureTimes:
    """Of a matrix's rows. Its methods take the numbers of some rows, and their margins."""

    def __init__(self, matrix: DMatrix, params: Mapping[str, Any]) -> None:
        from scipy import stats

        low, high = (by_row(matrix, f"label_{end}_bound") for end in ("lower", "upper"))
        if low is None or high is None or (high < low).any() or (high <= 0).any():
            raise XGBoostError(
                "survival:aft needs label_lower_bound, and a label_upper_bound that is above 0 "
                "and not below it"
            )
        name, self._scale = params["aft_loss_distribution"], params["aft_loss_distribution_scale"]
        if name not in _NOISES or not self._scale > 0:
            raise XGBoostError(
                f"aft_loss_distribution must be one of {', '.join(_NOISES)}, and its scale above 0"
            )
        self._noise, (self._slope, self._bend) = getattr(stats, _NOISES[name][0]), _NOISES[name][1:]
        with np.errstate(divide="ignore"):
            self._logs = np.log(np.array([low, high], np.float64).clip(0))

    def losses(self, rows: Array, margins: Array) -> Array:
        z, is_exact, log_chance = self._standardised(rows, margins)
        of_exact = self._noise.logpdf(z[0]) - np.log(self._scale) - self._logs[0, rows.astype(int)]
        return np.asarray(
            -np.maximum(np.where(is_exact, of_exact, log_chance), np.log(_LEAST_CHANCE))
        )

    def derivatives(self, rows: Array, margins: Array) -> tuple[Array, Array]:
        z, is_exact, log_chance = self._standardised(rows, margins)
        slopes = self._slope(z)
        with np.errstate(all="ignore"):
            low, high = np.exp(self._noise.logpdf(z) - log_chance)
            grad = np.where(is_exact | ~np.isfinite(high - low), slopes[0], high - low)
            hess = np.where(
                is_exact, -self._bend(z[0]), grad**2 - (high * slopes[1] - low * slopes[0])
            )
        return (
            (grad / self._scale).clip(-_STEEPEST, _STEEPEST),
            np.nan_to_num(hess / self._scale**2, nan=_STEEPEST).clip(1e-16, _STEEPEST),
        )

    def _standardised(self, rows: Array, margins: Array) -> tuple[Array, Array, Array]:
        """Both ends, whether they are one, and the log of the chance to lie between them."""
        logs = self._logs[:, rows.astype(np.intp)]
        z = ((logs - margins) / self._scale).clip(-_FAR, _FAR)
        with np.errstate(all="ignore"):
            less, more = np.where(z[0] > 0, self._noise.logsf(z[::-1]), self._noise.logcdf(z))
            return z, logs[0] == logs[1], more + np.log1p(-np.exp(less - more))
