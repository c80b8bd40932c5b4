"""`TreeBackend`: grows trees, and hands them over as a `Forest`."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, TypeVar, get_args

from mgbdt.forest import Forest
from mgbdt.interfaces.component import Component
from mgbdt.runtime import HOST, Device, Key, Rows
from mgbdt.specs import BackendSpec, Growth
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=BackendSpec)
BackendTrait = Literal["vector_leaves", "split_noise", "any_scale", "shards"]


class TreeBackend(Component[SpecType]):
    """Traits:

    - `"vector_leaves"`: `outputs_per_tree` may be above 1.
    - `"split_noise"`: `split_noise` may be above 0.
    - `"any_scale"`: residuals and weights needn't be scaled for it.
    - `"shards"`: it combines rows only through `Rows`, so they may be spread over machines.

    Use at most `available_threads()` threads, and give the same trees for any number of them.
    """

    known_traits = get_args(BackendTrait)
    traits: ClassVar[frozenset[BackendTrait]] = frozenset()

    @property
    def device(self) -> Device:
        """Where this backend wants its arrays."""
        return HOST

    @abstractmethod
    def prepare(self, inputs: Array, rows: Rows, growth: Growth) -> Any:
        """Bin float32 inputs, which may hold NaN and ±inf. `boost` may reuse the result."""

    @abstractmethod
    def boost(
        self, prepared: Any, residuals: Array, weights: Array | None, growth: Growth, key: Key
    ) -> Forest:
        """Fit `growth.rounds` rounds of squared-loss trees to `residuals`, starting from zero.

        Residuals are finite float32 of shape (rows, outputs), and weights are float32 of shape
        (rows,). Both come scaled to a size near 1. Change neither. The forest's base is zero.
        """
