import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from mgbdt.data.tables import Schema
from mgbdt.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")


def column(values):
    return pd.DataFrame({"c": pd.Series(values, dtype=object)})


def test_unseen_categories_are_gaps(frame):
    schema = Schema.infer(frame({"c": ["a", "b", "c"], "n": [1, 2, 3]}))
    later = frame({"c": ["c", "d", None, ""], "n": [9, 9, 9, 9]})
    assert_array_equal(schema.read(later)[:, 0], [2, nan, nan, nan])
    assert np.argwhere(schema.unseen(later)).tolist() == [[1, 0]]


def test_levels_go_by_frequency_whatever_the_row_order():
    values = np.array(["z", "z", "z", "b", "a", 10, 2, 2.0, "2", 3], dtype=object)
    for seed in range(10):
        shuffled = np.random.default_rng(seed).permutation(values)
        assert Schema.infer(column(shuffled), ["c"]).columns[0].levels == (2, "z", 3, 10, "a", "b")


SPELLINGS = [[1, 2], [1.0, 2.0], ["1", "2"], ["1.0", "2.0"]]


@pytest.mark.parametrize("first", SPELLINGS)
def test_a_number_is_one_category_however_it_is_held(frame, first):
    schema = Schema.infer(frame({"c": first}), categorical=["c"])
    for later in SPELLINGS:
        assert_array_equal(schema.read(frame({"c": later[::-1]})), [[1], [0]])


def test_a_fraction_is_one_category_in_either_precision():
    values = np.array([[0.1], [0.2]])
    assert_array_equal(Schema.infer(values, [0]).read(np.float32(values)), [[0], [1]])


def test_texts_that_spell_one_number_stay_apart():
    schema = Schema.infer(column(["1.1", "1.10", "01234"]), ["c"])
    assert_array_equal(schema.read(column(["1.10", "1.1", 1.1, 1234]))[:, 0], [2, 1, nan, 0])


def test_large_integer_categories_stay_apart_beside_gaps():
    ids = [2**60 + 1, None, 2**60]
    for table in (pl.DataFrame({"c": ids}), pa.table({"c": ids}), column(ids)):
        assert_array_equal(Schema.infer(table, ["c"]).read(table)[:, 0], [1, nan, 0])


@pytest.mark.parametrize(
    "declare",
    [
        lambda values, order: pd.DataFrame({"c": pd.Categorical(values, categories=order)}),
        lambda values, order: pl.DataFrame({"c": values}, schema={"c": pl.Enum(order)}),
        lambda values, _: pl.DataFrame({"c": values}, schema={"c": pl.Categorical}),
        lambda values, _: pa.table({"c": pa.array(values).dictionary_encode()}),
    ],
)
def test_a_category_type_wins_and_matches_by_value(declare):
    schema = Schema.infer(declare(["7", "8", "8", None], ["7", "8", "9"]))
    assert schema.columns[0].levels == ("8", "7")
    later = declare(["9", None, "8", "7"], ["9", "8", "7"])
    assert_array_equal(schema.read(later)[:, 0], [nan, nan, 0, 1])


def test_dates_can_be_categories():
    days = [dt.date(2024, 1, 2), dt.date(2024, 1, 1)]
    schema = Schema.infer(pl.DataFrame({"c": days}), ["c"])
    matrix = schema.read(column(["2024-01-02", "2024-01-01"]))
    assert schema.restore(matrix)["c"].to_list() == days


@pytest.mark.parametrize(
    ("categorical", "message"),
    [(["zpi", "zip"], "'zpi'"), (["zips"], "mean 'zip'"), ([1], "1 columns"), ([True], "not True")],
)
def test_categorical_must_name_columns(categorical, message):
    with pytest.raises(DataError, match=message):
        Schema.infer(pd.DataFrame({"zip": [1]}), categorical)


def test_text_of_numbers_is_read_as_numbers(frame):
    table = frame({"c": ["1", " 2.5", "-1e3", "?", "N/A", " ", None]})
    schema = Schema.infer(table)
    assert not schema.columns[0].is_categorical
    assert_array_equal(schema.read(table)[:, 0], [1, 2.5, -1000, nan, nan, nan, nan])
    with pytest.raises(DataError, match="'c' held numbers in training, but now holds 'many'"):
        schema.read(frame({"c": ["3", "many"]}))


def test_iso_dates_in_text_are_dates():
    table = column(["1970-01-02", "1970-01-01T01:00:00+01:00", "n/a"])
    assert_array_equal(Schema.infer(table).read(table)[:, 0], [86400, 0, nan])


@pytest.mark.parametrize(
    ("values", "culprit"),
    [
        (["1", "2", "3", "unknown"], "unknown"),
        ([1.5, 2.5, 3, "oops"], "oops"),
        (["none given"] * 50 + [str(n) for n in range(20)], "none given"),
        (["1,5", "2,25"], "1,5"),
        (["999", "1,234,567.5"], "1,234,567.5"),
        (["$5", "$7.50"], "$5"),
        (["5%", "12%"], "5%"),
        (["90210", "02134"], "02134"),
        (["2024-01-01", "2024-01-02", "soon"], "soon"),
        (["01/02/2024", "03/04/2024"], "01/02/2024"),
        (["3 Apr 2024", "May 12, 2024"], "3 Apr 2024"),
        (["0.54-", "12.5-", "3"], "0.54-"),
    ],
)
def test_ambiguous_text_is_refused_unless_declared(values, culprit):
    with pytest.raises(DataError, match=r"Column 'c'.*categorical=") as refusal:
        Schema.infer(column(values))
    assert repr(culprit) in str(refusal.value)
    assert set(Schema.infer(column(values), ["c"]).columns[0].levels) == set(values)


@pytest.mark.parametrize(
    "values", [["NA", "EU", "None"], ["A", "B", "C", "1"], ["1-5", "6-10"], ["10.0.0.1", "1.2.3.4"]]
)
def test_codes_are_categories(values):
    assert set(Schema.infer(column(values)).columns[0].levels) == set(values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.random.default_rng(0).permutation(125)[:100]),
        ("PassengerId", np.arange(100) ** 3),
        ("user_id", np.arange(100.0) ** 3),
        ("token", [f"u{n}" for n in range(100)]),
    ],
)
def test_row_ids_are_pointed_out(name, values):
    with pytest.warns(UserWarning, match=f"'{name}' looks like a row ID"):
        Schema.infer(pd.DataFrame({name: values}))


def test_measurements_are_not_row_ids(recwarn):
    n = np.arange(100)
    Schema.infer(pd.DataFrame({"paid": n**3, "shop_id": n % 9, "x": n / 7}))
    assert not recwarn
