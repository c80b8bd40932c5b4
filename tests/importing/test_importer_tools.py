import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from mgbdt.errors import DataError, SpecError
from mgbdt.forest import Forest, Tree
from mgbdt.importing import (
    ImportedForest,
    Ranges,
    Reader,
    narrow_thresholds,
    tree_from_nodes,
    with_ranges,
)

NAN = np.nan


def stump(threshold=0.0, missing_left=False):
    """Predicts 1 on its left, and 0 on its right."""
    return Tree([0], [threshold], [missing_left], [[~0, ~1]], [[1.0], [0.0]])


@pytest.mark.parametrize("n_cuts", range(8))
@pytest.mark.parametrize("first_left", [False, True])
@pytest.mark.parametrize("missing_left", [False, True])
def test_ranges_alternate_sides_and_nan_keeps_its_own(n_cuts, first_left, missing_left):
    tree = with_ranges(stump(0, missing_left), {0: Ranges(tuple(range(n_cuts)), first_left)})
    values = np.array([-np.inf, *np.arange(-1, 9, 0.5), np.inf])
    passed = (values[:, None] > np.arange(n_cuts)).sum(axis=1)
    found = Forest.from_trees([tree], 1, [0]).predict(np.append(values, NAN)[:, None])
    assert_array_equal(found[:, 0], [*((passed % 2 == 0) == first_left), missing_left])


def test_nodes_may_come_in_any_order_and_some_may_be_dead():
    left, right = [4, -1, 1, -1, 2, -1, -1, -1], [3, -1, 5, -1, 6, -1, -1, -1]
    thresholds, values = [3, 0, 1, 0, 2, 0, 0, 0], np.arange(8.0)[:, None]
    tree = tree_from_nodes(left, right, [0] * 8, thresholds, [False] * 8, values)
    forest = Forest.from_trees([tree], 1, [0])
    assert_array_equal(forest.predict([[1], [2], [3], [4]])[:, 0], [1, 5, 6, 3])
    assert forest.n_leaves == 4


@pytest.mark.parametrize("seed", range(5))
def test_narrowing_moves_no_float64_across_a_threshold(seed):
    random = np.random.default_rng(seed)
    crowded = np.outer([-1e9, -1, -1e-50, 1e-50, 0.1, 1e9], 1 + 1e-9 * random.normal(size=5))
    cuts = np.array([*crowded.ravel(), *random.normal(size=9), 0, -1e300, 1e300, np.inf])
    trees, by_column = narrow_thresholds([stump(cut) for cut in cuts])
    values = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), [NAN]])
    forest = ImportedForest(Forest.from_trees(trees, 1, [0]), Reader(1, cuts=by_column))
    assert_array_equal(forest.apply(values[:, None]) == 0, values[:, None] <= cuts)


def test_thresholds_beyond_float32_are_refused():
    with pytest.raises(SpecError, match="range of float32"):
        narrow_thresholds([stump(cut) for cut in (1e40, 1e41, 1e42)])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_are_read_by_name_and_categories_by_value(make):
    reader = Reader(3, ("n", "town", "ok"), levels={1: ["b", "a"]}, takes_codes=True)
    table = make({"town": ["a", "new", None], "ok": [True, None, False], "n": [1, None, 3]})
    assert_array_equal(reader.read(table), [[1, 1, 1], [NAN, NAN, NAN], [3, NAN, 0]])


def test_gaps_in_nullable_masked_and_sparse_tables():
    nullable = pd.DataFrame(
        {"a": pd.array([1, None], "Int64"), "b": pd.array([None, 1], "boolean")}
    )
    assert_array_equal(Reader(2).read(nullable), [[1, NAN], [NAN, 1]])
    assert_array_equal(Reader(2).read(np.ma.masked_equal(np.eye(2), 0)), [[1, NAN], [NAN, 1]])
    assert_array_equal(Reader(2).read(sparse.eye(2)), np.eye(2))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones((3, 3)), "rows of 2 columns"),
        (np.ones(2), "rows of 2 columns"),
        (pd.DataFrame({"a": [1], "c": [2]}), r"lacks: \['b'\]"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "'b' must hold numbers"),
        (pd.DataFrame({"a": [1], "b": pd.to_datetime(["2020-01-01"])}), "'b' must hold numbers"),
        (pd.DataFrame({"a": [1], "b": pd.Categorical([4])}), "'b' holds categories"),
    ],
)
def test_doubtful_tables_are_refused(table, message):
    with pytest.raises(DataError, match=message):
        Reader(2, ("a", "b"), takes_codes=True).read(table)


def test_an_edited_forest_keeps_its_reader():
    forest = ImportedForest(Forest.from_trees([stump()], 1, [0]), Reader(1, missing=-1))
    assert_array_equal(forest.with_values([5, 7]).predict([[-2], [-1]]), [[5], [7]])
