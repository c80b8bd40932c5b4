"""The model of the hazards inside the survival estimators."""

from typing import Any

import numpy as np

from mgbdt.interfaces import PresetContext

FEW_ROWS = 1500


def survival(context: PresetContext) -> dict[str, Any]:
    """Additive, tree and dense branches. They are small, as times to events are noisy."""
    size = int(np.digitize(context.n_rows, [5000, 25_000]))
    trees = context.growth(
        kind="trees",
        start_rounds=0,
        rounds=8,
        learning_rate=(0.05, 0.08, 0.1)[size],
        max_depth=(3, 4, 6)[size],
        max_bins=63,
        l2=5,
        min_leaf_weight=3,
        row_fraction=0.7,
        column_fraction=0.5 if context.n_columns > 3 else 1,
        split_noise=0.7,
    )
    width = (32, 32, 64)[size]
    dense = {"kind": "dense", "hidden": (width, width), "waves": 0, "dropout": 0.1, "rate": 0.01}
    shared = {"strategy": "gradient", "start": 0}
    additive = {"kind": "additive", "penalty": 1, "bend_cost": 9}
    branches = [
        {"name": "additive", "layers": [additive], "epochs": 1},
        {"name": "trees", "layers": [trees], "epochs": 80, "patience": 4, "min_gain": 3e-4},
        {"name": "dense", "layers": [dense], "epochs": 40, "patience": 4, "min_gain": 1e-3},
    ]
    blend = {"kind": "blend", "penalty": 25, "prior": (0.45, 0.25, 0.35)}
    tempering: dict[str, Any] = {"kind": "tempering"}
    if context.n_rows < FEW_ROWS:
        # On few rows, the best epoch is mostly luck, and flatters a branch's held-out scores. So
        # the branches that stop early start with no weight. The other two are heavily shrunk,
        # which weights that add up to over 1 make up for.
        steady = dense | {"noise": 0.2, "gate_rate": 0}
        branches.append({"name": "steady", "layers": [steady], "epochs": 8})
        blend["prior"] = (0.65, 0, 0, 0.6)
        tempering["least"] = 0.7  # So few rows can't rule out a weak signal.
    return {
        "branches": [branch | shared for branch in branches],
        "layers": [blend],
        "epochs": 1,
        "bagged": True,
        "refit": 0.3 * (size == 0),
        "finishers": [tempering],
    }
