import datetime as dt
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from mgbdt.data.tables import Schema, count_rows, take_rows
from mgbdt.errors import DataError
from mgbdt.storage.archive import read_archive, write_archive

pytestmark = pytest.mark.filterwarnings("error")

NOON = dt.datetime(2024, 5, 1, 12)
MESSY = {
    "float": [0.5, None, -2.0, 4.0],
    "int": [1, 2, None, 4],
    "flag": [True, None, False, True],
    "city": ["b", "a", None, "b"],
    "price": [Decimal("1.50"), None, Decimal("2.25"), Decimal("3.00")],
    "seen": [NOON, NOON + dt.timedelta(seconds=1), None, NOON + dt.timedelta(seconds=3)],
    "day": [dt.date(1970, 1, 2), None, dt.date(1969, 12, 31), dt.date(1970, 1, 1)],
    "wait": [dt.timedelta(minutes=1), dt.timedelta(0), None, dt.timedelta(milliseconds=500)],
    "clock": [dt.time(1), None, dt.time(0, 0, 30), dt.time(0)],
    "nothing": [None] * 4,
}
READ = [
    [0.5, 1, 1, 0, 1.5, -1, 86400, 60, 3600, nan],
    [nan, 2, nan, 1, nan, 0, nan, 0, nan, nan],
    [-2, nan, 0, nan, 2.25, nan, -86400, nan, 30, nan],
    [4, 4, 1, 0, 3, 2, 0, 0.5, 0, nan],
]


def test_every_type_reads_alike_in_every_library(frame):
    schema = Schema.infer(frame(MESSY))
    matrix = schema.read(frame(MESSY))
    assert_array_equal(matrix, READ)
    assert matrix.dtype == np.float32
    assert matrix.flags.c_contiguous
    assert schema.names == tuple(MESSY)
    assert all(column.has_gaps for column in schema.columns)
    assert_array_equal(Schema.infer(pl.DataFrame(MESSY)).read(frame(MESSY)), READ)


def test_single_rows_read_as_in_the_whole(frame):
    schema = Schema.infer(frame(MESSY))
    for row in range(4):
        for names in (MESSY, reversed(MESSY)):
            alone = frame({name: [MESSY[name][row]] for name in names})
            assert_array_equal(schema.read(alone), [READ[row]])


def test_restore_gives_the_original_values_after_saving(frame, tmp_path):
    table = frame(MESSY)
    write_archive(tmp_path / "schema", Schema.infer(table).state())
    with read_archive(tmp_path / "schema") as state:
        schema = Schema.from_state(state)
    restored = schema.restore(schema.read(table))
    assert type(restored).__module__.split(".")[0] == type(table).__module__.split(".")[0]
    values = nw.from_native(restored).to_dict(as_series=False)
    assert {k: [None if pd.isna(x) else x for x in v] for k, v in values.items()} == MESSY


def test_columns_match_by_name(frame):
    schema = Schema.infer(frame({"a": [1.0], "b": [2.0]}), owner="Model")
    assert_array_equal(schema.read(frame({"b": [4.0], "extra": ["x"], "a": [3.0]})), [[3, 4]])
    with pytest.raises(DataError, match="missing columns that Model was fitted on: 'b'"):
        schema.read(frame({"a": [3.0], "c": [4.0]}))
    with pytest.warns(UserWarning, match="matched by position"):
        assert_array_equal(schema.read([[5, 6]]), [[5, 6]])


@pytest.mark.parametrize("labels", [[0, 1], [2020, 2021], [7, "b"]])
def test_labels_that_are_not_strings_match_but_are_no_names(labels):
    table = pd.DataFrame([[1.0, 2.0]], columns=labels)
    schema = Schema.from_state(Schema.infer(table).state())
    assert schema.names is None
    assert_array_equal(schema.read(table[labels[::-1]]), [[1, 2]])
    assert list(schema.restore(schema.read(table)).columns) == labels


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
        pd.DataFrame([[1, 2]], columns=[1, "1"]),
        pa.table([[1], [2]], names=["a", "a"]),
    ],
)
def test_duplicate_names_are_refused(table):
    with pytest.raises(DataError, match="duplicates"):
        Schema.infer(table)


def test_an_instant_is_the_same_in_any_unit_or_zone():
    times = pd.Series(pd.date_range("2024-03-31", periods=9, freq="1801s", tz="Europe/Paris"))
    table = times.to_frame("t")
    schema = Schema.infer(table)
    expected = schema.read(table)
    assert_array_equal(np.diff(expected[:, 0]), 1801)
    for unit in ("s", "ms", "us", "ns"):
        other = times.dt.as_unit(unit).dt.tz_convert("Asia/Tokyo").to_frame("t")
        for form in (other, pl.from_pandas(other), pa.table(other), other.astype(object)):
            assert_array_equal(schema.read(form), expected)
    assert_array_equal(schema.read(table.astype(str)), expected)
    restored = schema.restore(expected)["t"]
    assert (restored == times).all()
    assert str(restored.dt.tz) == "Europe/Paris"


def test_far_dates_do_not_overflow(frame):
    table = frame({"end": [dt.date(9999, 12, 31), dt.date(1, 1, 2), dt.date(2020, 1, 1)]})
    assert Schema.infer(table).read(table)[:, 0].argsort().tolist() == [1, 2, 0]


@pytest.mark.parametrize(("first", "later"), [(NOON, 5), (5, NOON), (NOON, dt.timedelta(1))])
def test_a_column_may_not_change_its_meaning(frame, first, later):
    with pytest.raises(DataError, match=r"'a' held .* in training"):
        Schema.infer(frame({"a": [first]})).read(frame({"a": [later]}))


def test_a_column_that_was_empty_accepts_anything(frame):
    schema = Schema.infer(frame({"note": [nan, nan]}))
    assert_array_equal(schema.read(frame({"note": ["hello"]})), [[nan]])


def test_arrow_string_views():
    table = pa.table({"c": pa.array(["a", None], pa.string_view())})
    assert_array_equal(Schema.infer(table).read(table), [[0], [nan]])


def test_other_pandas_types():
    table = pd.DataFrame(
        {
            "sparse": pd.arrays.SparseArray([0.0, nan, 2.0]),
            "bins": pd.cut([1, 5, 5], [0, 2, 9]),
            "month": pd.period_range("1970-01", periods=3, freq="M"),
            "half": np.float16([1, 2, np.inf]),
        },
        index=[5, 5, 1],
    )
    before = table.copy()
    top = np.finfo(np.float32).max
    expected = [[0, 1, 0, 1], [nan, 0, 31 * 86400, 2], [2, 0, 59 * 86400, top]]
    assert_array_equal(Schema.infer(table).read(table), expected)
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("nested", [[[1, 2], [3]], [{"k": 1}, {"k": 2}]])
def test_nested_columns_are_refused(make, nested):
    with pytest.raises(DataError, match="'tags' holds lists"):
        Schema.infer(make({"tags": nested}))


@pytest.mark.parametrize(
    "rows", [[3, 0, 0], [-1], np.array([True, False, False, True]), slice(1, 3)]
)
def test_take_rows(frame, rows):
    table = frame(MESSY)
    taken = take_rows(table, rows)
    assert count_rows(taken) == len(np.array(READ)[rows])
    assert_array_equal(Schema.infer(table).read(taken), np.array(READ)[rows])
