"""The GPU grows the native engine's trees, bit for bit."""

import os

import numpy as np
import pytest

from mgbdt.runtime import Key, Rows, parallel_map, thread_budget
from mgbdt.specs import BackendSpec, Growth
from mgbdt_backends.cuda import workspace
from mgbdt_backends.cuda.source import STRIP_ROWS

pytestmark = pytest.mark.cuda

TINIEST = np.float32(1e-45)
COLUMNS = (
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.random(n) < 0.1,
    lambda rng, n: rng.integers(0, 7, n),
    lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
    lambda rng, n: rng.choice([-np.inf, -0.0, 0.0, 1, np.inf, np.nan, -np.nan], n),
    lambda rng, n: rng.integers(-3, 4, n) * TINIEST,
    lambda rng, n: np.where(rng.random(n) < 0.8, 0, rng.lognormal(0, 9, n)),
    lambda rng, n: np.full(n, rng.choice([2.0, np.nan])),
)


def problem(rng, n_rows, n_columns, n_outputs):
    kinds = rng.integers(len(COLUMNS), size=n_columns)
    inputs = np.column_stack([COLUMNS[kind](rng, n_rows) for kind in kinds]).astype(np.float32)
    inputs[:, -1] = inputs[:, 0]  # Ties between columns.
    signal = np.sign(np.nan_to_num(inputs, nan=1)) @ rng.normal(size=(n_columns, n_outputs))
    residuals = signal / np.sqrt(n_columns) + rng.normal(size=(n_rows, n_outputs))
    return inputs, residuals.astype(np.float32)


def grow(kind, inputs, residuals, weights, growth, sketch=7, signs=None):
    backend = BackendSpec.parse({"kind": kind, "sketch": sketch}).build()
    put = backend.device.put
    prepared = backend.prepare(put(inputs), Rows(len(inputs), device=backend.device), growth)
    weights = None if weights is None else put(weights)
    return backend.boost(prepared, put(residuals), weights, growth, Key(7), signs)


def assert_same_trees(*arguments):
    ours, native = grow("cuda", *arguments), grow("native", *arguments)
    for name, expected in native.arrays().items():
        np.testing.assert_array_equal(ours.arrays()[name], expected, err_msg=name)
    return native


def random_case(seed, n_rows=None):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n_rows = n_rows or pick(1, 2, 33, 257, 700, 1025, 2500)
    inputs, residuals = problem(rng, n_rows, pick(1, 3, 9, 32, 37, 70), pick(1, 2, 5, 19))
    weights = pick(
        None, rng.random(n_rows), rng.lognormal(0, 4, n_rows), rng.integers(1, 3, n_rows)
    )
    growth = Growth(
        rounds=pick(1, 2, 3),
        learning_rate=pick(0.1, 1.0),
        max_depth=pick(1, 2, 3, 5),
        max_bins=pick(2, 16, 100, 255),
        l2=pick(0, 1.0, 30.0),
        min_leaf_weight=pick(0, 1.0, 12.0),
        outputs_per_tree=pick(1, 2, 8, "all", "all"),
        row_fraction=pick(1.0, 1.0, 0.8, 0.1),
        column_fraction=pick(1.0, 0.6),
        split_noise=pick(0, 0.5, 1.0),
    )
    weights = None if weights is None else weights.astype(np.float32)
    return inputs, residuals, weights, growth, pick(1, 3, 7, 15)


@pytest.mark.parametrize("seed", range(100))
def test_any_settings(seed):
    assert_same_trees(*random_case(seed))


@pytest.mark.parametrize("seed", range(200, 225))
def test_monotone_trees(seed):
    inputs, residuals, weights, growth, sketch = random_case(seed)
    signs = np.random.default_rng(seed).integers(-1, 2, inputs.shape[1])
    growth = growth.replace(outputs_per_tree=1)
    assert_same_trees(inputs, residuals[:, :2], weights, growth, sketch, signs)


@pytest.mark.parametrize("seed", range(100, 110))
def test_nodes_shared_among_blocks(seed, monkeypatch):
    monkeypatch.setattr(workspace, "LEAST_CHUNK_ROWS", 100)
    assert_same_trees(*random_case(seed, n_rows=STRIP_ROWS + 77))


@pytest.mark.parametrize("room", [1, 300_000, 3_000_000])
@pytest.mark.parametrize("seed", range(110, 116))
def test_columns_trees_and_nodes_take_turns_in_little_memory(seed, room, device, monkeypatch):
    monkeypatch.setattr(device.gpu, "workspace_bytes", room)
    monkeypatch.setattr(workspace, "LEAST_CHUNK_ROWS", 300)
    inputs, residuals, weights, growth, sketch = random_case(seed, n_rows=2100)
    assert_same_trees(inputs, residuals, weights, growth.replace(max_depth=5), sketch)


@pytest.mark.parametrize("depth", [8, 12])
def test_deep_trees(depth):
    inputs, residuals = problem(np.random.default_rng(depth), 1500, 20, 9)
    growth = Growth(
        rounds=2, max_depth=depth, outputs_per_tree="all", row_fraction=0.8, split_noise=0.3
    )
    assert assert_same_trees(inputs, residuals, None, growth).n_leaves > 100


def test_edges_from_a_sample_of_the_rows():
    inputs, residuals = problem(np.random.default_rng(0), 70_000, 12, 1)
    assert assert_same_trees(inputs, residuals, None, Growth(rounds=2)).n_leaves > 40


@pytest.mark.skipif(os.environ.get("MGBDT_REAL_GPU") != "1", reason="too slow to emulate")
@pytest.mark.parametrize(("outputs_per_tree", "depth"), [(1, 5), ("all", 9)])
def test_a_full_card(outputs_per_tree, depth):
    inputs, residuals = problem(np.random.default_rng(5), 300_000, 70, 40)
    growth = Growth(rounds=2, max_depth=depth, outputs_per_tree=outputs_per_tree, row_fraction=0.9)
    with thread_budget(-1):
        assert assert_same_trees(inputs, residuals, None, growth).n_leaves > 500


@pytest.mark.parametrize("size", [0, 1e-42, 1e-20, 1e20])
def test_residuals_of_any_size(size):
    inputs, residuals = problem(np.random.default_rng(1), 400, 6, 2)
    assert_same_trees(inputs, residuals * np.float32(size), None, Growth(rounds=3, max_depth=3))


def test_an_outlier_and_tied_gains():
    inputs, residuals = problem(np.random.default_rng(2), 400, 40, 2)
    residuals = np.sign(residuals)
    residuals[5, 0] = 1e11
    assert_same_trees(inputs, residuals, None, Growth(rounds=2, l2=0, max_depth=7))


def test_any_memory_layout():
    inputs, residuals = problem(np.random.default_rng(3), 300, 6, 3)
    assert_same_trees(np.asfortranarray(inputs), np.asfortranarray(residuals), None, Growth())


def test_threads_share_the_device():
    with thread_budget(4):
        parallel_map(lambda seed: assert_same_trees(*random_case(seed, 500)), range(120, 132))


def test_mismatched_rows_are_refused():
    inputs, residuals = problem(np.random.default_rng(4), 50, 3, 1)
    with pytest.raises(ValueError, match="same rows"):
        grow("cuda", inputs, residuals[:40], None, Growth())
    with pytest.raises(ValueError, match="same rows"):
        grow("cuda", inputs, residuals, np.ones(40, np.float32), Growth())
