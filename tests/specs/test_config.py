import json

import pytest
import yaml
from pydantic import ValidationError

import mgbdt
from mgbdt.errors import SpecError
from tests.data import PRESETS, classes

CONFIG = {
    "estimator": "classifier",
    "epochs": 2,
    "spec": {"layers": [{"kind": "trees", "width": 3, "max_depth": 2}, "linear"]},
}
TOML = """
estimator = "classifier"
epochs = 2
spec.layers = [{ kind = "trees", width = 3, max_depth = 2 }, "linear"]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.toml", TOML), ("a.json", json.dumps(CONFIG)), ("a.YML", yaml.dump(CONFIG))],
)
def test_each_format_gives_the_same_estimator(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    model = mgbdt.from_config(tmp_path / name)
    assert model.get_params() == mgbdt.from_config(CONFIG).get_params()
    assert model.fit(*classes(40)).spec_.layers[0].max_depth == 2


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "needs an 'estimator'"),
        ({"estimator": "clasifier"}, "Did you mean 'classifier'"),
        ({"estimator": "regressor", "epoch": 3}, "Did you mean 'epochs'"),
        ({"estimator": "regressor", "spec": {"layer": []}}, "Did you mean 'layers'"),
    ],
)
def test_a_wrong_config_fails_before_any_data(config, message):
    with pytest.raises(SpecError, match=message):
        mgbdt.from_config(config)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_presets_spec_can_be_printed_and_used_again(preset):
    X, y = classes(60)
    model = mgbdt.MGBDTClassifier(preset, epochs=2, random_state=0).fit(X, y)
    again = mgbdt.MGBDTClassifier(
        spec=json.loads(json.dumps(model.spec_.to_dict())), random_state=0
    )
    assert again.fit(X, y).spec_ == model.spec_
    assert (again.predict_proba(X) == model.predict_proba(X)).all()
    with pytest.raises(ValidationError, match="frozen"):
        model.spec_.epochs = 1


def test_available_lists_the_built_ins():
    names = mgbdt.available()
    assert "native" in names["backends"]
    assert {"trees", "ridge", "identity"} <= set(names["inverses"])


def read(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return mgbdt.from_config(tmp_path / name)


def test_yaml_scalars_mean_what_they_say(tmp_path):
    model = read(
        tmp_path,
        "a.yaml",
        "estimator: classifier\nlearning_rate: 1e-3\nepochs: 010\nearly_stopping: off\n"
        "categorical: [NO, 2024-01-01]\nclass_weight: {no: 1, yes: 5, 007: 2}\n"
        "spec: {layers: [&a {kind: trees, width: 2}, {<<: *a, width: 3}]}",
    )
    assert (model.learning_rate, model.epochs, model.early_stopping) == (0.001, 10, False)
    assert model.categorical == ["NO", "2024-01-01"]
    assert model.class_weight == {"no": 1, "yes": 5, "007": 2}
    assert model.spec["layers"][1] == {"kind": "trees", "width": 3}


def test_quoted_numbers_are_numbers():
    settings = {"n_jobs": "2", "random_state": "7", "cv": 3.0, "hidden": 4}
    model = mgbdt.from_config({"estimator": "regressor", **settings})
    assert repr((model.n_jobs, model.random_state, model.cv, model.hidden)) == "(2, 7, 3, 4)"


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_utf_16_as_powershell_writes_it(tmp_path, name):
    assert read(tmp_path, name, json.dumps(CONFIG), "utf-16").epochs == 2


def test_an_ensemble_is_a_config_of_its_own():
    model = mgbdt.from_config({"estimator": "censored", "ensemble": CONFIG})
    assert model.ensemble.get_params() == mgbdt.from_config(CONFIG).get_params()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"epochs": 1, "epochs": 2}', "'epochs' is set twice"),
        ("a.yaml", "spec:\n  epochs: 1\n  epochs: 2", "'epochs' is set twice"),
        ("a.toml", "epochs = 1\nepochs = 2\n", "line 2"),
        ("a.json", '{"epochs": 1,\n}', "line [12]"),
        ("a.json", "[" * 100_000, "recursion"),
        ("a.yaml", "spec:\n\tepochs: 1", "line 2"),
        ("a.yaml", "epochs: !!python/name:os.getcwd", "python/name"),
        ("a.yaml", "- epochs", "a table of settings"),
        ("a.toml", "", "no settings"),
        ("a.yaml", "# Nothing yet", "no settings"),
        ("a.toml", "# Größe", "UTF-8"),
        ("a.yaml", "# Größe", "UTF-8"),
        ("a.ini", "", "ends in .toml"),
        ("a.yaml", "estimator: regressor\ntime_limit: 1:30", "time_limit.*'1:30'"),
        ("a.yaml", "estimator: regressor\nlearning_rate: 0,1", "learning_rate.*'0,1'"),
        ("a.yaml", "estimator: regressor\nrandom_state: None", "random_state"),
        ("a.yaml", "estimator: regressor\nmax_depth: true", "max_depth takes a number"),
        (
            "a.yaml",
            "estimator: regressor\nspec: {layers: [{kind: trees, rounds: true}]}",
            "spec.layers.0.rounds takes a number",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_file_gets_one_line_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(SpecError, match=message) as caught:
        read(tmp_path, name, text, "latin-1")
    assert "\n" not in str(caught.value)
