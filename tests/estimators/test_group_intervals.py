"""Rows of one group share their error, which must not narrow the intervals for other groups."""

import numpy as np
import pytest

import mgbdt


def panel(n_groups, size, seed):
    random, groups = np.random.default_rng(seed), np.arange(n_groups).repeat(size)
    traits, own = random.normal(size=(n_groups, 3))[groups], random.normal(size=len(groups))
    y = traits[:, 0] + own + random.normal(size=n_groups)[groups]
    return np.column_stack([traits, own]), y + 0.3 * random.normal(size=len(y)), groups


def coverage(preset, n_groups, size, seed, **settings):
    (X, y, groups), (X_new, y_new, _) = panel(n_groups, size, seed), panel(1000, 1, 99)
    model = mgbdt.MGBDTRegressor(preset, random_state=seed, n_jobs=1, **settings)
    lower, upper = model.fit(X, y, groups=groups).predict_interval(X_new, 0.8).T
    return np.mean((lower <= y_new) & (y_new <= upper))


@pytest.mark.parametrize(
    ("n_groups", "size", "least"), [(200, 8, 0.7), (30, 30, 0.7), (6, 60, 0.6)]
)
def test_a_single_member_covers_new_groups(n_groups, size, least):
    assert least < np.mean([coverage("trees", n_groups, size, seed) for seed in range(8)]) < 0.92


def test_the_default_covers_new_groups():
    assert 0.7 < coverage("auto", 60, 12, 0, epochs=15) < 0.9
