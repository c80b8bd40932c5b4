"""The default model on many small, untidy tables. Run it after any change to a default.

    python -m benchmarks.sweep DATA_FOLDER [NAME ...] [--preset auto] [--seed 0] [--jobs 2]

A table's excess is our test loss less default CatBoost's, over the loss of the training mean. An
excess above 0.1 is a miss. Each panel is fitted twice: untold, and with `subject=`.

The tables are as R's packages ship them, each with a target picked at random. Each panel is tested
once on subjects that training saw, and once on new ones. The settings for small tables were chosen
on splits of these tables' training rows. A run takes about two minutes on two cores.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss, root_mean_squared_error

import mgbdt
from benchmarks import datasets
from mgbdt.errors import DataError

MISS = 0.1


def measure(folder, entry, group, settings):
    table = pd.read_csv(folder / f"{entry['name']}.csv.gz")
    y, is_train = table.pop("target"), table.pop("split") == "train"
    kind = mgbdt.MGBDTClassifier if entry["classes"] else mgbdt.MGBDTRegressor
    told = {"subject": entry["subject"]} if group == "panels, with subject=" else {}
    model = kind(n_jobs=1, verbose=False, **settings, **told)
    found, start = {"group": group, "name": entry["name"]}, time.process_time()
    try:
        model.fit(table[is_train], y[is_train])
        loss = loss_of(model, table[~is_train], y[~is_train], entry["classes"])
    except DataError as error:
        return found | {"excess": np.nan, "refusal": str(error)}
    excess = (loss - entry["catboost"]) / entry["constant"]
    return found | {"excess": excess, "seconds": time.process_time() - start}


def loss_of(model, X, y, is_class):
    if not is_class:
        return root_mean_squared_error(y, model.predict(X))
    chances = model.predict_proba(X).astype(np.float64)
    return log_loss(y, chances / chances.sum(axis=1, keepdims=True), labels=model.classes_)


def report(results):
    for group, rows in results.groupby("group", sort=False):
        misses, refused = rows[rows["excess"] > MISS], rows[rows["excess"].isna()]
        print(
            f"{len(rows)} {group}: mean excess {rows['excess'].mean():+.3f}, worst "
            f"{rows['excess'].max():+.3f}, {len(misses)} missed, {len(refused)} refused, "
            f"{rows['seconds'].sum():.0f} CPU seconds"
        )
        for row in misses.itertuples():
            print(f"    missed {row.name}: {row.excess:+.3f}")
        for row in refused.itertuples():
            print(f"    refused {row.name}: {row.refusal}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, every table")
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--seed", type=int, default=0, help="the model's random_state")
    parser.add_argument("--jobs", type=int, default=-1, help="how many tables to fit at once")
    parser.add_argument("--csv", type=Path, help="a file for every table's figures")
    arguments = parser.parse_args()

    folder = arguments.folder / "sweep"
    index = datasets.index(folder)
    entries = [index[name] for name in arguments.names or index]
    panels = [entry for entry in entries if entry.get("subject")]
    groups = {
        "tables": [entry for entry in entries if entry not in panels],
        "panels": panels,
        "panels, with subject=": panels,
    }
    settings = {"preset": arguments.preset, "random_state": arguments.seed}
    fits = [(entry, group) for group, members in groups.items() for entry in members]
    run = Parallel(arguments.jobs)
    results = pd.DataFrame(run(delayed(measure)(folder, *fit, settings) for fit in fits))
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)
    report(results)


if __name__ == "__main__":
    main()
