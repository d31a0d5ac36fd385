"""Claim frequency: a Poisson model with each policy's exposure as an offset, and a constraint."""

import numpy as np
import pandas as pd

import gradwood as gw

rng = np.random.default_rng(0)
rows = 20_000
policies = pd.DataFrame(
    {
        "driver_age": rng.integers(18, 80, rows),
        "engine_power": rng.uniform(50, 250, rows).round(),
        "region": rng.choice(["north", "coast", "city"], rows),
    }
)
years = rng.uniform(0.1, 1, rows)
true_rate = (0.1 + 3 / policies["driver_age"]) * (policies["engine_power"] / 100)
claims = rng.poisson(years * true_rate * np.where(policies["region"] == "city", 1.5, 1))

# The margin is the log of the expected claims, so exposure enters as its log.
pricer = gw.BoostedRegressor(
    objective="poisson", max_depth=3, monotone_constraints={"engine_power": 1}
).fit(policies, claims, offset=np.log(years))

quotes = pd.DataFrame({"driver_age": 40, "engine_power": [60, 120, 180, 240], "region": "coast"})
quotes["claims_a_year"] = pricer.predict(quotes, offset=np.zeros(len(quotes)))
print(quotes)
