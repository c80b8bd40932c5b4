"""The measurements behind `benchmarks.backends`. Each is meant for a process of its own."""

import resource
import sys
import time
import warnings

import numpy as np
import psutil
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

import mgbdt
from benchmarks import datasets
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.specs import Growth

N_FOLDS = 10


def measured(work, barrier=None):
    """Time, the process's peak memory, and how much of that the work added."""
    before = psutil.Process().memory_info().rss
    if barrier:
        barrier.wait()
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return {"seconds": seconds, "peak MB": peak / 1e6, "added MB": (peak - before) / 1e6}


def fit_paper(split, backend, threads, hidden, epochs, barrier=None):
    X, X_test, y, y_test = split
    model = mgbdt.MGBDTClassifier(
        "paper", hidden=hidden, epochs=epochs, backend=backend, n_jobs=threads, random_state=0
    )
    # Importing a library and loading compiled kernels are not part of the time.
    clone(model).set_params(hidden=(2, 2), epochs=1).fit(X[:500], y[:500])
    result = measured(lambda: model.fit(X, y), barrier)
    return result | {"loss": model.history_["train"][-1], "accuracy": model.score(X_test, y_test)}


def yeast(folder, backend, threads, epochs=None, fold=0):
    X, y = datasets.load(folder, "yeast")
    warnings.filterwarnings("ignore", "The least populated class")
    train, test = list(StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(X, y))[fold]
    split = X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test]
    return fit_paper(split, backend, threads, (16, 16), epochs)


def yeast_accuracy(folder, backend, threads, epochs, n_folds):
    folds = [yeast(folder, backend, threads, epochs, fold) for fold in range(n_folds)]
    return {name: np.mean([fold[name] for fold in folds]) for name in ("loss", "accuracy")}


def adult(folder, backend, threads, width, epochs, barrier=None):
    return fit_paper(datasets.adult(folder), backend, threads, (width, width), epochs, barrier)


def many_rows(backend, threads, n_rows, epochs):
    X = np.random.default_rng(0).standard_normal((n_rows + 2000, 32), np.float32)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] > 0
    return fit_paper((X[2000:], X[:2000], y[2000:], y[:2000]), backend, threads, (16, 16), epochs)


def mixtures(n_rows, width):
    """Training and held-out rows: random mixtures of 8 non-linear functions, plus 10% noise."""
    random = np.random.default_rng(0)
    X = random.standard_normal((2 * n_rows, width), np.float32)
    x = X.T
    functions = np.column_stack(
        [
            np.sin(2 * x[0]),
            x[1] * x[2],
            np.abs(x[3]),
            np.tanh(x[4] + x[5]),
            x[6] ** 2,
            np.maximum(x[7], x[8]),
            (x[9] > 0) * x[10],
            np.cos(x[11] - x[12]),
        ]
    )
    Y = (functions - functions.mean(0)) / functions.std(0) @ random.normal(size=(8, width))
    Y = (Y / Y.std(0) + 0.1 * random.normal(size=Y.shape)).astype(np.float32)
    return X[:n_rows], X[n_rows:], Y[:n_rows], Y[n_rows:]


def vector_leaves(backend, threads, n_rows, width, rounds, goal=None):
    """With a `goal`, time the fewest rounds that reach that held-out error."""
    X, X_test, Y, Y_test = mixtures(n_rows, width)
    growth = Growth(backend=backend, outputs_per_tree="all")

    def grow(rounds, count=n_rows):
        booster = Booster(growth, width, width)
        with thread_budget(threads):
            booster.grow(X[:count], Y[:count], Rows(count), None, Key(0), rounds)
        return booster.forest

    def errors(forest):
        scores = np.zeros_like(Y_test)
        for index, reached in enumerate(forest.apply(X_test).T):
            scores += forest.tree(index).values[reached]
            yield float(np.mean((scores - Y_test) ** 2))

    def timed(rounds):
        grown = []
        result = measured(lambda: grown.append(grow(rounds)))
        return result | {"loss": list(errors(grown[0]))[-1], "rounds": rounds}

    grow(1, 100)
    if goal is None:
        return timed(rounds)
    limit = 4 * rounds
    first = next((at for at, error in enumerate(errors(grow(limit)), 1) if error <= goal), limit)
    # A shorter run draws other sketches than the start of a longer one, so it may need more.
    for count in range(first, limit + 1):
        if (result := timed(count))["loss"] <= goal:
            break
    return result
