"""The autoencoder against scikit-learn: imputing, finding anomalies, and narrow codes.

OMP_NUM_THREADS=1 python -m benchmarks.autoencoder DATA_FOLDER [gaps anomalies codes] [--seed 0]

The peers' results are cached. Times are those of the processor, on one thread.

For missing values, a fifth of the cells in 1,500 rows are hidden, and `MGBDTImputer` is fitted to
what is left. The error is the RMSE in standard deviations, where a wrong category counts as 1. The
peer is `IterativeImputer` with 100 extra trees, which classify where a column holds categories, for
its default ten rounds.

For anomalies, each table has up to 2,500 rows and lacks one of its classes in training. Swapped
cells come from other rows. The peers get standardised numbers and indicators.

For codes, the figure is a geometric mean over the standardised numeric columns of 2,500 rows,
against PCA of the same width.
"""

import argparse
import sys
import warnings
from functools import partial
from time import process_time

import numpy as np
import pandas as pd
from scipy.stats import gmean, rankdata
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

import mgbdt
from benchmarks import datasets
from benchmarks.cache import cached
from benchmarks.representations import standardiser

GAP_ROWS, ROWS = 1500, 2500
HIDDEN = 0.2
PEER_ROUNDS = 10
GAP_TABLES = [
    *("abalone", "adult", "bank_marketing", "bike_sharing", "california_housing"),
    *("dry_bean", "letter", "phoneme", "protein", "wine_quality"),
]
CLASS_TABLES = [
    *("dry_bean", "letter", "optdigits", "phoneme"),
    *("satimage", "segment", "shuttle", "student_dropout"),
]


def sample(folder, name, n_rows, seed):
    X, y = datasets.load(folder, name)
    X = X.sample(min(len(X), n_rows), random_state=seed)
    return X.reset_index(drop=True), y[X.index].reset_index(drop=True)


def is_category(X):
    return (X.dtypes == "category").to_numpy()


def as_numbers(X):
    """Categories as their codes."""
    columns = (
        x.cat.codes.replace(-1, np.nan) if x.dtype == "category" else x for _, x in X.items()
    )
    return np.column_stack(list(columns)).astype(float)


def hide(X, how, random):
    """A fifth of the cells: anywhere, or more where a column that stays whole is higher."""
    chances = np.full(X.shape, HIDDEN)
    if how == "by another column":
        cause = random.choice(np.flatnonzero(~is_category(X) & X.notna().all() & (X.nunique() > 9)))
        chances *= 2 * rankdata(X.iloc[:, cause])[:, None] / len(X) * X.shape[1] / (X.shape[1] - 1)
        chances[:, cause] = 0
    return (random.random(X.shape) < chances) & X.notna().to_numpy()


class ExtraTrees(BaseEstimator):
    """As missForest: a classifier for a category's codes. Standardised numbers are never whole."""

    def fit(self, X, y):
        kind = ExtraTreesClassifier if (y == np.rint(y)).all() else ExtraTreesRegressor
        self.forest_ = kind(random_state=0).fit(X, y)
        return self

    def predict(self, X):
        return self.forest_.predict(X)


def fill_by_peer(X, rounds):
    numbers = as_numbers(X)
    centre = np.where(is_category(X), 0, np.nanmean(numbers, axis=0))
    spread = np.where(is_category(X), 1, np.nanstd(numbers, axis=0))
    imputer = IterativeImputer(ExtraTrees(), max_iter=rounds, random_state=0)
    return imputer.fit_transform((numbers - centre) / spread) * spread + centre


def fill_by_imputer(X):
    return as_numbers(mgbdt.MGBDTImputer(random_state=0, n_jobs=1).fit_transform(X))


def fill_by_autoencoder(X):
    return as_numbers(mgbdt.MGBDTAutoencoder(random_state=0, n_jobs=1).fit(X).impute(X))


def gap_error(fill, X, hidden):
    """The root mean squared error in standard deviations, where a wrong category counts as 1."""
    truth, began = as_numbers(X), process_time()
    filled = fill(X.mask(hidden))
    seconds = process_time() - began
    squares = np.where(is_category(X), filled != truth, (filled - truth) ** 2 / np.nanvar(truth, 0))
    return {"error": float(np.sqrt(squares[hidden].mean())), "seconds": seconds}


def gaps(folder, options):
    fill = fill_by_autoencoder if options.autoencoder else fill_by_imputer
    fill(pd.DataFrame(np.eye(40)[:, :3]).mask(np.eye(40, 3, -1) > 0))  # Load the kernels.
    for how in ("at random", "by another column"):
        rows = {}
        for name in options.tables or GAP_TABLES:
            X = sample(folder, name, GAP_ROWS, options.seed)[0]
            hidden = hide(X, how, np.random.default_rng(options.seed))
            compute = partial(gap_error, partial(fill_by_peer, rounds=options.rounds), X, hidden)
            peer = cached(f"gaps/{name} {how} {options.rounds} {options.seed}", compute)
            ours = gap_error(fill, X, hidden)
            rows[name] = ours | {f"{key} / peer's": ours[key] / peer[key] for key in ours}
            print(name, how, rows[name], file=sys.stderr)
        table = pd.DataFrame(rows).T
        print(f"Hidden {how}\n{table.round(3)}")
        print(f"{table.agg([gmean, 'max']).round(3)}\n", flush=True)


def swap_cells(X, random):
    """Each row with a fifth of its cells taken from other rows."""
    mixed = X.copy()
    is_chosen = random.random(X.shape).argsort(axis=1) < -(-X.shape[1] // 5)
    for name, chosen in zip(X, is_chosen.T, strict=True):
        donors = np.where(chosen, random.permutation(len(X)), np.arange(len(X)))
        mixed[name] = X[name].iloc[donors].array
    return mixed


def areas(score, ordinary, unusual):
    usual = score(ordinary)
    return {
        task: roc_auc_score([1] * len(usual) + [0] * len(X), np.concatenate([usual, score(X)]))
        for task, X in unusual.items()
    }


def peer_areas(train, ordinary, unusual):
    encoder = standardiser().fit(train)
    rows = encoder.transform(train)
    near = NearestNeighbors(n_neighbors=5).fit(rows)
    scorers = {
        "IsolationForest": IsolationForest(random_state=0).fit(rows).score_samples,
        "LOF": LocalOutlierFactor(novelty=True).fit(rows).score_samples,
        "5 neighbours": lambda X: -near.kneighbors(X)[0].mean(axis=1),
    }
    return {
        name: areas(lambda X, score=score: score(encoder.transform(X)), ordinary, unusual)
        for name, score in scorers.items()
    }


def anomalies(folder, options):
    """Each table leaves out one class at random, other than its commonest."""
    results, flagged = [], []
    for name in options.tables or CLASS_TABLES:
        X, y = sample(folder, name, ROWS, options.seed)
        random, counts = np.random.default_rng(options.seed), y.value_counts()
        others = counts[counts >= 40].index[1:]
        for label in random.permutation(others)[: options.classes]:
            train, ordinary = train_test_split(
                X[y != label], test_size=0.3, random_state=options.seed
            )
            unusual = {
                "swapped cells": swap_cells(ordinary, random),
                "held-out class": X[y == label],
            }
            compute = partial(peer_areas, train, ordinary, unusual)
            found = cached(f"outliers/{name} {label} {options.seed}", compute)
            model = mgbdt.MGBDTAutoencoder(random_state=0, n_jobs=1).fit(train)
            found["ours"] = areas(model.score_samples, ordinary, unusual)
            flagged.append(np.mean(model.predict(ordinary) < 0))
            results += [(t, name, k, area) for k, each in found.items() for t, area in each.items()]
    for task, rows in pd.DataFrame(results, columns=["task", "table", "by", "area"]).groupby(
        "task"
    ):
        table = rows.pivot_table("area", "table", "by")
        print(f"{task}: area under the ROC curve\n{table.round(3)}")
        print(f"{table.mean().round(3).to_dict()}\n")
    print(f"Ordinary new rows that are flagged at contamination=0.05: {np.mean(flagged):.3f}\n")


def codes(folder, options):
    """Standardised numeric columns, with codes of 2, 3 and 4 numbers in turn."""
    ratios = {}
    for at, name in enumerate(options.tables or GAP_TABLES):
        X, width = sample(folder, name, ROWS, options.seed)[0], 2 + at % 3
        X = X.select_dtypes("number")
        train, test = train_test_split(X, test_size=0.3, random_state=options.seed)
        encoder = standardiser().fit(train)
        train, test = encoder.transform(train), encoder.transform(test)
        ours = mgbdt.MGBDTAutoencoder(hidden=(width,), random_state=0, n_jobs=1)
        error, peer = (
            np.sqrt(np.mean((model.inverse_transform(model.transform(test)) - test) ** 2))
            for model in (ours.fit(train), PCA(width).fit(train))
        )
        ratios[f"{name}, {width} of {X.shape[1]}"] = error / peer
    print(f"Root mean squared error over PCA's\n{pd.Series(ratios).round(3)}")
    print(f"geometric mean {gmean(list(ratios.values())):.3f}\n")


CASES = {case.__name__: case for case in (gaps, anomalies, codes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--classes", type=int, default=1, help="to leave out in turn")
    parser.add_argument("--rounds", type=int, default=PEER_ROUNDS, help="of IterativeImputer")
    parser.add_argument("--autoencoder", action="store_true", help="fill with MGBDTAutoencoder")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for case in arguments.cases:
        CASES[case](arguments.folder, arguments)
