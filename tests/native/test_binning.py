import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mgbdt.runtime import Rows
from mgbdt.runtime.jit import read_only
from mgbdt_backends.native.binning import LANES, bin_inputs
from mgbdt_backends.native.edges import find_edges


def codes_and_edges(X, max_bins):
    X, rows = read_only(X), Rows(len(X))
    binned = bin_inputs(X, find_edges(X, rows, max_bins))
    groups, lanes = divmod(binned.places, LANES)
    return (binned.codes[groups] >> 8 * lanes[:, None] & 255).T, binned.edges


@pytest.mark.parametrize("seed", range(10))
def test_codes_count_the_edges_below(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(700, 11)).round(seed % 4).astype(np.float32)
    X.flat[random.integers(X.size, size=90)] = random.choice([np.nan, np.inf, -np.inf, 1e-42], 90)
    max_bins = int(random.choice([2, 16, 255]))
    codes, edges = codes_and_edges(X, max_bins)
    assert_array_equal(codes, np.where(np.isnan(X), 0, 1 + (edges < X[..., None]).sum(axis=2)))
    assert codes.max() <= max_bins


def test_few_distinct_values_each_get_a_bin_even_one_float_apart():
    values = np.float32([-np.inf, -3e38, 0, 1e-45, 1, np.nextafter(np.float32(1), 2), 3e38, np.inf])
    assert_array_equal(codes_and_edges(values[:, None], 8)[0][:, 0], np.arange(1, 9))


@pytest.mark.parametrize("common", [-1, 0.5, 2])
def test_a_common_value_leaves_the_bins_to_the_others(common):
    column = np.append(np.linspace(0, 1, 1000), np.full(7000, common))
    counts = np.bincount(codes_and_edges(column[:, None], 32)[0][:1000, 0])
    assert counts.max() <= 1000 / 32 * 2.2
    assert np.count_nonzero(counts) >= 30
