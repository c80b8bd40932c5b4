"""Whether joining the two methods helps. Usage: DATA_FOLDER."""

import sys

import numpy as np
import pandas as pd

from benchmarks.convex import priors, semi_supervised
from benchmarks.convex.censored_data import censored_set
from mgbdt import CensoredRegressor, MGBDTRegressor, regularize

SETS = ("concrete", "airfoil", "abalone")


def corrections(folder, name):
    """Test RMSE after Δz on the training rows, over that before."""
    X, X_test, y, y_test = priors.split(folder, name, seed=0)
    models = {
        preset: MGBDTRegressor(preset, random_state=0).fit(X, y)
        for preset in ("paper", "residual", "fast")
    }
    return {
        f"Δz on {preset}": priors.ratio(regularize(model, X, y), model, X_test, y_test)
        for preset, model in models.items()
    }


def censored(folder, name):
    """RMSE with a multi-layered ensemble over that with the default, on one fold."""
    data = censored_set(folder, name)
    train, test = next(data.folds(seed=0))

    def error(ensemble):
        model = CensoredRegressor(ensemble, random_state=0).fit(data.X.iloc[train], data.y[train])
        return np.sqrt(np.mean((model.predict(data.X.iloc[test]) - data.truth[test]) ** 2))

    return {"censored, residual over default": error(MGBDTRegressor("residual")) / error(None)}


def unlabelled(folder, name):
    """RMSE over the supervised multi-layered model's, with 5% of the labels."""
    X, y = semi_supervised.table(folder, name, seed=0)
    return {
        f"graph on the {space}": semi_supervised.ratio(
            X, y, 0.05, 0, ensemble=MGBDTRegressor("residual"), space=space
        )[0]
        for space in ("features", "representation")
    }


def main(folder):
    parts = (corrections, censored, unlabelled)
    found = {name: {k: v for part in parts for k, v in part(folder, name).items()} for name in SETS}
    found["swiss_roll"] = unlabelled(folder, "swiss_roll")
    print(pd.DataFrame(found).round(3))


if __name__ == "__main__":
    main(sys.argv[1])
