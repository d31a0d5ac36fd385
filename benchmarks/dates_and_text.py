"""The untuned fit on raw dates and text, beside rivals that get columns made by hand.

The rivals are LightGBM's defaults and preset="plain". For a date they get its weekday, day of the
year and minute of the day. For a text they get its length and the TF-IDF of 3,000 words. CatBoost
gets the text itself, as text_features.
"""

from __future__ import annotations

import argparse
import time
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss

import gradwood as gw
from dates_and_text_tasks import DATES, TEXT, Case


def by_hand(case: Case) -> Any:
    X = case.X
    if "text" in X:
        text = X["text"].fillna("")
        words = TfidfVectorizer(min_df=5, max_features=3000).fit(text[: case.cut]).transform(text)
        return sparse.hstack([X.assign(text=text.str.len()).to_numpy(float), words], format="csr")
    name = X.columns[0]
    when = X[name].dt
    return X.assign(
        **{name: (X[name] - X[name].min()).dt.total_seconds()},
        weekday=when.day_of_week,
        yearday=when.day_of_year,
        minute=60 * when.hour + when.minute,
    )


def loss_and_seconds(model: Any, X: Any, case: Case) -> tuple[float, float]:
    start = time.perf_counter()
    model.fit(X[: case.cut], case.y[: case.cut])
    seconds, X, y = time.perf_counter() - start, X[case.cut :], case.y[case.cut :]
    if case.classifies:
        return float(log_loss(y, model.predict_proba(X))), seconds
    return float(np.sqrt(np.mean((model.predict(X) - y) ** 2))), seconds


def compare(name: str, case: Case, *, with_catboost: bool) -> float:
    role = "Classifier" if case.classifies else "Regressor"
    ours, made = getattr(gw, f"Boosted{role}"), by_hand(case)
    loss, seconds = loss_and_seconds(untuned := ours(verbose=False), case.X, case)
    rivals = ours(preset="plain"), getattr(lightgbm, f"LGBM{role}")(verbose=-1)
    ratio = loss / min(loss_and_seconds(rival, made, case)[0] for rival in rivals)
    [expected] = untuned.model_.expected_loss.values()
    line = f"{name:14}{loss:9.4g}{ratio:8.3f}{expected / loss:10.2f}{seconds:9.1f}"
    if with_catboost and "text" in case.X:
        import catboost

        theirs = getattr(catboost, f"CatBoost{role}")(
            text_features=["text"], verbose=False, allow_writing_files=False
        )
        line += "{:10.4g}{:9.1f}".format(
            *loss_and_seconds(theirs, case.X.fillna({"text": ""}), case)
        )
    print(line, flush=True)
    return ratio


def random_texts(rng: Any, rows: int) -> list[str]:
    """Of eight words each, whose frequencies fall as a language's do."""
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(30_000)])
    return list(map(" ".join, words[rng.zipf(1.2, (rows, 8)) % len(words)].tolist()))


def numbers(rng: Any, rows: int) -> tuple[pd.DataFrame, Any]:
    X = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")
    return X, (2 * X["x0"] + X["x1"] * X["x2"] + rng.normal(size=rows)).to_numpy()


def cost_of_useless_columns() -> None:
    print("\nloss with a useless column over that without, at 1,000, 3,000 and 10,000 rows")
    ratios: dict[str, list[float]] = {"date": [], "text": []}
    for seed, rows in enumerate([1000, 1000, 3000, 3000, 10_000, 10_000]):
        X, y = numbers(rng := np.random.default_rng(seed), rows + 5000)
        columns = {
            "date": pd.to_datetime(rng.integers(10**9, 12 * 10**8, len(X)), unit="s"),
            "text": random_texts(rng, len(X)),
        }
        case = Case(X, y, rows, classifies=False)
        clean = loss_and_seconds(gw.BoostedRegressor(), X, case)[0]
        for name, column in columns.items():
            loss = loss_and_seconds(gw.BoostedRegressor(), X.assign(more=column), case)[0]
            ratios[name].append(loss / clean)
    for name, each in ratios.items():
        print(f"{name:14}" + "".join(f"{x:8.3f}" for x in each))


def time_of_many_texts(rows: int = 1_000_000) -> None:
    X, y = numbers(rng := np.random.default_rng(0), rows)
    texts = pd.Series(random_texts(rng, rows))
    y = y + texts.str.contains(texts[0].split()[0]) + texts.str.count("q") / 4
    print(f"\nseconds to fit {rows:,} rows")
    for name, table in (("without text", X), ("with text", X.assign(text=texts))):
        start = time.perf_counter()
        gw.BoostedRegressor(verbose=False).fit(table, y)
        print(f"{name:14}{time.perf_counter() - start:8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="only these; or useless, or million")
    parser.add_argument("--catboost", action="store_true", help="also on the tables of text")
    options = parser.parse_args()
    chosen = {k: v for k, v in (DATES | TEXT).items() if k in (options.cases or [k])}
    if chosen:
        print(
            f"{'':14}     loss  /rival  expected/  seconds"
            + "  CatBoost  seconds" * options.catboost
        )
        ratios = [compare(k, make(), with_catboost=options.catboost) for k, make in chosen.items()]
        print(f"geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")
    for name, run in (("useless", cost_of_useless_columns), ("million", time_of_many_texts)):
        if name in (options.cases or [name]):
            run()


if __name__ == "__main__":
    main()
