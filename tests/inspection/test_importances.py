import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel

import mgbdt
from mgbdt.data.tables import Schema
from mgbdt.estimators.inspection.importances import total_effects
from tests.data import PRESETS, numbers

random = np.random.default_rng(0)
TOWN = random.integers(24, size=700)
X = pd.DataFrame(
    {
        "noise": random.normal(size=700),
        "town": [f"town {number}" for number in TOWN],
        "idle": [f"kind {number}" for number in random.integers(24, size=700)],
        "size": random.uniform(-1, 1, 700),
        "constant": 1.0,
    }
)
Y = (TOWN % 2 - 0.5) * 2 + 3 * X["size"].to_numpy()
"""The town gives a variance of 1, and the size 3."""
SMALL = {"cv": 2, "random_state": 0, "n_jobs": 1}


def test_the_effects_are_sobols_total_indices():
    schema = Schema.infer(np.random.default_rng(1).uniform(-np.pi, np.pi, (4000, 3)))

    def ishigami(x):
        return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2

    effects, exact = total_effects(schema, ishigami), np.array([0.558, 0.442, 0.244])
    assert_allclose(effects / effects.sum(), exact / exact.sum(), atol=0.04)


def test_any_one_category_among_many_is_noticed():
    schema = Schema.infer(np.arange(4000)[:, None] % 50, categorical=[0])
    for code in range(50):
        assert total_effects(schema, lambda rows, code=code: rows == code) > 0


@pytest.mark.parametrize("preset", PRESETS)
def test_each_original_column_gets_its_share_of_the_variance(preset, tmp_path):
    settings = {"hidden": (8,), "epochs": 25, "learning_rate": 0.3, "max_depth": 3}
    model = mgbdt.MGBDTRegressor(preset, **settings, **SMALL)
    model.fit(X, Y * 1e200)
    shares = model.feature_importances_
    assert_allclose(shares, [0, 0.25, 0, 0.75, 0], atol=0.08)
    assert (shares.sum(), shares[-1]) == (pytest.approx(1), 0)
    model.save(tmp_path / "model")
    assert_array_equal(mgbdt.load(tmp_path / "model").feature_importances_, shares)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (mgbdt.MGBDTClassifier("fast", epochs=10, **SMALL), np.digitize(Y, [-1, 1])),
        (mgbdt.CensoredRegressor(**SMALL), Y),
        (mgbdt.SemiSupervisedClassifier(**SMALL), np.where(np.arange(700) % 4, Y > 0, -1)),
    ],
    ids=["classes", "censored", "semi-supervised"],
)
def test_other_estimators_rank_the_columns(model, target):
    shares = model.fit(X[:300], target[:300]).feature_importances_
    assert list(X.columns[np.argsort(-shares)[:2]]) == ["size", "town"]


def test_gaps_rare_flags_and_pure_interactions_count():
    table = np.random.default_rng(2).normal(size=(2000, 5))
    table[:, 0], table[:500, 1] = np.arange(2000) % 100 == 0, np.nan
    y = 10 * table[:, 0] + 2 * np.isnan(table[:, 1]) + np.sign(table[:, 2] * table[:, 3])
    chooser = SelectFromModel(mgbdt.MGBDTRegressor("fast", epochs=15, **SMALL), threshold=0.05)
    assert chooser.fit(table, y).get_support().tolist() == [True] * 4 + [False]


def test_a_constant_model_relies_on_nothing():
    model = mgbdt.MGBDTRegressor("fast", epochs=1)
    with pytest.raises(NotFittedError):
        _ = model.feature_importances_
    assert not model.fit(numbers(50)[0], np.ones(50)).feature_importances_.any()


def test_displaying_a_model_probes_nothing(monkeypatch):
    model = mgbdt.MGBDTAutoencoder(hidden=(2,), epochs=1).fit(X)
    assert model.feature_importances_.shape == (5,)
    monkeypatch.setattr(type(model), "_respond", lambda *_: pytest.fail("probed"))
    assert "MGBDTAutoencoder" in model._repr_html_()
