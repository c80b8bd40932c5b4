import pytest

import mgbdt
from mgbdt.specs import Growth
from mgbdt.storage.migrations.format_1 import unset_default_backend
from tests.data import numbers

OTHER = {"kind": "native", "sketch": 3}
SPEC = {"layers": ["trees"], "epochs": 1, "backend": OTHER}


@pytest.mark.parametrize(("backend", "sketch"), [(None, 3), ("native", 7)])
def test_a_chosen_backend_replaces_the_specs(backend, sketch):
    filled = mgbdt.MGBDTRegressor(spec=SPEC).fit(*numbers(30)).spec_
    for spec in (SPEC, filled):
        fitted = mgbdt.MGBDTRegressor(spec=spec, backend=backend).fit(*numbers(30)).spec_
        parts = [part for part in fitted.walk() if isinstance(part, Growth)]
        assert {part.backend.sketch for part in [fitted, *parts]} == {sketch}


def test_the_old_default_backend_still_gives_way_to_a_spec():
    params = {"backend": "native", "spec": SPEC}
    unset_default_backend({"model": "regressor", "state": {"params": params}})
    assert params["backend"] is None


def test_the_tuned_settings_reach_every_tree_layer():
    tuned = {"max_depth": 2, "min_leaf_weight": 3, "l2": 9, "column_fraction": 0.5}
    model = mgbdt.MGBDTRegressor(epochs=1, cv=2).set_params(**tuned).fit(*numbers(30))
    layers = [layer for branch in model.spec_.branches for layer in branch.layers]
    trees = [dict(layer) for layer in layers if isinstance(layer, Growth)]
    assert len(trees) > 1
    assert all({name: layer[name] for name in tuned} == tuned for layer in trees)
