"""Real tables with a date or free text, from the R packages that each one names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from real_tasks import r_table


@dataclass
class Case:
    """The first `cut` rows are for training."""

    X: pd.DataFrame
    y: Any
    cut: int
    classifies: bool


def _case(table: pd.DataFrame, columns: list[str], target: str, classes: int, cut: float) -> Case:
    """With `classes`, the rows of the commonest so many values of the target."""
    table = table.dropna(subset=target)
    if classes:
        table = table[table[target].isin(table[target].value_counts().index[:classes])]
    y = pd.factorize(table[target])[0] if classes else table[target].to_numpy(float)
    return Case(table[columns], y, int(len(y) * cut), classes > 0)


def dated(
    load: str | Callable[[], pd.DataFrame],
    date: str,
    target: str,
    columns: str = "",
    classes: int = 0,
) -> Case:
    """In time order, and tested on the last tenth."""
    table = r_table(load) if isinstance(load, str) else load()
    table = table.assign(**{date: pd.to_datetime(table[date])}).sort_values(date, kind="stable")
    words = [name for name in columns.split() if not pd.api.types.is_numeric_dtype(table[name])]
    table = table.astype(dict.fromkeys(words, "category"))
    return _case(table, [date, *columns.split()], target, classes, 0.9)


def worded(name: str, text: str, target: str, columns: str = "", classes: int = 0) -> Case:
    """Shuffled, and tested on a quarter."""
    table = r_table(name).dropna(subset=target).sample(frac=1, random_state=0)
    return _case(table.assign(text=table[text]), [*columns.split(), "text"], target, classes, 0.75)


def _pizzas() -> pd.DataFrame:
    """The sales of each opening hour."""
    sold = r_table("gt/pizzaplace")
    hour = pd.to_datetime(sold["date"] + " " + sold["time"]).dt.floor("h").rename("hour")
    return sold.groupby(hour)["price"].sum().reset_index()


def _stops() -> pd.DataFrame:
    stops = r_table("carData/MplsStops")
    return stops.assign(date=pd.to_datetime(stops["date"]).dt.tz_convert("America/Chicago"))


def _state_births() -> pd.DataFrame:
    births = r_table("mosaicData/Birthdays")
    return births[births["state"].isin(["CA", "FL", "IL", "NY", "TX"]) & (births["year"] > 1980)]


def _licences() -> pd.DataFrame:
    """Each day's count."""
    pets = r_table("openintro/seattlepets").rename(columns={"license_issue_date": "date"})
    counts = pets[pets["date"] >= "2017"].groupby(["date", "species"], observed=True).size()
    return counts.rename("count").reset_index()


DATES: dict[str, Callable[[], Case]] = {
    "ridership": partial(dated, "modeldata/Chicago", "date", "ridership"),
    "births": partial(dated, "mosaicData/Births", "date", "births"),
    "pizzas": partial(dated, _pizzas, "hour", "price"),
    "police_stops": partial(dated, _stops, "date", "problem", "lat long policePrecinct", 2),
    "state_births": partial(dated, _state_births, "date", "births", "state"),
    "pet_licences": partial(dated, _licences, "date", "count", "species"),
}
TEXT: dict[str, Callable[[], Case]] = {
    "tweets": partial(worded, "dslabs/trump_tweets", "text", "source", "retweet_count", 2),
    "artworks": partial(worded, "modeldata/tate_text", "medium", "year"),
    "bird_strikes": partial(worded, "openintro/birds", "remarks", "phase_of_flt", "speed", 4),
    "films": partial(worded, "ggplot2movies/movies", "title", "year", "length votes"),
    "job_titles": partial(
        worded, "openintro/loans_full_schema", "emp_title", "loan_amount", "emp_length term"
    ),
}
