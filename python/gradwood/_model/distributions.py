"""The distribution that a model's centre and spread stand for, as SciPy has it."""

from typing import Any

import numpy as np

from gradwood._model.data import ModelData
from gradwood._params.arguments import DISTRIBUTIONS
from gradwood._types import Array


def has_distribution(model: ModelData) -> bool:
    return model.params["objective"] in DISTRIBUTIONS


def check_has_distribution(model: ModelData) -> None:
    if not has_distribution(model):
        raise ValueError(
            f"predict_distribution needs an objective among {', '.join(map(repr, DISTRIBUTIONS))}, "
            f"but the model had {model.params['objective']!r}"
        )


def frozen(model: ModelData, responses: Array) -> Any:
    from scipy import stats

    (centre, spread), objective = responses.T, model.params["objective"]
    if objective == "normal":
        return stats.norm(centre, spread)
    if objective == "negative_binomial":
        size = 1 / np.clip(spread, 1e-7, 1e7)  # as in cpp/objective/families.h
        return stats.nbinom(size, size / (size + centre))
    return stats.lognorm(spread, scale=centre)
