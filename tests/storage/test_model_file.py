import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

import mgbdt
from mgbdt.errors import ModelFileError, PluginError
from mgbdt.forest import Tree
from mgbdt.storage.state import pack, unpack
from tests.data import PRESETS, classes, numbers


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.mgbdt"
    mgbdt.MGBDTClassifier("paper", hidden=(2, 2), epochs=1).fit(*classes(40)).save(path)
    return path


def rewrite(path, change):
    """Edit the entries and write them back with valid checksums."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(entries["model.json"])
    change(header, entries)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {**entries, "model.json": json.dumps(header)}.items():
            archive.writestr(name, data)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kind", ["MGBDTClassifier", "MGBDTRegressor", "MGBDTAutoencoder"])
def test_a_model_comes_back_whole(preset, kind, tmp_path):
    X, y = classes(90)
    frame = pd.DataFrame({"x": X[:, 0], "colour": np.array(["red", "blue", None])[y]})
    target = np.array(["a", "b", "c"])[y] if kind == "MGBDTClassifier" else X[:, :2]
    model = getattr(mgbdt, kind)(preset, hidden=(3, 3), epochs=2, random_state=1).fit(frame, target)
    model.save(tmp_path / "first")
    loaded = mgbdt.load(tmp_path / "first")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert (loaded.spec_, loaded.history_) == (model.spec_, model.history_)
    for method in {"predict", "predict_proba", "transform", "score_samples"} & set(dir(model)):
        assert_array_equal(getattr(loaded, method)(frame), getattr(model, method)(frame))
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_a_new_process_predicts_from_the_best_epoch_and_compiles_nothing(tmp_path):
    X, y = numbers(200, noise=2)
    model = mgbdt.MGBDTRegressor("residual", cv=KFold(3), random_state=0).fit(X, y)
    assert model.best_epoch_ < len(model.history_["valid"])
    model.save(tmp_path / "model")
    np.savez(tmp_path / "data", X=X, y=y, expected=model.predict(X))
    script = """
import mgbdt, numpy as np
from numba.core import event
data = np.load("data.npz")
with event.install_recorder("numba:compile") as compiled:
    model = mgbdt.load("model")
    assert (model.predict(data["X"]) == data["expected"]).all()
    model.fit(data["X"], data["y"])
assert not compiled.buffer, compiled.buffer[0][1].data
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_newer_file_asks_for_an_upgrade(saved):
    rewrite(saved, lambda header, _: header.update(format=99))
    with pytest.raises(ModelFileError, match=r"format 99.*Upgrade"):
        mgbdt.load(saved)


def test_a_missing_layer_plugin_is_named(saved):
    rewrite(
        saved, lambda header, _: header["state"]["model"]["spec"]["layers"][0].update(kind="ivy")
    )
    with pytest.raises(PluginError, match="'ivy'"):
        mgbdt.load(saved)


def test_a_missing_backend_is_not_needed(saved):
    X = classes(40)[0]
    expected, gone = mgbdt.load(saved).predict_proba(X), {"kind": "gone", "depth": 3}
    rewrite(saved, lambda header, _: header["state"]["model"]["spec"].update(backend=gone))
    loaded = mgbdt.load(saved)
    assert_array_equal(loaded.predict_proba(X), expected)
    assert loaded.spec_.to_dict()["backend"] == gone


@pytest.mark.parametrize("array", ["feature", "children", "first_output", "width", "split_offsets"])
def test_a_bad_index_never_reaches_a_kernel(saved, array):
    def spoil(header, entries):
        forest = header["state"]["model"]["members"][0]["networks"]["main"]["layers"][0]["forests"][
            0
        ]["$forest"]
        name = f"arrays/{forest[array]['$array']}"
        entries[name] = entries[name][:-4] + (2**30).to_bytes(4, "little")

    rewrite(saved, spoil)
    with pytest.raises(ModelFileError, match="Invalid forest"):
        mgbdt.load(saved)


@pytest.mark.parametrize("keep", [0, 0.5, 0.999])
def test_a_cut_file_is_reported(saved, keep):
    data = saved.read_bytes()
    saved.write_bytes(data[: int(keep * len(data))])
    with pytest.raises(ModelFileError, match="damaged"):
        mgbdt.load(saved)


def test_a_failed_save_leaves_the_earlier_file(saved, monkeypatch):
    before, model = saved.read_bytes(), mgbdt.load(saved)

    def disk_full(*args):
        raise OSError("No space left")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("size", [1, 127, 128, 129, 32_768])
def test_a_forests_indices_survive_their_narrowing(size):
    children = [[~split, split + 1] for split in range(size - 1)] + [[~(size - 1), ~size]]
    tree = Tree([size] * size, [0] * size, [False] * size, children, np.ones((size + 1, 1)))
    forest, arrays = mgbdt.Forest.from_trees([tree], size + 1, [0]), []
    loaded = unpack(pack(forest, arrays), lambda at: arrays[at].tobytes())
    assert np.array_equal(loaded.children, children)
    assert set(loaded.feature) == {size}
