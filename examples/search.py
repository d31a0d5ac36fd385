"""A ranker that orders each search's results."""

import numpy as np
import pandas as pd

import gradwood as gw

rng = np.random.default_rng(0)
rows = 12_000
search = rng.integers(0, 600, rows)  # the rows of one search need not be together
results = pd.DataFrame(
    {
        "text_match": rng.random(rows),
        "age_in_days": rng.exponential(300, rows),
        "kind": rng.choice(["manual", "forum", "advert"], rows),
    }
)
worth = results["text_match"] * (results["kind"] != "advert") - results["age_in_days"] / 2000
grade = np.digitize(worth + rng.normal(0, 0.15, rows), [0.3, 0.6, 0.8])

is_past = search < 500
ranker = gw.BoostedRanker(eval_metric="ndcg@5", max_depth=3)
ranker.fit(results[is_past], grade[is_past], group=search[is_past])

ndcg = ranker.score(results[~is_past], grade[~is_past], group=search[~is_past])
print(f"NDCG on new searches: {ndcg:.3f}")
one = results.assign(grade=grade, score=ranker.predict(results))[search == 599]
print(one.nlargest(5, "score"))
