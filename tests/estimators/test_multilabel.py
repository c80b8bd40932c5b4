import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import mgbdt
from mgbdt import MGBDTClassifier
from mgbdt.errors import DataError, SpecError
from tests.data import PRESETS

X = np.random.default_rng(0).normal(size=(600, 3))
Y = np.column_stack([X[:, 0] > 0, X[:, 0] + X[:, 1] > 0.5, np.abs(X[:, 2]) > 1]).astype(int)


@pytest.mark.parametrize("preset", PRESETS)
def test_each_label_is_learned(preset):
    model = MGBDTClassifier(preset, epochs=20, random_state=0).fit(X[:400], Y[:400])
    found, chances = model.predict(X[400:]), model.predict_proba(X[400:])
    assert (found == Y[400:]).mean(axis=0).min() > 0.85
    assert_array_equal(found, chances > 0.5)
    assert model.score(X[400:], Y[400:]) == (found == Y[400:]).all(axis=1).mean()


def test_labels_that_never_vary_are_saved_and_exported(tmp_path):
    from tests.onnx_export.running import run

    labels = np.column_stack([Y[:, 0], np.zeros(600), np.ones(600)])
    model = MGBDTClassifier("fast", epochs=5, random_state=0).fit(X, csr_array(labels))
    assert_allclose(model.predict_proba(X)[:, 1:], labels[:, 1:], atol=0.05)
    model.save(tmp_path / "model")
    assert_array_equal(mgbdt.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    outputs = run(model, X)
    assert_allclose(outputs["probabilities"], model.predict_proba(X), atol=1e-4)
    assert_array_equal(outputs["label"], model.predict(X))


@pytest.mark.parametrize(
    ("params", "y", "error", "cause"),
    [
        ({}, 2 * Y, DataError, "0 or 1 for each label, not 2"),
        ({}, np.where(Y, "yes", "no"), DataError, "0 or 1 for each label"),
        ({}, np.where(Y, np.nan, 1), DataError, "NaN"),
        ({"class_weight": "balanced"}, Y, SpecError, "class_weight"),
        ({"loss": "cross_entropy"}, Y, SpecError, "Use: binary_cross_entropy"),
    ],
)
def test_what_does_not_suit_is_named(params, y, error, cause):
    with pytest.raises(error, match=cause):
        MGBDTClassifier(**params).fit(X, y)
