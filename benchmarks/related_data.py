"""The tasks that `related` and `related_peers` share. This imports no model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

FEATURETOOLS_TASKS = ("cdnow_repeat", "grocery_spend", "baseball_salary")
FORECASTS = {
    # The series' key, the length of a step, the steps ahead, and the steps in each season.
    "seoul_bike": ([], "h", 24, (24, 168)),
    "tourism": (["Region", "Purpose"], "QS", 1, (4,)),
}


def tasks(folder):
    index = json.loads(Path(folder, "related", "index.json").read_text())
    return {entry["name"]: entry for entry in index}


def read(folder, file):
    table = pd.read_csv(Path(folder, file))
    return table.assign(**{x: pd.to_datetime(table[x]) for x in ("time", "date") if x in table})


def read_task(folder, task):
    """X, y, which rows train, and the related tables."""
    X = read(folder, f"related/{task['name']}.csv.gz")
    tables = {name: read(folder, f"related/{x['file']}") for name, x in task["related"].items()}
    y, is_train = X.pop("target"), X.pop("split") == "train"
    return X, y, is_train, tables


def rmse(y, predicted):
    return float(np.sqrt(np.mean((y - predicted) ** 2)))


def loss(model, X, y):
    if hasattr(model, "predict_proba"):
        return float(log_loss(y, model.predict_proba(X)[:, 1].astype(float)))
    return rmse(y, model.predict(X))
