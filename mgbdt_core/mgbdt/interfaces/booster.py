"""`Booster`: a forest that grows step by step, on any backend."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mgbdt.errors import DivergenceError, SpecError
from mgbdt.forest import Forest
from mgbdt.interfaces.backend import TreeBackend
from mgbdt.interfaces.column_groups import ColumnGroups, Inputs
from mgbdt.registry import default
from mgbdt.runtime import HOST, Device, Key, Rows
from mgbdt.runtime.threads import check_cancelled
from mgbdt.specs import Growth
from mgbdt.types import Array, HostArray, State

_USUAL_SIZES = (2.0**-4, 2.0**4)
_KEPT_BINNINGS = 32
"""Of the most recent groups of inputs. Pairs of columns are too many to keep them all."""


class Booster:
    """The trees behind a tree layer or a tree inverse.

    With `signs`, every output rises (1) or falls (-1) with those inputs, and has its own trees.
    With `groups`, each tree is shown the inputs of one group alone, so no backend can mix them.
    """

    def __init__(
        self,
        growth: Growth,
        n_inputs: int,
        n_outputs: int,
        device: Device = HOST,
        signs: Sequence[int] = (),
        groups: ColumnGroups | None = None,
    ):
        if any(signs) and len(signs) != n_inputs:
            raise ValueError(f"Expected a sign for each of {n_inputs} inputs, not {len(signs)}.")
        self.growth, self.n_inputs, self.n_outputs = growth, n_inputs, n_outputs
        self.device, self.signs = device, np.array(signs, np.int8) if any(signs) else None
        self.groups = groups
        # In chunks, so that neither a step nor a snapshot copies every tree.
        self._chunks: list[Forest] = []
        self._latest: Forest | None = None
        self._binned: Array | None = None
        self._bins: dict[Inputs | None, Any] = {}

    @property
    def forest(self) -> Forest:
        """All the trees so far."""
        empty = Forest.from_trees([], self.n_inputs, np.zeros(self.n_outputs))
        return Forest.concatenate(self._chunks or [empty])

    def predict(self, inputs: Array, start: Array | None = None) -> Array:
        """`start` (or zero) plus every tree."""
        if len(self._chunks) > 1:
            self._merge_chunks()
        return self._add(self._chunks, inputs, start)

    def refresh(self, inputs: Array, outputs: Array) -> Array:
        """`outputs` plus the trees of the latest `grow`: the same bits as predicting afresh."""
        return self._add([self._latest] if self._latest else [], inputs, outputs)

    def grow(
        self,
        inputs: Array,
        residuals: Array,
        rows: Rows,
        weights: Array | None,
        key: Key,
        rounds: int | None = None,
        units: HostArray | None = None,
    ) -> None:
        """Add trees fitted to `residuals`. Inputs are binned again only if they are new.

        Each output of the new trees is multiplied by its entry of `units`, which no split sees.
        """
        check_cancelled()
        growth = self.growth.model_copy(update={"rounds": rounds}) if rounds else self.growth
        if growth.backend is None:
            raise SpecError("A Booster needs a Growth with its backend set.")
        backend: TreeBackend[Any] = growth.backend.build()
        if self.signs is not None:
            if not backend.supports("monotone"):
                raise SpecError(
                    f"The {growth.backend.kind!r} backend can't keep monotone_constraints. "
                    f"Use backend={default('backend')!r}."
                )
            growth = growth.model_copy(update={"outputs_per_tree": 1})
        if self._binned is not inputs:
            self._binned, self._bins = inputs, {}
        boost = partial(self._boost, backend, inputs, rows, weights)
        if self.groups is None:
            trees = boost(None, residuals, growth, key)
        elif len(self.groups.features) != self.n_inputs:
            raise ValueError("Under interaction constraints, each input needs its Feature.")
        else:
            trees = self.groups.grow(
                boost, lambda trees: self._add([trees], inputs, None), residuals, growth, key
            )
        self._append(trees if units is None else trees.scaled(units))

    def state(self) -> State:
        """The trees, for a layer's own `state`."""
        return {"forests": list(self._chunks)}

    def restore(self, state: State) -> None:
        """Take over the trees of a `state`."""
        chunks = [self._checked(forest) for forest in state["forests"]]
        self._chunks = [Forest.concatenate(chunks)] if chunks else []
        self._latest = None

    def _boost(
        self,
        backend: TreeBackend[Any],
        inputs: Array,
        rows: Rows,
        weights: Array | None,
        shown: Inputs | None,
        residuals: Array,
        growth: Growth,
        key: Key,
    ) -> Forest:
        """The backend's trees on the `shown` inputs, or on all."""
        put, xp = backend.device.put, rows.xp
        if shown not in self._bins:
            own = inputs if shown is None else inputs.take(xp.asarray(shown), axis=1)
            self._bins[shown] = backend.prepare(put(own), rows, growth)
        prepared = self._bins[shown] = self._bins.pop(shown)  # The latest stands last.
        if len(self._bins) > _KEPT_BINNINGS:
            del self._bins[next(iter(self._bins))]

        size = float(rows.largest_size(residuals))
        if not size < 1e30:
            raise DivergenceError("Training diverged: a layer's target is not finite.")
        scale = 1.0
        # Some libraries make no splits on small numbers. Powers of two change no rounding.
        if not backend.supports("any_scale"):
            if weights is not None:
                unit = _unit_scale(float(xp.mean(weights, dtype=xp.float64)))
                weights = weights * unit
                scaled = {name: getattr(growth, name) * unit for name in ("l2", "min_leaf_weight")}
                growth = growth.model_copy(update=scaled)
                # A row of little curvature has a long step, so it is their product that matters.
                size = float(xp.max(xp.abs(residuals) * weights[:, None]))
            scale = _unit_scale(size)
        residuals = put(residuals if scale == 1 else residuals * scale)
        weights = None if weights is None else put(weights)
        job = prepared, residuals, weights, growth, key
        if self.signs is None:
            trees = backend.boost(*job)
        else:
            signs = self.signs if shown is None else self.signs.take(shown)
            trees = backend.boost_monotone(*job, signs)
        return trees if scale == 1 else trees.with_values(trees.values / scale)

    def _append(self, trees: Forest) -> None:
        self._latest = self._checked(trees)
        self._chunks.append(trees)

    def _merge_chunks(self) -> None:
        """Leave few chunks, of falling size, while copying each tree only a few times."""
        runs: list[list[Forest]] = []
        for chunk in self._chunks:
            runs.append([chunk])
            while len(runs) > 1 and _count_trees(runs[-2]) <= _count_trees(runs[-1]):
                runs[-2:] = [runs[-2] + runs[-1]]
        self._chunks = [Forest.concatenate(run) for run in runs]

    def _checked(self, forest: Forest) -> Forest:
        if (forest.n_inputs, forest.n_outputs) != (self.n_inputs, self.n_outputs):
            raise ValueError(f"Expected {self.n_inputs} → {self.n_outputs} trees, not {forest}.")
        if forest.base.any():
            raise ValueError("A backend's forest must have a base of zero.")
        return forest

    def _add(self, forests: list[Forest], inputs: Array, start: Array | None) -> Array:
        xp = self.device.xp
        if start is None:
            outputs = xp.zeros((inputs.shape[0], self.n_outputs), dtype=xp.float32)
        else:
            outputs = xp.array(start, dtype=xp.float32, order="C")
        for forest in forests:
            check_cancelled()
            self.device.accumulate(forest, inputs, outputs)
        return outputs


def _count_trees(forests: list[Forest]) -> int:
    return sum(forest.n_trees for forest in forests)


def _unit_scale(size: float) -> float:
    """The power of two that brings `size` near 1."""
    if size < 1e-30 or _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]:
        return 1.0
    return 2.0 ** -math.frexp(size)[1]
