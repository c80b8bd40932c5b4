"""The presets that join tree and dense branches."""

from typing import Any

from mgbdt.interfaces import PresetContext
from mgbdt_plugins.presets.chains import autoencoder

MAX_BAGGED_COLUMNS = 2000
MAX_BAGGED_TARGETS = 100
"""Past either, six members of four branches would take gigabytes, so "auto" is "fast"."""
MANY_ROWS = 10_000
"""From here on, wider dense blocks pay, as do deeper trees on all rows and fewer columns."""


def auto(context: PresetContext) -> dict[str, Any]:
    """Bagged branches in two stages, under a head that is fitted on their out-of-fold scores."""
    is_huge = context.n_columns > MAX_BAGGED_COLUMNS or context.n_targets > MAX_BAGGED_TARGETS
    if context.task == "gaps" or is_huge:
        return fast(context)
    trees = _trees(context, "trees", max_bins=127)
    guided = _trees(
        context, "guided", max_depth=6 + (context.n_rows > MANY_ROWS), column_fraction=0.7
    )
    guided |= {"after": "dense", "start": 0.5, "directions": min(16, 2 * context.n_columns)}
    branches = [trees, _dense(context, "dense", 0), _dense(context, "wavy", 6), guided]
    return {**_blend(context, branches), "bagged": True, "refit": 0.4}


def fast(context: PresetContext) -> dict[str, Any]:
    """One member, whose tree and dense branches train side by side."""
    if context.task == "gaps":
        return autoencoder(context)
    trees = _trees(context, "trees", learning_rate=0.12, max_bins=127)
    return {**_blend(context, [trees, _dense(context, "dense", 3)]), "folds": 8}


def _blend(context: PresetContext, branches: list[dict[str, Any]]) -> dict[str, Any]:
    is_usual = context.loss is None or context.loss.kind == "cross_entropy"
    is_binary = context.task == "classes" and context.n_targets == 2 and is_usual
    return {
        "branches": branches,
        "layers": [{"kind": "blend", "width": 1 if is_binary else None}],
        "epochs": 1,
        "max_levels": 16,
        "statistics": True,
    }


def _dense(context: PresetContext, name: str, waves: int) -> dict[str, Any]:
    width = 128 if context.n_rows > MANY_ROWS else 64
    layer = {
        "kind": "dense",
        "hidden": context.widths(width, width),
        "waves": min(waves, 160 // context.n_columns),
        "gate_rate": 3 if waves else 2,
        # Dropout shrinks a numeric prediction by more than it steadies it.
        "dropout": 0 if context.task == "numbers" else 0.05 if waves else 0.1,
    }
    # On few rows an epoch is a few steps, and a plateau lasts for more of them.
    patience = min(max(12_000 // context.n_rows, 5), 15)
    stopping = {"epochs": 12 * patience, "patience": patience, "min_gain": 0.002}
    return {"name": name, "layers": [layer], "strategy": "gradient", **stopping}


def _trees(context: PresetContext, name: str, **settings: Any) -> dict[str, Any]:
    has_many_classes = context.task == "classes" and context.n_targets > 2
    usual = {
        "kind": "trees",
        "start_rounds": 0,
        "rounds": 6,
        "learning_rate": 0.06,
        "max_depth": 7,
        "max_bins": 63,
        "l2": 0.7,
        "min_leaf_weight": 0.001,
        "row_fraction": 1 if context.n_rows > MANY_ROWS else 0.8,
        "column_fraction": context.column_fraction(
            least=0.3 if context.n_rows > MANY_ROWS else 0.5
        ),
        "split_noise": 0.7,
    }
    if has_many_classes and name == "trees":
        usual |= {"max_depth": 4 + 2 * (context.n_rows > MANY_ROWS), "learning_rate": 0.12}
    layer = context.growth(**usual | settings)
    stopping = {"epochs": 250, "patience": 5, "min_gain": 0.001}
    return {"name": name, "layers": [layer], "strategy": "gradient", "start": 0, **stopping}
