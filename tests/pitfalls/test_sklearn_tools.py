"""scikit-learn's tools around the default preset, on a frame with text and gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from tests.data import numbers

VALUES, SIGNAL = numbers(240)
X = pd.DataFrame(VALUES[:, :2], np.arange(240)[::-1] + 1000, ["a", "b"])
X["kind"] = np.resize(np.array(["p", "q", None]), 240)
Y = np.where(SIGNAL + (X["kind"] == "p") > 0.3, "yes", "no")
SMALL = {"epochs": 8, "cv": 2, "random_state": 0}


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("kind", [MGBDTClassifier, MGBDTRegressor, MGBDTAutoencoder])
def test_set_output_names_the_representation(kind, library):
    plain, y = kind(**SMALL | {"epochs": 2}), Y == "yes"
    framed = clone(plain).set_output(transform=library)
    for method in (lambda model: model.fit_transform(X, y), lambda model: model.transform(X)):
        found = method(framed)
        assert type(found).__module__.startswith(library)
        assert list(found.columns) == list(framed.get_feature_names_out(X.columns))
        assert library == "polars" or found.index.equals(X.index)
        assert_array_equal(found.to_numpy(), method(plain))


@pytest.mark.parametrize("preset", ["auto", "residual"])
def test_set_output_frames_transform_and_changes_no_layer(preset):
    plain = MGBDTClassifier(preset, hidden=(3, 3), **SMALL).fit(X, Y)
    with config_context(transform_output="pandas"):
        framed = clone(plain).fit(X, Y)
        layers = [framed.layer_outputs(X, at) for at in range(len(plain.model_.widths))]
        representation, chances = framed.transform(X), framed.predict_proba(X)
    assert len(layers) > 1
    for at, found in enumerate(layers):
        assert type(found) is np.ndarray
        assert_array_equal(found, plain.layer_outputs(X, at))
    assert representation.index.equals(X.index)
    assert_array_equal(representation.to_numpy(), plain.transform(X))
    assert type(chances) is np.ndarray


def test_a_pipeline_is_searched():
    pipeline = make_pipeline(MGBDTClassifier(**SMALL), LogisticRegression())
    search = GridSearchCV(
        pipeline, {"mgbdtclassifier__max_depth": [1, 3]}, cv=2, error_score="raise"
    )
    assert search.fit(X[:160], Y[:160]).score(X[160:], Y[160:]) > 0.8
    best = search.best_estimator_[0]
    assert best.spec_.branches[0].body[0].max_depth == best.max_depth


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_probabilities_are_calibrated(method):
    model = CalibratedClassifierCV(MGBDTClassifier(**SMALL), method=method, cv=2)
    chances = model.fit(X[:160], Y[:160], sample_weight=np.ones(160)).predict_proba(X[160:])
    assert_allclose(chances.sum(axis=1), 1, rtol=1e-6)
    assert np.mean((chances[:, 1] - (Y[160:] == "yes")) ** 2) < 0.14
