"""Which sets, which split and which score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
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
    text: tuple[str, ...] = ()
    """The columns of free text. Only the peers are told."""
    by_auc: bool = False

    def loss(self, predictions):
        """1 − AUC or log loss of probabilities for the sorted classes, or the mean RMSE."""
        if self.by_auc:
            return 1 - roc_auc_score(self.y_test, predictions[:, 1])
        if self.is_class:
            chances = np.asarray(predictions, np.float64)
            chances /= chances.sum(axis=1, keepdims=True)
            return log_loss(self.y_test, chances, labels=np.unique(self.y_train))
        return root_mean_squared_error(self.y_test, predictions)


def names(folder, group):
    entries = datasets.index(folder).values()
    single = [e for e in entries if e["task"] in ("binary", "multiclass", "regression")]
    unused = [e for e in single if not e["suite"] and "group" not in e]
    return {
        "suite": [e["name"] for e in single if e["suite"]],
        "others": [e["name"] for e in unused if e["name"] not in LEAKY],
        "large": LARGE,
        "multi": [e["name"] for e in entries if e["task"] == "multioutput"],
    }.get(group) or [e["name"] for e in entries if e.get("group") == group]


def split(folder, name, seed=0, whole=False):
    """Seed 0 is the reported split. Defaults are chosen on the others."""
    entry, (X, y) = datasets.index(folder)[name], datasets.load(folder, name)
    is_class, is_arena = entry["task"] in ("binary", "multiclass"), "tabarena" in entry
    if len(X) > MAX_ROWS and not whole and not is_arena:
        X = X.sample(MAX_ROWS, random_state=0)
        y = y.loc[X.index]
    if is_class:
        common = y.map(y.value_counts()) >= 5
        X, y = X[common], y[common]
        y = pd.Series(np.unique(y, return_inverse=True)[1], y.index)
    details = tuple(entry.get("text", ())), is_arena and entry["task"] == "binary"
    if is_arena:
        train = datasets.read(folder, name)["split"] == "train"
        if seed == 0:
            return Split(is_class, X[train], X[~train], y[train], y[~train], *details)
        X, y = X[train], y[train]  # Other seeds never touch TabArena's test rows.
    parts = train_test_split(
        X, y, test_size=0.3, random_state=seed, stratify=y if is_class else None
    )
    return Split(is_class, *parts, *details)


def published(folder, name, method="CatBoost (default)"):
    """TabArena's error for a method on a set's first fold."""
    results = pd.read_csv(Path(folder, "tabarena_results.csv"), index_col=["dataset", "method"])
    return results["error"][datasets.index(folder)[name]["tabarena"], method]
