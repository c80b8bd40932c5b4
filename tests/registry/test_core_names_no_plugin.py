"""The core asks plugins what they declare, and never names one."""

import ast
from pathlib import Path

import pytest

import mgbdt
from mgbdt.registry import registry

CORE = Path(mgbdt.__file__).parent
EXEMPT = ("testing/", "storage/migrations/")
NAMES = {kind for family in registry().classes.values() for kind in family} - {"auto"}
"""All but "auto", which is the word for "let the library choose" in every parameter."""
ALSO_WORDS = {
    *("blend", "bounds", "censored", "classes", "gaps", "gradient", "identity", "labels", "linear"),
    *("monotone", "numbers", "quantile", "residuals", "semi_supervised", "sklearn", "squared"),
    *("history", "horizon", "survival", "text", "tobit", "trees"),
}
"""These also name a trait, a link, a module, a kind of convex term or a key of a saved file. They
count only where they would select a plugin."""
SELECTORS = {
    *("kind", "task", "loss", "preset", "backend", "solver", "regularizer", "strategy", "inverse"),
    *("layers", "finishers", "features", "default_loss"),
}
OTHER_KINDS = {"text", "squared", "tobit"}
"""A column's `kind` may be the first, and a convex term's the others."""


def last_name(node):
    return getattr(node, "attr", None) or getattr(node, "id", None) or getattr(node, "value", None)


def selecting(node, selectors):
    """The parts of a node whose value chooses a plugin, or is compared with a plugin's name."""
    match node:
        case ast.Dict():
            pairs = zip(node.keys, node.values, strict=True)
            return [value for key, value in pairs if last_name(key) in selectors]
        case ast.keyword() if node.arg in selectors:
            return [node.value]
        case ast.Call() if last_name(node.func) in ("parse", "find", "PresetContext", "model_spec"):
            return node.args
        case ast.Compare() if any(
            last_name(x) in selectors for x in [node.left, *node.comparators]
        ):
            return [node.left, *node.comparators]
        case ast.AnnAssign() if last_name(node.target) in selectors:
            return [node.value]
        case ast.Assign() if last_name(node.targets[0]) in selectors:
            return [node.value]
        case ast.arguments():
            given = zip(node.args[::-1], node.defaults[::-1], strict=False)
            pairs = [*given, *zip(node.kwonlyargs, node.kw_defaults, strict=True)]
            return [value for name, value in pairs if name.arg in selectors]
    return []


def strings(node):
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return [each for item in node.elts for each in strings(item)]
    if isinstance(node, ast.BoolOp):
        return [each for item in node.values for each in strings(item)]
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def named_plugins(source):
    found = set()
    for node in ast.walk(ast.parse(source)):
        found |= set(strings(node)) & NAMES - ALSO_WORDS
        has_other_kind = not isinstance(node, ast.Dict)
        for selectors, names in [
            (SELECTORS, NAMES - OTHER_KINDS if has_other_kind else NAMES),
            (SELECTORS - {"kind"}, NAMES),
        ]:
            found |= {each for part in selecting(node, selectors) for each in strings(part)} & names
    return found


def test_the_core_names_no_plugin_and_no_task():
    files = {path.relative_to(CORE).as_posix(): path for path in CORE.rglob("*.py")}
    found = {
        name: named_plugins(path.read_text("utf-8"))
        for name, path in files.items()
        if not name.startswith(EXEMPT)
    }
    assert len(found) > 100
    assert {name: plugins for name, plugins in found.items() if plugins} == {}


@pytest.mark.parametrize(
    "source",
    [
        'anything("cross_entropy")',
        'layer = {"kind": "trees"}',
        'regularizer = {"kind": "tobit"}',
        'spec = {"layers": ["linear"]}',
        'context.growth(kind="trees")',
        'LossSpec.parse(given or "squared")',
        'if task.spec.kind == "classes": pass',
        'if context.task in ("numbers", "gaps"): pass',
        'loss: LossSpec = "squared"',
        'def correct(model, regularizer="bounds"): pass',
    ],
)
def test_each_way_of_naming_one_is_caught(source):
    assert named_plugins(source)
