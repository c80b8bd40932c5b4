"""What the presets' members and branches are, and how they share the work."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mgbdt
from mgbdt.specs import BackendSpec, ModelSpec, PresetSpec
from mgbdt.specs.presets import PresetContext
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


def spec_for(preset, n_rows, task="numbers", n_targets=1):
    context = PresetContext(task, n_rows, 10, n_targets, BackendSpec.parse("native"))
    return ModelSpec.parse(PresetSpec.parse(preset).build().model(context))


def test_auto_has_fewer_members_as_rows_grow_and_best_keeps_its_own():
    sizes = [1000, 35_000, 50_000, 80_000, 120_000, 200_000, 10**7]
    specs = [spec_for("auto", n_rows) for n_rows in sizes]
    assert [spec.n_members + spec.refits for spec in specs] == [7, 7, 6, 6, 4, 3, 3]
    assert spec_for("best", 10**7).n_members == 8


def test_fast_saves_less_on_its_network_for_many_classes():
    two, many = (spec_for("fast", 25_000, "classes", count).branches[1] for count in (2, 26))
    assert (two.layers[0].hidden, two.patience) == ((64, 64), 2)
    assert (many.layers[0].hidden, many.patience) == ((128, 128), 4)


@pytest.mark.parametrize(("cv", "n_members"), [(None, 2), (4, 4)])
def test_members_are_trained_on_some_folds_unless_cv_is_given(cv, n_members):
    X, y = numbers(400)
    spec = spec_for("auto", 10**6).replace(refit=0)
    model = regressor(spec=spec, cv=cv, epochs=8).fit(X[:300], y[:300])
    assert len(model.model_.members) == n_members
    assert model.score(X[300:], y[300:]) > 0.6
    assert np.isfinite(model.predict_interval(X[300:])).all()


def test_every_row_gets_out_of_fold_scores_although_few_folds_have_a_member():
    X, y = numbers(400)
    spec = spec_for("auto", 10**6)
    model = regressor(spec=spec.replace(branches=spec.branches[:1]), epochs=3)
    scores = model.fit_transform(X, y)[:, 0]
    assert np.unique(scores, return_counts=True)[1].max() < 40
    assert np.corrcoef(scores, y)[0, 1] > 0.7
    assert "At most 2 of the folds" in model.summary().sections["Folds"][0]
