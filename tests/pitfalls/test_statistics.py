"""Ordinary tables on which a model is easily, and silently, wrong. All under default settings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score, roc_auc_score

import mgbdt
from mgbdt.errors import DataError


def classifier(preset="auto"):
    return mgbdt.MGBDTClassifier(preset, n_jobs=1, random_state=0)


def regressor(preset="auto", **settings):
    return mgbdt.MGBDTRegressor(preset, n_jobs=1, random_state=0, **settings)


def logistic(n_rows, seed, level=0.0, slope=1.0, columns=6):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, columns))
    return X, random.random(n_rows) < expit(level + slope * X[:, 0])


def claims(n_rows=1200):
    """Mostly 0, and otherwise skewed."""
    X, has_claim = logistic(n_rows, 0, level=-4, slope=2.5, columns=4)
    return X, has_claim * np.random.default_rng(1).lognormal(7, 0.5, n_rows)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize("preset", ["auto", "fast", "residual", "paper"])
def test_totals_balance_and_no_cost_is_negative(preset, loss):
    X, y = claims()
    predictions = regressor(preset, loss=loss).fit(X, y).predict(X)
    assert predictions.sum() / y.sum() == pytest.approx(1, abs=1e-3)
    assert predictions.min() >= 0
    assert predictions[X[:, 0] > 1].mean() > 3 * predictions[X[:, 0] < 0].mean()


def test_weighted_totals_balance_for_each_target_and_its_sign():
    X, y = claims(600)
    Y, weights = np.column_stack([-y, y - 100]), np.random.default_rng(2).exponential(size=600)
    predictions = regressor("fast").fit(X, Y, sample_weight=weights).predict(X)
    assert_allclose(weights @ predictions, weights @ Y, rtol=1e-3)
    assert predictions[:, 0].max() <= 0
    assert predictions[:, 1].min() < 0


def test_a_warm_start_on_negative_targets_lifts_the_floor():
    X, y = claims(300)
    model = regressor("residual", early_stopping=False, epochs=2, warm_start=True).fit(X, y)
    assert model.set_params(epochs=10).fit(X, y - 500).predict(X).min() < 0


def visits(X, y, kind, seed):
    """Three rows for each subject."""
    random, rows = np.random.default_rng(seed), np.arange(len(X)).repeat(3)
    table, jitter = X[rows], random.normal(size=(len(rows), X.shape[1]))
    return {
        "near-copies": table + 1e-3 * jitter,
        "rough copies": table + 0.03 * jitter,
        "visit numbers": np.column_stack([table, np.arange(len(rows)) % 3]),
        "fixed traits": np.column_stack([(4 * table).round(), jitter[:, :3]]),
        # As text: no model may keep a cell for each measured number.
        "only an ID": pd.DataFrame(table + jitter).assign(ID=[f"u{x}" for x in X[rows, 5]]),
    }[kind], y[rows]


@pytest.mark.parametrize(
    ("kind", "most"),
    [
        *((kind, 0.69) for kind in ("near-copies", "visit numbers", "fixed traits", "only an ID")),
        pytest.param("rough copies", 0.7, id="rough copies, with no gain on strangers"),
    ],
)
def test_repeated_subjects_neither_mislead_nor_go_to_waste(kind, most):
    subjects = logistic(300, 0)
    model = classifier().fit(*visits(*subjects, kind, 1))
    strangers, labels = visits(*logistic(700, 2), kind, 3)
    chances = model.predict_proba(strangers)
    assert log_loss(labels, chances) < most  # A constant gets .693.
    assert np.mean(chances.max(axis=1) > 0.99) < 0.01
    returning, labels = visits(*subjects, kind, 4)
    assert log_loss(labels, model.predict_proba(returning)) < 0.3


@pytest.mark.parametrize("n_copies", [21, 60])
def test_oversampling_has_no_cliff(n_copies):
    X, y = logistic(1000, 0, level=-4.6, slope=1.7)
    rows = np.arange(len(y)).repeat(np.where(y, n_copies, 1))
    X_new, y_new = logistic(20_000, 1, level=-4.6, slope=1.7)
    model = classifier().fit(X[rows], y[rows])
    assert balanced_accuracy_score(y_new, model.predict(X_new)) > 0.66


@pytest.mark.parametrize("preset", ["auto", "fast", "residual"])
def test_counts_as_weights_are_as_good_as_repeated_rows(preset):
    X, counts = pd.DataFrame({"kind": list("aabbcc")}), [900, 100, 500, 500, 100, 900]
    model = classifier(preset).fit(X, [0, 1] * 3, sample_weight=counts)
    assert_allclose(model.predict_proba(X[::2])[:, 1], [0.1, 0.5, 0.9], atol=0.04)
    model = regressor(preset).fit(X, [0, 1] * 3, sample_weight=counts)
    assert_allclose(model.predict(X[::2]), [0.1, 0.5, 0.9], atol=0.04)


@pytest.mark.parametrize(("scale", "levels"), [(1e-9, 4), (1, 4), (1, 1000), (1e6, 4)])
def test_survey_weights_of_any_scale_are_no_evidence(scale, levels):
    random = np.random.default_rng(0)
    X, y = random.integers(levels, size=(2400, 4)), random.integers(2, size=2400)
    weights = scale * random.integers(500, 3000, 400)
    model = classifier().fit(X[:400], y[:400], sample_weight=weights)
    assert log_loss(y[400:], model.predict_proba(X[400:])) < 0.71


@pytest.mark.parametrize("n_rows", [15, 30])
@pytest.mark.parametrize("preset", ["auto", "fast", "residual"])
def test_a_few_rows_of_noise_teach_nothing(preset, n_rows):
    for seed in range(3):
        X, y = logistic(n_rows + 1000, seed, slope=0)
        model = classifier(preset).fit(X[:n_rows], y[:n_rows])
        assert log_loss(y[n_rows:], model.predict_proba(X[n_rows:])) < 0.8


def test_a_few_clean_rows_still_teach():
    X, y = logistic(1030, 0, slope=50, columns=2)
    assert classifier().fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.9
    assert regressor().fit(X[:30], X[:30, 0]).score(X[30:], X[30:, 0]) > 0.9


def test_ten_positives_are_ranked_as_well_as_by_catboost():
    X_new = logistic(4000, 99)[0]
    chances = expit(2 * X_new[:, 0] - 7.6)
    labels, weights = np.repeat([1, 0], 4000), np.concatenate([chances, 1 - chances])
    scores = []
    for seed in range(6):
        found = classifier().fit(*logistic(3000, seed, level=-7.6, slope=2)).predict_proba(X_new)
        scores.append(roc_auc_score(labels, np.tile(found[:, 1], 2), sample_weight=weights))
    assert np.mean(scores) > 0.845  # Default CatBoost's score on the same rows.


def test_a_time_index_with_a_trend_still_helps():
    random = np.random.default_rng(0)
    X = np.column_stack([10 * np.arange(1200), random.normal(size=1200)])
    y = X[:, 0] / 3000 + X[:, 1] + 0.2 * random.normal(size=1200)
    assert r2_score(y[1::2], regressor("fast").fit(X[::2], y[::2]).predict(X[1::2])) > 0.95
    late = X[:, 0] > 7000
    assert classifier("fast").fit(X[::2], late[::2]).score(X[1::2], late[1::2]) > 0.98


@pytest.mark.parametrize(("preset", "validates"), [("auto", True), ("fast", True), ("fast", False)])
def test_fit_transform_leaks_no_label(preset, validates):
    X, y = logistic(1400, 0)
    given = {"eval_set": (X[400:], y[400:])} if validates else {}
    model = classifier(preset)
    seen = model.fit_transform(X[:400], y[:400], **given)[:, 0]
    new = model.transform(X[400:])[:, 0]
    assert roc_auc_score(y[:400], seen) < roc_auc_score(y[400:], new) + 0.06


def test_an_eval_set_of_one_class_is_refused():
    X, y = logistic(100, 0)
    with pytest.raises(DataError, match="eval_set holds one class"):
        classifier().fit(X, y, eval_set=(X[y], y[y]))
