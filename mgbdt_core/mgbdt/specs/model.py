"""`ModelSpec`: a whole model."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from mgbdt.runtime import HOST, Device
from mgbdt.specs.base import Spec
from mgbdt.specs.families import BackendSpec, LayerSpec, LossSpec, StrategySpec

MAX_LAYERS = 256


class ModelSpec(Spec):
    layers: Annotated[tuple[LayerSpec, ...], Field(min_length=1, max_length=MAX_LAYERS)]
    """From the input up. All but the last are hidden layers."""
    strategy: StrategySpec = "target_propagation"  # type: ignore[assignment]
    loss: LossSpec | None = None
    """The default is cross-entropy for classes and squared error for numbers."""
    epochs: NonNegativeInt = 50
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better validation loss, and keep the best epoch."""
    backend: BackendSpec | None = None
    """In place of the estimator's backend."""
    max_levels: NonNegativeInt = 64
    """The most frequent levels of a categorical column that get an input of their own."""

    def build_loss(self, device: Device = HOST) -> Any:
        if self.loss is None:
            raise ValueError("This spec hasn't been resolved, and has no loss yet.")
        return self.loss.build(device)
