"""Intervals and quantiles of a default fit, against CatBoost's MultiQuantile.

python -m benchmarks.intervals DATA_FOLDER [--seed 0]

It uses the test rows of the suite's regression sets. Pinball loss is at the levels 0.1, 0.5 and
0.9. Added time is CPU time on one thread, over that of the rest of the same fit. The quantile
forest's settings were chosen on another split seed.
"""

import argparse
import time
from unittest.mock import patch

import numpy as np

from benchmarks import datasets
from benchmarks.cache import cached
from benchmarks.suite import ours, protocol
from benchmarks.suite.peers import as_text
from mgbdt.estimators import fitting

LEVELS = np.array([0.1, 0.5, 0.9])


def pinball(y, quantiles):
    errors = np.asarray(y)[:, None] - quantiles
    return float(np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean())


def catboost(split):
    import catboost

    loss = "MultiQuantile:alpha=" + ",".join(map(str, LEVELS))
    model = catboost.CatBoostRegressor(
        loss_function=loss, thread_count=1, verbose=False, allow_writing_files=False
    )
    X, names = as_text(split.X_train)
    model.fit(X, split.y_train, cat_features=names)
    return pinball(split.y_test, model.predict(as_text(split.X_test)[0]))


def timed_fit(split):
    """The model, and the time that its residuals took over that of the rest of the fit."""
    spent, fit_residuals = [], fitting.fit_residuals

    def timed(*args):
        began = time.process_time()
        found = fit_residuals(*args)
        spent.append(time.process_time() - began)
        return found

    with patch.object(fitting, "fit_residuals", timed):
        began = time.process_time()
        model = ours.estimator(split, 1).fit(split.X_train, split.y_train)
    return model, sum(spent) / (time.process_time() - began - sum(spent))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seed", type=int, default=0)
    options, ratios = parser.parse_args(), []
    index = datasets.index(options.folder)
    print("| set | 80% intervals cover | by third of the predictions | pinball | added time |")
    for name in protocol.names(options.folder, "suite"):
        if index[name]["task"] != "regression":
            continue
        split = protocol.split(options.folder, name, options.seed)
        if not ratios:  # Load the kernels.
            ours.estimator(split, 1).fit(split.X_train[:300], split.y_train[:300])
        (model, cost), y = timed_fit(split), split.y_test.to_numpy()
        quantiles = model.predict_quantiles(split.X_test, LEVELS)
        inside = (quantiles[:, 0] <= y) & (y <= quantiles[:, 2])
        thirds = np.array_split(inside[np.argsort(model.predict(split.X_test))], 3)
        peer = cached(f"multiquantile-{name}-{options.seed}", lambda split=split: catboost(split))
        ratios.append(pinball(y, quantiles) / peer)
        by_third = ", ".join(f"{each.mean():.0%}" for each in thirds)
        print(f"| {name} | {inside.mean():.1%} | {by_third} | {ratios[-1]:.3f} | {cost:.1%} |")
    print(f"Geometric mean of pinball loss over CatBoost's: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    main()
