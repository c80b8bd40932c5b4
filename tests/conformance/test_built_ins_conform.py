import pytest

import mgbdt
from mgbdt import testing

CHECKS = {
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


def test_the_native_backend():
    testing.check_backend("native")
