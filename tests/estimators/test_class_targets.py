"""Targets whose classes or labels scikit-learn's tools could take amiss."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    get_scorer,
    log_loss,
    roc_auc_score,
)
from sklearn.model_selection import cross_val_score

from mgbdt import MGBDTClassifier
from mgbdt.errors import SpecError

X = np.random.default_rng(0).normal(size=(200, 3))
TWO_LABELS, WORDS = 1 * (X[:, :2] + X[:, 2:] / 2 > 0), np.where(X[:, 0] > 0, "yes", "no")


def classifier(**settings):
    return MGBDTClassifier("residual", hidden=(4,), epochs=4, random_state=0, n_jobs=1, **settings)


@pytest.mark.filterwarnings("ignore:The y_p.* values do not sum to one")
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("roc_auc", roc_auc_score),
        ("average_precision", average_precision_score),
        ("neg_log_loss", lambda y, chances: -log_loss(y, chances)),
        ("f1_macro", lambda y, chances: f1_score(y, chances > 0.5, average="macro")),
    ],
)
def test_two_labels_are_both_scored(name, metric):
    model = classifier(eval_metric=name).fit(X, TWO_LABELS, eval_set=(X, TWO_LABELS))
    wanted = metric(TWO_LABELS, model.predict_proba(X))
    assert get_scorer(name)(model, X, TWO_LABELS) == pytest.approx(wanted)
    assert max(model.history_[name]) == pytest.approx(wanted, rel=0.02)  # Before tempering.
    assert model.classes_.tolist() == [0, 1]


def test_two_labels_are_cross_validated():
    assert cross_val_score(classifier(), X, TWO_LABELS, scoring="roc_auc", cv=2).min() > 0.8


@pytest.mark.filterwarnings("error")
def test_a_weight_for_an_absent_class_changes_nothing():
    weights = {"no": 1, "yes": 5}
    wanted = classifier(class_weight=weights).fit(X, WORDS).predict_proba(X)
    found = classifier(class_weight=weights | {"maybe": 9}).fit(X, WORDS).predict_proba(X)
    assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("y", "key"), [(WORDS, "maybe"), (TWO_LABELS[:, 0], 2), (TWO_LABELS[:, 0], "2")]
)
def test_a_fold_may_lack_the_only_class_that_has_a_weight(y, key):
    with pytest.warns(UserWarning, match=f"names {key!r}"):
        found = classifier(class_weight={key: 9}).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, classifier().fit(X, y).predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(
    ("y", "weights"),
    [
        (WORDS, {"Yes": 5}),
        (WORDS, {1: 5}),
        (WORDS, {"bad": 1, "good": 5}),
        (TWO_LABELS[:, 0], {"yes": 5}),
    ],
)
def test_a_weight_that_was_meant_for_another_class_is_refused(y, weights):
    with pytest.raises(SpecError, match="is not among"):
        classifier(class_weight=weights).fit(X, y)
