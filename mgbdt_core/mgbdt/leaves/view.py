"""`LeafView`: a fitted model, seen as linear in its leaf values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from mgbdt.data.links import Link
from mgbdt.data.offsets import read_offset
from mgbdt.data.reader import Reader
from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.runtime import available_threads
from mgbdt.specs import Spec
from mgbdt.types import HostArray, State

Signs: TypeAlias = Mapping[int, Sequence[int]]
"""For some columns, whether the scores rise (1) or fall (-1): one sign, or one for each score."""


class Averaging(Spec):
    """Each leaf is the mean label of its rows, over the number of trees."""

    kind: Literal["averaged"] = "averaged"


class Boosted(Spec):
    """Each leaf is `learning_rate * Σ w·r / (Σ w + l2)`, for the earlier trees' residuals r."""

    kind: Literal["boosted"] = "boosted"
    learning_rate: PositiveFloat
    l2: NonNegativeFloat


@dataclass(frozen=True)
class Block:
    """One of a model's forests, on some rows."""

    forest: Forest
    inputs: HostArray
    gain: HostArray
    """Shape (outputs, scores): the change in the scores per unit of the forest's outputs."""
    places: HostArray
    """For each of the table's columns, the one input that depends on it and holds it as a number,
    or -1 if there is no such input."""
    signs: Sequence[int] | None = None
    """For each input, whether the forest was grown to rise (1) or fall (-1) with it, or not (0)."""
    shares: HostArray | None = None
    """How much of the gain each row gets, if not all of it. Every block has them, or none."""


class LeafView(ABC):
    """A fitted model, as forests whose leaves reach its scores linearly."""

    link: Link
    monotone: Signs
    """The monotone constraints that the model meets, which every correction keeps."""
    estimator: Any = None
    """The mgbdt estimator that holds the forests, if one does."""
    rule: Averaging | Boosted | None = None
    """How labels became leaves, by the model's settings."""
    bootstrap_counts: Callable[[], Iterator[HostArray]] | None = None
    is_complete = True
    """Whether the scores are made only of these leaves and a constant."""
    offset_line: tuple[float, float] = (1.0, 0.0)
    """The slope and intercept that turn an offset into what is added to the scores."""

    @property
    @abstractmethod
    def columns(self) -> Sequence[str | int]:
        """The names of the table's columns, or their positions if they have none."""

    @abstractmethod
    def predict(self, X: Any) -> HostArray:
        """The scores, before the link: float64, of shape (rows, scores)."""

    @abstractmethod
    def representation(self, X: Any) -> HostArray:
        """The rows as the model sees them, for finding neighbours."""

    @abstractmethod
    def blocks(self, X: Any) -> Sequence[Block]:
        """The forests, with what each sees of these rows."""

    @abstractmethod
    def with_values(self, values: Sequence[HostArray]) -> "LeafView":
        """A copy with other leaves in each block's forest."""

    @abstractmethod
    def promising(self, lower: float, upper: float, monotone: Signs) -> "LeafView":
        """A copy whose predictions are clipped to these limits, and which records `monotone`."""

    @abstractmethod
    def state(self) -> State: ...

    def exposure(self, X: Any) -> HostArray | None:
        """What multiplies each row's prediction, if the scores are rates."""
        return None

    def check_offset(self, offset: Any) -> None:  # noqa: B027
        """Raise an error unless the model takes this offset, which may be None."""

    def scores(self, X: Any, offset: Any = None) -> HostArray:
        """`predict`, with a known part of each row's score."""
        scores = self.predict(X)
        if offset is None:
            return scores
        if scores.shape[1] > 1:
            raise SpecError("A model with several scores for each row takes no offset.")
        known = read_offset(offset, len(scores), self.link.name == "log")
        slope, shift = self.offset_line
        return np.asarray(scores + (slope * known + shift)[:, None])


@dataclass(frozen=True, eq=False)
class ForestLeaves(LeafView):
    """One forest, which reads tables as its own library does."""

    forest: Forest
    reader: Reader
    rule: Averaging | Boosted | None = None
    bootstrap_counts: Callable[[], Iterator[HostArray]] | None = None
    link: Link = field(default_factory=Link)
    scale: float = 1.0
    """The scores are this many times the forest's outputs."""
    monotone: Signs = field(default_factory=dict)
    offset_line: tuple[float, float] = (1.0, 0.0)

    @property
    def columns(self) -> Sequence[str | int]:
        return self.reader.names or self.reader.places or range(self.reader.n_inputs)

    @property
    def readout(self) -> HostArray:
        """The matrix that turns the forest's outputs into scores."""
        if not self._has_two_outputs:
            return self.scale * np.eye(self.forest.n_outputs)
        return np.array([[0.0 if self.link.name == "identity" else -1.0], [1.0]])

    @property
    def _has_two_outputs(self) -> bool:
        """Whether each of two classes has an output, though they share one score."""
        classes = self.link.classes
        return classes is not None and len(classes) == self.forest.n_outputs == 2

    def predict(self, X: Any) -> HostArray:
        outputs = self.forest.predict(self.reader.read(X), available_threads())
        return np.asarray(outputs @ self.readout)

    def representation(self, X: Any) -> HostArray:
        return self.reader.read(X)

    def blocks(self, X: Any) -> Sequence[Block]:
        inputs, places = self.reader.read(X), np.arange(self.reader.n_inputs)
        places[self.reader.categorical(X)] = -1
        return [Block(self.forest, inputs, self.readout, places)]

    def with_values(self, values: Sequence[HostArray]) -> LeafView:
        """A copy with other leaves. They no longer follow from the labels, so it has no `rule`."""
        leaves = values[0].copy()
        if self._has_two_outputs and self.link.name == "identity":
            leaves[::2] = np.maximum(1 / self.forest.n_trees - leaves[1::2], 0)
        return replace(
            self, forest=self.forest.with_values(leaves), rule=None, bootstrap_counts=None
        )

    def promising(self, lower: float, upper: float, monotone: Signs) -> LeafView:
        return replace(self, link=replace(self.link, lower=lower, upper=upper), monotone=monotone)

    def state(self) -> State:
        return {
            "forest": self.forest,
            "reader": self.reader.state(),
            "link": self.link.state(),
            "scale": self.scale,
            "offset_line": self.offset_line,
            "monotone": dict(self.monotone),
        }


class HasLeaves(ABC):
    """One of mgbdt's own models that `regularize` can correct."""

    @abstractmethod
    def leaf_view(self) -> LeafView:
        """The forests that the model's scores are linear in."""
