"""Presets: functions from a description of the data to an ordinary `ModelSpec`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from mgbdt.specs.families import BackendSpec

Task = Literal["classes", "numbers", "gaps"]
"""What the targets hold. An autoencoder's are numbers with gaps."""


@dataclass(frozen=True)
class Brief:
    """All that a preset may depend on."""

    task: Task
    n_rows: int
    n_columns: int
    n_targets: int
    backend: BackendSpec
    hidden: tuple[int, ...] | None = None

    def widths(self, *default: int) -> tuple[int, ...]:
        return default if self.hidden is None else self.hidden

    def growth(self, **settings: Any) -> dict[str, Any]:
        """Vector leaves and `settings`, as far as the backend has them."""
        backend = self.backend.implementation
        if backend.supports("vector_leaves"):
            settings["outputs_per_tree"] = "all"
        if not backend.supports("split_noise"):
            settings.pop("split_noise", None)
        return settings


def paper(brief: Brief) -> dict[str, Any]:
    """Algorithm 1 as published. Its settings are the layers' and the strategy's defaults."""
    autoencoder = brief.task == "gaps"
    hidden = brief.widths(5) if autoencoder else brief.widths(16, 16)
    top = {"kind": "trees" if autoencoder else "linear"}
    return {"layers": [*({"kind": "trees", "width": width} for width in hidden), top]}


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


PRESETS: dict[str, Callable[[Brief], dict[str, Any]]] = {
    "auto": residual,
    "paper": paper,
    "residual": residual,
}
