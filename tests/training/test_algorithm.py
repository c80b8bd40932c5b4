"""The training loop against a line-by-line transcription of Algorithm 1."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, Growth, ModelSpec
from mgbdt.training.dataset import Dataset
from mgbdt.training.fitting import fit_chain
from mgbdt.training.resolve import resolve
from mgbdt_plugins.tasks.classes import Classes, ClassesSpec
from tests import naive

ALPHA, SIGMA, K, HEAD_RATE = 0.7, 0.3, 5, 0.1
ONE_TREE = Growth(rounds=1, max_depth=3)
NATIVE, KEY = BackendSpec.parse("native"), Key(11)


def evaluate(trees, inputs):
    return sum(tree.predict(inputs) for tree in trees)


def fit_tree(inputs, residuals):
    backend = NATIVE.build()
    prepared = backend.prepare(inputs, Rows(len(inputs)), ONE_TREE)
    tree = backend.boost(prepared, residuals.astype(np.float32), None, ONE_TREE, KEY)
    assert_allclose(tree.predict(inputs), naive.predict(tree, inputs))
    return tree


def boost(trees, inputs, labels):
    for _ in range(K):
        trees.append(fit_tree(inputs, labels - evaluate(trees, inputs)))


def algorithm_1(X, Y, widths, linear_top):
    """One epoch. Layers count from 1 as in the paper; only the random draws are shared."""
    M, noise = len(widths), Rows(len(X)).normal
    n_forests = M - linear_top
    F, G, o = {j: [] for j in range(1, M + 1)}, {j: [] for j in range(2, M + 1)}, {0: X}
    for j in range(1, n_forests + 1):
        boost(F[j], o[j - 1], noise(KEY.child("start", j - 1).child("noise"), widths[j - 1]))
        o[j] = evaluate(F[j], o[j - 1])
    for j in range(2, n_forests + 1):
        key = KEY.child("start", "strategy").child(j - 1).child("noise")
        boost(G[j], o[j], noise(key, widths[j - 2]))

    if linear_top:
        draws = KEY.child("start", M - 1).generator().uniform(-1, 1, (widths[-2] + 1, widths[-1]))
        W, b = draws[:-1] / np.sqrt(widths[-2]), draws[-1] / np.sqrt(widths[-2])
        z = {M - 1: o[M - 1] - ALPHA * (softmax(o[M - 1] @ W + b, axis=1) - Y) @ W.T}
    else:
        z = {M: o[M] - ALPHA * (softmax(o[M], axis=1) - Y)}

    for j in range(n_forests, 1, -1):
        key = KEY.child("targets", 1).child(j - 1).child("noise")
        noisy = o[j - 1] + np.float32(SIGMA) * noise(key, widths[j - 2])
        boost(G[j], evaluate(F[j], noisy), noisy)
        z[j - 1] = evaluate(G[j], z[j])

    for j in range(1, n_forests + 1):
        boost(F[j], o[j - 1], z[j])
        o[j] = evaluate(F[j], o[j - 1])

    if linear_top:
        gradient = ALPHA * (softmax(o[M - 1] @ W + b, axis=1) - Y)
        W, b = W - HEAD_RATE * o[M - 1].T @ gradient / len(X), b - HEAD_RATE * gradient.mean(axis=0)
        o[M] = o[M - 1] @ W + b
    return o


@pytest.mark.parametrize("linear_top", [True, False])
def test_one_epoch_is_algorithm_1(linear_top):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4)).astype(np.float32)
    Y = np.eye(3, dtype=np.float32)[X[:, :3].argmax(axis=1)]
    widths, trees = [5, 4, 6, 3], {"kind": "trees", "max_depth": 3}
    top = {"kind": "linear", "rate": HEAD_RATE} if linear_top else trees
    spec = ModelSpec(
        layers=[*({**trees, "width": width} for width in widths[:-1]), top],
        strategy={"kind": "target_propagation", "alpha": ALPHA, "inverse": trees},
        epochs=1,
    )
    network = fit_chain(
        resolve(spec, NATIVE, Classes(ClassesSpec()), 4, 3), Dataset(X, Y), None, [], KEY
    )
    expected = algorithm_1(X, Y, widths, linear_top)
    for layer in range(1, len(widths) + 1):
        assert_allclose(network.forward(X, stop=layer), expected[layer], atol=1e-5)
