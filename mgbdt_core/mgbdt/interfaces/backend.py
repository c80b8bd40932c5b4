"""`TreeBackend`: grows trees, and hands them over as a `Forest`."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, TypeVar, get_args

from mgbdt.forest import Forest
from mgbdt.interfaces.component import Component
from mgbdt.runtime import HOST, Device, Key, Rows
from mgbdt.specs import BackendSpec, Growth
from mgbdt.types import Array, HostArray

SpecType = TypeVar("SpecType", bound=BackendSpec)
BackendTrait = Literal["vector_leaves", "split_noise", "any_scale", "shards", "monotone"]


class TreeBackend(Component[SpecType]):
    """Traits:

    - `"vector_leaves"`: `outputs_per_tree` may be above 1.
    - `"split_noise"`: `split_noise` may be above 0.
    - `"any_scale"`: residuals and weights needn't be scaled for it.
    - `"shards"`: it combines rows only through `Rows`, so they may be spread over machines.
    - `"monotone"`: it has `boost_monotone`.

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

    def boost_monotone(
        self,
        prepared: Any,
        residuals: Array,
        weights: Array | None,
        growth: Growth,
        key: Key,
        signs: HostArray,
    ) -> Forest:
        """As `boost`, with trees of one output that are monotone for every input.

        `signs` has an integer for each column: trees never fall as it grows (1), never rise (-1),
        or are free (0). NaN has no place in that order.
        """
        raise NotImplementedError(f"The {self.spec.kind!r} backend grows no monotone trees.")
