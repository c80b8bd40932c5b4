import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.runtime.random import uniforms
from mgbdt.specs import Growth
from mgbdt_backends.native import NativeBackend, NativeSpec, grower, roots, workspace
from mgbdt_backends.native.plan import make_plan
from tests import naive

KEY = Key(7)


def grow(X, residuals, weights, growth, n_jobs=1):
    backend = NativeBackend(NativeSpec())
    with thread_budget(n_jobs):
        prepared = backend.prepare(X, Rows(len(X)), growth)
        return backend.boost(prepared, residuals.astype(np.float32), weights, growth, KEY)


def table(random, n_rows, n_columns, gaps=0.15):
    """Few distinct values, so that binning loses nothing."""
    X = random.integers(random.integers(1, 12, n_columns), size=(n_rows, n_columns))
    X = X.astype(np.float32)
    X[X == 10] = np.inf
    X[random.random(X.shape) < gaps * random.integers(2, size=n_columns)] = np.nan
    return X


def assert_same_forest(one, other):
    for name, array in one.arrays().items():
        assert_array_equal(array, getattr(other, name), err_msg=name)


@pytest.mark.parametrize("seed", range(30))
def test_trees_equal_a_naive_exact_growers(seed):
    random = np.random.default_rng(seed)
    X = table(random, random.integers(1, 120), random.integers(1, 12))
    residuals = random.normal(size=(len(X), random.integers(1, 8))).astype(np.float32)
    weights = random.uniform(0.1, 3, len(X)) if seed % 2 else np.ones(len(X))
    growth = Growth(
        rounds=2,
        max_depth=random.integers(1, 5),
        learning_rate=0.5,
        l2=random.choice([0.1, 2]),
        min_leaf_weight=random.choice([0, 1, 6]),
        outputs_per_tree=random.choice([1, 2, 7]),
    )
    weights = weights.astype(np.float32)
    fitted = grow(X, residuals, weights, growth).predict(X)
    assert_allclose(fitted, naive.boost(X, residuals, weights, growth), atol=1e-5)


def test_a_sketched_tree_finds_the_signal_and_fits_every_output_exactly():
    random = np.random.default_rng(0)
    X = table(random, 400, 9, gaps=0)
    X[:, 4] = random.integers(2, size=400)
    residuals = X[:, 4:5] * random.normal(size=40) + 0.1 * random.normal(size=(400, 40))
    growth = Growth(rounds=1, max_depth=1, learning_rate=1, l2=0, outputs_per_tree="all")
    tree = grow(X, residuals, None, growth).tree(0)
    assert list(tree.feature) == [4]
    means = [residuals[X[:, 4] == side].mean(axis=0) for side in (0, 1)]
    assert_allclose(tree.values, means, atol=1e-6)


@pytest.mark.parametrize("width", [1, 9])
def test_each_round_fits_its_own_sample_of_up_to_date_residuals(width):
    random = np.random.default_rng(1)
    X, residuals = table(random, 300, 5), random.normal(size=(300, width))
    growth = Growth(rounds=3, row_fraction=0.5, learning_rate=1, l2=0, outputs_per_tree="all")
    forest = grow(X, residuals, None, growth)
    plan = make_plan(growth, 5, residuals.astype(np.float32), None, Rows(300), 7, KEY)
    for step, key in enumerate(plan.row_keys):
        sampled, leaves = uniforms(key, 0, 300) < 0.5, forest.apply(X)[:, step]
        values = forest.tree(step).values
        means = [residuals[sampled & (leaves == leaf)].mean(axis=0) for leaf in range(len(values))]
        assert_allclose(values, means, atol=1e-5)
        residuals = residuals - values[leaves]


def test_each_tree_keeps_to_its_share_of_columns():
    random = np.random.default_rng(2)
    X, residuals = random.normal(size=(500, 10)), random.normal(size=(500, 3))
    forest = grow(X, residuals, None, Growth(column_fraction=0.3))
    used = [frozenset(forest.tree(index).feature) for index in range(forest.n_trees)]
    assert max(map(len, used)) == 3
    assert len(set(used)) > 5


def test_split_noise_varies_the_choice_between_equally_good_columns():
    X = np.repeat(np.arange(50.0)[:, None], 4, axis=1)
    plain, noisy = (grow(X, X[:, :1], None, Growth(split_noise=noise)) for noise in (0, 0.5))
    assert set(plain.feature) == {0}
    assert set(noisy.feature) == {0, 1, 2, 3}


@pytest.mark.parametrize("outputs_per_tree", [1, 4, "all"])
def test_threads_and_the_memory_budget_change_no_bit(outputs_per_tree, monkeypatch):
    random = np.random.default_rng(3)
    X, residuals = table(random, 3000, 20), random.normal(size=(3000, 10))
    weights = random.random(3000).astype(np.float32)
    growth = Growth(
        outputs_per_tree=outputs_per_tree, row_fraction=0.7, column_fraction=0.8, split_noise=0.3
    )
    alone = grow(X, residuals, weights, growth)
    monkeypatch.setattr(grower, "_CELLS_PER_THREAD", 1)
    assert_same_forest(alone, grow(X, residuals, weights, growth, n_jobs=7))
    monkeypatch.setattr(workspace, "HISTOGRAM_BUDGET", 0)
    assert_same_forest(alone, grow(X, residuals, weights, growth, n_jobs=2))


@pytest.mark.parametrize("outputs_per_tree", [1, "all"])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_blocks_of_rows_change_no_bit(outputs_per_tree, n_jobs, monkeypatch):
    random = np.random.default_rng(8)
    X, residuals = table(random, 3000, 20), random.normal(size=(3000, 1 + 9 * (n_jobs == 1)))
    growth = Growth(outputs_per_tree=outputs_per_tree, max_depth=7, row_fraction=0.7)
    whole = grow(X, residuals, None, growth)
    monkeypatch.setattr(grower, "count_blocks", lambda *_: 6)
    monkeypatch.setattr(grower, "_CELLS_PER_THREAD", 1)
    monkeypatch.setattr(grower, "_CELLS_PER_CALL", 10_000)
    assert_same_forest(whole, grow(X, residuals, None, growth, n_jobs))
    monkeypatch.setattr(workspace, "HISTOGRAM_BUDGET", 0)
    assert_same_forest(whole, grow(X, residuals, None, growth, n_jobs))


def test_trees_that_share_their_roots_are_the_same_trees(monkeypatch):
    random = np.random.default_rng(9)
    X = np.hstack([table(random, 3000, 12), random.integers(2, size=(3000, 9))])
    residuals, built, build = random.normal(size=(3000, 10)), [], roots.Roots.build
    apart = grow(X, residuals, None, Growth())
    monkeypatch.setattr(roots, "CELLS", (0, 10**9))
    monkeypatch.setattr(roots.Roots, "build", lambda self: built.append(build(self)))
    assert_same_forest(apart, grow(X, residuals, None, Growth(), n_jobs=2))
    assert len(built) == 2 * Growth().rounds


@pytest.mark.parametrize("width", [1, 3, 7])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_columns_of_few_values_are_summed_right_on_many_rows(width, is_weighted):
    random = np.random.default_rng(10)
    X = random.choice([0, 1, 2, np.nan], (5000, 11), p=[0.7, 0.1, 0.1, 0.1]).astype(np.float32)
    residuals = random.normal(size=(5000, width)).astype(np.float32)
    weights = (1 + is_weighted * random.random(5000)).astype(np.float32)
    growth = Growth(rounds=1, max_depth=3, outputs_per_tree="all")
    fitted = grow(X, residuals, weights, growth).predict(X)
    assert_allclose(fitted, naive.boost(X, residuals, weights, growth), atol=1e-6)


def test_one_huge_target_leaves_the_other_rows_their_splits():
    random = np.random.default_rng(4)
    X = table(random, 2000, 4, gaps=0)
    X[:, 0] = random.integers(8, size=2000)
    residuals = np.sin(X[:, :1]) + 0.1 * random.normal(size=(2000, 1))
    X[0, 3], residuals[0] = -5, 1e11
    growth = Growth(rounds=1, max_depth=4, learning_rate=1, l2=0)
    exact = naive.boost(X, residuals.astype(np.float32), np.ones(2000), growth)
    assert_allclose(grow(X, residuals, None, growth).predict(X), exact, rtol=1e-6, atol=1e-4)


def test_many_rounds_find_a_signal_under_the_offset_of_a_wild_row():
    random = np.random.default_rng(11)
    X = np.column_stack([random.choice([-1, 1], 100_000), np.arange(100_000) < 2])
    y = 0.3 * X[:, :1] + 0.1 * random.normal(size=(100_000, 1))
    y[0] = 1e9
    growth = Growth(rounds=40, learning_rate=0.5, max_depth=2, l2=0)
    residuals, plain = (y - y.mean()).astype(np.float32), X[:, 1] == 0
    fitted = grow(X, residuals, None, growth).predict(X)
    for side in (-1, 1):
        own = plain & (X[:, 0] == side)
        assert_allclose(fitted[own], residuals[own].mean(dtype=float), atol=0.15)


def test_weights_of_any_size_give_the_exact_tree():
    random = np.random.default_rng(5)
    X, residuals = table(random, 300, 4), random.normal(size=(300, 1)).astype(np.float32)
    weights = (10 ** random.uniform(-6, 6, 300)).astype(np.float32)
    growth = Growth(rounds=1, max_depth=3)
    fitted = grow(X, residuals, weights, growth).predict(X)
    assert_allclose(fitted, naive.boost(X, residuals, weights, growth), atol=1e-5)


def test_a_gap_never_seen_follows_most_rows():
    X = np.arange(10.0)[:, None]
    for cut, expected in ((2, 1), (7, 0)):
        growth = Growth(rounds=1, max_depth=1, learning_rate=1, l2=0)
        assert grow(X, cut < X, None, growth).predict([[np.nan]]) == expected


def test_constant_residuals_make_no_split():
    X = np.random.default_rng(6).normal(size=(99, 3))
    assert grow(X, np.full((99, 1), 0.3), None, Growth(l2=0)).n_leaves == 5


@pytest.mark.parametrize("seed", range(12))
def test_the_screen_misses_no_best_split(seed):
    """Monotone trees score every cut, and with no signs they are ordinary trees."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(3000, 20)).astype(np.float32)
    X[random.random(X.shape) < 0.1 * random.integers(2, size=20)] = np.nan
    residuals = random.standard_t(1 + seed % 3, (3000, 1)) + random.choice([0, 100])
    weights = (10 ** random.uniform(-4, 0, 3000)).astype(np.float32) if seed % 2 else None
    growth = Growth(
        rounds=1, l2=random.choice([0, 1]), min_leaf_weight=8, split_noise=random.choice([0, 0.7])
    )
    backend = NativeBackend(NativeSpec())
    job = backend.prepare(X, Rows(3000), growth), residuals.astype(np.float32), weights, growth, KEY
    screened, scored = backend.boost(*job), backend.boost_monotone(*job, np.zeros(20))
    assert_allclose(screened.predict(X), scored.predict(X), rtol=1e-5, atol=1e-6)


def test_records_are_packed_only_where_that_loses_nothing():
    random = np.random.default_rng(7)
    plain, ones = random.normal(size=(2000, 3)), np.ones(2000)
    wild, sparse = plain.copy(), plain * (random.random((2000, 3)) < 0.02)
    wild[0, 2] = 1e11

    def packs(residuals, weights=None, **settings):
        residuals = residuals.astype(np.float32)
        plan = make_plan(Growth(**settings), 4, residuals, weights, Rows(2000), 7, KEY)
        return plan.record_size == 1

    assert [packs(plain), packs(plain, ones), packs(sparse)] == [True] * 3
    assert not packs(wild)
    assert not packs(wild - wild.mean(axis=0), rounds=100)
    assert not packs(sparse + wild - plain)
    assert not packs(plain, np.append(ones[1:], 0.5))
    assert not packs(plain, outputs_per_tree="all")
