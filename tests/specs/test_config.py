import json

import pytest
import yaml
from pydantic import ValidationError

import mgbdt
from mgbdt.errors import SpecError
from mgbdt.specs.presets import PRESETS
from tests.data import classes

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
