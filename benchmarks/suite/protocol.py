"""Which sets, which split and which score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks import datasets

MAX_ROWS = 7000
LARGE = ["adult", "bank_marketing", "letter", "protein", "diamonds"]
LEAKY = ["skin", "eeg_eye_state"]
"""Mostly duplicates, and a time series: a random split only tests memory."""


@dataclass(frozen=True)
class Split:
    is_class: bool
    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: pd.Series | pd.DataFrame
    y_test: pd.Series | pd.DataFrame

    def loss(self, predictions):
        """Log loss of probabilities for the sorted classes, or RMSE (averaged over targets)."""
        if self.is_class:
            chances = np.asarray(predictions, np.float64)
            chances /= chances.sum(axis=1, keepdims=True)
            return log_loss(self.y_test, chances, labels=np.unique(self.y_train))
        return root_mean_squared_error(self.y_test, predictions)


def names(folder, group):
    entries = datasets.index(folder).values()
    single = [e for e in entries if e["task"] in ("binary", "multiclass", "regression")]
    return {
        "suite": [e["name"] for e in single if e["suite"]],
        "others": [e["name"] for e in single if not e["suite"] and e["name"] not in LEAKY],
        "large": LARGE,
        "multi": [e["name"] for e in entries if e["task"] == "multioutput"],
    }[group]


def split(folder, name, seed=0, whole=False):
    """Seed 0 is the reported split. Defaults are chosen on the others."""
    X, y = datasets.load(folder, name)
    if len(X) > MAX_ROWS and not whole:
        X = X.sample(MAX_ROWS, random_state=0)
        y = y.loc[X.index]
    is_class = datasets.index(folder)[name]["task"] in ("binary", "multiclass")
    if is_class:
        common = y.map(y.value_counts()) >= 5
        X, y = X[common], y[common]
        y = pd.Series(np.unique(y, return_inverse=True)[1], y.index)
    parts = train_test_split(
        X, y, test_size=0.3, random_state=seed, stratify=y if is_class else None
    )
    return Split(is_class, *parts)
