"""scikit-learn's tools prefer `decision_function`, so it must agree with the probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import average_precision_score, get_scorer, roc_auc_score

from mgbdt import MGBDTClassifier
from tests.data import classes

X, Y = classes(300)
QUICK = {"epochs": 4, "n_jobs": 1, "random_state": 0}
TARGETS = {"two": 1 * (Y == 0), "three": Y, "two labels": 1 * (X[:, :2] > 0)}


@pytest.mark.parametrize("kind", TARGETS)
def test_it_gives_the_probabilities_back_and_scorers_get_the_same_from_it(kind):
    model, y = MGBDTClassifier("fast", **QUICK).fit(X, TARGETS[kind]), TARGETS[kind][::-1]
    scores, chances = model.decision_function(X), model.predict_proba(X)
    chances = chances[:, 1] if kind == "two" else chances
    assert_allclose(softmax(scores, axis=1) if kind == "three" else expit(scores), chances, 1e-5)
    metrics = {"average_precision": average_precision_score, "roc_auc": roc_auc_score}
    for name, metric in list(metrics.items())[: 1 if kind == "three" else 2]:
        # A metric may add up in the precision that it is given.
        assert get_scorer(name)(model, X, y) == metric(y, chances.astype(np.float64))


def test_a_certain_row_has_a_finite_score_that_outranks_all_others(monkeypatch):
    model = MGBDTClassifier("paper", epochs=1).fit(X, Y == 0)
    chances = np.array([0, 1e-45, 0.5, 1 - 2**-24, 1], np.float32)
    monkeypatch.setattr(
        model, "predict_proba", lambda X, related: np.column_stack([1 - chances, chances])
    )
    scores = model.decision_function(X[:5])
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def test_isotonic_calibration_is_that_of_the_probabilities():
    model = MGBDTClassifier("fast", **QUICK)
    hidden = VotingClassifier([("model", model)], voting="soft")
    rows, y = np.vstack([X[:150]] * 2), np.tile(Y[:150] == 0, 2) ^ (np.arange(300) % 7 == 0)
    split = [(np.arange(150), np.arange(150, 300))]
    direct, expected = (
        CalibratedClassifierCV(each, method="isotonic", cv=split).fit(rows, y).predict_proba(rows)
        for each in (model, hidden)
    )
    assert_allclose(direct, expected, atol=1e-6)
