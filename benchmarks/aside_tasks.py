"""Real tables that had no part in choosing the presets' rules. Never tune on them."""

from __future__ import annotations

from more_tasks import from_keel, from_r, from_text

ASIDE_TASKS = {
    "water_fleas": from_text(
        "regression",
        "QSAR aquatic toxicity, Cassotti and others, UCI",
        "regression/qsar_aquatic_toxicity/qsar_aquatic_toxicity.csv",
        "c8",
        sep=";",
        header=None,
    ),
    "yachts": from_text(
        "regression",
        "Yacht hydrodynamics, Gerritsma and others, UCI",
        "regression/yacht_hydrodynamics/yacht_hydrodynamics.data.txt",
        "c6",
        sep=r"\s+",
        header=None,
    ),
    "plastics": from_keel(
        "regression", "Plastic strength", "regression/plastic/plastic.dat", "pressure"
    ),
    "power_lines": from_keel(
        "regression", "Cordón and others", "regression/ele_1/ele-1.dat", "length"
    ),
    "office_visits": from_r("regression", "Deb and Trivedi", "AER/NMES1988", "visits"),
    "windsor": from_r("regression", "Anglin and Gençay", "AER/HousePrices", "price"),
    "test_scores": from_r(
        "regression", "High School and Beyond, Rouse", "AER/CollegeDistance", "score"
    ),
    "violence": from_r("regression", "Ayres and Donohue", "AER/Guns", "violent", "murder robbery"),
    "young_men": from_r("regression", "Card", "Ecdat/Schooling", "lwage76", "wage76"),
    "panel_wages": from_r("regression", "Cornwell and Rupert", "Ecdat/Wages", "lwage"),
    "vietnam": from_r(
        "regression", "Cameron and Trivedi", "Ecdat/VietNamI", "pharvis", codes="commune"
    ),
    "fuel": from_r("regression", "StatLib", "ISLR/Auto", "mpg", "name"),
    "newborns": from_r(
        "regression", "North Carolina births 2004", "openintro/ncbirths", "weight", "lowbirthweight"
    ),
    "bodies": from_r("regression", "Heinz and others", "openintro/bdims", "wgt"),
    "biomass": from_r(
        "regression", "Ghugare and others", "modeldata/biomass", "HHV", "sample dataset"
    ),
    "used_cars": from_r("regression", "Kuiper", "modeldata/car_prices", "Price"),
    "lifespans": from_r("regression", "Gapminder", "dslabs/gapminder", "life_expectancy"),
    "earthquakes": from_r("regression", "Harvard PRIM-H", "datasets/quakes", "mag"),
    "grades": from_r("regression", "Wooldridge", "wooldridge/gpa2", "colgpa", "hsizesq"),
    "texas": from_r(
        "regression", "Texas A&M Real Estate Center", "ggplot2/txhousing", "median", "volume date"
    ),
    "baseball_wins": from_r("regression", "Lahman", "openintro/mlb_teams", "wins", "losses rank"),
    "credit_cards": from_r("binary", "Greene", "AER/CreditCard", "card", "share expenditure"),
    "swiss_labour": from_r("binary", "Gerfin", "AER/SwissLabor", "participation"),
    "smokers": from_r("binary", "Evans, Farrelly and Montgomery", "AER/SmokeBan", "smoker"),
    "callbacks": from_r("binary", "Bertrand and Mullainathan", "AER/ResumeNames", "call"),
    "benefits": from_r("binary", "McCall", "Ecdat/Benefits", "ui", codes="state"),
    "arrests": from_r("binary", "Toronto Star", "carData/Arrests", "released"),
    "titanic": from_r("binary", "Encyclopedia Titanica", "carData/TitanicSurvival", "survived"),
    "dementia": from_r("binary", "Craig-Schapiro and others", "modeldata/ad_data", "Class"),
    "relapses": from_r(
        "binary", "Royston and Altman", "survival/rotterdam", "recur", "pid rtime dtime death"
    ),
    "australian": from_keel(
        "binary", "Quinlan", "classification/australian/australian.dat", "class"
    ),
    "livers": from_keel(
        "binary", "BUPA Medical Research", "classification/bupa/bupa.dat", "selector"
    ),
    "mammograms": from_keel(
        "binary", "Elter and others", "classification/mammographic/mammographic.dat", "severity"
    ),
    "hearts": from_keel(
        "binary", "Rousseauw and others", "classification/saheart/saheart.dat", "chd"
    ),
    "fishing": from_r("multiclass", "Herriges and Kling", "Ecdat/Fishing", "mode", "price catch"),
    "plebiscite": from_r("multiclass", "FLACSO Chile", "carData/Chile", "vote"),
    "glass": from_r("multiclass", "German", "MASS/fgl", "type"),
    "olive_oils": from_r("multiclass", "Forina and others", "dslabs/olive", "area", "region"),
    "schooling": from_r(
        "multiclass", "Current Population Survey", "ISLR/Wage", "education", "logwage"
    ),
    "restaurants": from_r(
        "multiclass",
        "Fast food nutrition, OpenIntro",
        "openintro/fastfood",
        "restaurant",
        "item salad",
    ),
}
