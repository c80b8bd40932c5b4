"""The model of a ranker."""

from typing import Any

from mgbdt.errors import SpecError
from mgbdt.interfaces import PresetContext


def ranking(context: PresetContext, bagged: bool) -> dict[str, Any]:
    """An additive model, and two depths of trees, under a head that weighs them.

    Dense layers are left out, as their small batches would tear queries apart.
    """
    if context.hidden is not None:
        raise SpecError("This ranker has no hidden layer. Leave hidden out, or use 'residual'.")
    trees = context.growth(
        kind="trees",
        start_rounds=0,
        rounds=4,
        learning_rate=0.08,
        max_bins=127,
        l2=2,
        min_leaf_weight=0.1,
        row_fraction=0.8,
        column_fraction=context.column_fraction(least=0.4),
        split_noise=0.7,
    )
    boosted = {"strategy": "gradient", "start": 0, "epochs": 250, "patience": 8}
    branches = [
        {"name": "trees", "layers": [{"kind": "crosses"}, trees | {"max_depth": 6}], **boosted},
        {"name": "additive", "layers": [{"kind": "additive"}], **boosted, "epochs": 1},
        {"name": "shallow", "layers": [trees | {"max_depth": 3}], **boosted},
    ]
    return {
        "branches": branches if bagged else branches[:2],
        "layers": [{"kind": "blend"}],
        "epochs": 1,
        "max_levels": 16,
        "statistics": True,
        "bagged": bagged,
        "refit": 0 if bagged else 0.55,
        "finishers": [],
    }
