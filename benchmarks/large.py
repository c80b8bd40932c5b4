"""Loss and time over those of a tuned LightGBM, on six large tables.

    python -m benchmarks.large DATA_FOLDER [PRESET ...] [--threads 1] [--tables NAME ...] [--inner]

late_flights has its own split, and the others are split 80:20 with seed 0. With --inner, the
training rows are split so again, which is how the presets' settings were chosen. The loss is log
loss or RMSE. Times are of `fit` on a pandas frame, by the clock. LightGBM has 127 leaves and a rate
of 0.05, and stops after 50 rounds without gain on a tenth of the training rows.
"""

import argparse
from functools import partial
from pathlib import Path
from time import perf_counter, process_time
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

import mgbdt
from benchmarks import datasets

TABLES = ["protein", "electricity", "food_delivery", "skin", "nyc_flights", "late_flights"]
RATIOS = "loss {:.3f}, fit {:.2f}, a batch {:.2f}, one row {:.2f}, explain {:.2f}"


def read_split(folder, name, inner=False):
    """X_train, X_test, y_train and y_test."""
    if name == "late_flights":
        words = dict.fromkeys(["carrier", "tailnum", "origin", "dest"], "category")
        X = pd.read_csv(Path(folder, "large", f"{name}.csv.gz"), dtype=words)
        y, is_train = X.pop("target"), X.pop("split") == "train"
        split = X[is_train], X[~is_train], y[is_train], y[~is_train]
    else:
        split = train_test_split(*datasets.load(folder, name), test_size=0.2, random_state=0)
    return train_test_split(split[0], split[2], test_size=0.2, random_state=0) if inner else split


def tuned_lightgbm(X, y, threads):
    from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping

    X, X_valid, y, y_valid = train_test_split(X, y, test_size=0.1, random_state=0)
    model = (LGBMClassifier if y.nunique() == 2 else LGBMRegressor)(
        n_estimators=10_000, num_leaves=127, learning_rate=0.05, n_jobs=threads, verbose=-1
    )
    stopping = early_stopping(50, verbose=False)
    return model.fit(X, y, eval_set=[(X_valid, y_valid)], callbacks=[stopping])


def default_catboost(X, y, threads):
    from catboost import CatBoostClassifier, CatBoostRegressor

    model = (CatBoostClassifier if y.nunique() == 2 else CatBoostRegressor)(
        thread_count=threads, verbose=False, allow_writing_files=False
    )
    return model.fit(X, y, cat_features=list(X.select_dtypes("category")))


def fit(name, X, y, threads):
    if name == "lightgbm":
        return tuned_lightgbm(X, y, threads)
    if name == "catboost":
        return default_catboost(X, y, threads)
    estimator = mgbdt.MGBDTClassifier if y.nunique() == 2 else mgbdt.MGBDTRegressor
    return estimator(name, n_jobs=threads, random_state=0).fit(X, y)


def loss_of(model, X, y):
    if y.nunique() == 2:
        return log_loss(y, model.predict_proba(X))
    return root_mean_squared_error(y, model.predict(X))


def measure(name, split, threads):
    X, X_test, y, y_test = split
    fit(name, X[:2000], y[:2000], threads).predict(X[:2000])  # Loads what it needs.
    began = perf_counter()
    model = fit(name, X, y, threads)
    seconds = perf_counter() - began
    return np.array([loss_of(model, X_test, y_test), seconds, *time_calls(model, X_test)])


def time_calls(model, X):
    """The seconds for a batch, for one row of an array, and to explain some rows.

    LightGBM's one row goes straight to its `Booster`, with its categories already coded.
    """
    predict, row = getattr(model, "predict_proba", model.predict), X[:1].to_numpy()
    one, explain = partial(predict, row), getattr(model, "explain", None)
    if hasattr(model, "booster_"):
        codes = X[:1].apply(lambda x: x.cat.codes if x.dtype == "category" else x)
        one = partial(model.booster_.predict, codes.to_numpy(float), num_threads=1)
        explain = partial(model.predict, pred_contrib=True)
    calls = (partial(predict, X[:10_000]), 2), (one, 200), (partial(explain, X[:20]), 2)
    return [min(repeat(call, number=1, repeat=count)) for call, count in calls]


def beside_catboost(folder, table, presets):
    """The loss and the CPU seconds of a fit on one thread."""
    X, X_test, y, y_test = read_split(folder, table)
    for name in [*presets, "catboost"]:
        fit(name, X[:500], y[:500], 1)
        began = process_time()
        model = fit(name, X, y, 1)
        seconds = process_time() - began
        print(
            f"{table}, {name}: {loss_of(model, X_test, y_test):.4f} in {seconds:.0f} s", flush=True
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("presets", nargs="*", default=["trees"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    parser.add_argument("--inner", action="store_true")
    parser.add_argument("--catboost", action="store_true", help="compare with its default instead")
    options = parser.parse_args()
    if options.catboost:
        for table in options.tables:
            beside_catboost(options.folder, table, options.presets)
        return
    ratios = {preset: [] for preset in options.presets}
    for table in options.tables:
        split = read_split(options.folder, table, options.inner)
        theirs = measure("lightgbm", split, options.threads)
        print(f"{table}: LightGBM has a loss of {theirs[0]:.4g}, in {theirs[1]:.1f} s")
        for preset, found in ratios.items():
            found.append(measure(preset, split, options.threads) / theirs)
            print(f"  {preset:8}", RATIOS.format(*found[-1]), flush=True)
    for preset, found in ratios.items():
        means = np.exp(np.log(found).mean(axis=0))
        print(f"{preset}, geometric means:", RATIOS.format(*means))


if __name__ == "__main__":
    main()
