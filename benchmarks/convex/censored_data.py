"""The censored data sets, their folds, and the scores that every model is given."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sksurv.metrics import concordance_index_censored, integrated_brier_score
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from benchmarks.datasets import load

SURVIVAL = (
    "veteran", "lung", "pbc", "whas500", "gbsg2", "actg320", "metabric", "rotterdam", "nwtco",
    "flchain", "support",
)  # fmt: skip
REGRESSION = ("concrete", "airfoil", "abalone", "power_plant", "bike_sharing")
CENSORED_SHARE = 0.4
PEER_ROWS = 3000
"""Larger regression sets are sampled, as two of the peers take time quadratic in the rows."""


@dataclass
class Censored:
    X: pd.DataFrame
    time: np.ndarray
    event: np.ndarray
    truth: np.ndarray | None = None

    def folds(self, seed):
        return StratifiedKFold(5, shuffle=True, random_state=seed).split(self.X, self.event)

    @property
    def y(self):
        return Surv.from_arrays(self.event, self.time)

    @property
    def grid(self):
        """Where the Brier score is integrated."""
        return np.linspace(*np.quantile(self.time, [0.1, 0.8]), 30)

    def in_months(self, name):
        return replace(self, time=np.ceil(self.time / (1 if name == "metabric" else 30.44)))


def censored_set(folder, name, seed=0, max_rows=PEER_ROWS):
    X, y = load(folder, name)
    if name in SURVIVAL:
        return Censored(X, y["time"].to_numpy(float), y["event"].to_numpy(bool))
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(X))[:max_rows]
    truth = y.to_numpy(float)[rows]
    # Censoring values are other rows' targets, so they are independent of this row. Taking the
    # larger of two for some rows brings the censored share down from a half to the one wanted.
    first, second = rng.permutation(truth), rng.permutation(truth)
    doubled = rng.random(len(truth))
    options = [np.where(doubled < p, np.maximum(first, second), first) for p in np.r_[0:1:101j]]
    limit = min(options, key=lambda limit: abs(np.mean(truth > limit) - CENSORED_SHARE))
    return Censored(X.iloc[rows], np.minimum(truth, limit), truth <= limit, truth)


def scores(data, test, median, risk, curves=None, mean=None):
    if data.truth is not None:
        points = {"rmse": median, "rmse_of_mean": median if mean is None else mean}
        return {key: np.sqrt(np.mean((at - data.truth[test]) ** 2)) for key, at in points.items()}
    time, event = data.time[test], data.event[test]
    found = {
        "c_index": concordance_index_censored(event, time, risk)[0],
        "mae": np.where(event, abs(time - median), np.maximum(time - median, 0)).mean(),
    }
    if curves is not None:
        found["brier"] = integrated_brier_score(data.y, data.y[test], curves, data.grid)
    return found


def kaplan_meier(data, rows, times):
    """The estimate at `times`, and its standard error."""
    event, time = data.event[rows], data.time[rows]
    seen, chances = kaplan_meier_estimator(event, time)
    at_risk = len(time) - np.sort(time).searchsorted(seen)
    ended = np.bincount(seen.searchsorted(time), event)
    errors = chances * np.sqrt(np.cumsum(ended / at_risk / np.maximum(at_risk - ended, 1)))
    places = seen.searchsorted(times, "right")
    return np.append(1, chances)[places], np.append(0, errors)[places]


def calibration(data, curves):
    """The mean gap from Kaplan-Meier in each fifth of the held-out predictions, on the grid."""
    gaps = [
        curves[rows, at].mean() - kaplan_meier(data, rows, data.grid[at])[0]
        for at in range(2, len(data.grid), 5)
        for rows in np.array_split(curves[:, at].argsort(kind="stable"), 5)
    ]
    return float(np.mean(np.abs(gaps)))


def summary(data, seed, predict):
    """Scores over five folds. `predict(train, test)` gives the last arguments of `scores`."""
    folds, curves = [], np.full((len(data.time), len(data.grid)), np.nan)
    for train, test in data.folds(seed):
        answers = predict(train, test)
        folds.append(scores(data, test, *answers))
        curves[test] = answers[2] if answers[2:] else np.nan
    found = pd.DataFrame(folds).mean().to_dict()
    if "brier" in found:
        found["calibration"] = calibration(data, curves)
    return found
