"""Seeded problems that draw a table, a loss and parameters together."""

import numpy as np


def picker(rng):
    return lambda *options: options[rng.integers(len(options))]


def random_problem(seed):
    """Few enough distinct values that every one has its own bin."""
    rng = np.random.default_rng(seed)
    pick = picker(rng)
    X = np.column_stack([rng.integers(0, k, 150) for k in (2, 3, 5, 12, 30)]).astype(float)
    signal = X[:, 0] * X[:, 1] + np.sin(X[:, 2] * 2) + X[:, 4] / 15 + rng.normal(size=len(X))
    X[rng.random(X.shape) < pick(0, 0.15)] = np.nan
    objective = pick("squared_error", "logistic", "softmax")
    cuts = np.quantile(signal, [0.5] if objective == "logistic" else [0.3, 0.6])
    y = signal if objective == "squared_error" else np.digitize(signal, cuts)
    params = {
        "objective": objective,
        "n_estimators": 2,
        "learning_rate": 0.5,
        "max_depth": pick(1, 3, 4),
        "max_leaves": pick(None, None, 3, 9),
        "grow_policy": pick("depthwise", "lossguide"),
        "leaf_penalty": pick(0.0, 0.7, 2.0),
        "pruning": pick("post", "pre"),
    }
    # Ordering categories finds their best partition only where the leaves are unconstrained.
    if seed % 3 == 0:
        params |= {"categorical": (2,), "reg_lambda": 0.0, "min_child_weight": 0.0}
    else:
        params |= {
            "reg_lambda": pick(0.0, 1.0, 10.0),
            "reg_alpha": pick(0.0, 0.0, 1.5),
            "max_delta_step": pick(None, None, 0.6),
            "min_child_weight": pick(0.0, 1.1, 4.1),
            "min_samples_leaf": pick(1, 1, 8),
        }
    is_weighted = objective != "squared_error" or pick(True, False)  # weights break ties
    return X, y, rng.uniform(0.5, 2, len(X)) if is_weighted else None, params


def awkward_problem(seed):
    """Many distinct values, with ties, zeros, gaps, adjacent floats and tiny hessians."""
    X, y, _, params = random_problem(seed)
    rng = np.random.default_rng(seed + 1000)
    pick = picker(rng)
    rows = len(X)
    X[:, 0] = np.where(rng.random(rows) < 0.6, 0, X[:, 0] - rng.random(rows))
    X[:, 1] += rng.normal(size=rows) * (rng.random(rows) < 0.5)
    X[:, 3] = 1 + X[:, 3] * 2.0**-52
    X[:, 4] = (X[:, 4] + rng.random(rows)) * pick(1, -1e-300, 1e300)
    weight = rng.uniform(0.5, 2, rows) * np.where(rng.random(rows) < pick(0, 0.3), 1e-4, 1)
    if "categorical" not in params and params["reg_lambda"] == 0:
        params["min_child_weight"] = max(params["min_child_weight"], 0.3)
    return X, y, weight, params
