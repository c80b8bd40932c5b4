"""The presets that are one chain of layers."""

from typing import Any

from mgbdt.specs.presets.brief import Brief


def paper(brief: Brief) -> dict[str, Any]:
    """Algorithm 1 as published. Its settings are the layers' and the strategy's defaults."""
    autoencoder = brief.task == "gaps"
    hidden = brief.widths(5) if autoencoder else brief.widths(16, 16)
    top = {"kind": "trees" if autoencoder else "linear"}
    layers = [*({"kind": "trees", "width": width} for width in hidden), top]
    return {"layers": layers, "epochs": 100 if autoencoder else 50}


def residual(brief: Brief) -> dict[str, Any]:
    """One tree layer, residual tree layers above it, and a linear head."""
    hidden = brief.widths(32, 32)
    first = brief.growth(kind="trees", rounds=5, max_depth=5, learning_rate=0.05, start_rounds=1)
    upper = brief.growth(kind="residual_trees", rounds=1, max_bins=31, learning_rate=0.05)
    layers = [{**(upper if at else first), "width": width} for at, width in enumerate(hidden)]
    return {
        "layers": [*layers, {"kind": "linear", "rate": 0.03}],
        "strategy": "gradient",
        "epochs": 300,
        "patience": 20,
    }


def autoencoder(brief: Brief) -> dict[str, Any]:
    return residual(brief)
