"""A tiny model of every kind. To keep them as the files of today's format:

python -m tests.storage.specimens
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)

import mgbdt
from mgbdt.censored import from_causes, from_survival
from mgbdt.storage.archive import FORMAT_VERSION

FORMATS = Path(__file__).with_name("formats")
METHODS = ("predict", "predict_proba", "transform", "score_samples")
N_ROWS, N_ASKED = 60, 8


def make_columns():
    """With gaps, large numbers, and more towns than get an indicator in the hybrid presets."""
    random = np.random.default_rng(0)
    return {
        "size": random.normal(size=N_ROWS).round(2).tolist(),
        "age": [None if row % 7 == 0 else row % 23 for row in range(N_ROWS)],
        "stamp": (1.7e9 + random.uniform(0, 99, N_ROWS).round(1)).tolist(),
        "town": [f"town {row % 18}" for row in range(N_ROWS)],
        "seen": [
            f"2024-03-{1 + row // 2:02}T{8 + row % 2 * 9:02}:00+01:00" for row in range(N_ROWS)
        ],
        "note": [f"order {row} came {'late' if row % 3 else 'early'}" for row in range(N_ROWS)],
    }


def as_table(columns):
    return pd.DataFrame(columns).astype({"town": "category"})


def repeated_rows(X):
    """The specimens' rows and many more, twice each. A ratio matters, and so does each row."""
    random = np.random.default_rng(1)
    more = X.sample(600, replace=True, random_state=0)
    more = more.assign(size=random.normal(size=600), stamp=1.7e9 + random.uniform(0, 99, 600))
    table = pd.concat([X, more], ignore_index=True)
    y = np.sin(table["size"] * table["age"].fillna(0) / 3) + random.normal(size=len(table)) / 4
    return pd.concat([table, table]), np.tile(y, 2)


def earlier_rows(X):
    """Rows whose sizes lie below most of the specimens'. Each town has a trend of its own."""
    table = repeated_rows(X)[0][:660]
    table = table.assign(size=table["size"] - 3)
    return table, table["size"] * (1 + table["town"].cat.codes / 9)


def fit_specimens():
    whole, rows = as_table(make_columns()), np.arange(N_ROWS)
    X = whole.drop(columns=["seen", "note"])
    y = X["size"].to_numpy() + np.arange(N_ROWS) % 18 / 9
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [0.5, 1.5])]
    bounds = np.column_stack([np.exp(y), np.where(np.arange(N_ROWS) % 4, np.exp(y), np.inf)])
    months = np.arange(N_ROWS) * 7 % 11 + 1
    is_known = np.arange(N_ROWS) % 3 > 0

    shared = {"cv": 2, "n_jobs": 1, "random_state": 0}
    small = {"hidden": (2, 2), "epochs": 2, "max_depth": 2, **shared}
    forest = RandomForestRegressor(3, max_depth=3, min_samples_leaf=3, random_state=0)
    booster = HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=5, random_state=0)
    masking = {"layers": [{"kind": "dense", "hidden": [4]}], "strategy": "gradient", "epochs": 2}
    past = {"past": mgbdt.Related(whole, time="seen", delay="1h")}
    layers = mgbdt.MGBDTRegressor("residual", **small).fit(X, y)
    return {
        "auto": mgbdt.MGBDTClassifier("auto", **small).fit(X, labels),
        "fast": mgbdt.MGBDTRegressor("fast", **small).fit(X, np.column_stack([y, y**2])),
        "best": mgbdt.MGBDTRegressor("best", **small | {"bagged": False}).fit(X[["size"]], y),
        "sharded": mgbdt.MGBDTRegressor("sharded", **small).fit(X, y),
        "additive": mgbdt.MGBDTRegressor("additive", **shared).fit(*repeated_rows(X)),
        "crosses_and_subjects": mgbdt.MGBDTRegressor("fast", **small).fit(*repeated_rows(X)),
        "packed_and_stopped": mgbdt.MGBDTRegressor("fast", hidden=(2, 2), **shared).fit(
            *repeated_rows(X)
        ),
        "trees": mgbdt.MGBDTClassifier("trees", epochs=2, **shared).fit(X, y > 1),
        "updated": mgbdt.MGBDTRegressor("trees", epochs=2, **shared)
        .fit(X[rows % 18 > 2], y[rows % 18 > 2])
        .update(X, y + 2 * (rows % 18 == 0)),
        "time": mgbdt.MGBDTRegressor("trees", epochs=8, time="size", **shared).fit(
            *earlier_rows(X)
        ),
        "paper": mgbdt.MGBDTClassifier("paper", **small).fit(X, y > 1),
        "residual": layers,
        "dates_and_text": mgbdt.MGBDTRegressor("fast", text=["note"], **small).fit(
            whole, rows % 2 + (rows % 3 > 0)
        ),
        "related": mgbdt.MGBDTRegressor("trees", epochs=2, related=past, **shared).fit(
            whole, np.roll(whole["size"], 1)
        ),
        "multilabel": mgbdt.MGBDTClassifier("fast", **small).fit(X, y[:, None] > [0, 1]),
        "ranker": mgbdt.MGBDTRanker("fast", query="town", **shared).fit(X, months % 3),
        "autoencoder": mgbdt.MGBDTAutoencoder(**small).fit(X),
        "imputer": mgbdt.MGBDTImputer(spec=masking, **shared).fit(X),
        "censored": mgbdt.CensoredRegressor(forest, **shared).fit(X, bounds),
        "censored_hazards": mgbdt.CensoredRegressor(**shared).fit(X, from_survival(months, y > 0)),
        "competing_risks": mgbdt.CompetingRisks(**shared).fit(X, from_causes(months, months % 3)),
        "semi_supervised_regressor": mgbdt.SemiSupervisedRegressor(forest, **shared).fit(
            X, np.where(is_known, y, np.nan)
        ),
        "semi_supervised_classifier": mgbdt.SemiSupervisedClassifier(forest, **shared).fit(
            X, np.where(is_known, labels, None)
        ),
        "regularized_forest": mgbdt.regularize(booster.fit(X, y), X, y, n_jobs=1),
        "regularized_classifier": mgbdt.regularize(
            HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5).fit(X, y > 1),
            X,
            y > 1,
            ["balance", {"kind": "monotone", "columns": {"size": 1}}],
            n_jobs=1,
        ),
        "regularized_layers": mgbdt.regularize(layers, X, y, n_jobs=1),
    }


def log_for(model, table):
    """The argument that gives a model the log of events that it needs, if any."""
    relations = getattr(getattr(model, "schema_", None), "relations", ())
    return {"related": {each.name: table[:N_ROWS] for each in relations}} if relations else {}


def answers(model, table):
    if isinstance(model, mgbdt.MGBDTImputer):
        return {"transform": model.transform(table)["age"].tolist()}
    names = [name for name in METHODS if hasattr(model, name)]
    given = log_for(model, table)
    return {name: getattr(model, name)(table, **given).tolist() for name in names}


def keep_specimens():
    folder = FORMATS / str(FORMAT_VERSION)
    folder.mkdir(parents=True, exist_ok=True)
    columns = {name: values[:N_ASKED] for name, values in make_columns().items()}
    columns["town"][-1] = "never seen"
    recorded = {}
    for name, model in fit_specimens().items():
        model.save(folder / f"{name}.mgbdt")
        recorded[name] = answers(model, as_table(columns))
    (folder / "recorded.json").write_text(json.dumps({"X": columns, "answers": recorded}) + "\n")


if __name__ == "__main__":
    keep_specimens()
