"""The presets that are one chain of layers."""

from typing import Any

from mgbdt.interfaces import PresetContext
from mgbdt.registry import default


def table_layers(context: PresetContext) -> list[Any]:
    """The calendar and the text scores. They are chosen by a target, which an autoencoder lacks."""
    return [] if context.task == "gaps" else list(default("features"))


def has_one_score(context: PresetContext) -> bool:
    """Whether there are two classes, whose log odds say all."""
    is_usual = context.loss is None or context.loss.kind == "cross_entropy"
    return context.task == "classes" and context.n_targets == 2 and is_usual


def paper(context: PresetContext) -> dict[str, Any]:
    """Algorithm 1 as published. Its settings are the layers' and the strategy's defaults."""
    autoencoder = context.task == "gaps"
    hidden = context.widths(5) if autoencoder else context.widths(16, 16)
    top = {"kind": "trees" if autoencoder else "linear"}
    # Each layer must unlearn its random start, which a deep stack can't do in 50 epochs.
    start = {"start_rounds": 1} if len(hidden) > 3 else {}
    layers = [*({"kind": "trees", "width": width, **start} for width in hidden), top]
    epochs = 100 if autoencoder else 50
    return {"features": table_layers(context), "layers": layers, "epochs": epochs}


def residual(context: PresetContext) -> dict[str, Any]:
    """One tree layer, residual tree layers above it, and a linear head."""
    hidden = context.widths(32, 32)
    first = context.growth(
        kind="trees",
        start_rounds=1,
        rounds=5,
        max_depth=6,
        learning_rate=0.08,
        l2=0.7,
        min_leaf_weight=0.001,
        column_fraction=context.column_fraction(least=0.3),
        split_noise=0.6,
    )
    upper = context.growth(
        kind="residual_trees", rounds=1, max_depth=3, max_bins=31, learning_rate=0.02
    )
    layers = [{**(upper if at else first), "width": width} for at, width in enumerate(hidden)]
    return {
        "features": table_layers(context),
        "layers": [*layers, {"kind": "linear", "rate": 0.03}],
        "strategy": "gradient",
        "epochs": 300,
        "patience": 10,
        "folds": 10,
    }


def autoencoder(context: PresetContext) -> dict[str, Any]:
    """A tree layer encodes and dense blocks decode. Another dense block learns hidden cells."""
    hidden = context.widths(min(max(-(-context.n_columns // 2), 2), 16))
    # A code that starts at 0 and takes many small, noisy steps stays smooth, so that the decoder
    # can follow it on new rows.
    encoder = context.growth(
        kind="trees",
        start_rounds=0,
        rounds=24,
        learning_rate=0.02,
        max_depth=4,
        max_bins=63,
        min_leaf_weight=5 if context.n_rows > 100 else 1,
        row_fraction=0.5,
        column_fraction=0.4,
        split_noise=1.0,
    ) | {"outputs_per_tree": 1}
    dense = {"kind": "dense", "rate": 0.01}
    decoder = dense | {"hidden": (64, 64), "waves": 0, "weight_decay": 0.05}
    layers = [
        {**(decoder if at else encoder), "width": width} for at, width in enumerate([*hidden, None])
    ]
    filler = {"hidden": (128, 128), "waves": 2, "weight_decay": 0.2, "dropout": 0.05}
    masking: dict[str, Any] = {
        "layers": [dense | filler | {"batch_size": 512}],
        "strategy": "gradient",
    }
    masking |= {"epochs": 30, "patience": 3, "min_gain": 0.002}
    stopping = {"epochs": 60, "patience": 8, "min_gain": 0.005, "folds": 10}
    return {"layers": layers, "strategy": "gradient", **stopping, "masking": masking}
