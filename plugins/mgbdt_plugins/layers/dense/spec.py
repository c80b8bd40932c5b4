"""The dense block's settings."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from mgbdt.specs import LayerSpec

Share = Annotated[float, Field(ge=0, lt=1)]


class DenseLayerSpec(LayerSpec):
    """A small neural network, trained on minibatches."""

    kind: Literal["dense"] = "dense"
    hidden: tuple[PositiveInt, ...] = (64, 64)
    """The widths inside the block."""
    activation: Literal["smooth", "relu"] = "smooth"
    """The smooth one is z · (1 + z / √(1 + z²)) / 2. A monotone model uses ReLU."""
    activate_outputs: bool = False
    """Apply the activation to the outputs too."""
    rate: PositiveFloat = 0.02
    """The optimiser's learning rate. A monotone model uses half of it."""
    decay_steps: PositiveInt | None = None
    """The rate falls to a half after this many minibatches, and to a third after twice that."""
    optimiser: Literal["soap", "adam"] = "soap"
    """SOAP is Adam in the eigenbasis of the gradients' second moments. It needs fewer epochs."""
    batch_size: PositiveInt = 256
    """The most rows in a minibatch. An epoch has at least 8 batches."""
    weight_decay: NonNegativeFloat = 0.3
    """How strongly weights shrink toward zero."""
    dropout: Share = 0.0
    """The share of hidden units that each minibatch leaves out."""
    noise: NonNegativeFloat = 0.0
    """The standard deviation of the Gaussian noise that training adds to the scaled inputs."""
    averaging: Share = 0.67
    """Predictions use a moving average of the weights, and this much of it survives an epoch."""
    waves: Annotated[int, Field(ge=0, le=32)] = 4
    """Cosines of each table column's rank, as extra inputs. They let the block bend sharply."""
    gate_rate: NonNegativeFloat = 2.0
    """A learned scale for each input moves this many times as fast as the weights."""

    def count_parameters(self, n_inputs: int, n_outputs: int) -> int:
        sizes = [n_inputs * (1 + self.waves), *self.hidden, n_outputs]
        return sum(below * above for below, above in pairwise(sizes))
