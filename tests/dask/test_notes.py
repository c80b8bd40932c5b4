"""What a sharded fit says of itself, and how it treats subjects."""

import numpy as np
import pytest

import mgbdt
from tests.dask.tables import SMALL, array, frame, numbers
from tests.pitfalls.test_subjects import NAMES, panel

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("client")]


@pytest.mark.parametrize("kind", [mgbdt.MGBDTRegressor, mgbdt.MGBDTClassifier])
def test_the_summary_has_the_score_and_the_giveaway_of_a_local_fit(kind, tmp_path):
    X, y = numbers(120)
    X[:, 4], y = y, (y > 0 if kind is mgbdt.MGBDTClassifier else y)
    settings = SMALL | {"epochs": 2}
    model = kind(**settings | {"preset": "fast"}).fit(array(X, 60), y)
    local = kind(**settings).fit(X, y)
    found, expected = (each.model_.notes.scores[-1] for each in (model, local))
    assert (found.name, found.n_rows) == (expected.name, expected.n_rows)
    assert found.value == pytest.approx(expected.value, rel=1e-3)
    assert found.constant == pytest.approx(expected.constant, rel=1e-3)
    sections = model.summary().sections
    assert sections["Check first"] == local.summary().sections["Check first"]
    assert sections["Folds"][0].startswith(local.summary().sections["Folds"][0])
    ran = "On Dask, the 'sharded' preset ran in place of 'fast': trees, residual_trees, linear."
    assert sections["Method"] == [ran]
    model.save(tmp_path / "model")
    assert mgbdt.load(tmp_path / "model").summary() == model.summary()


@pytest.mark.parametrize("n_years", [3, 8])
def test_a_declared_subject_is_held_out_whole(n_years):
    X, _, state = panel(NAMES["sparse numbers"], n_states=100)
    X, state = X[X["year"] < n_years], state[X["year"] < n_years]
    y = np.random.default_rng(1).normal(size=100)[state]
    settings = SMALL | {"epochs": 2}
    model = mgbdt.MGBDTRegressor(**settings, subject="state").fit(frame(X, 101), y)
    grouped = mgbdt.MGBDTRegressor(**settings, subject="state").fit(frame(X, 101), y, groups=state)
    assert model.summary().sections["Folds"][0].startswith("You named 'state'")
    assert "your groups" in grouped.summary().sections["Folds"][0]
    score = model.model_.notes.scores[0]
    assert score.n_rows % n_years == 0
    assert score.value > 0.9
    assert np.isfinite(model.predict(X.assign(state=7))).all()
