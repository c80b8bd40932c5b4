import numpy as np
import pandas as pd
import pytest

from mgbdt import MGBDTRegressor
from mgbdt.errors import DataError, SpecError
from mgbdt.registry import plugged_in
from tests.dask.tables import SMALL, frame
from tests.tables.test_table_layers import PLUGIN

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


def test_rare_categories_are_concealed_and_ordered_ones_keep_their_order(client, tmp_path):
    sizes = pd.Categorical.from_codes(np.arange(1200) % 3, ["S", "M", "L"], ordered=True)
    rows = pd.DataFrame({"size": sizes, "email": [f"u{n % 400}@example.org" for n in range(1200)]})
    model = MGBDTRegressor("fast", epochs=3, monotone_constraints={"size": 1}, random_state=0)
    model.fit(frame(rows, 400), np.resize([0.0, 3, 2], 1200)).save(tmp_path / "model.mgbdt")
    assert b"example.org" not in (tmp_path / "model.mgbdt").read_bytes()
    assert len(set(model.schema_.read(rows)[:, 1])) == 400
    small, medium, large = model.predict(rows[:3].assign(email="new"))
    assert small < medium <= large


def test_a_table_layer_that_needs_the_target_is_refused_by_name(client):
    model = MGBDTRegressor(**SMALL, features=["shop_mean"])
    with plugged_in(PLUGIN), pytest.raises(SpecError, match="'shop_mean' layer can't be fitted"):
        model.fit(frame(X, 400), Y)
