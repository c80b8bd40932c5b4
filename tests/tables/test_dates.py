import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mgbdt.data.tables import Schema
from mgbdt.errors import DataError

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
