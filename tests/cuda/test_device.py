"""The GPU's predictions and noise have the CPU's bits."""

import gc
import weakref

import numpy as np
import pytest

from mgbdt.errors import DataError
from mgbdt.forest import Forest, Tree
from mgbdt.runtime import HOST, Key

pytestmark = pytest.mark.cuda

EDGE_CASES = np.array([-np.inf, -1, -1e-45, -0.0, 0, 1e-45, 3e-45, 0.5, 1, np.inf], np.float32)


def random_tree(rng, n_inputs, first_output, width, scale):
    """Any shape, including single leaves and splits that share a child."""
    n_splits = rng.choice([0, 1, 7, 40])
    children = np.empty((n_splits, 2), int)
    for split in range(n_splits):
        later = np.arange(split + 1, min(split + 4, n_splits))
        children[split] = rng.choice([*later, ~rng.integers(n_splits + 1)], 2)
    return Tree(
        rng.integers(n_inputs, size=n_splits),
        rng.choice(EDGE_CASES, n_splits),
        rng.random(n_splits) < 0.5,
        children,
        scale * rng.normal(size=(n_splits + 1, width)),
        first_output,
    )


def random_forest(rng, n_trees, n_inputs, n_outputs, widest, scale=1.0):
    widths = rng.integers(1, widest + 1, n_trees)
    trees = [
        random_tree(rng, n_inputs, rng.integers(n_outputs - width + 1), width, scale)
        for width in widths
    ]
    return Forest.from_trees(trees, n_inputs, np.zeros(n_outputs))


@pytest.mark.parametrize("scale", [1.0, 1e-41])
@pytest.mark.parametrize("n_inputs", [3, 256, 257])
@pytest.mark.parametrize(
    ("n_trees", "n_outputs", "widest"),
    [(0, 2, 1), (1, 40, 30), (150, 1, 1), (150, 11, 1), (150, 9, 9), (20, 70, 70)],
)
def test_predictions(device, n_trees, n_outputs, widest, n_inputs, scale):
    rng = np.random.default_rng([n_trees, n_outputs, n_inputs])
    forest = random_forest(rng, n_trees, n_inputs, n_outputs, widest, scale)
    for n_rows in (0, 1, 75):
        inputs = rng.choice(np.append(EDGE_CASES, np.float32("nan")), (n_rows, n_inputs))
        expected = (scale * rng.normal(size=(n_rows, n_outputs))).astype(np.float32)
        outputs = device.put(expected)
        device.accumulate(forest, device.put(inputs), outputs)
        HOST.accumulate(forest, inputs, expected)
        np.testing.assert_array_equal(outputs.get(), expected)


def test_arrays_that_dont_fit_the_forest_are_refused(device, cupy):
    forest = random_forest(np.random.default_rng(0), 2, 3, 2, 1)
    inputs, outputs = cupy.zeros((5, 3), np.float32), cupy.zeros((5, 2), np.float32)
    with pytest.raises(DataError, match="3 columns"):
        device.accumulate(forest, inputs[:, :2], outputs)
    for wrong in (outputs[:4], outputs.astype(np.float64), cupy.zeros((2, 5), np.float32).T):
        with pytest.raises(ValueError, match="outputs must"):
            device.accumulate(forest, inputs, wrong)


def test_a_forests_copy_is_freed_with_it(device, cupy):
    forest = random_forest(np.random.default_rng(0), 2, 3, 2, 1)
    device.accumulate(forest, cupy.zeros((5, 3), np.float32), cupy.zeros((5, 2), np.float32))
    copy = weakref.ref(device._predictors[forest])
    del forest
    gc.collect()
    assert copy() is None


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (301, 5), (40, 128)])
def test_noise(device, shape):
    key = Key(3).child("noise")
    np.testing.assert_array_equal(device.normal(key, 11, shape).get(), HOST.normal(key, 11, shape))


def test_put_leaves_a_device_array_alone(device):
    array = device.put(np.ones(3, np.float32))
    assert device.put(array) is array
