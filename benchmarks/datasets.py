"""Read the benchmark data: a folder of `NAME.csv.gz` files, described by an `index.json`.

The index lists each table's `name`, its `task` (`binary`, `multiclass`, `regression`, `multioutput`
or `survival`), its `targets` and `categorical` columns, whether it is in the `suite`, and any
`group`, `dates` and `text`. Adult and TabArena's tables have a `split` column, and
`tabarena_results.csv` has TabArena's published errors.

The folder `sweep` has tables with `target` and `split` columns, and an `index.json` with each one's
`name`, `classes`, any `subject`, and the `catboost` and `constant` losses. Slow results are kept in
`benchmarks/.cache`.
"""

import json
from pathlib import Path

import pandas as pd


def index(folder):
    return {entry["name"]: entry for entry in json.loads(Path(folder, "index.json").read_text())}


def read(folder, name):
    entry = index(folder)[name]
    types, dates = dict.fromkeys(entry["categorical"], "category"), entry.get("dates")
    return pd.read_csv(Path(folder, f"{name}.csv.gz"), dtype=types, parse_dates=dates)


def load(folder, name):
    """The features, and the target: a series, or a frame if it has several columns."""
    frame, targets = read(folder, name), index(folder)[name]["targets"]
    features = frame.drop(columns=[*targets, "split", "exposure"], errors="ignore")
    return features, frame[targets if len(targets) > 1 else targets[0]]


def adult(folder):
    """X_train, X_test, y_train and y_test, in the original split."""
    X, y = load(folder, "adult")
    train = read(folder, "adult")["split"] == "train"
    return X[train], X[~train], y[train], y[~train]
