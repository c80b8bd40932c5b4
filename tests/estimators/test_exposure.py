import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mgbdt import MGBDTRegressor


def policies(n_rows, seed):
    random = np.random.default_rng(seed)
    age, young = random.normal(size=n_rows), random.random(n_rows) < 0.5
    # Exposure goes with age, which a fit that ignored it would learn.
    years = np.exp(age.clip(-2, 2) + random.normal(size=n_rows) / 2)
    table = pd.DataFrame({"age": age, "years": years, "young": young})
    return table, np.where(young, 30.0, 10.0) * years, random


X, MEAN, RANDOM = policies(1200, 0)
COUNTS = RANDOM.poisson(MEAN)


def regressor(preset="fast", **settings):
    return MGBDTRegressor(
        preset, **{"exposure": "years", "random_state": 0, "n_jobs": 1} | settings
    )


@pytest.mark.parametrize(
    ("preset", "loss"), [("fast", "poisson"), ("fast", "tweedie"), ("residual", "gamma")]
)
def test_under_a_log_link_it_is_the_offset_of_its_log(preset, loss):
    y, others, offset = COUNTS + 1, X.drop(columns="years"), np.log(X["years"])
    model = regressor(preset, loss=loss, epochs=6).fit(X, y)
    same = regressor(preset, loss=loss, epochs=6, exposure=None).fit(others, y, offset=offset)
    assert_allclose(model.predict(X), same.predict(others, offset=offset), rtol=1e-4)
