"""CPU times on one thread. Usage: DATA_FOLDER (solve | support | unlabelled | solvers).

Run it with OMP_NUM_THREADS=1. For support, ours is a second fit, as the first loads the compiled
kernels.
"""

import resource
import sys
from time import process_time

import numpy as np
from sklearn.datasets import make_friedman1, make_swiss_roll
from sklearn.ensemble import ExtraTreesRegressor

from mgbdt.censored import CensoredRegressor, from_survival
from mgbdt.convex import regularize
from mgbdt.semi_supervised import SemiSupervisedRegressor


def timed(name, work):
    start = process_time()
    result = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: {process_time() - start:.2f} s, peak {peak:.2f} GiB", flush=True)
    return result


def censored_table(n_rows):
    """About 40% of the rows are censored."""
    X, truth = make_friedman1(n_rows, noise=1, random_state=0)
    limit = np.random.default_rng(0).permutation(truth) + 1.8
    return X, from_survival(np.minimum(truth, limit), truth <= limit)


def trees(X, y):
    exact = y[:, 0] == y[:, 1]
    return ExtraTreesRegressor(50, min_samples_leaf=10, random_state=0).fit(X[exact], y[exact, 0])


def solve(folder):
    X, y = censored_table(100_000)
    regularize(trees(X[:100], y[:100]), X[:100], y[:100], "censored")  # Loads compiled code.
    model = timed("growing 50 trees", lambda: trees(X, y))
    for name in ("censored", "tobit"):
        timed(name, lambda name=name: regularize(model, X, y, name, "native", n_jobs=1))


def solvers(folder):
    X, y = censored_table(1000)
    model = trees(X, y)
    regularize(model, X[:20], y[:20], "censored", "scs")  # Imports cvxpy.
    for name in ("native", "scs", "osqp", "clarabel", "ecos"):
        timed(name, lambda name=name: regularize(model, X, y, "censored", name, n_jobs=1))


def support(folder):
    from benchmarks.convex.censored_data import censored_set
    from benchmarks.convex.survival_peers import matrix, survival_forest

    data = censored_set(folder, "support")
    # A first fit loads the compiled code, some of which a small table never reaches.
    model = CensoredRegressor(n_jobs=1, random_state=0).fit(data.X, data.y)
    timed("CensoredRegressor", lambda: model.fit(data.X, data.y))
    X, peer = matrix(data, slice(None)), survival_forest(data, random_state=0)
    timed("RandomSurvivalForest", lambda: peer.fit(X, data.y))


def unlabelled(folder):
    X, angle = make_swiss_roll(100_000, noise=0.05, random_state=0)
    y = np.where(np.arange(len(X)) < 2000, angle, np.nan)
    model = timed(
        "100,000 rows", lambda: SemiSupervisedRegressor(n_jobs=1, random_state=0).fit(X, y)
    )
    print("The graph was used:", model.used_unlabelled_)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (solve, support, unlabelled, solvers)}
    parts[sys.argv[2]](sys.argv[1])
