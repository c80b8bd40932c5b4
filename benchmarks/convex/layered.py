"""Whether joining the two methods helps. Usage: DATA_FOLDER.

Each figure is a ratio of test RMSE on one split. "general" corrects the leaves on the training
rows, and is refused where the trees have no weight.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.convex import priors, semi_supervised
from benchmarks.convex.censored_data import censored_set
from mgbdt import CensoredRegressor, MGBDTRegressor, regularize
from mgbdt.leaves.table import IdleTreesError

SETS = ("concrete", "airfoil", "abalone")


def corrections(folder, name):
    """Test RMSE after Δz on the training rows, over that before. NaN if it is refused."""
    X, X_test, y, y_test = priors.split(folder, name, seed=0)

    def ratio(preset):
        model = MGBDTRegressor(preset, random_state=0).fit(X, y)
        try:
            return priors.ratio(regularize(model, X, y), model, X_test, y_test)
        except IdleTreesError:
            return np.nan

    return {f"Δz on {preset}": ratio(preset) for preset in ("paper", "residual", "auto")}


def censored(folder, name):
    """RMSE with a multi-layered ensemble over that with the default, on one fold."""
    data = censored_set(folder, name)
    train, test = next(data.folds(seed=0))

    def error(ensemble):
        model = CensoredRegressor(ensemble, random_state=0).fit(data.X.iloc[train], data.y[train])
        return np.sqrt(np.mean((model.predict(data.X.iloc[test]) - data.truth[test]) ** 2))

    default = error(None)
    return {
        f"censored on {preset}": error(MGBDTRegressor(preset)) / default
        for preset in ("residual", "fast")
    }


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
    for part in (corrections, censored, unlabelled):
        names = (*SETS, "swiss_roll") if part is unlabelled else SETS
        print(pd.DataFrame({name: part(folder, name) for name in names}).round(3), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
