"""The four tables of section 2.7 of the thesis, prepared as its author's code prepares them.

Each has numeric features, the group `S` (0 or 1) and the target `Y`, with rows in file order.
"""

import pandas as pd
from sklearn.model_selection import train_test_split

GROUP, TARGET = "S", "Y"


def adult(folder):
    table = pd.read_csv(folder / "adult.csv")
    numbers = table[["age", "education_num", "capital_gain", "capital_loss", "hours_per_week"]]
    marks = numbers.assign(white=table.race == "White", child=table.relationship == "Own-child")
    levels = pd.get_dummies(table[["workclass", "marital_status", "occupation"]])
    return _prepared(marks.join(levels), table.sex == "Male", (table.income == ">50K").astype(int))


def compas(folder):
    """`event` is the re-offence flag of a survival analysis, so it leaks the target."""
    table = pd.read_csv(folder / "compas.csv").query("race in ['African-American', 'Caucasian']")
    names = ["age", "juv_misd_count", "juv_other_count", "priors_count", "event", "decile_score"]
    return _prepared(table[names], table.race == "Caucasian", table.two_year_recid)


def compas_without_event(folder):
    return compas(folder).drop(columns="event")


def law(folder):
    table = pd.read_csv(folder / "law.csv").query("race in ['Black', 'White']")
    return _prepared(table[["LSAT", "UGPA"]], table.race == "White", table.ZFYA)


def crimes(folder):
    table = pd.read_csv(folder / "crimes.csv")
    table = table.drop(columns=["state", "county", "community", "communityname", "fold"])
    table = table.fillna({"OtherPerCap": table.OtherPerCap.mean()}).dropna(axis="columns")
    unread = ["racepctblack", "racePctAsian", "racePctHisp", "ViolentCrimesPerPop"]
    features = table.drop(columns=unread)
    return _prepared(features, table.racepctblack < 0.5, table.ViolentCrimesPerPop)


def split(table, seed):
    return train_test_split(table, test_size=0.33, random_state=seed)


def features_of(table):
    return table.drop(columns=[GROUP, TARGET])


def standardised(table):
    """Every feature by this table's own mean and deviation."""
    features = features_of(table)
    return table.assign(**(features - features.mean()) / features.std(ddof=0).replace(0, 1))


def _prepared(features, group, target):
    table = features.astype(float).assign(**{GROUP: group.astype(int), TARGET: target})
    return table.reset_index(drop=True)
