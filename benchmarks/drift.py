"""How often `drift` raises a false alarm, and whether it names a damaged column first.

    python -m benchmarks.drift DATA_FOLDER [--seed 0]

Each table of `sweep` and `time` is shuffled, and `"fast"` is fitted to 70% of at most 3,000 rows.
`drift` then sees the other rows: as they are, with one column of numbers multiplied by 100, and
with one column emptied. That column is drawn from those that the model reads.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import mgbdt
from benchmarks import datasets
from mgbdt.errors import DataError


def measure(path, is_class, seed):
    table = pd.read_csv(path).drop(columns="split").sample(frac=1, random_state=seed)[:3000]
    y, cut = table.pop("target"), int(0.7 * len(table))
    kind = mgbdt.MGBDTClassifier if is_class else mgbdt.MGBDTRegressor
    model = kind("fast", n_jobs=1, verbose=False, random_state=seed).fit(table[:cut], y[:cut])
    held, schema, start = table[cut:], model.schema_, time.process_time()
    found = {"name": path.name, "rows": len(held), "alarm": model.drift(held).columns}
    found["seconds"] = time.process_time() - start
    read = [x for at, x in enumerate(schema.columns) if at not in schema.ignored]
    numbers = [x for x in read if x.kind == "number" and not x.is_categorical]
    random = np.random.default_rng(seed)
    for damage, columns in {"rescaled": numbers, "emptied": read}.items():
        if columns:
            name = columns[random.integers(len(columns))].name
            damaged = held.copy()
            damaged[name] = held[name] * 100 if damage == "rescaled" else np.nan
            found[damage] = model.drift(damaged).columns[:1] == [name]
            found[f"{damage} column"] = name
    return found


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments, results = parser.parse_args(), []
    for folder in (arguments.folder / "sweep", arguments.folder / "time"):
        for name, entry in datasets.index(folder).items():
            if name.endswith("_new"):  # Shuffled, it is the same panel as its twin.
                continue
            try:
                results.append(measure(folder / f"{name}.csv.gz", entry["classes"], arguments.seed))
            except DataError as error:
                print(f"{name} was refused: {error}")
    results = pd.DataFrame(results)
    alarms = results[results["alarm"].map(bool)]
    print(f"False alarms on {len(alarms)} of {len(results)} tables", *alarms["name"])
    for damage in ("rescaled", "emptied"):
        tried = results.dropna(subset=damage)
        missed = tried[~tried[damage].astype(bool)]
        print(f"The {damage} column came first on {len(tried) - len(missed)} of {len(tried)}")
        for _, row in missed.iterrows():
            print(f"    missed {row[f'{damage} column']!r} of {row['name']}, on {row['rows']} rows")
    print(f"Median CPU seconds of a call: {results['seconds'].median():.3f}")


if __name__ == "__main__":
    main()
