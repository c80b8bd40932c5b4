"""What a preset is told about the data."""

from dataclasses import dataclass
from typing import Any

from mgbdt.specs.families import BackendSpec, LossSpec


@dataclass(frozen=True)
class PresetContext:
    """All that a preset may depend on."""

    task: str
    """The name of the task: one of `mgbdt.available()["tasks"]`."""
    n_rows: int
    n_columns: int
    n_targets: int
    backend: BackendSpec
    hidden: tuple[int, ...] | None = None
    loss: LossSpec | None = None
    seconds: float | None = None
    """The user's `time_limit`."""

    def widths(self, *default: int) -> tuple[int, ...]:
        """The user's `hidden`, or else these."""
        return default if self.hidden is None else self.hidden

    def column_fraction(self, least: float) -> float:
        """Trees on a narrow table need most of its columns."""
        return 1 if self.n_columns <= 5 else 0.8 if self.n_columns <= 12 else least

    def growth(self, **settings: Any) -> dict[str, Any]:
        """Vector leaves and `settings`, as far as the backend has them."""
        backend = self.backend.implementation
        if backend.supports("vector_leaves"):
            settings["outputs_per_tree"] = "all"
        if not backend.supports("split_noise"):
            settings.pop("split_noise", None)
        return settings
