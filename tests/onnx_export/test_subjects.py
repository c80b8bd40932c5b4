"""A model for known subjects and one for new subjects, in one graph."""

import numpy as np
import pytest

import mgbdt
from tests.onnx_export.running import assert_close, run
from tests.pitfalls.test_subjects import FAST, NAMES, panel


def assert_same(model, X):
    shares = model.model_.known_shares(model.encode(X))
    assert shares.min() < 0.1 < 0.9 < shares.max()
    found = run(model, X, threads=1)
    if isinstance(model, mgbdt.MGBDTClassifier):
        assert_close(found["probabilities"], model.predict_proba(X))
    else:
        assert_close(next(iter(found.values())).ravel(), model.predict(X))


@pytest.mark.parametrize(
    ("name", "n_years", "subject"),
    [("words", 7, None), ("words", 3, "state"), ("sparse numbers", 3, "state")],
)
def test_subjects_that_a_column_names(name, n_years, subject):
    X, y, state = panel(NAMES[name], n_states=60)
    seen = (state < 40) & (X["year"] < n_years)
    assert_same(mgbdt.MGBDTRegressor(**FAST, subject=subject, epochs=5).fit(X[seen], y[seen]), X)


@pytest.mark.parametrize("kind", [mgbdt.MGBDTRegressor, mgbdt.MGBDTClassifier])
def test_subjects_that_are_near_copies(kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(240, 6)).repeat(3, axis=0) + 0.01 * random.normal(size=(720, 6))
    y = X[:, 0] + random.normal(size=240).repeat(3)
    y = y > 0 if kind is mgbdt.MGBDTClassifier else y
    model = kind(**FAST, epochs=5).fit(X[:600], y[:600])
    assert_same(model, X + 0.01 * random.normal(size=X.shape))
