"""NumPy answers a new process's first small calls, with the very bits that kernels would give."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mgbdt.data.lookups import Axis, Lookup, Lookups, cell_keys
from mgbdt.runtime import jit
from mgbdt.runtime.linalg import multiply
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt_plugins.layers.dense import kernels
from mgbdt_plugins.layers.dense.curves import Curves
from mgbdt_plugins.layers.dense.kernels import predict
from tests.engines import engine

AWKWARD = [-np.inf, -3e38, -2, -0.0, 0, 1e-42, 1, 2, 2.5, 3e38, np.inf, np.nan]


def assert_same_bits(function):
    found = []
    for name in ("numpy", "kernels"):
        with engine(name):
            result = function()
        assert result.dtype == np.float32
        found.append(np.where(np.isnan(result), np.float32("nan"), result).view(np.uint32))
    assert_array_equal(*found)


def table(random, n_rows, n_columns):
    awkward = random.choice(AWKWARD, (n_rows, n_columns))
    plain = random.normal(size=awkward.shape).round(1)
    return np.where(random.random(plain.shape) < 0.3, awkward, plain).astype(np.float32)


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 40, 33), (3, 600, 17)])
@pytest.mark.parametrize("size", [1, 1e-20, 1e19])
def test_products(shape, size):
    random = np.random.default_rng(0)
    left, right = (size * random.normal(size=shape[at : at + 2]) for at in (0, 1))
    assert_same_bits(lambda: multiply(left, right))


def test_a_product_is_not_rounded_twice():
    # The second term falls short of half a float32 step by less than float64 can add.
    starts = [[sign * (1 + steps * 2.0**-23), 1 + 2.0**-23] for sign in (1, -1) for steps in (1, 2)]
    half = 2.0**-24 * (1 - 2.0**-23)
    assert_same_bits(lambda: multiply(np.array(starts), np.array([[1, 1], [half, -half]])))


@pytest.mark.parametrize("activation", [kernels.NONE, kernels.SMOOTH, kernels.RELU])
def test_dense_blocks(activation):
    random = np.random.default_rng(1)
    features = np.pad(table(random, 60, 3), [(0, 0), (0, 1)], constant_values=1)
    weights = [random.normal(size=shape).astype(np.float32) for shape in [(4, 35), (36, 3)]]
    assert_same_bits(lambda: predict(features, [(each, activation) for each in weights]))


def test_curves():
    random = np.random.default_rng(2)
    curves, new = Curves.fit(table(random, 200, 5), waves=2), table(random, 200, 5)
    assert_same_bits(lambda: curves.apply(new))


def test_lookups():
    random = np.random.default_rng(3)
    known, new = table(random, 300, 4), table(random, 200, 4)
    axes = (
        Axis.of_values(known, (0,)),
        Axis.of_values(known, (1, 2)),
        Axis((3,), np.float32([-1, 0, 2]), is_exact=False),
        Axis((3,), np.float32([])),
    )
    trees = []
    for places in [(0,), (1,), (2, 0), (3, 2)]:
        own = [axes[at] for at in places]
        keys = np.unique(cell_keys(own, [axis.codes(known) for axis in own]))[1:]
        trees.append(Lookup(places, keys, random.random((len(keys) + 1, 2), np.float32)))
    assert_same_bits(lambda: Lookups(axes, tuple(trees)).apply(new))


def test_kernels_take_over_for_many_rows_after_much_work_or_once_the_compiler_runs(monkeypatch):
    monkeypatch.setattr(jit, "stand_in_rows", 3)
    answer = with_stand_in(lambda rows: "numpy")(lambda rows: "kernel")
    assert [answer("x" * n) for n in (257, 2, 1, 1)] == ["kernel", "numpy", "numpy", "kernel"]
    jit.stand_in_rows = 3
    assert jit.kernel(lambda: 1)() == 1
    assert answer("x") == "kernel"
