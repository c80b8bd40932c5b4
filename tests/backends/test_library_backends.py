"""What every backend must do, whichever library grows its trees."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import r2_score

import mgbdt
from mgbdt.errors import PluginError, SpecError
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.specs import BackendSpec, Growth
from mgbdt.testing import check_backend

LIBRARIES = ("xgboost", "lightgbm", "catboost")
MARKED = [pytest.param(name, marks=getattr(pytest.mark, name)) for name in LIBRARIES]
X = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
Y = np.sign(X[:, 0]) + X[:, 1]


@pytest.fixture(params=MARKED)
def backend(request):
    pytest.importorskip(request.param)
    return request.param


def small(backend, preset="residual", **settings):
    usual = {"hidden": (3, 3), "epochs": 4, "early_stopping": False, "n_jobs": 1, "random_state": 0}
    return mgbdt.MGBDTRegressor(preset, backend=backend, **usual | settings)


def grow(backend, inputs, residuals, weights=None, **settings):
    residuals = np.reshape(residuals, (len(inputs), -1)).astype(np.float32)
    growth = Growth.parse({"backend": backend, "learning_rate": 0.5, **settings})
    booster = Booster(growth, inputs.shape[1], residuals.shape[1])
    booster.grow(inputs, residuals, Rows(len(inputs)), weights, Key(0))
    return booster.forest


def test_conformance(backend):
    check_backend(backend)


@pytest.mark.parametrize("preset", ["fast", "paper", "residual"])
def test_presets_learn_without_printing_or_writing(backend, preset, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    table = X.copy()
    table[::9, 2], table[1::9, 2], table[2::9, 2] = np.nan, np.inf, -np.inf
    table.flags.writeable = False
    model = small(backend, preset, verbose=False).fit(table, Y, sample_weight=1 + (X[:, 3] > 0))
    assert r2_score(Y, model.predict(table)) > 0
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("preset", ["paper", "residual"])
def test_constant_targets_and_features_give_constant_predictions(backend, preset):
    assert_allclose(small(backend, preset, epochs=2).fit(X, np.full(300, 7.0)).predict(X), 7)
    assert np.ptp(small(backend, preset, epochs=2).fit(np.ones_like(X), Y).predict(X)) < 1e-6


@pytest.mark.parametrize("n_rows", [2, 3, 10])
def test_a_handful_of_rows(backend, n_rows):
    forest = grow(backend, X[:n_rows], Y[:n_rows], rounds=20, l2=0)
    assert_allclose(forest.predict(X[:n_rows])[:, 0], Y[:n_rows], atol=0.01)
    sampled = grow(backend, X[:n_rows], Y[:n_rows], row_fraction=0.3, column_fraction=0.1)
    assert np.abs(sampled.predict(X)).max() <= np.ptp([0, *Y[:n_rows]])


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_trees_do_not_depend_on_the_size_of_residuals(backend, size):
    assert r2_score(Y, grow(backend, X, Y * size).predict(X) / size) > 0.95


def test_one_huge_residual_does_not_hide_the_rest(backend):
    inputs, residuals = np.c_[np.arange(300) == 0, X].astype(np.float32), Y.copy()
    residuals[0] = 1e7
    assert r2_score(Y[1:], grow(backend, inputs, residuals, l2=0).predict(inputs[1:])) > 0.9


def test_weights_from_tiny_to_huge(backend):
    weights = np.logspace(-6, 6, 300, dtype=np.float32)
    found = grow(backend, X, Y, weights).predict(X)
    assert r2_score(Y, found, sample_weight=weights) > 0.95


# CatBoost's symmetric trees have no such limit.
@pytest.mark.parametrize("backend", MARKED[:2], indirect=True)
def test_min_leaf_weight(backend):
    for reached in grow(backend, X, Y, min_leaf_weight=40).apply(X).T:
        assert 40 <= np.bincount(reached).min() < 150


@pytest.mark.parametrize("width", [1, 2])
def test_threads_change_nothing_on_a_table_large_enough_to_share(backend, width):
    if width > 1 and not BackendSpec.parse(backend).implementation.supports("vector_leaves"):
        width = 1
    inputs = np.random.default_rng(1).normal(size=(20_000, 4)).astype(np.float32)
    found = []
    for threads in (1, 3):
        with thread_budget(threads):
            settings = {"rounds": 2, "row_fraction": 0.7, "outputs_per_tree": width}
            found.append(grow(backend, inputs, np.sin(inputs[:, :2]), **settings).predict(inputs))
    assert_array_equal(*found)


def test_fits_in_several_threads_do_not_disturb_each_other(backend, capfd):
    def fit(_):
        return grow(backend, X, X[:, :3], row_fraction=0.7, column_fraction=0.5).predict(X)

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(fit, range(12))
    for other in others:
        assert_array_equal(other, first)
    assert capfd.readouterr() == ("", "")


TWO_LEAVES = {
    "xgboost": {"max_leaves": 2, "device": "cpu"},
    "lightgbm": {"num_leaves": 2, "device_type": "cpu"},
    "catboost": {"grow_policy": "Lossguide", "max_leaves": 2, "task_type": "CPU"},
}


def test_options_reach_the_library_and_survive_copying(backend):
    spec = BackendSpec.parse({"kind": backend, "options": TWO_LEAVES[backend]})
    copied = pickle.loads(pickle.dumps(clone(small(spec)))).backend
    assert copied == spec
    assert hash(copied) == hash(spec)
    assert set(np.diff(grow(copied, X, Y).leaf_offsets)) == {2}


def test_a_misspelt_option_is_refused(backend):
    with pytest.raises(SpecError, match="max_laeves"):
        grow({"kind": backend, "options": {"max_laeves": 2}}, X, Y)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("xgboost", {"booster": "gblinear"}, "'booster' can't be used"),
        ("xgboost", {"eta": 1}, "'eta' follows learning_rate"),
        ("lightgbm", {"linear_tree": True}, "'linear_tree' can't be used"),
        ("catboost", {"cat_features": [0]}, "'cat_features' can't be used"),
        ("catboost", {"thread_count": 2}, "follows n_jobs"),
        ("xgboost", {"monotone_constraints": "(1,0)"}, "estimator's monotone_constraints"),
        ("xgboost", {"interaction_constraints": "[[0],[1]]"}, "not the whole model"),
        ("lightgbm", {"monotone_constraints": [1, 0]}, "estimator's monotone_constraints"),
        ("lightgbm", {"mc": [1, 0]}, "estimator's monotone_constraints"),
        ("lightgbm", {"interaction_constraints": [[0], [1]]}, "not the whole model"),
        ("catboost", {"monotone_constraints": [1, 0]}, "estimator's monotone_constraints"),
        ("catboost", {"ignored_features": [0]}, "drop it from X"),
    ],
)
def test_options_that_do_not_fit_are_refused_by_name(kind, options, message):
    with pytest.raises(SpecError, match=message):
        BackendSpec.parse({"kind": kind, "options": options})


def test_a_saved_models_options_open_but_grow_no_more_trees(backend):
    spec = {"kind": backend, "options": {"monotone_constraints": [1, 0, 0, 0]}}
    saved = BackendSpec.parse(spec, saved=True)
    with pytest.raises(SpecError, match="estimator's monotone_constraints"):
        grow(saved, X, Y)


def test_a_missing_trait_names_what_would_work(backend):
    layers = [{"kind": "trees", "split_noise": 0.1}]
    with pytest.raises(SpecError, match=r"split_noise=0\.1.*native"):
        mgbdt.MGBDTRegressor(spec={"layers": layers}, backend=backend).fit(X, Y)


def test_each_layer_and_inverse_may_have_its_own_backend(backend, monkeypatch):
    implementation, shapes = BackendSpec.parse(backend).implementation, set()
    boost = implementation.boost

    def watched(*args):
        forest = boost(*args)
        shapes.add((forest.n_inputs, forest.n_outputs))
        return forest

    monkeypatch.setattr(implementation, "boost", watched)
    layers = [
        {"kind": "trees", "width": 3, "backend": backend},
        {"kind": "trees", "width": 2, "inverse": {"kind": "trees", "backend": backend}},
        {"kind": "linear"},
    ]
    mgbdt.MGBDTRegressor(spec={"layers": layers, "epochs": 1}, n_jobs=1).fit(X, Y)
    assert shapes == {(4, 3), (2, 3)}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_missing_library_gives_the_install_command(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    assert library not in mgbdt.available()["backends"]
    with pytest.raises(PluginError, match=f"pip install {library}"):
        small(library).fit(X, Y)


def test_a_model_loads_and_predicts_without_importing_any_library(backend, tmp_path):
    model = small({"kind": backend, "options": TWO_LEAVES[backend]}, "paper", epochs=1).fit(X, Y)
    model.save(tmp_path / "model.mgbdt")
    np.save(tmp_path / "X.npy", X)
    script = f"""
import sys
sys.modules.update(dict.fromkeys({LIBRARIES}))
import mgbdt, numpy
assert not set({LIBRARIES}) & set(mgbdt.registry.registry().broken)
numpy.save("found.npy", mgbdt.load("model.mgbdt").predict(numpy.load("X.npy")))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_array_equal(np.load(tmp_path / "found.npy"), model.predict(X))
