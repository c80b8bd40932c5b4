"""A convolutional tree layer: the same trees read each of a row's events, and are then pooled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.interfaces import Booster, Layer, Site, Target
from mgbdt.runtime import HOST, Key, Rows
from mgbdt.specs import Growth, LayerSpec
from mgbdt.types import Array, HostArray, State

N_POOLS = 3
"""A mean, a mean that halves an event's weight with every two later ones, and a scaled sum."""


class PooledTreesSpec(LayerSpec, Growth):
    """Boosted trees that are shared by all of a row's events, whose outputs are then pooled."""

    kind: Literal["pooled_trees"] = "pooled_trees"
    slots: PositiveInt = 1
    """The inputs are this many events of equal width, latest first. One that is all missing is
    no event."""
    is_ordered: bool = True
    """Whether to pool by a decay too, beside the mean and the sum."""
    ridge: PositiveFloat | None = 20.0
    """Each tree's leaves are fitted again to the pooled rows, with a penalty of this many rows.
    With None, they stay as they were fitted to single events."""
    rounds: PositiveInt = 1
    """The trees that one step adds to each pool."""
    learning_rate: Annotated[float, Field(gt=0, le=2)] = 0.3
    """The share of each tree's step that is taken."""
    max_depth: Annotated[int, Field(ge=1, le=8)] = 3
    """The maximum depth of a tree, up to 8."""


@dataclass(frozen=True)
class Events:
    """The events of some rows: each row's together, and the latest first."""

    values: HostArray
    counts: HostArray
    rows: HostArray
    places: HostArray
    """How many of its row's events are later than each."""

    @classmethod
    def numbered(cls, counts: HostArray) -> Self:
        """Still without values."""
        rows = np.arange(len(counts)).repeat(counts)
        return cls(rows[:0], counts, rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows])

    @classmethod
    def from_slots(cls, inputs: HostArray, slots: int) -> Self:
        padded = inputs.reshape(len(inputs), slots, inputs.shape[1] // slots)
        is_held = ~np.isnan(padded).all(axis=2)
        return replace(cls.numbered(is_held.sum(axis=1)), values=padded[is_held])

    def in_slots(self, slots: int) -> HostArray:
        padded = np.full((len(self.counts), slots, self.values.shape[1]), np.nan, np.float32)
        padded[self.rows, self.places] = self.values
        return padded.reshape(len(padded), -1)

    @cached_property
    def weights(self) -> HostArray:
        """Of shape (pools, events)."""
        counts, fading = self.counts[self.rows], 0.5 ** (self.places / 2)
        faded = fading / np.bincount(self.rows, fading)[self.rows]
        return np.array([1 / counts, faded, 0.5 / np.sqrt(counts)])

    def pool(self, forest: Forest) -> HostArray:
        """Each row's outputs. The forest has those of one pool after another."""
        width = forest.n_outputs // N_POOLS
        outputs = np.zeros((len(self.rows), forest.n_outputs), np.float32)
        forest.accumulate(self.values, outputs)
        terms = outputs.T.reshape(N_POOLS, width, len(self.rows)) * self.weights[:, None]
        totals = [
            np.bincount(self.rows, x, len(self.counts)) for x in terms[0] + terms[1] + terms[2]
        ]
        return np.array(totals, np.float32).T.copy()


class PooledTreesLayer(Layer[PooledTreesSpec]):
    """A tree learns its splits from events, which carry their row's step, and leaves from rows."""

    spec_type = PooledTreesSpec

    def __init__(self, spec: PooledTreesSpec, site: Site) -> None:
        super().__init__(spec, site)
        if site.n_inputs % spec.slots or site.device is not HOST:
            raise SpecError(
                f"A 'pooled_trees' layer runs on the CPU, and its {site.n_inputs} inputs must be "
                f"{spec.slots} slots of equal width."
            )
        width = site.n_inputs // spec.slots
        self.forest = Forest.from_trees([], width, np.zeros(N_POOLS * site.n_outputs))
        whole = {"rounds": 1, "learning_rate": 1.0, "outputs_per_tree": "all"}
        self._grower = Booster(spec.model_copy(update=whole), width, site.n_outputs)
        self._recent: list[tuple[HostArray, Events]] = []

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        """It starts from zero."""

    def forward(self, inputs: Array) -> Array:
        return Events.from_slots(inputs, self.spec.slots).pool(self.forest)

    def refresh(self, inputs: Array, outputs: Array) -> Array:
        return outputs + self._events(inputs).pool(self._latest)

    def step(self, target: Target, key: Key) -> None:
        events, left = self._events(target.inputs), target.step.astype(np.float64)
        weights = np.ones(len(left)) if target.weights is None else target.weights
        weights, width = weights / weights.mean(), self.site.n_outputs
        pools = [0, 1, 2] if self.spec.is_ordered else [0, 2]
        grown = [Forest.from_trees([], self.forest.n_inputs, self.forest.base)]
        for number, pool in enumerate(pools * self.spec.rounds * bool(len(events.rows))):
            values, moved = self._grow(events, pool, left, weights, key.child(number))
            tree = replace(values.tree(0), first_output=pool * width)
            grown.append(Forest.from_trees([tree], self.forest.n_inputs, self.forest.base))
            left -= moved
        self._latest = Forest.concatenate(grown)
        self.forest = Forest.concatenate([self.forest, self._latest])

    def _grow(
        self, events: Events, pool: int, steps: HostArray, weights: HostArray, key: Key
    ) -> tuple[Forest, HostArray]:
        """One tree for a pool, and how it moves each row."""
        shares, rows = events.weights[pool], events.rows
        wanted, own = steps.astype(np.float32)[rows], (weights[rows] * shares).astype(np.float32)
        self._grower.restore({"forests": []})
        self._grower.grow(events.values, wanted, Rows(len(rows)), own, key)
        tree = self._grower.forest
        cells = rows * tree.n_leaves + tree.apply(events.values)[:, 0]
        design = np.bincount(cells, shares, len(steps) * tree.n_leaves).reshape(len(steps), -1)
        values = tree.values.reshape(tree.n_leaves, -1)
        if self.spec.ridge is not None:
            weighted, penalty = (
                design.T * weights,
                self.spec.ridge * design.var(axis=0).sum() + 1e-6,
            )
            values = np.linalg.solve(
                weighted @ design + penalty * np.eye(len(values)), weighted @ steps
            )
        values = self.spec.learning_rate * values
        return tree.with_values(values.ravel()), design @ values

    def _events(self, inputs: HostArray) -> Events:
        """Those of the training and validation rows are kept, so that they are binned once."""
        for known, events in self._recent:
            if known is inputs:
                return events
        self._recent = [*self._recent[-1:], (inputs, Events.from_slots(inputs, self.spec.slots))]
        return self._recent[-1][1]

    def state(self) -> State:
        return {"forest": self.forest}

    def restore(self, state: State) -> None:
        forest = state["forest"]
        if (forest.n_inputs, forest.n_outputs) != (self.forest.n_inputs, self.forest.n_outputs):
            raise ValueError("the pooled trees don't match their layer")
        self.forest = forest
