import sys
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import mgbdt
from mgbdt.errors import PluginError, SpecError
from mgbdt.importing import as_forest
from mgbdt.interfaces import Loss
from mgbdt.registry import find, plugged_in, registry
from mgbdt.specs import ImporterSpec, LossSpec
from mgbdt_backends.sklearn.importer import SklearnImporter
from mgbdt_plugins.losses.squared import Squared


class DoubledSpec(LossSpec):
    kind: Literal["doubled"] = "doubled"


class Doubled(Squared):
    spec_type = DoubledSpec


def plugin(**offers):
    def hook(component):
        return mgbdt.hookimpl(lambda register: register(component))

    return SimpleNamespace(**{f"register_{name}": hook(one) for name, one in offers.items()})


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one entry point on the path."""

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        (record := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (record / "entry_points.txt").write_text(f"[mgbdt]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.cache_clear()

    yield install
    registry.cache_clear()


def test_every_built_in_plugin_loads():
    assert registry().broken == {}


def test_a_plugin_is_known_only_while_plugged_in():
    with plugged_in(plugin(losses=Doubled)):
        assert LossSpec.parse("doubled").implementation is Doubled
        assert "doubled" in mgbdt.available()["losses"]
    with pytest.raises(SpecError, match="named 'doubled'"):
        LossSpec.parse("doubled")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(SpecError, match="Did you mean 'native'"):
        find("backends", "natve")


def test_a_plugin_that_raises_on_import_stops_no_other(install):
    install("cracked", "raise RuntimeError('no licence key')")
    assert "native" in mgbdt.available()["backends"]
    with pytest.raises(PluginError, match="'cracked' failed to load: RuntimeError: no licence key"):
        find("backends", "cracked")
    with pytest.raises(SpecError, match="'cracked' failed to load"):
        as_forest(object())
    assert "cracked" not in sys.modules


HOOKED = """
import mgbdt
calls = []
@mgbdt.hookimpl
def register_solvers(register):
    calls.append(1)
    raise [KeyboardInterrupt, RuntimeError("no licence key")][len(calls) - 1]
"""


def test_a_hook_waits_until_its_family_is_asked_for_and_outlives_an_interrupt(install):
    install("hooked", HOOKED)
    assert find("losses", "squared") is Squared
    assert sys.modules["hooked"].calls == []
    with pytest.raises(KeyboardInterrupt):
        find("solvers", "native")
    assert find("solvers", "native").__name__ == "Native"
    assert registry().broken == {"hooked": "RuntimeError: no licence key"}


@pytest.mark.parametrize(
    ("offers", "cause"),
    [
        ({"losses": Doubled, "solvers": Doubled}, "Doubled is not one of the solvers"),
        ({"losses": Doubled, "loses": Doubled}, "register_loses"),
        ({"losses": Loss}, "spec_type"),
    ],
)
def test_a_faulty_plugin_registers_nothing(offers, cause):
    with plugged_in(plugin(**offers), "faulty"):
        assert cause in registry().broken["faulty"]
        assert "doubled" not in mgbdt.available()["losses"]
    assert "faulty" not in registry().broken


def test_two_classes_with_one_name_are_both_named():
    class Rival(Squared):
        pass

    with plugged_in(plugin(losses=Rival)):
        with pytest.raises(
            PluginError, match=r"Two losses are named 'squared'.*Squared and .*Rival"
        ):
            LossSpec.parse("squared")
        assert "squared" not in mgbdt.available()["losses"]
        assert LossSpec.parse("cross_entropy").kind == "cross_entropy"


def test_one_class_offered_twice_is_no_clash():
    with plugged_in(plugin(losses=Squared)):
        assert find("losses", "squared") is Squared


def test_importers_extend_as_forest_and_may_not_compete():
    class WrappedSpec(ImporterSpec):
        kind: Literal["wrapped"] = "wrapped"

    class Greedy(SklearnImporter):
        spec_type = WrappedSpec

    class Unwrapper(Greedy):
        @classmethod
        def accepts(cls, model):
            return isinstance(model, SimpleNamespace)

        def convert(self, model):
            return super().convert(model.inner)

    tree = DecisionTreeRegressor().fit(np.eye(2), [3, 4])
    with plugged_in(plugin(importers=Unwrapper)):
        assert as_forest(SimpleNamespace(inner=tree)).predict(np.eye(2)).tolist() == [[3], [4]]
    with plugged_in(plugin(importers=Greedy)), pytest.raises(PluginError, match="both claim"):
        as_forest(tree)
