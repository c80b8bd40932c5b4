import numpy as np
import pandas as pd
import pytest

from mgbdt import MGBDTRegressor
from mgbdt.errors import DataError
from tests.dask.tables import SMALL, frame

pytestmark = pytest.mark.dask

HOURS = pd.date_range("2024-01-01", periods=1200, freq="h", tz="Asia/Tokyo")
X = pd.DataFrame({"time": HOURS, "shop": ["a", "b"] * 600})
Y = np.asarray(HOURS.hour > 11, float)


def test_dates_get_their_local_calendar(client):
    model = MGBDTRegressor(**SMALL | {"epochs": 15}).fit(frame(X[:900], 400), Y[:900])
    assert model.score(X[900:], Y[900:]) > 0.8


@pytest.mark.parametrize("text", [None, ["note"]])
def test_free_text_is_refused_by_name(client, text):
    notes = X.assign(note=[f"it came {n} days late" for n in range(len(X))])
    with pytest.raises(DataError, match="'note' holds free text, which a fit on Dask"):
        MGBDTRegressor(**SMALL, text=text).fit(frame(notes, 400), Y)


def test_a_warm_start_refuses_new_categories(client):
    model = MGBDTRegressor(**SMALL | {"epochs": 1}, warm_start=True).fit(frame(X, 400), Y)
    with pytest.raises(DataError, match="'shop' has categories that the first fit didn't"):
        model.set_params(epochs=2).fit(frame(X.replace("b", "c"), 400), Y)
