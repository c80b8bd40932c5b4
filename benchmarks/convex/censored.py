"""`CensoredRegressor` against its peers. Usage: DATA_FOLDER [survival | regression]."""

import sys

import numpy as np
import pandas as pd

from benchmarks.convex.censored_data import REGRESSION, SURVIVAL, censored_set, scores
from benchmarks.convex.survival_peers import PEERS, peer_scores
from mgbdt.censored import CensoredRegressor


def measure(data, seed=0, **params):
    """The mean scores over five folds, and for known truths how often 80% intervals hold them."""
    folds, median, covered = [], np.empty(len(data.time)), np.empty(len(data.time))
    for train, test in data.folds(seed):
        model = CensoredRegressor(random_state=0, **params).fit(data.X.iloc[train], data.y[train])
        X = data.X.iloc[test]
        low, median[test], high = model.predict_quantiles(X, [0.1, 0.5, 0.9]).T
        curves = model.predict_survival(X, data.grid)
        mean = model.predict_restricted_mean(X, data.time[train].max())
        folds.append(scores(data, test, median[test], -median[test], curves, mean))
        if data.truth is not None:
            covered[test] = (low <= data.truth[test]) & (data.truth[test] <= high)
    found = pd.DataFrame(folds).mean().to_dict()
    if data.truth is not None:
        fifths = [covered[rows].mean() for rows in np.array_split(median.argsort(), 5)]
        found |= {"covered": covered.mean(), **{f"fifth {k + 1}": c for k, c in enumerate(fifths)}}
    return found


def results(folder, names):
    """A table for each score, with a row for each set and a column for each model."""
    found = {(name, "mgbdt"): measure(censored_set(folder, name)) for name in names}
    found |= {(name, peer): peer_scores(folder, name, peer) for name in names for peer in PEERS}
    frame = pd.DataFrame(found).T
    return {score: frame[score].unstack().loc[list(names)].dropna(axis=1) for score in frame}


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


def survival(folder):
    tables = results(folder, SURVIVAL)
    print(tables["c_index"].round(3), "mean C-index", tables["c_index"].mean().round(4), sep="\n")
    for score in ("mae", "brier"):
        ratios = tables[score].div(tables[score]["forest"], axis=0)
        print(
            ratios.round(3), f"{score} over the forest's", geometric_mean(ratios).round(3), sep="\n"
        )


def regression(folder):
    tables = results(folder, REGRESSION)
    for score in ("rmse", "rmse_of_mean"):
        table = tables.pop(score)
        table["ratio"] = table["mgbdt"] / table.drop(columns="mgbdt").min(axis=1)
        print(table.round(3), f"{score} over the best peer's:", sep="\n", end=" ")
        print(f"{geometric_mean(table['ratio']):.3f}")
    print(pd.DataFrame({score: table["mgbdt"] for score, table in tables.items()}).round(3))


if __name__ == "__main__":
    for part in (survival, regression):
        if sys.argv[2:] in ([], [part.__name__]):
            part(sys.argv[1])
