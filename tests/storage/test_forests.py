import numpy as np
import pytest

from mgbdt.forest import Forest, Tree
from mgbdt.storage.forests import pack_forest, unpack_forest
from mgbdt.storage.state import pack, unpack
from tests import naive


def level_by_level(random):
    """A tree that is numbered as the native engine's are. Some have no splits."""
    children, n_splits, n_leaves = [], int(random.random() < 0.9), 0
    while len(children) < 2 * n_splits:
        is_split = n_splits < 40 and random.random() < 0.7
        children.append(n_splits if is_split else ~n_leaves)
        n_splits, n_leaves = n_splits + is_split, n_leaves + (not is_split)
    feature = random.integers(300, size=n_splits) // 100 * 100
    threshold = random.choice([-np.inf, -0.0, 0, 1.5], n_splits)
    values = random.normal(size=(n_splits + 1, 1))
    return Tree(feature, threshold, random.random(n_splits) < 0.5, children, values)


def make(grow):
    random = np.random.default_rng(0)
    return Forest.from_trees([grow(random) for _ in range(80)], 300, [0.5])


@pytest.mark.parametrize(
    ("grow", "packed"),
    [
        (level_by_level, {"tests", "missing_left_bits", "leaf_bits"}),
        (lambda random: naive.random_tree(random, 3, 1, 7), {"tests", "missing_left_bits"}),
        (lambda random: naive.random_tree(random, 300, 1, 6), {"missing_left_bits"}),
    ],
)
def test_a_packed_forest_comes_back_bit_for_bit(grow, packed):
    forest, arrays = make(grow), []
    written = pack(forest, arrays)
    assert written["$forest"].keys() - forest.arrays().keys() == packed | {"n_inputs"}
    loaded = unpack(written, lambda at: arrays[at].tobytes())
    for name, array in forest.arrays().items():
        assert getattr(loaded, name).tobytes() == array.tobytes()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("tests", lambda tests: tests + 100),
        ("leaf_bits", lambda bits: bits[:-1]),
        ("leaf_bits", np.zeros_like),
        ("missing_left_bits", lambda bits: bits[:-1]),
        ("split_offsets", lambda offsets: offsets * 2**40),
    ],
)
def test_a_damaged_packing_is_refused(name, change):
    state = pack_forest(make(level_by_level))
    with pytest.raises((ValueError, IndexError)):
        unpack_forest(state | {name: change(state[name])})
