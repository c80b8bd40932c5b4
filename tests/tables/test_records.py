import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from mgbdt.data.tables import Schema, count_rows
from mgbdt.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = {"age": [41, 30, None], "city": ["b", None, "a"], "day": ["1970-01-02"] * 3}
RECORDS = pd.DataFrame(COLUMNS).to_dict("records")
READ = [[41, 1, 86400], [30, nan, 86400], [nan, 0, 86400]]


def test_records_and_dicts_read_as_the_frame_does(frame):
    schema = Schema.infer(frame(COLUMNS))
    assert_array_equal(schema.read(RECORDS), READ)
    assert_array_equal(schema.read(COLUMNS), READ)
    assert_array_equal(schema.read({"extra": [1], **dict(reversed(RECORDS[0].items()))}), READ[:1])
    assert [count_rows(X) for X in (RECORDS, COLUMNS, RECORDS[0])] == [3, 3, 1]


def test_a_key_that_some_records_lack_is_a_gap_and_one_that_all_lack_is_an_error():
    schema = Schema.from_state(Schema.infer(RECORDS).state())
    assert_array_equal(schema.read([RECORDS[0], {"age": 5}])[1], [5, nan, nan])
    with pytest.raises(DataError, match=r"missing columns .*: 'age'"):
        schema.read({"Age": 41, "city": "a", "day": None})
    assert schema.restore(schema.read(RECORDS))[0]["city"] == "b"


def test_keys_are_never_matched_by_position():
    with pytest.raises(DataError, match=r"missing columns .*'x0'"):
        Schema.infer(np.eye(2)).read({"b": 1, "a": 0})


def test_no_rows_read_as_no_rows(frame):
    schema = Schema.infer(frame(COLUMNS))
    for X in ([], pd.DataFrame(COLUMNS)[:0], {name: [] for name in COLUMNS}):
        assert_array_equal(schema.read(X), np.empty((0, 3), np.float32), strict=True)
