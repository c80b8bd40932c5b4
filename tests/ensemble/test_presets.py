"""What the presets' members and branches are, and how they share the work."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mgbdt
from mgbdt_plugins.presets import hybrids
from tests.data import numbers


def regressor(preset="auto", **settings):
    return mgbdt.MGBDTRegressor(preset, n_jobs=1, random_state=0, **settings)


def test_best_has_more_members_and_learns():
    X, y = numbers(500)
    model = regressor("best", epochs=10).fit(X[:250], y[:250])
    assert (len(model.model_.members), len(model.spec_.branches)) == (13, 10)
    assert model.score(X[250:], y[250:]) > 0.85


def test_best_is_auto_when_time_is_short():
    model = regressor("best", time_limit=1).fit(*numbers(300))
    assert (len(model.model_.members), len(model.spec_.branches)) == (7, 5)


def test_members_on_all_rows_count_for_more_as_noise_falls():
    clean, noisy = (regressor(epochs=15).fit(*numbers(400, noise=x)).model_ for x in (0.05, 3))
    assert clean.shares.sum() == pytest.approx(1)
    assert noisy.shares[5:].sum() < 0.4 < 0.7 < clean.shares[5:].sum()


def test_a_saved_model_trains_on_although_its_preset_has_changed(tmp_path, monkeypatch):
    X, y = numbers(200)
    regressor("fast", epochs=2).fit(X, y).save(tmp_path / "model.mgbdt")
    expected = regressor("fast", epochs=2, warm_start=True).fit(X, y).set_params(epochs=4).fit(X, y)
    monkeypatch.setattr(hybrids, "_crossed", lambda branch: branch)
    model = mgbdt.load(tmp_path / "model.mgbdt").set_params(warm_start=True, epochs=4).fit(X, y)
    assert_array_equal(model.predict(X), expected.predict(X))
    assert np.size(model.history_["train"]) == 4
