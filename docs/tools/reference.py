"""The config reference's tables, made from the strings under parameters and settings.

They are added to docs/reference/config.md when the site is built. Run this file to print them.
"""

import inspect
import json

from pydantic_core import to_jsonable_python

from mgbdt import specs
from mgbdt.estimators.config import estimator_kinds
from mgbdt.registry import registry
from mgbdt.specs.descriptions import descriptions

BUILT_IN = ("mgbdt_backends", "mgbdt_plugins", "mgbdt_solvers")


def on_page_markdown(markdown, page, **_):
    """The MkDocs hook."""
    return f"{markdown}\n{tables()}" if page.file.src_uri == "reference/config.md" else markdown


def tables():
    parts = ["## Estimators", *_estimators(), "## Models"]
    for kind in (specs.ChainSpec, specs.ModelSpec, specs.BranchSpec, specs.Growth):
        base = specs.Spec if kind in (specs.ChainSpec, specs.Growth) else specs.ChainSpec
        parts += [f"### {kind.__name__}", inspect.getdoc(kind), _table(_settings(kind, base))]
    families = {each.family: each for each in specs.ComponentSpec.__subclasses__()}
    for name in sorted(registry().classes):
        parts += [f"## {name.capitalize()}", *_family(families[name])]
    return "\n\n".join(parts)


def _estimators():
    """Parameters, grouped by the kinds of estimator that share them."""
    kinds, takers, groups = estimator_kinds(), {}, {}
    for name, kind in sorted(kinds.items()):
        for key, parameter in inspect.signature(kind).parameters.items():
            row = (f"`{key}`", _value(parameter.default), descriptions(kind).get(key, ""))
            takers.setdefault(row, []).append(f"`{name}`")
    for row, names in takers.items():
        groups.setdefault(tuple(names), []).append(row)
    for names in sorted(groups, key=lambda names: (-len(names), names)):
        yield "For every kind:" if len(names) == len(kinds) else f"For {', '.join(names)}:"
        yield _table(groups[names], "parameter")


def _family(family):
    if shared := _settings(family, specs.ComponentSpec):
        yield from ("All of them take:", _table(shared))
    rows = []
    for name, (plugin, *_) in sorted(registry().classes[family.family].items()):
        if plugin.__module__.startswith(BUILT_IN):
            kind = plugin.spec_type
            summary = (kind.__doc__ or "").partition("\n\n")[0]
            if issubclass(kind, specs.Growth):
                summary += " It takes the settings of [Growth](#growth)."
            rows += [(f"**`{name}`**", "", summary), *_settings(kind, family, specs.Growth)]
    yield _table(rows, "**kind** or setting")


def _settings(kind, *bases):
    """A row for each field that isn't listed under one of the bases."""
    listed = {name for base in bases if issubclass(kind, base) for name in base.model_fields}
    return [
        (f"`{name}`", _default(field), descriptions(kind).get(name, ""))
        for name, field in kind.model_fields.items()
        if name not in listed
    ]


def _default(field):
    if field.is_required():
        return "required"
    return _value(field.get_default(call_default_factory=True))


def _value(default):
    return "None" if default is None else f"`{json.dumps(to_jsonable_python(default))}`"


def _table(rows, heading="setting"):
    cells = [(heading, "default", "meaning"), ("---",) * 3, *rows]
    lines = (
        " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) for row in cells
    )
    return "\n".join(f"| {line} |" for line in lines)


if __name__ == "__main__":
    print(tables())
