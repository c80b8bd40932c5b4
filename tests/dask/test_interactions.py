import pytest

from mgbdt import MGBDTRegressor
from tests.dask.tables import frame
from tests.estimators.test_interactions import ROUNDING, RULES, interaction, largest_breach, table

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("client")]


@pytest.mark.parametrize(("rule", "preset"), [("groups", "auto"), ("pairwise", "residual")])
def test_a_sharded_fit_keeps_the_constraints(rule, preset):
    X, y = table()
    settings = {"epochs": 4, "random_state": 0}
    model = MGBDTRegressor(preset, interaction_constraints=RULES[rule][0], **settings)
    model.fit(frame(X, 150), frame(y, 150))
    assert largest_breach(model.predict, X, rule) < ROUNDING
    assert interaction(model.predict, X, ["age", "income"]) > 0.01
    assert model.score(X, y) > 0.3
