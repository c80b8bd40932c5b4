import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from mgbdt.data.tables import OneHot, Schema
from mgbdt.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")


def column(values):
    return pd.DataFrame({"c": pd.Series(values, dtype=object)})


def test_unseen_categories_are_gaps(frame):
    schema = Schema.infer(frame({"c": ["a", "b", "c"], "n": [1, 2, 3]}))
    later = frame({"c": ["c", "d", None, ""], "n": [9, 9, 9, 9]})
    assert_array_equal(schema.read(later)[:, 0], [2, nan, nan, nan])
    (marked,) = schema.read_blocks(later, marks_unseen=True)
    assert_array_equal(marked[:, 0], [2, -2, nan, nan])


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
    table = column(["1970-01-02", "1970-01-01T00:00:00", "n/a"])
    assert_array_equal(Schema.infer(table).read(table)[:, 0], [86400, 0, nan])


@pytest.mark.parametrize(
    ("values", "culprit"),
    [
        (["1", "2", "3", "unknown"], "unknown"),
        ([1.5, 2.5, 3, "oops"], "oops"),
        (["none given"] * 50 + [str(n) for n in range(20)], "none given"),
        (["1,5", "2,25"], "1,5"),
        (["999", "1,234"], "1,234"),
        (["$5", "$7.50"], "$5"),
        (["5%", "12%"], "5%"),
        (["90210", "02134"], "02134"),
        (["2024-01-01", "2024-01-02", "soon"], "soon"),
        (["01/02/2024", "03/04/2024"], "01/02/2024"),
        (["3/4/24", "12/5/24"], "3/4/24"),
        (["25/12/2024", "12/25/2024"], "12/25/2024"),
        (["12.5 kg", "3 kg"], "12.5 kg"),
        ([f"{n} km/h" for n in range(20)], "0 km/h"),
        ([f"{n}°C" for n in range(-5, 15)], "-5°C"),
        ([f"{n // 12}'{n % 12}\"" for n in range(60, 80)], "5'0\""),
        (["₹12.5", "₹3"], "₹12.5"),
        (["R$ 12", "R$ 3"], "R$ 12"),
        (["USD 12.50", "USD 3"], "USD 12.50"),
        ([f"{n} {unit}" for n in (2, 30) for unit in ("B", "KB", "MB", "GB", "TB", "PB")], "2 B"),
        (["2:59:30", "31:01:00"], "2:59:30"),
        (["<8", "<16", "<8", "<8", "32", "64"], "<8"),
        (["0.54-", "12.5-", "3"], "0.54-"),
    ],
)
def test_ambiguous_text_is_refused_unless_declared(values, culprit):
    with pytest.raises(DataError, match=r"Column 'c'.*categorical=") as refusal:
        Schema.infer(column(values))
    assert repr(culprit) in str(refusal.value)
    assert set(Schema.infer(column(values), ["c"]).columns[0].levels) == set(values)


@pytest.mark.parametrize(
    "values",
    [
        ["NA", "EU", "None"],
        ["A", "B", "C", "1"],
        ["1-5", "6-10"],
        ["10.0.0.1", "1.2.3.4"],
        ["<=50K", ">50K"],
        ["36 months", "60 months"],
        [f"{n}th" for n in range(4, 20)],
        [f"{n} to {n + 4}" for n in range(0, 90, 5)],
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABC"],
        [f"{n} Main Street" for n in range(20)],
        [f"E{n}.9" for n in range(20)],
    ],
)
def test_codes_are_categories(values):
    assert set(Schema.infer(column(values)).columns[0].levels) == set(values)


def test_a_column_that_never_repeats_keeps_only_whether_it_is_filled():
    schema = Schema.infer(column([f"u{n}" for n in range(100)] + ["guest"] * 9 + [None]))
    schema = Schema.from_state(schema.state())
    later = column(["u1", "u999", "guest", None])
    assert_array_equal(schema.read(later)[:, 0], [0, 0, 1, nan])
    assert OneHot(schema).names == ("c is rare", "c=guest", "c is missing")


def test_rare_categories_are_kept_where_some_repeat():
    values = [f"u{n}" for n in np.random.default_rng(0).integers(1000, size=500)]
    assert set(Schema.infer(column(values)).columns[0].levels) == set(values)


def test_case_and_spacing_count_only_where_training_told_them_apart():
    schema = Schema.infer(column(["no", "no", "no", "Café au lait", "Café au lait", "mW", "MW"]))
    later = column(["No", " NO ", "CAFE\u0301  au\xa0lait", "MW", "mW", "mw"])
    assert_array_equal(schema.read(later)[:, 0], [0, 0, 1, 2, 3, nan])


@pytest.mark.parametrize(
    "values",
    [
        [dt.date(2024, 1, 2), dt.date(2024, 1, 3)],
        [dt.datetime(2024, 1, 2, 8), dt.datetime(2024, 1, 2, 9, 30)],
        [dt.datetime(2024, 1, 2, hour, tzinfo=dt.UTC) for hour in (8, 9)],
        [dt.time(8), dt.time(9, 30)],
    ],
)
def test_times_match_the_categories_that_spell_them(frame, values):
    schema = Schema.infer(column([value.isoformat() for value in values]), ["c"])
    assert_array_equal(schema.read(frame({"c": values[::-1]})), [[1], [0]])


COLOURS = ["red", "green", "blue"]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (COLOURS, [0, 1, 2]),
        (COLOURS, [1]),
        (COLOURS, ["red", None, 1]),
        (["yes", "no"], [True]),
        ([10, 20, 30], COLOURS),
        ([f"shop {n}" for n in range(500)], list(range(9))),
    ],
)
def test_a_change_of_type_is_refused_in_a_row_as_in_a_batch(first, later):
    schema = Schema.from_state(Schema.infer(column(first * 5), ["c"]).state())
    for table in (column(later * 9), column(later[-1:]), {"c": later[-1]}):
        with pytest.raises(DataError, match=r"'c' had (words|numbers) as its categories"):
            schema.read(table)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (COLOURS, ["pink"]),
        (COLOURS, ["pink", "teal"]),
        (COLOURS, ["pink"] * 100),
        (COLOURS, [None] * 100),
        (COLOURS, ["rot", "grün", "blau"] * 3),
        (COLOURS, ["0", "1", None]),
        (["Studio", "1"], [2, 3] * 9),
        ([10, 20, 30], [40]),
        ([10, 20, 30], [0, 1, 2] * 3),
        ([10, 20, 30], ["40", "50+", "n/a"] * 3),
        ([f"p{n}" for n in range(30)], [f"p{n}" for n in range(30, 60)] * 3),
    ],
)
def test_new_categories_are_no_error(first, later):
    assert not (Schema.infer(column(first * 5), ["c"]).read(column(later)) < len(first)).any()


def test_among_many_categories_an_unseen_one_is_rare_and_no_gap():
    state = Schema.infer(column([None, *map("c{}".format, range(20))])).state()
    later = column(["new", None])
    encoded = OneHot(schema := Schema.from_state(state), 1).encode(schema.read(later))
    assert_array_equal(encoded, [[0, 0, 20], [0, 1, nan]])
    del state["columns"][0]["unseen_is_rare"]  # As in format 1.
    assert np.isnan(Schema.from_state(state).read(later)).all()
