"""The presets that join tree and dense branches."""

from typing import Any

from mgbdt.specs.presets.brief import Brief
from mgbdt.specs.presets.chains import autoencoder

MAX_BAGGED_COLUMNS = 2000
MAX_BAGGED_TARGETS = 100
"""Past either, six members of four branches would take gigabytes, so "auto" is "fast"."""
MANY_ROWS = 10_000
"""From here on, wider dense blocks pay, as do deeper trees on all rows and fewer columns."""


def auto(brief: Brief) -> dict[str, Any]:
    """Bagged branches in two stages, under a head that is fitted on their out-of-fold scores."""
    is_huge = brief.n_columns > MAX_BAGGED_COLUMNS or brief.n_targets > MAX_BAGGED_TARGETS
    if brief.task == "gaps" or is_huge:
        return fast(brief)
    trees = _trees(brief, "trees", max_bins=127)
    guided = _trees(brief, "guided", max_depth=6 + (brief.n_rows > MANY_ROWS), column_fraction=0.7)
    guided |= {"after": "dense", "start": 0.5, "directions": min(16, 2 * brief.n_columns)}
    branches = [trees, _dense(brief, "dense", 0), _dense(brief, "wavy", 6), guided]
    return {**_blend(brief, branches), "bagged": True, "refit": 0.4}


def fast(brief: Brief) -> dict[str, Any]:
    """One member, whose tree and dense branches train side by side."""
    if brief.task == "gaps":
        return autoencoder(brief)
    trees = _trees(brief, "trees", learning_rate=0.12, max_bins=127)
    return {**_blend(brief, [trees, _dense(brief, "dense", 3)]), "folds": 8}


def _blend(brief: Brief, branches: list[dict[str, Any]]) -> dict[str, Any]:
    is_usual = brief.loss is None or brief.loss.kind == "cross_entropy"
    is_binary = brief.task == "classes" and brief.n_targets == 2 and is_usual
    return {
        "branches": branches,
        "layers": [{"kind": "blend", "width": 1 if is_binary else None}],
        "epochs": 1,
        "max_levels": 16,
        "statistics": True,
    }


def _dense(brief: Brief, name: str, waves: int) -> dict[str, Any]:
    width = 128 if brief.n_rows > MANY_ROWS else 64
    layer = {
        "kind": "dense",
        "hidden": brief.widths(width, width),
        "waves": min(waves, 160 // brief.n_columns),
        "gate_rate": 3 if waves else 2,
        # Dropout shrinks a numeric prediction by more than it steadies it.
        "dropout": 0 if brief.task == "numbers" else 0.05 if waves else 0.1,
    }
    # On few rows an epoch is a few steps, and a plateau lasts for more of them.
    patience = min(max(12_000 // brief.n_rows, 5), 15)
    stopping = {"epochs": 12 * patience, "patience": patience, "min_gain": 0.002}
    return {"name": name, "layers": [layer], "strategy": "gradient", **stopping}


def _trees(brief: Brief, name: str, **settings: Any) -> dict[str, Any]:
    has_many_classes = brief.task == "classes" and brief.n_targets > 2
    usual = {
        "kind": "trees",
        "start_rounds": 0,
        "rounds": 6,
        "learning_rate": 0.06,
        "max_depth": 7,
        "max_bins": 63,
        "l2": 0.7,
        "min_leaf_weight": 0.001,
        "row_fraction": 1 if brief.n_rows > MANY_ROWS else 0.8,
        "column_fraction": brief.column_fraction(least=0.3 if brief.n_rows > MANY_ROWS else 0.5),
        "split_noise": 0.7,
    }
    if has_many_classes and name == "trees":
        usual |= {"max_depth": 4 + 2 * (brief.n_rows > MANY_ROWS), "learning_rate": 0.12}
    layer = brief.growth(**usual | settings)
    stopping = {"epochs": 250, "patience": 5, "min_gain": 0.001}
    return {"name": name, "layers": [layer], "strategy": "gradient", "start": 0, **stopping}
