import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mgbdt.errors import DataError
from mgbdt.forest import Forest, Tree
from tests import naive
from tests.engines import ENGINES, engine

STUMP = Tree([0], [0.5], [True], [[~0, ~1]], [[1.0], [2.0]])


@pytest.fixture(autouse=True, params=ENGINES)
def each_engine(request):
    with engine(request.param):
        yield


def random_case(seed):
    random = np.random.default_rng(seed)
    n_inputs, n_outputs = random.integers(1, 7), random.choice([1, 3, 19])
    trees = [naive.random_tree(random, n_inputs, n_outputs, random.integers(10)) for _ in range(12)]
    values = [-np.inf, -2, -1, -0.0, 0, 1e-42, 2e-42, 1, 1.5, 2, np.inf] + [np.nan] * (seed % 2)
    X = random.choice(values, (random.choice([1, 5, 64, 150]), n_inputs)).astype(np.float32)
    return Forest.from_trees(trees, int(n_inputs), random.normal(size=n_outputs)), X


@pytest.mark.parametrize("seed", range(40))
def test_predictions_and_leaves_equal_a_naive_walk(seed):
    forest, X = random_case(seed)
    assert_array_equal(forest.predict(X), naive.predict(forest, X))
    leaves = [[naive.leaf_of(forest.tree(t), row) for t in range(forest.n_trees)] for row in X]
    assert_array_equal(forest.apply(X), leaves)


@pytest.mark.parametrize("seed", range(6))
def test_each_output_is_scaled_by_its_own_factor(seed):
    forest, X = random_case(seed)
    factors = 2.0 ** np.arange(forest.n_outputs)
    assert_array_equal(forest.scaled(factors).predict(X), forest.predict(X) * factors)


def test_threads_and_neighbouring_rows_change_no_bit():
    forest, X = random_case(3)
    many = np.resize(X, (30_000, X.shape[1]))
    together = forest.predict(many, n_jobs=3)
    assert_array_equal(together, forest.predict(many, n_jobs=1))
    assert_array_equal(together[-1:], forest.predict(many[-1:]))


def test_a_tree_thousands_deep_takes_room_only_for_its_splits():
    depth = 3000
    children = [[~split, split + 1] for split in range(depth - 1)] + [[~(depth - 1), ~depth]]
    values = np.arange(depth + 1.0)[:, None]
    chain = Tree([0] * depth, np.arange(depth), [False] * depth, children, values)
    forest = Forest.from_trees([chain], 1, [0])
    X = np.array([[0], [17], [2999], [5000], [np.nan]] * 3)
    assert_array_equal(forest.predict(X)[:5, 0], [0, 17, 2999, 3000, 3000])
    assert len(pickle.dumps(forest)) < 30 * depth


def test_splits_may_share_a_leaf():
    only_two = Tree([0, 0], [1.5, 2.5], [False, False], [[~0, 1], [~1, ~0]], [[0.0], [1.0]])
    X = np.tile([[1], [2], [3], [np.nan]], (4, 1))
    assert_array_equal(Forest.from_trees([only_two], 1, [0]).predict(X)[:4, 0], [0, 1, 0, 0])


def test_joined_forests_predict_the_sum():
    forest, X = random_case(2)
    other = forest.with_values(-3 * forest.values)
    joined = Forest.concatenate([forest, other])
    assert_allclose(joined.predict(X), forest.predict(X) + other.predict(X), atol=1e-4)


def test_a_forest_without_trees_predicts_its_base():
    assert_array_equal(Forest.from_trees([], 2, [1, 2]).predict(np.ones((9, 2))), [[1, 2]] * 9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"feature": [1]}, "column"),
        ({"feature": [-1]}, "column"),
        ({"threshold": [np.nan]}, "NaN"),
        ({"children": [[0, ~1]]}, "child"),
        ({"children": [[1, ~1]]}, "child"),
        ({"children": [[~0, ~2]]}, "child"),
        ({"first_output": [1]}, "outputs"),
        ({"width": [0]}, "outputs"),
        ({"values": [1.0]}, "number of values"),
        ({"values": [1.0, np.inf]}, "finite"),
        ({"split_offsets": [0, 2]}, "offsets"),
        ({"leaf_offsets": [0, 0]}, "offsets"),
        ({"missing_left": []}, "shape"),
        ({"n_inputs": 1.5}, "n_inputs"),
    ],
)
def test_a_bad_index_is_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        replace(Forest.from_trees([STUMP], 1, [0]), **change)


def test_a_forest_cannot_be_changed_behind_its_checks():
    forest = pickle.loads(pickle.dumps(Forest.from_trees([STUMP], 1, [0])))
    with pytest.raises(ValueError, match="read-only"):
        forest.feature[0] = 9
    with pytest.raises(DataError, match="1 columns"):
        forest.predict(np.ones((3, 2)))
