import numpy as np
import pytest
from numpy.testing import assert_allclose

from mgbdt.training.blending import fit_blend

BEST, PRIOR = np.array([1.0, 0.6, -0.4]), np.array([0.5, 0.3, 0.2])


def distance(weights):
    return np.sum((weights - BEST) ** 2), 2 * (weights - BEST)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pull": 0}, [1, 0.6, 0]),
        ({"pull": 0, "least": -np.inf}, BEST),
        ({"pull": 0, "sum_to_one": True}, [0.7, 0.3, 0]),
        ({"pull": 3}, (BEST + 3 * PRIOR) / 4),
    ],
)
def test_the_weights_are_the_constrained_minimum(options, expected):
    assert_allclose(fit_blend(distance, PRIOR, **options), expected, atol=1e-4)
