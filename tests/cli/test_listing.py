import json
import re
from pathlib import Path
from typing import Literal

import pytest

import mgbdt
from mgbdt.cli import main
from mgbdt.estimators.config import estimator_kinds, read_config
from mgbdt.registry import plugged_in
from mgbdt.specs import LossSpec
from mgbdt_plugins.losses.squared import Squared
from tests.data import PRESETS, numbers

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples" / "configs").iterdir())


class TiltedSpec(LossSpec):
    kind: Literal["tilted"] = "tilted"
    slope: float = 1.0


class Tilted(Squared):
    spec_type = TiltedSpec


class Hooks:
    @mgbdt.hookimpl
    def register_losses(self, register):
        register(Tilted)


class Broken:
    @mgbdt.hookimpl
    def register_losses(self, register):
        raise RuntimeError("no licence")


def validator(capsys):
    kind = pytest.importorskip("jsonschema").Draft202012Validator
    assert main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    kind.check_schema(schema)
    return kind(schema)


def test_plugins_lists_the_working_and_the_broken(capsys):
    with plugged_in(Hooks()), plugged_in(Broken(), "faulty"):
        assert main(["plugins"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines.index("losses:") < lines.index(f"tilted {__name__}") < lines.index("solvers:")
    assert lines[-1] == "faulty RuntimeError: no licence"


def test_the_schema_has_each_estimator_and_installed_plugin(capsys):
    with plugged_in(Hooks()):
        assert main(["schema"]) == 0
    definitions = json.loads(capsys.readouterr().out)["$defs"]
    assert "tilted" in definitions["LossSpec"]["anyOf"][0]["enum"]
    assert "slope" in definitions["TiltedSpec"]["properties"]
    for name, kind in estimator_kinds().items():
        assert set(definitions[name]["properties"]) == {
            "estimator",
            "$schema",
            *kind().get_params(),
        }


def test_the_schema_accepts_what_from_config_does(capsys):
    fits = (mgbdt.MGBDTRegressor(name, epochs=1, cv=2).fit(*numbers(40)) for name in PRESETS)
    check = validator(capsys)
    for config in [
        *map(read_config, EXAMPLES),
        *({"estimator": "regressor", "spec": model.spec_.to_dict()} for model in fits),
        {"$schema": "mgbdt.json", "estimator": "autoencoder", "hidden": 3},
        {"estimator": "censored", "solver": "auto", "ensemble": {"estimator": "regressor"}},
    ]:
        check.validate(config)
        mgbdt.from_config(config)


@pytest.mark.parametrize(
    "settings",
    [
        {"epoch": 3},
        {"epochs": 0},
        {"preset": "finest"},
        {"loss": "tilted"},
        {"class_weight": "balanced"},
        {"spec": {"layers": [{"width": 3}]}},
        {"spec": {"layers": [{"kind": "linear", "max_depth": 3}]}},
    ],
)
def test_the_schema_refuses_what_from_config_does(capsys, settings):
    config = {"estimator": "regressor", **settings}
    assert not validator(capsys).is_valid(config)
    with pytest.raises(mgbdt.errors.SpecError, match=next(iter(settings))):
        mgbdt.from_config(config)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_each_example_config_fits(shell, path):
    X, y = numbers(30, columns=2)
    shell.write("t.csv", a=X[:, 0], b=X[:, 1], y=1 + abs(y), label=1 * (y > 0))
    kind = read_config(path)["estimator"]
    targets = {"autoencoder": "", "censored": "--target y --event label", "regressor": "--target y"}
    shell.ok(f"fit t.csv {targets.get(kind, '--target label')} --config '{path}' -o m.mgbdt")
    assert mgbdt.load("m.mgbdt").saved_as == kind


def test_the_manuals_commands_run(shell):
    page = (ROOT / "docs/reference/command-line.md").read_text(encoding="utf-8")
    X, y = numbers(30)
    for name in ("train.csv", "test.csv", "new.csv"):
        shell.write(name, customer=range(30), spend=X[:, 0], churned=y > 0)
    Path("model.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    for command in re.findall(r"^mgbdt ([^>\n]*)", page, re.MULTILINE):
        shell.ok(command)
    assert len(Path("predictions.csv").read_text().splitlines()) == 31
