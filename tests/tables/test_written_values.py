"""Labels, dates, times and zones as people and spreadsheets write them."""

import datetime as dt
import os
import subprocess
import sys
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mgbdt.data.tables import Schema
from mgbdt.errors import DataError
from tests.tables.reading import calendar_of


def column(values):
    return pd.DataFrame({"c": values})


def saved(values):
    return Schema.from_state(Schema.infer(column(values)).state())


def days(schema, values):
    return [str(day)[:10] for day in schema.restore(schema.read(column(values)))["c"]]


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "2", "3+"],
        ["Studio", "1", "2"],
        ["1.4 TSI", "1.6 TDI", "2.0 TDI"],
        [f"{year} Q{quarter}" for year in range(1980, 2010) for quarter in range(1, 5)],
        [f"{hour:02}:30" for hour in range(5, 20)],
        [">=7.25", "<7.25"],
        ["<1", *map(str, range(1, 21)), ">20"],
        ["01", "02", "03"],
        ["10-26-26", "17-17-17"],
    ],
)
def test_a_short_list_of_labels_is_categories(labels):
    schema = saved(labels * 10)
    assert schema.restore(schema.read(column(labels)))["c"].tolist() == labels


def test_a_later_file_that_holds_only_the_plain_numbers_has_the_same_categories():
    schema = saved(["0", "1", "2", "3+"] * 10)
    assert_array_equal(schema.read(column([2, 0, np.nan])), schema.read(column(["2", "0", None])))
    assert_array_equal(schema.read(column([2, 0]))[:, 0], [2, 0])


def test_a_short_list_of_times_matches_times():
    assert saved(["05:30", "17:00"] * 5).read(column([dt.time(17)])).tolist() == [[1]]


@pytest.mark.parametrize(
    "values",
    [
        [*map(str, range(18, 90)), "unknown"] * 20,
        ["$0"] * 5000 + [f"${amount}" for amount in range(1, 30)],
    ],
)
def test_measurements_that_are_many_or_do_not_repeat_are_still_refused(values):
    with pytest.raises(DataError, match="'c' holds numbers as text"):
        Schema.infer(column(values))


def test_many_times_of_day_are_seconds():
    schema = saved([f"{minute // 60}:{minute % 60:02}" for minute in range(0, 1440, 7)])
    later = column(["05:30", "12:15 AM", "5:30:15 pm"])
    assert_array_equal(schema.read(later)[:, 0], [19800, 900, 63015])


@pytest.mark.parametrize(
    "spelling",
    ["{0.month}/{0.day}/{0:%y}", "{0.month}/{0.day}/{0:%y} 0:00", "{0:%d/%m/%y}", "{0:%d.%m.%y}",
     "{0.day}-{0.month}-{0:%y}", "{0.day}-{0:%b-%y}"],
)  # fmt: skip
@pytest.mark.parametrize("years", [("2011", "2012"), ("1925", "2008"), ("2020", "2056")])
def test_two_digit_years(spelling, years):
    dates = pd.date_range(*years, periods=200).normalize()
    schema = saved(texts := list(map(spelling.format, dates)))
    assert days(schema, texts) == list(dates.strftime("%Y-%m-%d"))
    alone = dt.date(int(years[1]) + 2, 3, 4)
    assert days(schema, [spelling.format(alone)]) == [str(alone)]


def test_two_digit_years_are_near_those_of_training():
    schema = saved(pd.date_range("1930", "1960", periods=20).date)
    assert days(schema, ["5/17/35", "1/22/61"]) == ["1935-05-17", "1961-01-22"]


@pytest.mark.parametrize(
    "values",
    [
        ["1/2/20", "3/4/20"] * 50,
        ["25/12/20", "12/25/20"],
        list(pd.date_range("2023", "2025", freq="5D").strftime("%y/%m/%d")),
        list(pd.date_range("2005", "2024", freq="MS").strftime("%y/%m/%d")),
        ["2024-01-01", "2024-02-01", "2024-03-01", "unknown"] * 20,
    ],
)
def test_dates_with_two_readings_or_stray_words_are_refused(values):
    with pytest.raises(DataError, match="is no clear date"):
        Schema.infer(column(values))


@pytest.mark.parametrize(
    "dates",
    [pd.date_range("2015-02", "2024", freq="MS") - pd.Timedelta(days=1),
     pd.date_range("2001-01-01", "2001-12-31")],
)  # fmt: skip
def test_the_ends_of_months_and_the_days_of_2001_come_first(dates):
    texts = list(dates.strftime("%d/%m/%y"))
    assert days(saved(texts), texts) == list(dates.strftime("%Y-%m-%d"))


@pytest.mark.parametrize("beside", [[], ["25/02/2024"], ["02/25/2024"]])
def test_a_batch_never_settles_the_order_of_day_and_month(beside):
    schema = saved(pd.date_range("2024", periods=50))
    assert days(schema, [*beside, "02/02/2024"]) == ["2024-02-25"] * len(beside) + ["2024-02-02"]
    with pytest.raises(DataError, match=r"'01/02/2024'.*order of day and month"):
        schema.read(column([*beside, "01/02/2024"]))


@pytest.mark.parametrize("spelling", ["{0.month}/{0.day}", "{0:%d/%m}", "{0:%d %b}"])
def test_recurring_days_without_a_year_are_categories(spelling):
    labels = list(map(spelling.format, pd.date_range("2008-08-01", periods=90)))
    assert set(saved(labels * 2).columns[0].levels) == set(labels)


@pytest.mark.parametrize(
    "spelling", ["{}@example.org", "{}@163.com", "{}.jpg", "{}_left", "{}_1", "{}-A"]
)
def test_addresses_and_ids_that_start_with_a_number_are_no_quantities(spelling):
    names = list(map(spelling.format, range(100)))
    assert set(saved(names * 2).columns[0].levels) == set(names)


def test_versions_are_not_dates():
    assert Schema.infer(column([f"1.2.{n}" for n in range(10, 30)])).columns[0].is_categorical


def hours(schema, table):
    return calendar_of(schema, table, ["hour"])[0]


@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize(
    ("ahead", "name"), [(9, "JST"), (1, "CET"), (-3.5, "UTC"), (1, "Europe/Paris")]
)
def test_a_named_offset_is_the_offset(ahead, name, dtype):
    zone = dt.timezone(dt.timedelta(hours=ahead), name)
    table = column(
        pd.Series([dt.datetime(2024, m, 1, 8, tzinfo=zone) for m in (1, 7)], dtype=dtype)
    )
    schema = Schema.from_state(Schema.infer(table).state())
    assert hours(schema, table).tolist() == [8, 8]
    assert schema.restore(schema.read(table))["c"].dt.hour.tolist() == [8, 8]


@pytest.mark.parametrize("dtype", [None, object])
def test_a_zone_of_the_same_name_keeps_its_summer_time(dtype):
    winter, summer = (dt.datetime(2024, m, 1, 8, tzinfo=ZoneInfo("CET")) for m in (1, 7))
    schema = Schema.infer(column(pd.Series([winter], dtype=dtype)))
    assert hours(schema, column([summer])).tolist() == [8]


WITHOUT_ZONES = """
import sys
sys.modules["tzdata"] = None
import datetime as dt, pandas as pd, pyarrow as pa
from mgbdt.data.tables import Schema
from mgbdt_plugins.layers.calendar.clock import zone_offsets

for table in (
    pd.DataFrame({"c": ["2024-01-01T08:00Z"] * 2}),
    pd.DataFrame({"c": pd.date_range("2024", periods=2, tz=dt.UTC)}),
    pa.table({"c": pa.array([0, 1], pa.timestamp("s", "UTC"))}),
):
    schema = Schema.infer(table)
    schema.read(table), schema.read(table[:1])
    assert not zone_offsets(schema.columns[0].time_zone)[1].any()
"""


def test_utc_needs_no_database_of_zones():
    environment = os.environ | {"PYTHONTZPATH": ""}
    subprocess.run([sys.executable, "-c", WITHOUT_ZONES], env=environment, check=True)
