"""XGBoost's parameters, as ours."""

import ast
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood._interchange.xgboost_objectives import OBJECTIVES
from gradwood._params.resolved import AsXGBoost, BoostParams
from gradwood._params.rules import suggestion
from gradwood._warn import warn
from gradwood.xgboost._errors import Lacking, XGBoostError
from gradwood.xgboost.config import get_config

ALIASES = {
    "learning_rate": "eta",
    "min_split_loss": "gamma",
    "reg_lambda": "lambda",
    "reg_alpha": "alpha",
    "random_state": "seed",
    "n_jobs": "nthread",
}
DEFAULTS: dict[str, Any] = {
    "objective": "reg:squarederror",
    "eval_metric": None,
    "base_score": None,
    "num_class": 0,
    "num_target": 1,
    "eta": 0.3,
    "gamma": 0.0,
    "lambda": 1.0,
    "alpha": 0.0,
    "max_depth": 6,
    "max_leaves": 0,
    "min_child_weight": 1.0,
    "max_delta_step": None,
    "subsample": 1.0,
    "colsample_bytree": 1.0,
    "colsample_bylevel": 1.0,
    "colsample_bynode": 1.0,
    "tree_method": "auto",
    "grow_policy": "depthwise",
    "max_bin": 256,
    "scale_pos_weight": 1.0,
    "num_parallel_tree": 1,
    "max_cat_to_onehot": 4,
    "max_cat_threshold": 64,
    "monotone_constraints": None,
    "interaction_constraints": None,
    "quantile_alpha": None,
    "huber_slope": 1.0,
    "tweedie_variance_power": 1.5,
    "aft_loss_distribution": "normal",
    "aft_loss_distribution_scale": 1.0,
    "rate_drop": 0.0,
    "skip_drop": 0.0,
    "one_drop": False,
    "sample_type": "uniform",
    "normalize_type": "tree",
    "seed": 0,
    "nthread": 0,
    "verbosity": 1,
    "validate_parameters": True,
    "disable_default_eval_metric": False,
}
# These may have only the values that describe what we do anyway.
_FIXED: dict[str, tuple[Any, ...]] = {
    "booster": ("gbtree", "dart"),  # either drops trees if rate_drop says so
    "sampling_method": ("uniform",),
    "process_type": ("default",),
    "multi_strategy": ("one_output_per_tree",),
    "lambdarank_pair_method": ("topk",),
    "lambdarank_unbiased": (False,),
    "lambdarank_num_pair_per_sample": (32,),
    "ndcg_exp_gain": (True,),
    "seed_per_iteration": (False, True),
    "debug_synchronize": (False, True),
    "silent": (False, True),
    "use_label_encoder": (False,),
    "predictor": ("auto", "cpu_predictor"),
    "lambdarank_normalization": (True,),
    "lambdarank_score_normalization": (True,),
    "default_direction": ("learn",),
    "refresh_leaf": (True,),
    "updater": (),
    "expectile_alpha": (),
}
_OF_SPEED = ("max_cached_hist_node", "sparse_threshold", "opt_dense_col")  # which change no tree
_NUMBERS = {
    "base_score",
    "max_delta_step",
    "quantile_alpha",
    "monotone_constraints",
    "interaction_constraints",
}


def merged(known: Mapping[str, Any], params: Any) -> dict[str, Any]:
    """With more parameters: a dict, or pairs in which metrics add up. Numbers may be text."""
    result = dict(known)
    metrics, strays = list[Any](), list[str]()
    # Of two names for one parameter, XGBoost heeds the later in the alphabet.
    pairs = params.items() if isinstance(params, Mapping) else params or ()
    for alias, value in sorted(pairs, key=lambda pair: str(pair[0])):
        name = str(ALIASES.get(alias, alias))
        if value is None:
            continue
        if name == "device":
            if value != "cpu":
                warn(f"device is {value!r}, but training is on the CPU")
        elif name in _FIXED:
            if isinstance(value, np.ndarray) or value not in _FIXED[name]:
                raise Lacking(f"{name}={value!r}")
        elif name not in DEFAULTS:
            strays += [name] * (name not in _OF_SPEED)
        elif name == "eval_metric":
            metrics += value if isinstance(value, list | tuple | set) else [value]
        else:
            result[name] = _parsed(name, value)
    if strays and result.get("validate_parameters", True):
        listed = ", ".join(f'"{name}"' for name in strays)
        hint = suggestion(strays[0], [*DEFAULTS, *ALIASES]) or "."
        warn(f"Parameters: {{ {listed} }} are not used{hint}")
    if result.get("objective", "reg:linear") not in OBJECTIVES:
        raise Lacking(f"the objective {result['objective']!r}")
    return result | ({"eval_metric": metrics} if metrics else {})


def saved_in(learner: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that a model file keeps."""
    objective = learner["objective"]
    sections = [section for section in objective.values() if isinstance(section, dict)]
    params = {name: x for section in sections for name, x in section.items() if name in DEFAULTS}
    classes = learner["learner_model_param"]["num_class"]
    return params | {"objective": objective["name"], "num_class": classes}


def _parsed(name: str, value: Any) -> Any:
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return int.from_bytes(value.bytes(4), "little")
    if isinstance(value, str) and (name in _NUMBERS or isinstance(DEFAULTS[name], int | float)):
        try:
            value = ast.literal_eval({"true": "1", "false": "0"}.get(value, value))
        except (ValueError, SyntaxError):
            raise XGBoostError(f"{name} is {value!r}, which is not made of numbers") from None
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def threads(params: Mapping[str, Any]) -> int | None:
    count = params.get("nthread", 0) or get_config()["nthread"]
    return count if count > 0 else None


def _longest_step(params: Mapping[str, Any]) -> float:
    step = params["max_delta_step"]
    return float(0.7 * (params["objective"] == "count:poisson") if step is None else step)


def hessian_scale(params: Mapping[str, Any]) -> float:
    """XGBoost's hessian is this many times ours. The same trees come from ours, if the rate and
    whatever is compared with a hessian or a gain are scaled."""
    return math.exp(_longest_step(params)) / 2 if params["objective"] == "count:poisson" else 1.0


def rate(params: Mapping[str, Any]) -> float:
    return float(params["eta"] / hessian_scale(params) / params["num_parallel_tree"])


def translated(
    params: Mapping[str, Any], names: Sequence[str], feature_weights: Sequence[float]
) -> BoostParams:
    """Ours, for what shapes the trees."""
    method = "hist" if params["tree_method"] == "auto" else params["tree_method"]
    if method not in ("hist", "exact", "approx"):
        raise Lacking(f"tree_method={method!r}")
    for name in ("num_parallel_tree", "max_cat_to_onehot", "max_cat_threshold"):
        if not isinstance(params[name], int) or params[name] < 1:
            raise XGBoostError(f"{name} is {params[name]!r}, but must be an integer from 1 up")
    scale, leaves = hessian_scale(params), 0 if method == "exact" else params["max_leaves"]
    same = ("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode", "grow_policy")
    given = {name: params[name] for name in same} | {
        "preset": "plain",
        "tree_method": method,
        "pruning": "post" if method == "exact" else "pre",
        "max_depth": params["max_depth"] or None,
        "max_leaves": None if leaves in (0, 1) else leaves,
        "leaf_penalty": 1e100 if leaves == 1 else params["gamma"] / 2 * scale,
        "reg_lambda": params["lambda"] / scale,
        "reg_alpha": params["alpha"],
        "min_child_weight": params["min_child_weight"] / scale,
        "max_delta_step": _longest_step(params) * scale,
        "random_state": params["seed"] % 2**64,
        "n_jobs": threads(params),
    }
    if method == "hist":
        given["max_bin"] = params["max_bin"]
    elif method == "approx":
        given["sketch_eps"] = 1 / params["max_bin"]
    own = AsXGBoost(
        params["num_parallel_tree"],
        params["max_cat_threshold"],
        params["max_cat_to_onehot"],
        feature_weights,
    )
    return replace(BoostParams.of(given | _constraints(params, names)), as_xgboost=own)


def _constraints(params: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    def position(column: Any) -> Any:
        if isinstance(column, str) and column not in names:
            raise XGBoostError(
                f"Constrained features are not a subset of training data feature names: {column!r}"
            )
        return names.index(column) if isinstance(column, str) else column

    signs, sets = params["monotone_constraints"], params["interaction_constraints"]
    if isinstance(signs, Mapping):
        signs = {position(column): sign for column, sign in signs.items()}
    elif signs is not None:
        signs = dict(enumerate(np.atleast_1d(signs).tolist()))
    return {
        "monotone_constraints": signs or None,
        "interaction_constraints": [list(map(position, each)) for each in sets or ()] or None,
    }
