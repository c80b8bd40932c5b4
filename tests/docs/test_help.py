"""`help()` and the JSON Schema describe everything."""

import doctest
import inspect
import re

import pytest

import mgbdt
from mgbdt.cli.listing import config_schema
from mgbdt.convex import RegularizedModel
from mgbdt.estimators.estimator import Estimator

PUBLIC = [getattr(mgbdt, name) for name in mgbdt.__all__]
ESTIMATORS = [each for each in PUBLIC if isinstance(each, type) and issubclass(each, Estimator)]
every_subject = pytest.mark.parametrize(
    "subject", [*ESTIMATORS, mgbdt.regularize], ids=lambda subject: subject.__name__
)


def described(subject, section):
    """The names in a numpydoc section that have some text under them."""
    text = inspect.getdoc(subject).partition(f"\n{section}\n-")[2]
    entries = re.findall(r"^([\w, ]+?)(?: : .*)?\n    \S", re.split(r"\n\w+\n---", text)[0], re.M)
    return {name for entry in entries for name in entry.split(", ")}


def test_every_estimator_is_on_the_one_base():
    assert {each for each in PUBLIC if hasattr(each, "get_params")} == set(ESTIMATORS)
    for kind in ESTIMATORS:
        assert {"backend", "n_jobs"} <= set(inspect.signature(kind).parameters), kind


@every_subject
def test_help_describes_every_parameter(subject):
    assert described(subject, "Parameters") == set(inspect.signature(subject).parameters)


@every_subject
def test_the_example_runs_and_its_fitted_attributes_are_described(subject):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(subject), {}, "example", None, 0)
    assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
    kind = subject if isinstance(subject, type) else RegularizedModel
    models = [each for each in example.globs.values() if isinstance(each, kind)]
    assert models, "The example must keep a fitted model in a variable."
    fitted = {name for name in vars(models[-1]) if re.fullmatch(r"[a-z]\w*_", name)}
    assert fitted
    assert fitted <= described(kind, "Attributes")
    assert all(name in subject.__doc__ for name in fitted)


def test_every_property_of_the_schema_is_described():
    properties = {
        f"{owner}.{name}": field.get("description")
        for owner, definition in config_schema()["$defs"].items()
        for name, field in definition.get("properties", {}).items()
    }
    assert len(properties) > 250
    assert [name for name, description in properties.items() if not description] == []
