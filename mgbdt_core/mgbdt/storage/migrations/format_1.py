"""The steps from format 1 to format 2."""

import math
from typing import Any

import numpy as np

from mgbdt.storage.migrations.search import dicts_with, layered_models
from mgbdt.types import State


def add_links(contents: State) -> None:
    """A corrected model had no link, no monotone constraints and no report."""
    for view in dicts_with(contents):
        if view.keys() == {"forest", "reader"}:
            link = {"name": "identity", "power": 1.0, "classes": None, "threshold": 0.5}
            view.update(link=link | {"lower": -math.inf, "upper": math.inf}, scale=1.0, monotone={})
            view["reader"].update(rounds_integers=False, places=None)
        elif view.keys() == {"layers"}:
            view["monotone"] = {}
        elif view.get("model") == "regularized":
            losses = dict.fromkeys(["loss_before", "loss_after"], math.nan)
            report = {"constraints": [], "loss": "squared error", **losses}
            view["state"].update(report=report, needs_offset=False)


def statistics_to_crosses(contents: State) -> None:
    """Target statistics were kept apart from the layers. They become a `crosses` layer."""
    for state in layered_models(contents):
        model, spec = state["model"], state["model"]["spec"]
        columns = _code_columns(state["schema"]["columns"], spec["max_levels"])
        has_stem = spec.pop("statistics") and bool(columns)
        chains = spec["branches"] or [spec]
        for chain in chains if has_stem else ():
            chain["layers"].insert(0, {"kind": "crosses", "max_crosses": 0, "max_pairs": 0})
        for member in model["members"]:
            tables, owner = member.pop("statistics")["tables"], chains[0].get("name", "main")
            member["stems"] = {owner: [_crosses_layer(columns, tables)]} if has_stem else {}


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


def _crosses_layer(columns: list[int], tables: list[Any]) -> State:
    """A table had a row for each level, and a last one for missing values."""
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


def add_model_parts(contents: State) -> None:
    """There were no offsets, intercepts, random effects, residuals or limits on predictions."""
    for state in layered_models(contents):
        model, spec = state["model"], state["model"]["spec"]
        state["has_offset"] = False
        model |= {"scale": 1.0, "intercept": None, "effects": {"axes": [], "trees": []}}
        model |= {"residuals": [], "background": None}
        chains = [(spec, model["head"])] if spec["branches"] else []
        for member in model["members"]:
            for chain in spec["branches"] or [spec]:
                chains.append((chain, member["networks"][chain.get("name", "main")]))
        for chain, network in chains:
            for layer, learned in zip(chain["layers"][::-1], network["layers"][::-1], strict=False):
                if layer["kind"] == "blend":
                    learned["intercept"] = np.zeros(layer["width"], np.float32)
    for target in dicts_with(contents, "is_flat", "centre"):
        target["limits"] = [[side * math.inf] * len(target["centre"]) for side in (-1, 1)]


def unset_default_backend(contents: State) -> None:
    """`backend="native"` was the default, and gave way to the backend of a `spec`, as None does."""
    for state in dicts_with(contents, "params"):
        if state["params"].get("spec") and state["params"].get("backend") == "native":
            state["params"]["backend"] = None


def add_masking(contents: State) -> None:
    """The autoencoder had no masked chain, and no threshold for outliers."""
    if contents.get("model") == "autoencoder":
        contents["state"] |= {"masked": None, "offset": None}


def add_hazards(contents: State) -> None:
    """A censored model had no hazards, and held its quantiles at the horizon."""
    if contents.get("model") != "censored":
        return
    state = contents["state"]
    support, knots = state["support"], np.asarray(state["scale"]["values"], np.float64)
    # The file has no training times, but the scale's knots span them.
    times = np.exp(knots.clip(max=700)) if state["scale"]["is_log"] else knots
    support["times"] = np.unique(times.clip(max=support["horizon"]))
    support["holds"] = bool(np.isfinite(support["horizon"]))
    state |= {"hazards": None, "hazard_share": 0.0}


def halve_optimisers(contents: State) -> None:
    """A dense block's optimiser was kept in float32, with whole covariances."""
    for trainer in dicts_with(contents, "n_steps", "optimisers"):
        for optimiser in trainer["optimisers"]:
            weights, moments, left, right, *covariances = optimiser.pop("arrays")
            triangles = [each[np.tri(len(each), dtype=np.bool_)] for each in covariances]
            numbers = np.concatenate([moments, left, right, *triangles], axis=None)
            halves = (numbers.view(np.uint32) >> 16).astype(np.uint16)
            optimiser |= {"weights": weights, "statistics": halves}


STEPS = [
    add_links,
    statistics_to_crosses,
    add_model_parts,
    unset_default_backend,
    add_masking,
    add_hazards,
    halve_optimisers,
]
