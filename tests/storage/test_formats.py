"""Files that earlier code wrote. A change that breaks one needs a new format and a migration."""

import json

import pytest
from numpy.testing import assert_allclose

import mgbdt
from mgbdt.storage.archive import FORMAT_VERSION
from mgbdt.storage.saveable import model_kinds
from tests.storage.specimens import FORMATS, answers, as_table, make_columns


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*/*.mgbdt")), ids=lambda path: path.stem)
def test_a_kept_file_gives_its_recorded_predictions(path):
    recorded = json.loads(path.with_name("recorded.json").read_text())
    found = answers(mgbdt.load(path), as_table(recorded["X"]))
    for method, expected in recorded["answers"][path.stem].items():
        if isinstance(expected[0], str | bool):
            assert found[method] == expected
        else:
            assert_allclose(found[method], expected, rtol=1e-5, atol=1e-5)


def test_every_format_kind_and_preset_is_kept():
    assert {path.parent.name for path in FORMATS.glob("*/*.mgbdt")} == {
        str(version + 1) for version in range(FORMAT_VERSION)
    }
    models = [mgbdt.load(path) for path in FORMATS.glob(f"{FORMAT_VERSION}/*.mgbdt")]
    ours = {name for name, kind in model_kinds().items() if kind.__module__.startswith("mgbdt.")}
    assert {model.saved_as for model in models} == ours
    presets = set(mgbdt.available()["presets"])
    assert {model.preset for model in models if hasattr(model, "preset")} == presets


def test_a_released_file_trains_further_on_its_own_rows():
    X = as_table(make_columns()).drop(columns=["seen", "note"])
    y = (X["size"] + X.index % 18 / 9).to_numpy()[:, None] > [0, 1]
    model = mgbdt.load(FORMATS / "2/multilabel.mgbdt")
    assert len(model.history_["train"]) == 2
    assert len(model.set_params(warm_start=True, epochs=4).fit(X, y).history_["train"]) == 4
