"""Each loss leads a whole fit to the statistic that it stands for."""

import numpy as np
import pytest

from mgbdt import MGBDTRegressor

LEVEL = np.repeat([1.0, 4.0], 1500)
SKEWED = LEVEL * np.random.default_rng(0).exponential(size=len(LEVEL))


@pytest.mark.parametrize("preset", ["auto", "fast", "residual"])
@pytest.mark.parametrize(
    ("loss", "statistic"),
    [
        ("squared", 1),
        ("poisson", 1),
        ("absolute", np.log(2)),
        ({"kind": "quantile", "level": 0.9}, np.log(10)),
    ],
)
def test_a_loss_finds_its_statistic(preset, loss, statistic):
    model = MGBDTRegressor(preset, loss=loss, cv=2, random_state=0).fit(LEVEL[:, None], SKEWED)
    assert model.predict([[1], [4]]) == pytest.approx([statistic, 4 * statistic], rel=0.12)


@pytest.mark.parametrize("loss", ["huber", "absolute"])
def test_a_robust_loss_ignores_wild_targets(loss):
    X = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    y = np.where(np.arange(800) % 25 == 0, 1e6, X[:, 0])
    assert MGBDTRegressor("fast", loss=loss, random_state=0).fit(X, y).score(X, X[:, 0]) > 0.95
