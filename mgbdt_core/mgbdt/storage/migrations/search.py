"""Find the parts of a model file that a step changes. One model may be nested in another."""

from collections.abc import Iterator
from typing import Any

from mgbdt.types import State


def dicts_with(value: Any, *keys: str) -> Iterator[State]:
    """Every dict that has all these keys, at any depth."""
    if isinstance(value, dict):
        if all(key in value for key in keys):
            yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict | list):
            yield from dicts_with(item, *keys)


def layered_models(contents: State) -> list[State]:
    """The state of each classifier, regressor and autoencoder."""
    return [each for each in dicts_with(contents, "schema", "model") if "members" in each["model"]]
