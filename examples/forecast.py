"""A demand forecast with a 10% to 90% band, validated on later days than it was trained on."""

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

import gradwood as gw

rng = np.random.default_rng(0)
days = pd.date_range("2018-01-01", "2024-12-31")
calendar = pd.DataFrame(
    {
        "weekday": days.day_name(),
        "day_of_year": days.day_of_year,
        "on_offer": rng.random(len(days)) < 0.2,
    }
)
usual = 100 + 30 * np.sin(days.day_of_year / 58) + 40 * (days.day_of_week > 4)
demand = rng.gamma(40, usual * (1 + calendar["on_offer"] / 2) / 40)

data = gw.Dataset(calendar, demand)
settings = {"objective": "quantile", "quantiles": [0.1, 0.5, 0.9], "max_depth": 3}
backtest = gw.cv(data, folds=TimeSeriesSplit(3, test_size=365), **settings)

tested = ~np.isnan(backtest.predictions[:, 0])
low, _, high = backtest.predictions[tested].T
covered = np.mean((low <= demand[tested]) & (demand[tested] <= high))
print(f"{backtest}\nThe band held {covered:.0%} of the last three years' days.")

forecaster = gw.train(data, n_estimators=backtest.best_round, **settings)
print(forecaster.predict(pd.DataFrame([{"weekday": "Sunday", "day_of_year": 5, "on_offer": True}])))
