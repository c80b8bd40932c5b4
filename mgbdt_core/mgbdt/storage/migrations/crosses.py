"""Format 1 kept target statistics apart from the layers. They are a `crosses` layer now."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mgbdt.types import State

_LAYER = {"kind": "crosses", "max_crosses": 0, "max_pairs": 0}


def statistics_to_crosses(contents: State) -> None:
    for state in layered_models(contents):
        model, spec = state["model"], state["model"]["spec"]
        columns = _code_columns(state["schema"]["columns"], spec["max_levels"])
        has_stem = spec.pop("statistics") and bool(columns)
        chains = spec["branches"] or [spec]
        for chain in chains if has_stem else ():
            chain["layers"].insert(0, _LAYER)
        for member in model["members"]:
            tables, owner = member.pop("statistics")["tables"], chains[0].get("name", "main")
            member["stems"] = {owner: [_layer(columns, tables)]} if has_stem else {}


def layered_models(value: Any) -> Iterator[State]:
    """The state of each classifier, regressor and autoencoder, however deep it is nested."""
    if isinstance(value, dict) and "schema" in value and "members" in value.get("model", ()):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from layered_models(item)


def _code_columns(columns: list[State], max_levels: int) -> list[int]:
    """Where the encoded table has the codes of categories with more levels than indicators."""
    found, width = [], 0
    for column in columns:
        if column.get("levels") is None:
            width += 1
            continue
        width += min(len(column["levels"]), max_levels) + column.get("has_gaps", False)
        if len(column["levels"]) > max_levels:
            found.append(width)
            width += 1
    return found


def _layer(columns: list[int], tables: list[Any]) -> State:
    """A table had a row for each level, and a last one for gaps."""
    axes, trees = [], []
    for at, (column, table) in enumerate(zip(columns, tables, strict=True)):
        points = np.arange(len(table) - 1, dtype=np.float32)
        axes.append({"columns": [column], "points": points, "is_exact": True})
        keys = np.arange(1, len(table) + 1, dtype=np.int64)
        trees.append({"axes": [at], "keys": keys, "values": np.pad(table, [(0, 1), (0, 0)])})
    return {
        "means": {"axes": axes, "trees": trees},
        "counts": {"axes": [], "trees": []},
        "pairs": [],
    }
