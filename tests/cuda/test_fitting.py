"""Whole fits, and what a user is told when the GPU can't be used."""

import sys
from collections import Counter

import numpy as np
import pytest

import mgbdt
from mgbdt.errors import DivergenceError, PluginError, TooLargeError
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth
from mgbdt.testing import check_backend
from mgbdt_backends.cuda import CudaBackend, CudaSpec
from mgbdt_backends.cuda.gpu import Gpu
from tests import data
from tests.data import PRESETS
from tests.estimators import test_interactions as interactions

pytestmark = pytest.mark.cuda

TREES = {"kind": "trees", "width": 3, "rounds": 2, "start_rounds": 1, "max_depth": 3}
SHORT = {"hidden": (8, 8), "epochs": 2, "n_jobs": 3}


def fit_on_both(estimator, *arguments, **settings):
    return [
        estimator(backend=backend, random_state=0, **settings).fit(*arguments)
        for backend in ("cuda", "native")
    ]


def assert_alike(ours, native):
    """exp and matrix products round differently on a GPU, which can tip a close split."""
    assert np.sqrt(np.mean((ours - native) ** 2)) < 0.1 * native.std()


def test_conformance():
    assert "cuda" in mgbdt.available()["backends"]
    check_backend("cuda")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_classifier_of_each_preset(preset, monkeypatch):
    launches, launch = Counter(), Gpu.launch

    def counted(gpu, kernel, *arguments, **options):
        launches[kernel] += 1
        launch(gpu, kernel, *arguments, **options)

    monkeypatch.setattr(Gpu, "launch", counted)
    X, y = data.classes(300)
    X[::7, 1] = np.nan
    ours, native = fit_on_both(mgbdt.MGBDTClassifier, X, y, preset=preset, **SHORT)
    assert launches["build_histograms"] > 0
    assert launches["add_bands"] + launches["add_narrow_bands"] > 0
    assert_alike(ours.predict_proba(X), native.predict_proba(X))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_weighted_regressor_of_each_preset(preset):
    X, y = data.numbers(300)
    weights = np.random.default_rng(1).random(len(y))
    ours, native = fit_on_both(mgbdt.MGBDTRegressor, X, y, weights, preset=preset, **SHORT)
    assert_alike(ours.predict(X), native.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_trees_preset(n_classes):
    X, y = data.numbers(200)
    labels = np.digitize(y, [0, 1][: n_classes - 1])
    ours, native = fit_on_both(mgbdt.MGBDTClassifier, X, labels, preset="trees", epochs=1)
    assert_alike(ours.predict_proba(X), native.predict_proba(X))


@pytest.mark.parametrize("preset", PRESETS)
def test_an_autoencoder_of_each_preset(preset):
    X, _ = data.numbers(200)
    X[::9, 2] = np.nan
    ours, native = fit_on_both(mgbdt.MGBDTAutoencoder, X, preset=preset, epochs=2)
    assert_alike(ours.transform(X), native.transform(X))


@pytest.mark.parametrize(
    "spec",
    [
        {"layers": [{"kind": "linear", "width": 3}, TREES, {"kind": "linear"}]},
        {"layers": [TREES, {**TREES, "inverse": "ridge"}, {"kind": "linear"}]},
        {"layers": [TREES, {**TREES, "backend": "native"}, {"kind": "linear"}]},
        {"layers": [TREES, {**TREES, "width": None}], "strategy": "difference_target_propagation"},
        {"layers": [TREES, {**TREES, "inverse": "layer"}, {"kind": "linear", "skip": True}]},
        {"layers": [TREES, {"kind": "dense", "hidden": [4], "skip": True}], "strategy": "gradient"},
    ],
)
def test_other_chains(spec):
    X, y = data.numbers(200)
    ours, native = fit_on_both(mgbdt.MGBDTRegressor, X, y, spec=spec, epochs=2)
    assert_alike(ours.predict(X), native.predict(X))


def test_device_arrays_train_a_model_that_needs_no_gpu(cupy, tmp_path, monkeypatch):
    X, y = data.numbers(200)
    model = mgbdt.MGBDTRegressor("paper", hidden=(2,), epochs=2, backend="cuda", random_state=0)
    expected = model.fit(X, y).predict(X)
    model.fit(cupy.asarray(X), cupy.asarray(y))
    np.testing.assert_array_equal(model.predict(cupy.asarray(X)), expected)
    model.save(tmp_path / "model.mgbdt")
    monkeypatch.setitem(sys.modules, "cupy", None)
    np.testing.assert_array_equal(mgbdt.load(tmp_path / "model.mgbdt").predict(X), expected)


@pytest.mark.parametrize("wild", [np.nan, -np.inf])
def test_a_target_that_is_not_finite_never_reaches_the_kernels(device, wild):
    booster = Booster(Growth(backend="cuda"), 1, 1, device)
    inputs = np.arange(3000, dtype=np.float32)[:, None]
    inputs, residuals = device.put(inputs), device.put(np.where(inputs == 1234, wild, inputs))
    with pytest.raises(DivergenceError):
        booster.grow(inputs, residuals, Rows(3000, device=device), None, Key(0))


def test_without_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert "cuda" not in mgbdt.available()["backends"]
    with pytest.raises(PluginError, match='pip install "cupy-cuda13x'):
        mgbdt.MGBDTRegressor(backend="cuda").fit(*data.numbers(100))


def test_without_a_driver(cupy, monkeypatch):
    def fail():
        raise RuntimeError("cudaErrorInsufficientDriver")

    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", fail)
    assert "cuda" not in mgbdt.available()["backends"]
    with pytest.raises(PluginError, match=r"cudaErrorInsufficientDriver.*nvidia-smi"):
        mgbdt.MGBDTRegressor(backend="cuda").fit(*data.numbers(100))


def test_without_the_compiler(cupy, monkeypatch):
    def fail(**_):
        raise OSError("libnvrtc.so.13 not found")

    monkeypatch.setattr(cupy, "RawModule", fail)
    assert "cuda" not in mgbdt.available()["backends"]
    with pytest.raises(PluginError, match=r"libnvrtc.*pip install"):
        Gpu(cupy, 0)


def test_with_too_little_memory_for_the_activations(cupy, monkeypatch):
    monkeypatch.setattr(cupy, "zeros", lambda *_, **__: cupy.empty(2**40, np.float32))
    with pytest.raises(TooLargeError, match="Use narrower layers"):
        mgbdt.MGBDTRegressor("paper", backend="cuda").fit(*data.numbers(100))


def test_with_too_little_memory_for_the_trees(cupy):
    backend, inputs = CudaBackend(CudaSpec()), cupy.zeros((10, 1), np.float32)
    growth = Growth(rounds=4000, max_depth=12)
    prepared = backend.prepare(inputs, Rows(10), growth)
    with pytest.raises(TooLargeError, match="Use narrower layers"):  # These trees need 390 GB.
        backend.boost(prepared, cupy.zeros((10, 3000), np.float32), None, growth, Key(0))


def test_interaction_constraints_hold():
    model, X = interactions.fit("trees", backend="cuda", epochs=2), interactions.table()[0]
    assert interactions.largest_breach(model.predict, X) < interactions.ROUNDING
    assert interactions.interaction(model.predict, X, ["age", "income"]) > 0.01
