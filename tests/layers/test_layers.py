import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mgbdt import MGBDTClassifier, MGBDTRegressor
from mgbdt.runtime.linalg import multiply
from tests import data


@pytest.mark.parametrize("seed", range(8))
def test_a_product_is_right_and_a_rows_result_is_its_own(seed):
    random = np.random.default_rng(seed)
    n_rows, n_terms, width = random.integers(1, [40, 600, 50])
    left, right = random.normal(size=(n_rows, n_terms)), random.normal(size=(n_terms, width))
    whole = multiply(left, right)
    assert_allclose(whole, left @ right, atol=2e-4)
    assert_array_equal(multiply(left[-1:], right), whole[-1:])


@pytest.mark.parametrize("optimiser", ["soap", "adam"])
@pytest.mark.parametrize("activation", ["smooth", "relu"])
def test_a_dense_block_learns_an_interaction(optimiser, activation):
    X = np.random.default_rng(0).uniform(-1, 1, (1200, 3))
    y = X[:, 0] * X[:, 1]
    layer = {"kind": "dense", "optimiser": optimiser, "activation": activation}
    spec = {"layers": [layer], "strategy": "gradient", "epochs": 25}
    model = MGBDTRegressor(spec=spec, random_state=0).fit(X[:800], y[:800])
    assert model.score(X[800:], y[800:]) > 0.95


def test_a_dense_block_is_flat_past_its_training_range():
    X, y = data.numbers(300)
    spec = {"layers": ["dense"], "strategy": "gradient", "epochs": 3}
    model = MGBDTRegressor(spec=spec, random_state=0).fit(X, y)
    rows = np.tile(X[:1], (3, 1))
    rows[:, 1] = X[:, 1].max(), 9999, np.inf
    assert np.ptp(model.predict(rows)) == 0


def test_a_skip_connection_reaches_what_a_narrow_layer_drops():
    X = np.random.default_rng(0).normal(size=(400, 3))

    def score(skip):
        layers = [{"kind": "trees", "width": 1}, {"kind": "linear", "skip": skip, "rate": 0.3}]
        return MGBDTRegressor(spec={"layers": layers}, random_state=0).fit(X, X).score(X, X)

    assert score(skip=False) < 0.5 < 0.95 < score(skip=True)


def test_every_one_of_eight_residual_layers_learns():
    X, y = data.classes(300)
    model = MGBDTClassifier("residual", hidden=(4,) * 8, epochs=4, random_state=0).fit(X, y)
    outputs = np.array([model.layer_outputs(X, layer) for layer in range(8)])
    assert np.diff(outputs, axis=0).std(axis=1).min() > 1e-4
