import pytest

from mgbdt import MGBDTRegressor
from tests.dask.tables import frame
from tests.estimators.test_monotone import SIGNS, largest_fall, table

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("client")]


def test_a_sharded_fit_keeps_the_constraints():
    X, y = table()
    model = MGBDTRegressor(monotone_constraints=SIGNS, hidden=(3, 3), epochs=8, random_state=0)
    model.fit(frame(X, 150), frame(y, 150))
    assert largest_fall(model.predict, X) <= 0
    assert model.score(X, y) > 0.3
