"""Reads the string under each field, which `help()`, the manual and the JSON Schema all show."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

_FOREIGN = ("builtins", "pydantic.", "sklearn.", "typing")


def descriptions(kind: type) -> dict[str, str]:
    """Each described field of a class. One that has no string under it keeps its base's."""
    found: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith(_FOREIGN):
            found |= _module_descriptions(base.__module__).get(base.__name__, {})
    return found


@cache
def _module_descriptions(module: str) -> dict[str, dict[str, str]]:
    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except (OSError, TypeError):  # A notebook, or an install without sources.
        return {}
    return {node.name: _fields(node) for node in tree.body if isinstance(node, ast.ClassDef)}


def _fields(kind: ast.ClassDef) -> dict[str, str]:
    found = {}
    for pair in pairwise(kind.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found
