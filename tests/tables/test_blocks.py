import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from mgbdt.data.tables import Schema, schema
from mgbdt.data.tables.quantiles import SHARES


def test_blocks_join_up_to_the_whole(frame, monkeypatch):
    table = frame({"a": [1.5, None, 3, 4, 5] * 3, "b": ["x", "y", None, "x", "z"] * 3})
    learned = Schema.infer(table)
    whole = learned.read(table)
    monkeypatch.setattr(schema, "_BLOCK_CELLS", 8)
    monkeypatch.setattr(schema, "_FEWEST_FRAME_ROWS", 1)
    assert [len(block) for block in learned.read_blocks(table)] == [4, 4, 4, 3]
    assert_array_equal(learned.read(table), whole)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, sparse.csc_array])
def test_reading_makes_no_whole_copy_but_its_result(wrap, monkeypatch):
    monkeypatch.setattr(schema, "_BLOCK_CELLS", 2**14)
    random = np.random.default_rng(0)
    X = (random.random((200_000, 10)) < 0.02) * 1.0
    X[:, 0] = 1e9 + random.random(len(X))
    table = wrap(X)
    learned = Schema.infer(table)
    tracemalloc.start()
    matrix = learned.read(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(matrix[:, 1:], X[:, 1:])
    assert peak < 1.8 * matrix.nbytes


def test_quantiles_stand_for_the_rows_gaps_and_rare_values_included():
    random = np.random.default_rng(0)
    X = np.sort(random.random((20_000, 3)), axis=0)
    X[:, 1], X[X[:, 2] < 0.3, 2] = X[:, 1] < 0.005, np.nan
    level, flag, gappy = Schema.infer(X).quantiles.T
    assert_allclose([SHARES @ level, SHARES @ np.isnan(gappy)], [0.5, 0.3], atol=0.04)
    assert 0.002 < SHARES @ flag < 0.011
