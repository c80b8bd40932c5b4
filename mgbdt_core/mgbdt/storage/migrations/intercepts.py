"""Format 1 had no intercepts, no random effects and no limits on its predictions."""

import math

import numpy as np

from mgbdt.storage.migrations.crosses import layered_models
from mgbdt.types import State


def add_intercepts(contents: State) -> None:
    for state in layered_models(contents):
        model, spec = state["model"], state["model"]["spec"]
        model |= {"scale": 1.0, "intercept": None, "effects": {"axes": [], "trees": []}}
        chains = [(spec, model["head"])] if spec["branches"] else []
        for member in model["members"]:
            named = member["networks"]
            chains += [
                (each, named[each.get("name", "main")]) for each in spec["branches"] or [spec]
            ]
        for chain, network in chains:
            for layer, learned in zip(chain["layers"][::-1], network["layers"][::-1], strict=False):
                if layer["kind"] == "blend":
                    learned["intercept"] = np.zeros(layer["width"], np.float32)
    _add_limits(contents)


def _add_limits(value: object) -> None:
    if isinstance(value, dict) and "is_flat" in value and "centre" in value:
        value["limits"] = [[side * math.inf] * len(value["centre"]) for side in (-1, 1)]
    elif isinstance(value, dict):
        for item in value.values():
            _add_limits(item)
