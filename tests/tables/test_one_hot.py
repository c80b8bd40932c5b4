import numpy as np
import pandas as pd
from numpy import nan
from numpy.testing import assert_array_equal

from mgbdt.data.tables import OneHot, Schema

TABLE = pd.DataFrame(
    {"few": list("xxxyyy"), "n": [1, 2, 3, 4, 5, nan], "many": ["a", "a", "b", "c", "d", None]}
)
SCHEMA = Schema.infer(TABLE)
ONE_HOT = OneHot(SCHEMA, max_levels=2)


def test_layout():
    names = ("few=x", "few=y", "n", "many=a", "many=b", "many is missing", "many rank")
    assert ONE_HOT.names == names
    assert ONE_HOT.width == 7
    assert ONE_HOT.sources.tolist() == [0, 0, 1, 2, 2, 2, 2]
    assert ONE_HOT.is_indicator.tolist() == [True, True, False, True, True, True, False]
    expected = [[1, 0, 3, 0, 1, 0, 1], [0, 1, 5, 0, 0, 0, 3], [0, 1, nan, 0, 0, 1, nan]]
    encoded = ONE_HOT.encode(SCHEMA.read(TABLE))
    assert_array_equal(encoded[[2, 4, 5]], np.float32(expected), strict=True)


def test_unseen_encodes_like_missing():
    later = pd.DataFrame({"few": ["new", None], "n": [1, 1], "many": ["new", None]})
    assert_array_equal(ONE_HOT.encode(SCHEMA.read(later)), [[0, 0, 1, 0, 0, 1, nan]] * 2)


def test_decode_reverses_encode():
    matrix = np.vstack([SCHEMA.read(TABLE), np.float32([nan, nan, nan])])
    for max_levels in range(6):
        one_hot = OneHot(SCHEMA, max_levels)
        assert_array_equal(one_hot.decode(one_hot.encode(matrix)), matrix)


def test_decode_picks_the_likeliest_level():
    soft = np.float32([[0.1, 0.2, 7, 0.2, 0.6, 0.1, 3], [0.6, 0.5, 7, 0.1, 0.1, 0, 9.4]])
    assert_array_equal(ONE_HOT.decode(soft), [[1, 7, 1], [0, 7, 3]])


def test_numbers_pass_through():
    matrix = np.ones((2, 2), dtype=np.float32)
    assert OneHot(Schema.infer(matrix)).encode(matrix) is matrix


def test_many_levels_stay_narrow():
    X = np.arange(200_000)[:, None] % 100_000
    schema = Schema.infer(X, categorical=[0])
    one_hot = OneHot(schema)
    encoded = one_hot.encode(schema.read(X))
    assert encoded.shape == (200_000, 65)
    assert_array_equal(schema.restore(one_hot.decode(encoded)), X)
