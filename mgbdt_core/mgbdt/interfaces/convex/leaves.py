"""Fitted models, seen as linear in their leaf values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from mgbdt.data.reader import Reader
from mgbdt.forest import Forest
from mgbdt.runtime import available_threads
from mgbdt.specs import Spec
from mgbdt.types import HostArray, State


class Averaging(Spec):
    """Each leaf is the mean label of its rows, over the number of trees."""

    kind: Literal["averaged"] = "averaged"


class Boosted(Spec):
    kind: Literal["boosted"] = "boosted"
    learning_rate: PositiveFloat
    l2: NonNegativeFloat


@dataclass(frozen=True)
class Block:
    forest: Forest
    inputs: HostArray
    gain: HostArray
    """Shape (outputs, targets): the change in the prediction per unit of the forest's outputs."""


class LeafView(ABC):
    """A fitted model, as forests whose leaves reach its scores linearly."""

    estimator: Any = None
    """The mgbdt estimator that holds the forests, if one does."""
    rule: Averaging | Boosted | None = None
    """How labels became leaves, by the model's settings."""
    bootstrap_counts: Callable[[], Iterator[HostArray]] | None = None
    is_complete = True
    """Nothing but its leaves, and a constant, reaches the prediction."""

    @abstractmethod
    def predict(self, X: Any) -> HostArray:
        """float64, of shape (rows, targets)."""

    @abstractmethod
    def representation(self, X: Any) -> HostArray:
        """The rows as the model sees them, for finding neighbours."""

    @abstractmethod
    def blocks(self, X: Any) -> Sequence[Block]: ...

    @abstractmethod
    def with_values(self, values: Sequence[HostArray]) -> "LeafView": ...

    @abstractmethod
    def state(self) -> State: ...


@dataclass(frozen=True, eq=False)
class ForestLeaves(LeafView):
    forest: Forest
    reader: Reader
    rule: Averaging | Boosted | None = None
    bootstrap_counts: Callable[[], Iterator[HostArray]] | None = None

    def predict(self, X: Any) -> HostArray:
        return self.forest.predict(self.reader.read(X), available_threads()).astype(np.float64)

    def representation(self, X: Any) -> HostArray:
        return self.reader.read(X)

    def blocks(self, X: Any) -> Sequence[Block]:
        return [Block(self.forest, self.reader.read(X), np.eye(self.forest.n_outputs))]

    def with_values(self, values: Sequence[HostArray]) -> LeafView:
        """Corrected leaves no longer follow from the labels, so there is no rule."""
        return ForestLeaves(self.forest.with_values(values[0]), self.reader)

    def state(self) -> State:
        return {"forest": self.forest, "reader": self.reader.state()}


class HasLeaves(ABC):
    """One of mgbdt's own models that `regularize` can correct."""

    @abstractmethod
    def leaf_view(self) -> LeafView:
        """The forests that the model's scores are linear in."""
