"""Learning from related tables: accuracy, size and latency.

    python -m benchmarks.related DATA_FOLDER PART [NAME ...] [--preset auto] [--no-trees]

The parts are:

- `tasks`: the test loss over that of CatBoost on hand-built windows, and over that of featuretools.
- `elephant`: the mean log loss of that task over ten splits.
- `forecasts`: dated tables as their own history, beside mlforecast and the seasonal naive forecast.
- `size`: time and peak memory on made-up rows with 20 events each. NAME is the number of rows.
- `latency`: one row with 50 events, beside one row of a flat table with as many features.

`--no-trees` leaves out the trees on events. Run `benchmarks.related_peers` first, for the peers.
Times are CPU seconds on one thread, after a warm-up.
"""

import argparse
import json
import resource
from time import process_time
from timeit import repeat

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import gmean
from sklearn.model_selection import train_test_split

import mgbdt
from benchmarks.cache import FOLDER
from benchmarks.related_data import FORECASTS, loss, read, read_task, tasks

START, SECOND = np.datetime64("2024-01-01", "us"), np.timedelta64(1, "s")


def make_model(options, related, is_class=False, time=None):
    kind = mgbdt.MGBDTClassifier if is_class else mgbdt.MGBDTRegressor
    features = ["calendar", "text", {"kind": "history", "trees": False}]
    settings = {"features": features if options.no_trees else None, "time": time}
    return kind(options.preset, related=related, n_jobs=1, random_state=0, **settings)


def open_task(options, task):
    X, y, train, tables = read_task(options.folder, task)
    joins = task["related"]
    related = {x: mgbdt.Related(tables[x], joins[x]["on"], time=joins[x]["time"]) for x in joins}
    return make_model(options, related, task["classes"], task["time"]), X, y, train


def peer(name):
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else None


def run_tasks(options):
    ratios, known = {}, tasks(options.folder)
    for name in options.names or known:
        model, X, y, train = open_task(options, known[name])
        began = process_time()
        found = loss(model.fit(X[train], y[train]), X[~train], y[~train])
        seconds, ratios[name] = process_time() - began, found / known[name]["catboost_on_windows"]
        line = f"{name:17} {found:.4f}, {ratios[name]:.3f} of windows, {seconds:.1f} s"
        if other := peer(f"featuretools_{name}"):
            line += f"; of featuretools: loss {found / other['loss']:.3f}"
            line += f", time {seconds / other['seconds']:.2f}"
        print(line, flush=True)
    if others := [ratio for name, ratio in ratios.items() if name != "elephant"]:
        print(f"without elephant: {gmean(others):.4f}")


def run_elephant(options):
    (model, X, y, _), losses = open_task(options, tasks(options.folder)["elephant"]), []
    for seed in range(10):
        train, test = train_test_split(X.index, test_size=0.4, stratify=y, random_state=seed)
        losses.append(loss(model.fit(X.loc[train], y[train]), X.loc[test], y[test]))
    print(f"log loss {np.mean(losses):.4f}", np.round(losses, 3))


def run_forecasts(options):
    for name in options.names or FORECASTS:
        keys, _, ahead, _ = FORECASTS[name]
        table = read(options.folder, f"time/{name}.csv.gz")
        train, X, y = table.pop("split") == "train", table.drop(columns="target"), table.target
        # Strictly more than 23 hours back is a day back, as the peers have it.
        past = mgbdt.Related(table, keys, time="date", delay=f"{ahead - 1}h")
        model = make_model(options, {"past": past}, time="date").fit(X[train], y[train])
        print(name, f"RMSE {loss(model, X[~train], y[~train]):.4f}", peer(f"mlforecast_{name}"))


def make_shop(n_rows, events_per_row=20):
    """Each customer is one row, whose target follows their recent spend and their complaints."""
    random, size = np.random.default_rng(0), n_rows * events_per_row
    customers, ages = random.integers(n_rows, size=size), random.integers(1, 365 * 86_400, size)
    spend, kinds = random.gamma(2, 10, size), random.integers(8, size=size, dtype=np.int8)
    y = np.log1p(np.bincount(customers, spend * 0.5 ** (ages / 4e6), n_rows))
    y += random.normal(0, 0.5, n_rows) - 0.3 * np.bincount(customers, kinds == 3, n_rows)
    now = START + random.integers(30, size=n_rows) * 86_400 * SECOND
    columns = {"customer": customers, "time": now[customers] - ages * SECOND, "spend": spend}
    columns |= {"kind": pd.Categorical.from_codes(kinds, list("abcdefgh"))}
    X = pd.DataFrame({"customer": range(n_rows), "time": now, "age": random.normal(40, 9, n_rows)})
    orders = pd.DataFrame(columns, copy=False)
    return X, y, {"orders": mgbdt.Related(orders, "customer", time="time")}


def run_size(options):
    for n_rows in map(int, options.names or [100_000, 1_000_000]):
        X, y, related = make_shop(n_rows)
        began = process_time()
        make_model(options, related, time="time").fit(X, y)
        seconds, peak = process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"{n_rows:,} rows: {seconds:.1f} s, peak {peak * 1024 / 1e9:.2f} GB with the data")


def run_latency(options):
    X, y, related = make_shop(4000)
    model = make_model(options, related, time="time").fit(X, y)
    n_pooled = len(model.schema_.cell_features)
    pooled = pd.DataFrame(model.encode(X)[:, -n_pooled:]).add_prefix("pool ")
    tables = {"the same features": X.join(pooled), "8 of them": X.join(pooled.iloc[:, :8])}
    flat = {x: make_model(options, None, time="time").fit(tables[x], y) for x in tables}
    orders = related["orders"].table
    events = orders[orders.time < X.time[0]][:50].assign(customer=0)

    def microseconds(model, row, **related):
        times = repeat(lambda: model.predict(row, **related), timer=process_time, number=100)
        return min(times) * 1e4

    forms = {
        "pandas": pd.DataFrame,
        "Polars": pl.from_pandas,
        "dicts": lambda x: x.to_dict("records"),
    }
    for name, form in forms.items():
        ours = microseconds(model, form(X[:1]), related={"orders": form(events)})
        others = {x: microseconds(flat[x], form(tables[x][:1])) for x in tables}
        ratios = (f"{ours / time:.1f} times a flat row with {x}" for x, time in others.items())
        print(f"{name}: {ours:.0f} µs for {n_pooled} features;", "; ".join(ratios))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("part", choices=["tasks", "elephant", "forecasts", "size", "latency"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--no-trees", action="store_true")
    options = parser.parse_args()
    X, y, related = make_shop(300)
    make_model(options, related, time="time").set_params(epochs=2).fit(X, y).predict(X)
    globals()[f"run_{options.part}"](options)


if __name__ == "__main__":
    main()
