"""Six updates in a row, beside refitting each time and beside LightGBM's `init_model`.

    python -m benchmarks.update DATA_FOLDER [NAME ...]

The test rows of each table of `time` are cut into seven periods with equally many distinct times,
or if they have fewer, the last seven times are the periods. A model is fitted with `time="date"` on
all rows before them. After each of six periods it is updated on that period's rows alone, and then
scored on the next. The refit has the same settings and all rows so far. A loss is the mean of the
six RMSEs or log losses.

LightGBM has its defaults and calendar columns. It is continued for 10, 30 or 100 rounds a period,
whichever turns out best on that table's scored rows. Refits are kept in `benchmarks/.cache`.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import mgbdt
from benchmarks import datasets
from benchmarks.cache import cached
from benchmarks.suite.peers import CALENDAR
from benchmarks.sweep import loss_of

N_UPDATES = 6


def read(path):
    """X, y, and each row's period, which is 0 for the rows of the first fit."""
    X = pd.read_csv(path, parse_dates=["date"])
    y, later = X.pop("target"), np.unique(X["date"][X.pop("split") == "test"])
    if len(later) <= N_UPDATES:
        later = np.unique(X["date"])[-N_UPDATES - 1 :]
    starts = [times[0] for times in np.array_split(later, N_UPDATES + 1)]
    return X, y, np.searchsorted(starts, X["date"].to_numpy(), "right")


def follow(first, advance, X, y, periods, is_class):
    """The mean loss and coverage of `advance(model, period)`, and its CPU seconds."""
    model, losses, covered, seconds = first, [], [], 0
    for period in range(1, N_UPDATES + 1):
        start, test = time.process_time(), periods == period + 1
        model = advance(model, period)
        seconds += time.process_time() - start
        losses.append(loss_of(model, X[test], y[test], is_class))
        if hasattr(model, "predict_interval"):
            covered.append(y[test].between(*model.predict_interval(X[test]).T).mean())
    coverage = np.mean(covered) if covered else np.nan
    return {"loss": np.mean(losses), "coverage": coverage, "seconds": seconds}


def lightgbm_loss(X, y, periods, is_class, rounds):
    import lightgbm

    calendar = {part: getattr(X["date"].dt, part) for part in CALENDAR}
    X = X.assign(**calendar, date=X["date"].astype("M8[s]").astype("int64"))
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    kind = lightgbm.LGBMClassifier if is_class else lightgbm.LGBMRegressor
    make = partial(kind, n_jobs=1, verbose=-1)

    def advance(model, period):
        rows = periods == period
        return make(n_estimators=rounds).fit(X[rows], y[rows], init_model=model)

    first = make().fit(X[periods == 0], y[periods == 0])
    return follow(first, advance, X, y, periods, is_class)["loss"]


def measure(folder, entry):
    X, y, periods = rows = read(folder / f"{entry['name']}.csv.gz")
    is_class = entry["classes"]
    kind = mgbdt.MGBDTClassifier if is_class else mgbdt.MGBDTRegressor

    def refit(_, period):
        model = kind(time="date", n_jobs=1, verbose=False, random_state=0)
        return model.fit(X[periods <= period], y[periods <= period])

    def update(model, period):
        return model.update(X[periods == period], y[periods == period])

    first = refit(None, 0)
    updated, stale = (follow(first, x, *rows, is_class) for x in (update, lambda model, _: model))
    refitted = cached(f"update/{entry['name']}", lambda: follow(None, refit, *rows, is_class))
    continued = min(lightgbm_loss(*rows, is_class, rounds) for rounds in (10, 30, 100))
    losses = {"updated": updated["loss"], "never updated": stale["loss"], "LightGBM": continued}
    return {name: loss / refitted["loss"] for name, loss in losses.items()} | {
        "time": updated["seconds"] / refitted["seconds"],
        "seconds": updated["seconds"] / N_UPDATES,
        "coverage": updated["coverage"],
        "refit's coverage": refitted["coverage"],
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, every table")
    arguments = parser.parse_args()
    index = datasets.index(folder := arguments.folder / "time")
    results = pd.DataFrame(
        {name: measure(folder, index[name]) for name in arguments.names or index}
    ).T
    results.loc["mean"] = [*gmean(results.iloc[:, :4]), *results.iloc[:, 4:].mean()]
    print("Losses and time are over those of refitting, and their mean is geometric.")
    print(results.round(3).to_string())


if __name__ == "__main__":
    main()
