import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def numbers():
    """Rows with ties, zeros and gaps in two columns, and a target whose mean is far from zero."""
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 5))
    X[:, 1:3] = X[:, 1:3].round(1)
    X[random.random(400) < 0.3, 3] = 0
    y = 10 + X[:, 0] * X[:, 1] + X[:, 2] + 2 * (X[:, 3] == 0) + X[:, 3]
    gaps = random.random((400, 2)) < 0.15
    X[:, :2][gaps] = np.nan
    return X, y + 2 * gaps[:, 0]


@pytest.fixture
def frame():
    """Categories of text and of numbers, neither of them sorted, between numeric columns."""
    random = np.random.default_rng(0)
    towns = [f"town {number}" for number in random.permutation(40)]
    X = pd.DataFrame(
        {
            "floor area": random.normal(size=1500),
            "town": pd.Categorical(random.choice([*towns, None], 1500), towns),
            "age": random.normal(size=1500),
            "band": pd.Categorical(random.choice([90, 5, 7], 1500), [90, 5, 7]),
        }
    )
    effects = random.normal(size=41)[X["town"].cat.codes]
    return X, (X["floor area"] - X["age"] + 2 * effects + 2 * (X["band"] == 7)).to_numpy()


@pytest.fixture
def disguises(frame):
    """The same table with its columns in another order, and with other category codes."""
    X = frame[0]
    recoded = {
        name: X[name].cat.set_categories(sorted(X[name].cat.categories)) for name in X.columns[1::2]
    }
    return X, X[X.columns[::-1]], X.assign(**recoded)


@pytest.fixture
def odd_codes():
    """Rows whose column 1 holds every code, and numbers that are not codes."""
    codes = [*range(45), -5, -1, -0.5, -0.0, 0.5, 2.9, 1e9, np.nan, np.inf, -np.inf]
    return np.array([[0.3, code, -0.2, band] for code in codes for band in (0, 1, 2, np.nan)])


@pytest.fixture
def refit_leaves():
    """Predictions from leaves worked out afresh, as an `Ensemble` says that they were made."""

    def refit(ensemble, X, y):
        forest = ensemble.forest
        leaves, scores = forest.apply(ensemble.read(X)).T, np.full(len(y), float(forest.base[0]))
        draws = ensemble.bootstrap_counts() if ensemble.bootstrap_counts else np.ones(leaves.shape)
        for reached, counts in zip(leaves, draws, strict=True):
            totals = np.bincount(reached, counts)[reached]
            if ensemble.kind == "averaged":
                scores += np.bincount(reached, counts * y)[reached] / totals / forest.n_trees
            else:
                sums = np.bincount(reached, y - scores)[reached]
                scores += ensemble.learning_rate * sums / (totals + ensemble.l2)
        return scores

    return refit
