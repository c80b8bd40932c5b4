import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor

from mgbdt.censored.random_trees import RandomTrees
from mgbdt.convex import kernel_view
from mgbdt.runtime import Key

X, Y = make_friedman1(2000, noise=1, random_state=0)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_leaves_are_weighted_means_of_enough_rows(bootstrap):
    weights = 10.0 ** np.random.default_rng(0).uniform(-6, 6, len(Y))
    model = RandomTrees(5, 7, 0.5, bootstrap).grow(X, Y, weights, Key(0))
    view = kernel_view(model, X, Y, weights)
    np.testing.assert_allclose(view.K @ Y, model.predict(X)[:, 0], rtol=1e-5)
    assert np.bincount(view.table.leaves.ravel()).min() >= 7


def test_as_accurate_as_scikit_learns():
    ours = RandomTrees(60, 5, 0.5).grow(X[:1000], Y[:1000], np.ones(1000), Key(0))
    theirs = ExtraTreesRegressor(60, min_samples_leaf=5, max_features=0.5, random_state=0)
    error = np.std(theirs.fit(X[:1000], Y[:1000]).predict(X[1000:]) - Y[1000:])
    assert np.std(ours.predict(X[1000:])[:, 0] - Y[1000:]) == pytest.approx(error, rel=0.04)


def test_constant_columns_give_one_leaf():
    model = RandomTrees(2, 1, 1.0).grow(np.ones((9, 3)), np.arange(9.0), np.ones(9), Key(0))
    assert model.forest.n_leaves == 2
    assert model.predict([[0, 1, 2]]) == 4
