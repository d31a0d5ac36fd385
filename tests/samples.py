"""Small seeded tables, and a short way to train on them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gradwood as gw
from gradwood._model.trees import trees_of

METHODS = {
    "hist": {},
    "exact": {"tree_method": "exact"},
    "global": {"tree_method": "approx", "proposal": "global"},
    "local": {"tree_method": "approx", "proposal": "local"},
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def fit(X, y, *, weight=None, offset=None, categorical="auto", missing=np.nan, **params):
    data = gw.Dataset(X, y, weight, offset=offset, categorical=categorical, missing=missing)
    return gw.train(data, **{"preset": "plain", "n_estimators": 10} | params)


def stump(X, y, **params):
    """One split, whose leaves are their rows' means."""
    return fit(
        X, y, **{"n_estimators": 1, "max_depth": 1, "learning_rate": 1, "reg_lambda": 0} | params
    )


def numbers(rows=400, columns=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=rows)


def scattered(rows, columns, density):
    rng, count = np.random.default_rng(0), int(rows * columns * density)
    places = rng.integers((rows, columns), size=(count, 2)).T
    return sparse.coo_array((rng.random(count), tuple(places)), (rows, columns))


def mixed(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "town": rng.choice(["a", "b", "c", "d"], rows),
            "open": rng.random(rows) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D"),
        }
    )
    y = (
        frame["size"].fillna(2)
        + frame["town"].isin(["a", "d"])
        + frame["open"]
        + frame["day"].dt.month
    )
    return frame, y.to_numpy() + 0.1 * rng.normal(size=rows)


def shops(rows=1500, seed=0):
    """A column of many levels that matters, and one of unique ids that does not."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(0, 150, rows)
    frame = pd.DataFrame(
        {
            "price": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "shop": np.where(rng.random(rows) < 0.05, None, [f"s{i}" for i in shop]),
            "till": rng.choice(["a", "b", "größe"], rows),
            "receipt": [f"r{seed}-{i}" for i in range(rows)],
        }
    )
    y = frame["price"].fillna(1) + np.sin(shop) + (frame["till"] == "b")
    return frame, y.to_numpy() + 0.5 * rng.normal(size=rows)


def trees(model):
    return [tree.nodes() for tree in trees_of(model._engine.forest)]


def r2(y, predicted):
    return 1 - np.mean((y - predicted) ** 2) / np.var(y)


def sales(rows=1500, seed=0, zone=None, every="13h"):
    """In time order. The label follows the local weekday and hour."""
    rng = np.random.default_rng(seed)
    when = pd.date_range("2019-01-01", periods=rows, freq=every, tz=zone)
    frame = pd.DataFrame({"price": rng.normal(size=rows), "when": when})
    y = frame["price"] + 3 * (when.day_of_week > 4) + 2 * (when.hour >= 18)
    return frame, y.to_numpy() + 0.3 * rng.normal(size=rows)


def reviews(rows=1200, seed=0, letters="abcdefghijklmnop", space=" "):
    """Each of the first five of 60 words raises the label, and each of the next five lowers it."""
    spelt = np.random.default_rng(0).choice(list(letters), (60, 4))
    rng = np.random.default_rng(seed)
    words, picks = np.array(list(map("".join, spelt))), rng.integers(60, size=(rows, 6))
    texts = list(map(space.join, words[picks].tolist()))
    frame = pd.DataFrame({"price": rng.normal(size=rows), "review": texts})
    y = frame["price"] + (picks < 5).sum(axis=1) - ((picks >= 5) & (picks < 10)).sum(axis=1)
    return frame, y.to_numpy() + 0.3 * rng.normal(size=rows)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def loans(rows=1500, seed=0):
    """The labels follow a ratio, a difference, a product and a pair of categories."""
    rng = np.random.default_rng(seed)
    income, due, rate = np.exp(rng.normal(size=rows)), rng.random(rows) * 300, rng.normal(size=rows)
    ratio, delay, term = rng.random(rows), rng.normal(size=rows), rng.normal(size=rows)
    bank, town = rng.integers(7, size=(2, rows))
    X = pd.DataFrame({"debt": income * ratio, "income": income, "due": due, "paid": due + delay})
    X = X.assign(rate=rate, term=term, bank=[f"b{i}" for i in bank], town=pd.Categorical(town * 10))
    y = 3 * ratio + delay + rate * term + 2 * (bank * town % 7 > 3) + rng.normal(size=rows) / 5
    X.loc[::41, ["debt", "bank"]], X.loc[1::97, "income"] = np.nan, 0
    return X, y
