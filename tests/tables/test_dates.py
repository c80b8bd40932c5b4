import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mgbdt
from mgbdt.data.tables import OneHot, Schema
from mgbdt.errors import DataError
from tests.tables.reading import calendar_of, read_with_layers

pytestmark = pytest.mark.filterwarnings("error")

TIMES = pd.Series(pd.date_range("2023-01-03 15:30", periods=40, freq="7D"))


def table(values):
    return pd.DataFrame({"t": values})


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y/%m/%d %H:%M",
        "%Y.%m.%d %H:%M:%S",
        "%Y-%-m-%-d %H:%M",
        "%d/%m/%Y %H:%M",
        "%-m/%-d/%Y %-I:%M %p",
        "%d.%m.%Y %H:%M",
        "%-d %b %Y %H:%M",
        "%B %-d, %Y, %I:%M%p",
    ],
)
def test_dates_that_have_one_reading_are_read(spelling):
    written, expected = table(TIMES.dt.strftime(spelling)), Schema.infer(table(TIMES))
    schema = Schema.from_state(Schema.infer(written).state())
    assert_array_equal(schema.read(written), expected.read(table(TIMES)))
    # Alone, 03/01/2023 could be either way round, and is read as in training.
    assert_array_equal(schema.read(written[:1]), expected.read(table(TIMES[:1])))


@pytest.mark.parametrize("form", [pd.Series.copy, lambda t: t.astype(str), lambda t: t.astype("O")])
@pytest.mark.parametrize("zoned_first", [False, True])
def test_a_zone_may_not_come_or_go(form, zoned_first):
    tables = [table(form(TIMES)), table(form(TIMES.dt.tz_localize("Asia/Tokyo")))]
    first, later = tables[::-1] if zoned_first else tables
    schema = Schema.from_state(Schema.infer(first).state())
    with pytest.raises(DataError, match=r"'t' had .* in training.*off by hours"):
        schema.read(later)
    assert np.isnan(schema.read(table([None]))).all()


def test_times_with_and_without_a_zone_are_not_mixed():
    with pytest.raises(DataError, match="'t' mixes times with and without a time zone"):
        Schema.infer(table(["2024-01-01 12:00", "2024-01-01 12:00Z"]))


def test_offsets_in_text_give_a_zone_with_summer_time():
    times = TIMES.dt.tz_localize("America/New_York")
    schema = Schema.infer(table(times.astype(str)))
    restored = schema.restore(schema.read(table(times)))["t"]
    assert set(restored.dt.time) == {dt.time(15, 30)}


def derived(values, parts):
    return calendar_of(Schema.from_state(Schema.infer(table(values)).state()), table(values), parts)


@pytest.mark.parametrize(
    "zone",
    [None, "UTC", "America/New_York", "Australia/Lord_Howe", "+05:45", "dateutil/Asia/Tokyo"],
)
def test_the_calendar_is_that_of_local_time(zone):
    if zone and zone.startswith("dateutil"):
        pytest.importorskip("pandas", minversion="3", reason="Older ones fail on dateutil's zones.")
    hours = np.random.default_rng(0).integers(-15 * 8760, 65 * 8760, 3000)
    times = pd.Series(hours.astype("M8[h]").astype("M8[s]"))
    times = times.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else times
    times = times.mask(times.index % 100 == 0)
    local = times.dt
    found = derived(times, ["hour", "weekday", "day of month", "month"])
    assert_array_equal(found, [local.hour, local.day_of_week, local.day, local.month])


def test_far_dates_have_their_calendar():
    days = [dt.date(9999, 12, 31), dt.date(1, 1, 2), dt.date(2000, 2, 29), dt.date(1900, 3, 1)]
    found = derived(days, ["weekday", "day of month", "day of year"])
    assert_array_equal(found, [[day.weekday() for day in days], [31, 2, 29, 1], [366, 2, 60, 61]])


def visits(n_rows, seed):
    random = np.random.default_rng(seed)
    start = pd.Timestamp("2020-01-01", tz="UTC") + pd.Timedelta(days=730 * seed)
    came, other = (
        (start + pd.to_timedelta(random.integers(730 * 86400, size=n_rows), "s")) for _ in "ab"
    )
    came, stay = came.tz_convert("Europe/Paris"), random.uniform(0, 3, n_rows)
    X = pd.DataFrame({"came": came, "left": came + pd.to_timedelta(stay, "D"), "other": other})
    return X, 2.0 * (came.hour == 9) + (came.day_of_week > 4) + stay


@pytest.fixture(scope="module")
def model():
    return mgbdt.MGBDTRegressor("fast", n_jobs=1, random_state=0).fit(*visits(1500, 0))


def test_hours_weekdays_and_differences_carry_over_to_later_years(model, tmp_path):
    X, y = visits(500, 1)
    assert model.score(X, y) > 0.95
    model.save(tmp_path / "model")
    assert_array_equal(mgbdt.load(tmp_path / "model").predict(X), model.predict(X))


def test_a_date_that_says_nothing_gets_no_features(model):
    names = OneHot(model.schema_).names
    assert {"came hour", "came weekday", "left days since came"} <= set(names)
    assert [name for name in names if "other" in name] == []
    assert model.feature_importances_.shape == (3,)
    assert model.feature_importances_[2] == 0


def test_a_weekday_that_acts_only_with_another_column_is_found():
    X, _ = visits(1000, 0)
    X["shop"] = np.arange(1000) % 2
    y = (X["came"].dt.day_of_week > 4) * (X["shop"] - 0.5)
    schema, _ = read_with_layers("numbers", X[["came", "shop"]], y)
    assert "came weekday" in OneHot(schema).names
