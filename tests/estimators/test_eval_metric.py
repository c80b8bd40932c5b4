import re
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import (
    accuracy_score,
    get_scorer,
    make_scorer,
    mean_absolute_error,
    mean_pinball_loss,
    r2_score,
    roc_auc_score,
)

from mgbdt import MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import SpecError
from tests.data import numbers

X, SIGNAL = numbers(400, noise=1)
LABELS, AMOUNTS = np.where(SIGNAL > 0, "yes", "no"), 1000 + 50 * SIGNAL
WEIGHTS = np.random.default_rng(1).uniform(0.1, 2, 150)


@pytest.mark.parametrize(
    ("kind", "y", "metric", "name", "scorer", "sign"),
    [
        (MGBDTClassifier, LABELS, "roc_auc", "roc_auc", "roc_auc", 1),
        (MGBDTClassifier, LABELS, roc_auc_score, "roc_auc_score", "roc_auc", 1),
        (MGBDTClassifier, LABELS, make_scorer(accuracy_score), "metric", "accuracy", 1),
        (MGBDTClassifier, X[:, :2] > SIGNAL[:, None], "f1_macro", "f1_macro", "f1_macro", 1),
        (
            MGBDTRegressor,
            AMOUNTS,
            mean_absolute_error,
            "mean_absolute_error",
            "neg_mean_absolute_error",
            -1,
        ),
    ],
)
def test_the_kept_epoch_is_the_metrics_best(kind, y, metric, name, scorer, sign):
    model = kind("residual", hidden=(8,), eval_metric=metric, random_state=0)
    model.fit(X[:250], y[:250], eval_set=(X[250:], y[250:], WEIGHTS))
    curve = sign * np.array(model.history_[name])
    assert model.best_epoch_ == curve.argmax() + 1 < len(curve)
    found = get_scorer(scorer)(model, X[250:], y[250:], sample_weight=WEIGHTS)
    assert found == pytest.approx(curve.max(), rel=0.02)


@pytest.mark.parametrize(
    ("metric", "best"),
    [
        (make_scorer(lambda y, p: abs(p.sum() - y.sum()), greater_is_better=False), np.argmax),
        (partial(mean_pinball_loss, alpha=0.9), np.argmin),
    ],
)
def test_a_metric_goes_the_way_that_is_stated(metric, best):
    model = MGBDTRegressor("residual", hidden=(4,), epochs=8, eval_metric=metric, random_state=0)
    assert model.fit(X, AMOUNTS).best_epoch_ == best(model.history_["metric"]) + 1


@pytest.mark.filterwarnings("ignore:Only one class")
def test_a_fold_where_the_metric_is_undefined_stops_on_its_loss():
    held = np.flatnonzero(LABELS == "yes")[:20]
    cv = [(np.setdiff1d(np.arange(len(X)), held), held)]
    model = MGBDTClassifier("residual", hidden=(4,), epochs=5, eval_metric="roc_auc", cv=cv)
    model.fit(X, LABELS)
    assert model.best_epoch_ == np.argmin(model.history_["valid"]) + 1


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"eval_metric": "rocauc"}, "Did you mean 'roc_auc'"),
        ({"eval_metric": "roc_auc"}, "'roc_auc' doesn't suit"),
        ({"eval_metric": lambda y, predictions: 1.0}, "which way is better"),
        ({"eval_metric": lambda y, p: abs(p.sum() - y.sum())}, "doesn't say which way"),
        ({"eval_metric": lambda y, p: r2_score(y, p)}, "make_scorer"),
        ({"eval_metric": "r2", "preset": "paper"}, "no validation rows"),
    ],
)
def test_a_metric_that_cannot_work_is_named(params, cause):
    with pytest.raises(SpecError, match=cause):
        MGBDTRegressor(**params).fit(X, AMOUNTS)


def test_steps_count_through_every_member_and_the_bar_fills(capsys):
    seen = []
    model = MGBDTClassifier(epochs=3, eval_metric="neg_log_loss", verbose=True, random_state=0)
    model.fit(X, LABELS, callbacks=[seen.append])
    assert [epoch.step for epoch in seen] == list(range(1, len(seen) + 1))
    assert len({epoch.part for epoch in seen}) == seen[0].n_parts > 5
    assert -np.array(model.history_["neg_log_loss"]) == pytest.approx(model.history_["valid"], 1e-4)
    assert re.search(r"100%.* 00:00 left", capsys.readouterr().err)
