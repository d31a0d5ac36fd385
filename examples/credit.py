"""A credit decision with calibrated odds and its reasons. It saves credit.png."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import gradwood as gw

rng = np.random.default_rng(0)
rows = 9000
loans = pd.DataFrame(
    {
        "income $": np.where(rng.random(rows) < 0.05, np.nan, rng.lognormal(10.6, 0.5, rows)),
        "debt_ratio": rng.beta(2, 4, rows),
        "late_payments": rng.poisson(0.6, rows),
        "home": rng.choice(["owned", "rented", "mortgaged"], rows),
    }
)
risk = 4 * loans["debt_ratio"] + 0.7 * loans["late_payments"] + 0.6 * (loans["home"] == "rented")
risk -= np.log(loans["income $"].fillna(25_000) / 2000)
defaulted = pd.Series(rng.logistic(size=rows) < risk - 0.5)

training, checking = (gw.Dataset(loans[part], defaulted[part]) for part in np.s_[:6000, 6000:])
directions = {"income $": -1, "debt_ratio": 1, "late_payments": 1}
model = gw.train(training, max_depth=3, monotone_constraints=directions).calibrate(checking)

applicant = pd.DataFrame(
    [{"income $": 52_000, "debt_ratio": 0.7, "late_payments": 2, "home": "owned"}]
)
reasons = pd.Series(model.explain(applicant)[0, :-1], model.feature_names)
print(f"Chance of default: {model.predict(applicant)[0]:.0%}, mostly for {reasons.idxmax()}")

figure = Figure(figsize=(12, 10), layout="constrained")
axes = figure.subplots(3, 2).flat
gw.plot.waterfall(model, applicant, ax=axes[0])
gw.plot.shap_summary(model, loans, ax=axes[1])
gw.plot.importance(model, ax=axes[2])
gw.plot.partial_dependence(model, loans, "debt_ratio", ax=axes[3])
gw.plot.learning_curve(model, ax=axes[4])
gw.plot.tree(model, max_depth=2, ax=axes[5])
figure.savefig("credit.png", dpi=80)
