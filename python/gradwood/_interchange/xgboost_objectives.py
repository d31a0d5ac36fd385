"""XGBoost's objectives, in our terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood._core import Link


@dataclass(frozen=True)
class Objective:
    ours: str | None  # the same loss, if there is one
    link: Link
    metric: str  # XGBoost's default
    section: str | None = None  # of its settings in a model file
    is_binary: bool = False


OBJECTIVES = {
    "reg:squarederror": Objective("squared_error", Link.IDENTITY, "rmse", "reg_loss_param"),
    "reg:linear": Objective("squared_error", Link.IDENTITY, "rmse", "reg_loss_param"),
    "reg:absoluteerror": Objective("absolute_error", Link.IDENTITY, "mae"),
    "reg:quantileerror": Objective("quantile", Link.IDENTITY, "quantile", "quantile_loss_param"),
    "reg:pseudohubererror": Objective(None, Link.IDENTITY, "mphe", "pseudo_huber_param"),
    "reg:squaredlogerror": Objective(None, Link.IDENTITY, "rmsle"),
    "reg:logistic": Objective("logistic", Link.LOGIT, "rmse", "reg_loss_param"),
    "reg:gamma": Objective("gamma", Link.LOG, "gamma-deviance", "reg_loss_param"),
    "reg:tweedie": Objective("tweedie", Link.LOG, "tweedie-nloglik", "tweedie_regression_param"),
    "count:poisson": Objective("poisson", Link.LOG, "poisson-nloglik", "poisson_regression_param"),
    "binary:logistic": Objective("logistic", Link.LOGIT, "logloss", "reg_loss_param", True),
    "binary:logitraw": Objective(None, Link.IDENTITY, "logloss", "reg_loss_param"),
    "multi:softprob": Objective("softmax", Link.SOFTMAX, "mlogloss", "softmax_multiclass_param"),
    "multi:softmax": Objective("softmax", Link.SOFTMAX, "mlogloss", "softmax_multiclass_param"),
    "rank:ndcg": Objective("lambdarank", Link.IDENTITY, "ndcg@32", "lambdarank_param"),
    "rank:pairwise": Objective("pairwise", Link.IDENTITY, "ndcg@32", "lambdarank_param"),
    "rank:map": Objective(None, Link.IDENTITY, "map@32", "lambdarank_param"),
    "survival:cox": Objective("cox", Link.LOG, "cox-nloglik"),
    "survival:aft": Objective(None, Link.LOG, "aft-nloglik", "aft_loss_param"),
}


def describe(
    name: str,
    *,
    quantiles: Any,
    tweedie_power: Any,
    classes: int,
    huber_slope: float = 1.0,
    noise: tuple[str, float] = ("normal", 1.0),
) -> dict[str, Any]:
    """An objective as a model file has it, with whichever of these settings is its own."""
    section = OBJECTIVES[name].section
    if section is None:
        return {"name": name}
    settings = {
        "quantile_loss_param": {"quantile_alpha": str(np.atleast_1d(quantiles).tolist())},
        "tweedie_regression_param": {"tweedie_variance_power": str(tweedie_power)},
        "softmax_multiclass_param": {"num_class": str(classes)},
        "pseudo_huber_param": {"huber_slope": str(huber_slope)},
        "aft_loss_param": {
            "aft_loss_distribution": noise[0],
            "aft_loss_distribution_scale": str(noise[1]),
        },
    }
    return {"name": name, section: settings.get(section, {})}
