"""The peers of `benchmarks.related`, whose results it reads from the cache.

    python -m benchmarks.related_peers DATA_FOLDER

This needs featuretools, mlforecast, catboost and lightgbm, but not mgbdt. featuretools needs pandas
2, so give it an environment of its own. Times are CPU seconds on one thread.
"""

import sys
import warnings
from functools import partial
from time import process_time

import pandas as pd

from benchmarks.cache import cached
from benchmarks.related_data import (
    FEATURETOOLS_TASKS,
    FORECASTS,
    loss,
    read,
    read_task,
    rmse,
    tasks,
)


def by_featuretools(folder, task):
    """Deep feature synthesis with its default primitives and each row's cutoff; then CatBoost."""
    import featuretools
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, y, train, tables = read_task(folder, task)
    began, (key,) = process_time(), {each["on"] for each in task["related"].values()}
    keys = pd.concat([each[[key]] for each in (X, *tables.values())]).drop_duplicates()
    entities = featuretools.EntitySet().add_dataframe(keys.reset_index(drop=True), "keys", key)
    for name, table in tables.items():
        entities.add_dataframe(table, name, f"{name}_id", make_index=True, time_index="time")
        entities.add_relationship("keys", key, name, key)
    cutoffs = X[[key, "time"]].drop_duplicates()
    made, _ = featuretools.dfs(
        entityset=entities,
        target_dataframe_name="keys",
        cutoff_time=cutoffs,
        include_cutoff_time=False,
        cutoff_time_in_index=True,
    )
    X = X.join(made, on=[key, "time"]).drop(columns=key).astype({"time": "int64"})
    words = list(X.select_dtypes(["object", "category", "string"]))
    X = X.astype({name: str if name in words else float for name in X})
    kind = CatBoostClassifier if task["classes"] else CatBoostRegressor
    model = kind(cat_features=words, thread_count=1, verbose=0, allow_writing_files=False)
    found = loss(model.fit(X[train], y[train]), X[~train], y[~train])
    return {"loss": found, "seconds": process_time() - began}


def by_mlforecast(folder, name):
    """The better of LightGBM on levels and on changes, and the best seasonal naive forecast.

    Each test row is forecast from all that was known then. mlforecast needs a regular grid, so the
    steps that the table lacks carry the last value on, and are left out of training and testing.
    """
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import (
        ExpandingMean,
        ExponentiallyWeightedMean,
        RollingMean,
        SeasonalRollingMean,
    )

    keys, step, ahead, seasons = FORECASTS[name]
    table = read(folder, f"time/{name}.csv.gz")
    table["series"] = table.groupby(keys).ngroup() if keys else 0
    steps = pd.date_range(table.date.min(), table.date.max(), freq=step, name="date")
    wide = table.pivot(index="date", columns="series", values="target").reindex(steps)
    grid = wide.ffill().unstack().dropna().rename("y").reset_index()
    means = [RollingMean(size, 1) for size in (4, *seasons, 4 * seasons[-1])]
    means += [ExpandingMean(), ExponentiallyWeightedMean(0.3)]
    transforms = {ahead: means}
    for season in seasons:
        transforms.setdefault(season, []).append(SeasonalRollingMean(season, 4, 1))
    lags = sorted({ahead, ahead + 1, ahead + 2, *seasons, *(2 * each for each in seasons)})
    calendar = ["hour", "dayofweek", "month", "year"]
    forecaster = MLForecast([], step, lags=lags, lag_transforms=transforms, date_features=calendar)
    made = forecaster.preprocess(grid, "series", "date", "y", dropna=False).drop(columns="y")
    X = table.merge(made, on=["series", "date"], how="left")
    y, train = X.pop("target"), X.pop("split") == "train"
    latest = X[f"lag{ahead}"].fillna(y[train].mean())

    naive, places = [], pd.MultiIndex.from_frame(X[["series", "date"]])
    for season in seasons:
        phases = wide.groupby(pd.RangeIndex(len(wide)) % season).ffill().shift(season)
        guess = pd.Series(phases.unstack().reindex(places).to_numpy()).fillna(latest)
        naive.append(rmse(y[~train], guess[~train]))
    X = X.drop(columns="date").astype(dict.fromkeys(X.select_dtypes("object"), "category"))
    losses = []
    for base in (0 * latest, latest):
        model = LGBMRegressor(n_jobs=1, verbose=-1).fit(X[train], (y - base)[train])
        losses.append(rmse(y[~train], base[~train] + model.predict(X[~train])))
    return {"mlforecast": min(losses), "naive": min(naive)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = sys.argv[1]
    for name in FORECASTS:
        print(name, cached(f"mlforecast_{name}", partial(by_mlforecast, folder, name)), flush=True)
    for name in FEATURETOOLS_TASKS:
        run = partial(by_featuretools, folder, tasks(folder)[name])
        print(name, cached(f"featuretools_{name}", run), flush=True)
