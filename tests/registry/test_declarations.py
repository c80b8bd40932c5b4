"""What a plugin declares is checked, and what it doesn't declare is never assumed."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mgbdt import interfaces
from mgbdt.errors import MissingExtraError, PluginError, import_extra
from mgbdt.interfaces import Loss
from mgbdt.registry import plugged_in, registry
from mgbdt_plugins.losses.poisson import Poisson, PoissonSpec
from mgbdt_plugins.losses.squared import Squared


@pytest.mark.parametrize("name", ["TreeBackend", "InverseMap", "PseudoLabelStrategy"])
def test_a_misspelt_trait_fails_where_it_is_declared(name):
    with pytest.raises(PluginError, match="Did you mean 'shards'"):
        type("Mine", (getattr(interfaces, name),), {"traits": frozenset({"shard"})})


def test_a_misspelt_trait_fails_where_it_is_asked_for():
    with pytest.raises(PluginError, match="Did you mean 'numbers'"):
        Squared.supports("number")


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"link_name": "logs"}, "Did you mean 'log'"),
        ({"outputs": "means"}, "Did you mean 'mean'"),
        ({"traits": "numbers"}, "is a set"),
    ],
)
def test_a_loss_declares_only_what_exists(declared, cause):
    with pytest.raises(PluginError, match=cause):
        type("Mine", (Loss,), declared)


def test_an_undeclared_link_is_never_taken_for_a_standard_one():
    class Doubling:
        def link(self, scores, n_targets):
            return 2 * super().link(scores, n_targets)

    class Mixed(Doubling, Squared):
        pass

    class Extended(Doubling, Poisson):
        pass

    class Child(Extended):
        pass

    class Declared(Mixed):
        link_name = "log"

    assert [each.link_name for each in (Mixed, Extended, Child)] == ["custom"] * 3
    assert (Squared.link_name, Declared.link_name) == ("identity", "log")
    assert_allclose(Child(PoissonSpec()).link(np.ones((1, 1)), 1), 2 * np.e)


def test_another_gradient_has_other_outputs():
    class Clipped(Squared):
        def gradient(self, scores, targets):
            return np.clip(scores - targets, -1, 1)

    assert (Squared.outputs, Clipped.outputs) == ("mean", "other")


def test_a_hook_without_its_decorator_is_reported():
    with plugged_in(SimpleNamespace(register_losses=lambda register: None), "bare"):
        assert "register_losses needs the decorator" in registry().broken["bare"]


def test_a_missing_extra_gives_its_install_command():
    with pytest.raises(MissingExtraError, match=r"A chart needs absent.*pip install absent-lib"):
        import_extra("absent.charts", "A chart", "absent-lib")
