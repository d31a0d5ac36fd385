"""preset="plain": textbook boosting, with the values that the parameters are declared with."""

from gradwood._data.rows import Rows
from gradwood._fit.task import Task
from gradwood._params.resolved import BoostParams
from gradwood._presets.situation import Search, Situation


def choose(params: BoostParams, situation: Situation) -> BoostParams:
    if params.grow_policy == "lossguide" and params.max_leaves is not None:
        params = params.filled(max_depth=None)
    if situation.objective in ("poisson", "gamma", "cox"):
        # Newton's step can be far too long for an exponent.
        params = params.filled(max_delta_step=2.0)
    return params


def search(params: BoostParams, situation: Situation) -> Search:
    """One pilot run, which finds only the number of rounds."""
    patience = situation.own_patience(params) or params.early_stopping_rounds or 0
    return Search([params.mixture], params.learning_rate, params.n_estimators, patience)


def check_weights_allow_splits(data: Rows, task: Task, params: BoostParams) -> None:
    """Weights count as they are, and tiny ones leave a leaf no room."""
    if data.weights is None or not isinstance(task.objective, str):
        return
    total, least = float(data.weights.sum()), params.min_child_weight or 0
    hessian = task.curvature(data) if task.classes is None else 0.25
    if total < 0.1 * len(data) and total * hessian < 5 * least:
        raise ValueError(
            f"the weights add up to {total:.3g}, which leaves little or nothing to split, since "
            f"min_child_weight is {least:g}; multiply the weights by {len(data) / total:.3g}, or "
            "lower min_child_weight and reg_lambda as much"
        )
