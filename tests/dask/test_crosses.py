"""The "trees" preset on shards, whose crosses learn from a shared sample."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mgbdt
from tests.dask.tables import frame

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("client")]

random = np.random.default_rng(0)
shop, day = random.integers(100, size=3000), random.integers(4, size=3000)
X = pd.DataFrame({"shop": [f"s{x}" for x in shop], "day": day, "x": random.normal(size=3000)})
y = 5 + random.normal(size=(100, 4))[shop, day] + X["x"].to_numpy() + random.normal(size=3000) / 4


def regressor(preset="trees", **params):
    return mgbdt.MGBDTRegressor(preset, epochs=6, learning_rate=0.2, random_state=0, **params)


@pytest.fixture
def small_sample(client):
    from mgbdt.distributed import stems  # It needs Dask, which collecting the tests must not.

    def set_sample(n_rows):
        stems.MOST_ROWS = n_rows

    client.run(set_sample, 1500)
    yield
    client.run(set_sample, stems.MOST_ROWS)


def test_it_learns_what_a_local_fit_does(tmp_path):
    epochs = []
    local, model = regressor().fit(X, y), regressor()
    model.fit(frame(X, 0, 1000, 1000), y, callbacks=[epochs.append])
    assert "mean by shop & day" in {x.replace("day & shop", "shop & day") for x in model.crosses_}
    assert_allclose(model.history_["valid"], local.history_["valid"], rtol=5e-3)
    assert len(epochs) == 6
    model.save(tmp_path / "model")
    assert_array_equal(mgbdt.load(tmp_path / "model").predict(X), model.predict(X))


def test_the_default_has_crosses_and_a_rare_class_starts_at_its_share():
    model = mgbdt.MGBDTClassifier(epochs=1, learning_rate=1e-4).fit(frame(X, 900), shop < 5)
    assert model.summary().sections["Method"][0].endswith("'auto': crosses, trees.")
    assert_allclose(model.predict_proba(X)[:, 1], np.mean(shop < 5), atol=0.005)


def test_a_warm_start_on_other_rows_keeps_its_constant():
    model = regressor(crosses=False, early_stopping=False, warm_start=True)
    before = model.fit(frame(X, 1000), y).predict(X)
    model.set_params(epochs=7, learning_rate=1e-6).fit(frame(X[y > 5], 500), y[y > 5])
    assert_allclose(model.predict(X), before, atol=1e-3)


@pytest.mark.usefixtures("small_sample")
def test_rows_outside_the_sample_are_learned_from_whatever_the_partitions():
    one, three = (regressor().fit(frame(X, *cuts), y) for cuts in ([], [700, 2000]))
    assert_array_equal(one.predict(X), three.predict(X))
    assert one.history_["valid"][-1] < 1.5 * regressor().fit(X, y).history_["valid"][-1]


@pytest.mark.usefixtures("small_sample")
def test_no_row_sees_the_target_of_its_group():
    by_shop = np.random.default_rng(1).normal(size=100)[shop]
    table = X[["shop"]].assign(shop=[f"s{x} d{z}" for x, z in zip(shop, day, strict=True)])
    spec = {"layers": ["crosses", "linear"], "strategy": "gradient", "max_levels": 0, "epochs": 30}
    model = mgbdt.MGBDTRegressor(spec=spec, random_state=0)
    losses = model.fit(frame(table, 1000), by_shop, groups=shop).history_["train"]
    assert losses[-1] > 0.8 * losses[0]
    losses = model.fit(frame(table, 1000), by_shop).history_["train"]
    assert losses[-1] < 0.5 * losses[0]
