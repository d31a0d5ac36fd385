"""Tables that test whether it matters how their rows are divided."""

import numpy as np
import pandas as pd

PLAIN = {"preset": "plain", "n_estimators": 6, "max_depth": 4}
SAMPLED = PLAIN | {"subsample": 0.7, "colsample_bytree": 0.8, "colsample_bynode": 0.8}


def mixed_table(rows=3000, seed=0):
    """A category and a whole column appear only late, and gaps only early."""
    rng = np.random.default_rng(seed)
    place = np.arange(rows) / rows
    town = np.where(place < 0.8, rng.choice(["oslo", "rome", "bern"], rows), "aden").astype(object)
    town[rng.random(rows) < 0.05] = None
    X = pd.DataFrame(
        {
            "a": rng.normal(size=rows).astype(np.float32),
            "early gaps": np.where(
                (place < 0.1) & (rng.random(rows) < 0.5), np.nan, rng.random(rows)
            ),
            "drift": place + rng.normal(size=rows) / 10,
            "town": town,
            "late": np.where(place < 0.6, None, rng.choice(["x", "y"], rows)),
            "shop": pd.Categorical(rng.integers(0, 400, rows)),
            "flag": rng.random(rows) < 0.3,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    signal = X["a"] * (X["town"] == "rome") + 2 * X["drift"] + (X["late"] == "x") + X["flag"]
    signal += X["early gaps"].fillna(2) + X["shop"].cat.codes % 3 + (X["town"] == "aden")
    return X, signal.to_numpy(np.float64) + rng.normal(size=rows) / 2


def labels_for(objective, signal):
    thirds = np.digitize(signal, np.quantile(signal, [0.4, 0.8]))
    return {
        "logistic": thirds > 0,
        "softmax": np.array(["low", "mid", "top"], object)[thirds],
        "poisson": np.floor(np.exp(signal / 3)).astype(int),
        "gamma": np.exp(signal / 3),
        "tweedie": np.exp(signal / 3) * (thirds > 0),
        "lognormal": np.exp(signal / 3),
        "negative_binomial": np.floor(np.exp(signal / 2)),
        "aft": np.exp(signal / 3)[:, None] * np.array([[1, 1], [1, np.inf], [0.5, 2]])[thirds],
        "lambdarank": thirds,
        "pairwise": thirds,
        "cox": np.column_stack([np.exp(-signal / 3), thirds != 1]),
    }.get(objective, signal)


def assert_same(model, expected, X, **arguments):
    assert model.n_trees == expected.n_trees > 0
    np.testing.assert_array_equal(model.predict(X, **arguments), expected.predict(X, **arguments))
    np.testing.assert_equal(model.history, expected.history)
    assert model.params == expected.params
    assert model.importance() == expected.importance()
