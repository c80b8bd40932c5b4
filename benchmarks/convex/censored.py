"""`CensoredRegressor` against its peers. Usage: DATA_FOLDER [survival | months | regression].

Figures are means over 5 folds, with default settings. The peers are scikit-survival's
RandomSurvivalForest (100 trees; leaves of 10, or of 3 for regression) and default boosted Cox
model, and XGBoost AFT, tuned and stopped early on inner rows.

For survival, errors are geometric means of ratios to the forest's. The calibration error is the
mean difference between predictions and Kaplan-Meier, in each fifth of the held-out predictions at
six times. For regression, each set is cut to 3,000 rows, the RMSE is that of the median, and the
intervals are those of `predict_interval`.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.convex.censored_data import (
    REGRESSION,
    SURVIVAL,
    censored_set,
    kaplan_meier,
    summary,
)
from benchmarks.convex.survival_peers import PEERS, peer_scores
from mgbdt.censored import CensoredRegressor

GAPS = ["gap", "standard error there"]


def measure(data, seed=0, **params):
    """The mean scores over five folds; how far the mean curve is from Kaplan-Meier's; and for
    known truths, how often 80% intervals hold them."""
    median, covered, between = np.empty((3, len(data.time)))
    # Every fold's follow-up must reach these times.
    last = min(data.time[train].max() for train, _ in data.folds(seed))
    times = np.quantile(data.time, np.linspace(0, 0.95, 96), method="nearest").clip(max=last)
    totals = np.zeros(len(times))

    def predict(train, test):
        model = CensoredRegressor(random_state=0, **params).fit(data.X.iloc[train], data.y[train])
        X, end = data.X.iloc[test], data.time[train].max()
        low, middle, high = model.predict_quantiles(X, [0.1, 0.5, 0.9]).T
        # As for the peers, a median that the curve never reaches is taken as the last time.
        median[test] = np.where(np.isinf(middle), end, middle)
        curves, mean = model.predict_survival(X, np.append(data.grid, times)), None
        totals[:] += curves[:, len(data.grid) :].sum(axis=0)
        if data.truth is not None:
            truth, (start, stop) = data.truth[test], model.predict_interval(X, 0.8).T
            covered[test] = (start <= truth) & (truth <= stop)
            between[test] = (low <= truth) & (truth <= high)
            mean = model.predict_restricted_mean(X, end)
        return median[test], model.predict_risk(X), curves[:, : len(data.grid)], mean

    found = summary(data, seed, predict)
    if data.truth is None:
        truth, errors = kaplan_meier(data, slice(None), times)
        gaps = abs(totals / len(median) - truth)
        return found | {"gap": gaps.max(), "standard error there": errors[gaps.argmax()]}
    fifths = [covered[rows].mean() for rows in np.array_split(median.argsort(), 5)]
    found |= {"covered": covered.mean(), "between quantiles": between.mean()}
    return found | {f"fifth {k + 1}": share for k, share in enumerate(fifths)}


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
    print(tables["calibration"].round(3), tables["calibration"].mean().round(4), sep="\n")
    print(pd.concat({key: tables[key]["mgbdt"] for key in GAPS}, axis=1).round(3))


def months(folder):
    """The largest gap between the mean curve and Kaplan-Meier's, with times rounded up."""
    found = {name: measure(censored_set(folder, name).in_months(name)) for name in SURVIVAL}
    print(pd.DataFrame(found).T[GAPS].round(3))


def regression(folder):
    tables = results(folder, REGRESSION)
    for score in ("rmse", "rmse_of_mean"):
        table = tables.pop(score)
        table["ratio"] = table["mgbdt"] / table.drop(columns="mgbdt").min(axis=1)
        print(table.round(3), f"{score} over the best peer's:", sep="\n", end=" ")
        print(f"{geometric_mean(table['ratio']):.3f}")
    print(pd.DataFrame({score: table["mgbdt"] for score, table in tables.items()}).round(3))


if __name__ == "__main__":
    for part in (survival, months, regression):
        if sys.argv[2:] in ([], [part.__name__]):
            part(sys.argv[1])
