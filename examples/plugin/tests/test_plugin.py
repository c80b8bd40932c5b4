from pathlib import Path

import numpy as np
import pytest

import mgbdt
from mgbdt.testing import check_backend, check_loss, check_preset, check_regularizer, check_strategy

CONFIG = Path(__file__).parent.parent / "model.toml"
X = np.random.default_rng(0).normal(size=(1000, 4))
Y = np.abs(X[:, 0]) + X[:, 1]


def held_out_error(model, labels=Y):
    return np.mean((model.fit(X[:500], labels[:500]).predict(X[500:]) - Y[500:]) ** 2)


def test_the_regularizer_conforms():
    check_regularizer("tail")


def test_the_backend_conforms():
    check_backend("sklearn_tree")


@pytest.mark.parametrize("inner", ["gradient", "target_propagation"])
def test_the_strategy_conforms(inner):
    check_strategy({"kind": "clipped", "inner": inner})


@pytest.mark.parametrize("tree", ["decision", "extra"])
def test_a_config_uses_both_by_name(tree):
    model = mgbdt.from_config(CONFIG)
    model.set_params(backend={**model.backend, "tree": tree})
    assert held_out_error(model) < 0.2 * Y.var()
    assert model.spec_.layers[0].backend.tree == tree


def test_clipping_resists_wild_labels():
    wild = Y.copy()
    wild[::50], wild[25::50] = 30, -30
    clipped, plain = mgbdt.from_config(CONFIG), mgbdt.from_config(CONFIG)
    plain.set_params(spec={**plain.spec, "strategy": "gradient"})
    assert held_out_error(clipped, wild) < held_out_error(plain, wild) / 2


def test_the_loss_conforms_and_finds_the_geometric_mean():
    check_loss("log_squared")
    model = mgbdt.MGBDTRegressor("stumps", loss="log_squared", random_state=0)
    model.fit(np.zeros((1000, 1)), np.resize([1.0, 100.0], 1000))
    assert model.predict([[0.0]]) == pytest.approx(10, rel=0.3)  # The mean is 50.


def test_the_preset_conforms_and_is_additive():
    check_preset("stumps")
    model = mgbdt.MGBDTRegressor("stumps", random_state=0).fit(X, Y + X[:, 0] * X[:, 1])
    a, b, c, d = model.predict([[i, j, 0, 0] for i in (-1, 1) for j in (-1, 1)])
    assert b - a == pytest.approx(d - c, abs=1e-4)
    assert b - a > 1
