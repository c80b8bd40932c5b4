import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import mgbdt
from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import DataError, SpecError
from tests.data import PRESETS, classes, numbers

X, y = numbers(120)
SMALL = {"hidden": (4, 4), "epochs": 3, "cv": 2, "random_state": 0, "warm_start": True}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kind", [MGBDTClassifier, MGBDTRegressor, MGBDTAutoencoder])
def test_more_epochs_on_a_loaded_model_give_the_longer_fit(kind, preset, tmp_path, learned):
    target, warm_epochs, all_epochs = classes(120)[1], [], []
    kind(preset, **SMALL).fit(X, target).save(tmp_path / "model")
    model = mgbdt.load(tmp_path / "model").set_params(epochs=5)
    model.fit(X, target, callbacks=[warm_epochs.append])
    assert learned(model) == learned(clone(model).fit(X, target, callbacks=[all_epochs.append]))
    assert 0 < len(warm_epochs) < len(all_epochs)


def test_more_patience_gives_the_more_patient_fit(learned):
    noisy = numbers(120, noise=2)[1]
    model = MGBDTRegressor("fast", **SMALL | {"epochs": 30}, early_stopping=1).fit(X, noisy)
    before = len(model.history_["valid"])
    model.set_params(early_stopping=4).fit(X, noisy)
    assert len(model.history_["valid"]) > before
    assert learned(model) == learned(clone(model).fit(X, noisy))


def test_a_fit_without_a_seed_keeps_its_folds():
    model = MGBDTRegressor("residual", **SMALL | {"random_state": None}).fit(X, y)
    before = model.history_["valid"][: model.best_epoch_]
    assert model.set_params(epochs=5).fit(X, y).history_["valid"][: len(before)] == before


def test_one_chain_can_go_on_with_other_rows():
    model = MGBDTRegressor("residual", **SMALL, early_stopping=False).fit(X, y)
    model.set_params(epochs=40, learning_rate=0.2, early_stopping=5)
    model.fit(X[:80], y[:80] + 3, eval_set=(X[80:], y[80:] + 3))
    assert model.score(X[80:], y[80:] + 3) > 0.5
    assert np.isnan(model.history_["valid"][:3]).all()


@pytest.mark.parametrize("preset", ["auto", "residual"])
def test_other_rows_would_spoil_inner_validation(preset):
    model = MGBDTRegressor(preset, **SMALL).fit(X, y)
    with pytest.raises(DataError, match="rows, weights and folds of the first fit"):
        model.set_params(epochs=5).fit(X[:100], y[:100])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "trained for 3 epochs"),
        ({"epochs": 2}, "trained for 3 epochs"),
        ({"epochs": 5, "hidden": (3, 3)}, "another shape"),
        ({"epochs": 5, "loss": "huber"}, "another shape"),
    ],
)
def test_a_refused_warm_start_leaves_the_model(params, message, learned):
    model = MGBDTRegressor("paper", **SMALL).fit(X, y)
    before = learned(model)
    with pytest.raises(SpecError, match=message):
        model.set_params(**params).fit(X, y)
    assert learned(model) == before


def test_an_interrupted_warm_start_leaves_the_model_and_resumes(tmp_path, learned):
    def press(epoch):
        if epoch.number == 5:
            raise KeyboardInterrupt

    model = MGBDTRegressor("fast", **SMALL).fit(X, y)
    before, longer = learned(model), clone(model).set_params(epochs=6).fit(X, y)
    model.set_params(epochs=6, checkpoint=tmp_path / "checkpoint", checkpoint_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, callbacks=[press])
    assert learned(model) == before
    assert learned(model.fit(X, y)) == learned(longer)


def test_a_new_label_is_refused():
    labels = classes(120)[1]
    model = MGBDTClassifier("paper", **SMALL).fit(X, labels)
    with pytest.raises(DataError, match="label 3"):
        model.set_params(epochs=5).fit(X, labels + 1)


def test_a_chain_that_stopped_early_is_saved_without_its_optimiser_and_trains_on(tmp_path, learned):
    X, y = numbers(300)
    dense = {"layers": [{"kind": "dense", "hidden": [32], "rate": 0.02}], "strategy": "gradient"}
    settings = {"spec": dense, "cv": 3, "random_state": 0, "warm_start": True}
    stopped = MGBDTRegressor(**settings, epochs=60, early_stopping=60)
    stopped.fit(X, y, callbacks=[lambda epoch: epoch.number == 3]).save(tmp_path / "lean")
    MGBDTRegressor(**settings, epochs=3, early_stopping=60).fit(X, y).save(tmp_path / "whole")
    assert (tmp_path / "lean").stat().st_size < 0.8 * (tmp_path / "whole").stat().st_size

    loaded = mgbdt.load(tmp_path / "lean")
    assert_array_equal(loaded.predict(X), stopped.predict(X))
    assert learned(loaded) == learned(stopped)
    before = min(loaded.history_["valid"])
    exact, restarted = (min(each.fit(X, y).history_["valid"]) for each in (stopped, loaded))
    assert restarted < 1.2 * exact < 0.7 * before
