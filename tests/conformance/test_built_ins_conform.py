import numpy as np
import pytest

import mgbdt
from mgbdt import testing

CHECKS = {
    "features": testing.check_table_layer,
    "layers": testing.check_layer,
    "inverses": testing.check_inverse,
    "strategies": testing.check_strategy,
    "losses": testing.check_loss,
    "presets": testing.check_preset,
}


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in CHECKS for name in mgbdt.available()[family]]
)
def test_everything_installed(family, name):
    CHECKS[family](name)


SPANS = np.random.default_rng(0).exponential(size=(200, 1))
TARGETS = {
    "labels": SPANS > [0.5, 1],
    "survival": np.hstack([0 * SPANS, SPANS, SPANS + 0.1, SPANS < 2]),
}


@pytest.mark.parametrize("name", mgbdt.available()["tasks"])
def test_every_task(name):
    testing.check_task(name, TARGETS.get(name))


@pytest.mark.parametrize("name", sorted(set(mgbdt.available()["finishers"]) - {"row_effects"}))
def test_every_finisher_that_can_be_fitted(name):
    testing.check_finisher(name)


def test_the_native_backend():
    testing.check_backend("native")
