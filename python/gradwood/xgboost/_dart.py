"""Dropout: each round is fitted without some earlier trees (Rashmi and Gilad-Bachrach, 2015)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradwood import _core
from gradwood.xgboost import _params
from gradwood.xgboost._errors import XGBoostError

_HIDDEN = 2.0**-60  # a factor that leaves nothing of a tree, and that can be undone exactly


class Dropout:
    """The trees' weights are part of their values, so those of a start count as 1."""

    def __init__(self, trees: int, trees_a_round: int) -> None:
        self._weights, self._trees_a_round = np.ones(trees), trees_a_round

    def boost(self, engine: _core.Ensemble, params: Mapping[str, Any], index: int) -> None:
        dropped, eta, weight = self._draw(params, index), params["eta"], 1.0
        if dropped:
            count = len(dropped) if params["normalize_type"] == "tree" else 1
            weight, kept = 1 / (count + eta), count / (count + eta)
            engine.rescale(dropped, _HIDDEN)
        _core.Ensemble.boost([engine], [weight * _params.rate(params)])
        if dropped:
            engine.rescale(dropped, kept / _HIDDEN)
            self._weights[dropped] *= kept
        self._weights = np.append(self._weights, [weight] * self._trees_a_round)

    def _draw(self, params: Mapping[str, Any], index: int) -> list[int]:
        _check(params)
        if not len(self._weights) or not (params["rate_drop"] or params["one_drop"]):
            return []
        seed = (params["seed"] * 2**32 + index) % 2**64
        draws = _core.holdout_draws(len(self._weights) + 2, seed) / 2.0**64
        if draws[0] < params["skip_drop"]:
            return []
        odds = self._weights if params["sample_type"] == "weighted" else np.ones(len(self._weights))
        dropped = np.flatnonzero(draws[2:] < params["rate_drop"] * odds / odds.mean()).tolist()
        if params["one_drop"] and not dropped:
            return [int(np.searchsorted(odds.cumsum()[:-1], draws[1] * odds.sum()))]
        return list(dropped)


def _check(params: Mapping[str, Any]) -> None:
    choices = {"sample_type": ("uniform", "weighted"), "normalize_type": ("tree", "forest")}
    for name, allowed in choices.items():
        if params[name] not in allowed:
            raise XGBoostError(f"{name} is {params[name]!r}, but must be one of {allowed}")
    for name in ("rate_drop", "skip_drop"):
        if not 0 <= params[name] <= 1:
            raise XGBoostError(f"{name} is {params[name]!r}, but must be from 0 to 1")
