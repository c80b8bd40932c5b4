"""The presets that join tree, dense and radial branches."""

from typing import Any

from mgbdt.specs.presets.brief import Brief
from mgbdt.specs.presets.chains import residual


def auto(brief: Brief) -> dict[str, Any]:
    """Bagged branches in two stages, under a head that is fitted on their out-of-fold scores."""
    if brief.task == "gaps":
        return residual(brief)
    trees = _trees(brief, "trees", start=0, max_bins=127, learning_rate=0.06)
    guided = _trees(brief, "guided", start=0.5, column_fraction=0.7)
    guided |= {"after": "dense", "directions": min(16, 2 * brief.n_columns)}
    local = {
        "name": "local",
        "layers": ["radial"],
        "strategy": "gradient",
        "epochs": 1,
        "after": "dense",
        "directions": min(48, 2 * brief.n_columns),
        "basis": "principal",
        "sees_table": False,
    }
    branches = [trees, _dense(brief), guided, local]
    return {**_blend(brief, branches), "bagged": True, "refit": 0.4}


def fast(brief: Brief) -> dict[str, Any]:
    if brief.task == "gaps":
        return residual(brief)
    guided = _trees(brief, "guided", start=0.5, column_fraction=0.7, learning_rate=0.08)
    guided |= {"after": "dense", "directions": min(8, brief.n_columns)}
    trees = _trees(brief, "trees", start=0, learning_rate=0.1)
    return {**_blend(brief, [trees, _dense(brief), guided]), "folds": 8}


def _blend(brief: Brief, branches: list[dict[str, Any]]) -> dict[str, Any]:
    is_binary = brief.task == "classes" and brief.n_targets == 2 and brief.loss is None
    return {
        "branches": branches,
        "layers": [{"kind": "blend", "width": 1 if is_binary else None}],
        "epochs": 1,
        "max_levels": 16,
        "statistics": True,
    }


def _dense(brief: Brief) -> dict[str, Any]:
    layer = {
        "kind": "dense",
        "hidden": brief.widths(64, 64),
        "waves": min(4, 128 // brief.n_columns),
    }
    return {"name": "dense", "layers": [layer], "strategy": "gradient", "epochs": 60, "patience": 6}


def _trees(brief: Brief, name: str, start: float, **settings: Any) -> dict[str, Any]:
    n = brief.n_columns
    usual = {
        "kind": "trees",
        "start_rounds": 0,
        "rounds": 4,
        "learning_rate": 0.05,
        "max_depth": 6,
        "max_bins": 63,
        "l2": 0.7,
        "min_leaf_weight": 0.001,
        "row_fraction": 0.8,
        "column_fraction": 1 if n <= 5 else 0.8 if n <= 12 else 0.5,
        "split_noise": 0.6,
    }
    layer = brief.growth(**usual | settings)
    return {
        "name": name,
        "layers": [layer],
        "strategy": "gradient",
        "start": start,
        "epochs": 400,
        "patience": 8,
    }
