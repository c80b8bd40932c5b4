"""What scikit-learn sets on a model survives saving, and a pickle is no larger than it must be."""

import pickle
from typing import Literal

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

import mgbdt
from mgbdt.estimators.estimator import estimator
from mgbdt.interfaces import Loss
from mgbdt.registry import plugged_in
from mgbdt.specs import LossSpec

X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
Y = X["a"] * X["b"] + np.random.default_rng(1).normal(size=300)
SMALL = {"epochs": 2, "random_state": 0, "n_jobs": 1}


@estimator
class Tagged(mgbdt.MGBDTRegressor):
    def __post_init__(self):
        self.scaler = StandardScaler()

    def fit(self, X, y):
        self.means_ = self.scaler.fit(X).mean_
        super().fit(X, y).history_["rows"] = [len(X)]
        return self


class QuarticSpec(LossSpec):
    kind: Literal["quartic"] = "quartic"


class Quartic(Loss[QuarticSpec]):
    spec_type = QuarticSpec
    traits = frozenset({"numbers"})

    def value(self, scores, targets):
        return ((scores - targets) ** 4).sum(axis=1) / 100

    def gradient(self, scores, targets):
        return (scores - targets) ** 3 / 25


class Hooks:
    @mgbdt.hookimpl
    def register_losses(self, register):
        register(Quartic)


@pytest.mark.parametrize(
    "model",
    [
        mgbdt.MGBDTRegressor("paper", **SMALL),
        mgbdt.MGBDTAutoencoder("paper", **SMALL),
        mgbdt.MGBDTImputer(**SMALL),
    ],
)
def test_a_file_keeps_set_output(model, tmp_path):
    model.set_output(transform="pandas").fit(X, Y).save(tmp_path / "m")
    pd.testing.assert_frame_equal(mgbdt.load(tmp_path / "m").transform(X), model.transform(X))


def test_a_file_keeps_requests_for_metadata(tmp_path):
    model = mgbdt.MGBDTRegressor("paper", **SMALL).fit(X, Y)
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(groups=True).set_score_request(sample_weight="w").save(tmp_path / "m")
    routing = mgbdt.load(tmp_path / "m").get_metadata_routing()
    assert routing.fit.requests["groups"] is True
    assert routing.score.requests["sample_weight"] == "w"


def test_a_used_models_pickle_is_the_size_of_its_file(tmp_path):
    model = mgbdt.MGBDTRegressor(cv=2, random_state=0, n_jobs=1).fit(X, Y)
    model.save(tmp_path / "m")
    predictions = model.predict(X)
    pickled = pickle.dumps(model)
    assert len(pickled) < 1.1 * (tmp_path / "m").stat().st_size
    assert_array_equal(pickle.loads(pickled).predict(X), predictions)

    fixed = mgbdt.regularize(model, X, Y + 1, "balance", n_jobs=1)
    pickled = pickle.dumps(fixed)  # It holds the original model too.
    assert len(pickled) < 3 * (tmp_path / "m").stat().st_size
    assert_array_equal(pickle.loads(pickled).predict(X), fixed.predict(X))


def test_a_pickle_keeps_what_a_file_cannot():
    model = Tagged("paper", cv=KFold(3), **SMALL).fit(X, Y).set_output(transform="pandas")
    twin = pickle.loads(pickle.dumps(model))
    assert type(twin) is Tagged
    assert twin.cv.n_splits == 3
    assert_array_equal(twin.means_, model.means_)
    assert_array_equal(twin.scaler.mean_, model.means_)
    assert twin.history_["rows"] == [300]
    pd.testing.assert_frame_equal(twin.transform(X), model.transform(X))


def test_a_pickle_needs_no_plugin_to_be_installed():
    with plugged_in(Hooks()):
        model = mgbdt.MGBDTRegressor("paper", loss="quartic", **SMALL).fit(X, Y)
        inside = pickle.dumps(model)
    for pickled in (inside, pickle.dumps(model)):
        assert_array_equal(pickle.loads(pickled).predict(X), model.predict(X))


def test_a_warm_start_goes_on_from_joblibs_file(tmp_path):
    model = mgbdt.MGBDTRegressor("residual", warm_start=True, cv=KFold(2), **SMALL).fit(X, Y)
    joblib.dump(model, tmp_path / "m")
    twin = joblib.load(tmp_path / "m", mmap_mode="r")
    assert_array_equal(*(each.set_params(epochs=4).fit(X, Y).predict(X) for each in (model, twin)))
