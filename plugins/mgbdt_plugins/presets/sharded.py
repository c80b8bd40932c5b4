"""The preset whose every part trains on shards."""

from typing import Any

from mgbdt.interfaces import PresetContext
from mgbdt_plugins.presets.chains import residual
from mgbdt_plugins.presets.trees import Trees, TreesSpec


def sharded(context: PresetContext) -> dict[str, Any]:
    """Crosses and trees; or residual layers if the user wants hidden ones; or an autoencoder."""
    if context.task != "gaps" and context.hidden is None:
        return Trees(TreesSpec(find_subjects=True)).model(context)
    if context.task != "gaps":
        return residual(context)
    code, *others = *context.widths(min(max(-(-context.n_columns // 2), 2), 16)), None
    trees = {"kind": "trees", "max_bins": 63}
    encoder = trees | {"width": code, "start_rounds": 2, "max_depth": 4}
    upper = trees | {"start_rounds": 1, "outputs_per_tree": "all"}
    layers = [encoder, *(upper | {"width": width} for width in others)]
    # Ridge inverses serve narrow codes better than trees do.
    strategy = {"kind": "target_propagation", "inverse": "ridge"}
    stopping = {"epochs": 100, "patience": 15, "min_gain": 0.003, "folds": 10}
    return {"layers": layers, "strategy": strategy, **stopping}
