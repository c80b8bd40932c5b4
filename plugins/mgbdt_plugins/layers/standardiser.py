"""Makes a raw table safe for layers that multiply their inputs."""

from dataclasses import dataclass

import numpy as np

from mgbdt.interfaces import Graph, Value
from mgbdt.runtime import Device, Rows
from mgbdt.runtime.device import to_host
from mgbdt.storage import checked_array
from mgbdt.types import Array, HostArray, State

_HUGE = 1e30
"""Larger values, such as infinities, are clipped to the range of the others."""


@dataclass(frozen=True)
class Standardiser:
    """Clips each column to its training range and standardises it. A missing value becomes 0."""

    low: HostArray
    high: HostArray
    centre: HostArray
    scale: HostArray

    @classmethod
    def fit(cls, inputs: Array, rows: Rows) -> "Standardiser":
        xp = rows.xp
        known = xp.abs(inputs) < _HUGE
        share = xp.maximum(rows.mean(known.astype(xp.float32)), 1e-30)
        values = xp.where(known, inputs, 0).astype(xp.float64)
        centre = rows.mean(values) / share
        values = xp.where(known, values, centre)
        spread = xp.sqrt(rows.mean((values - centre) ** 2) / share)
        low, high = -rows.maximum(-values, axis=0), rows.maximum(values, axis=0)
        varies = spread > xp.maximum(1e-7 * xp.abs(centre), 1e-30)
        scale = xp.where(varies, 1 / xp.maximum(spread, 1e-30), 0)
        return cls(*(to_host(part).astype(np.float32) for part in (low, high, centre, scale)))

    def apply(self, inputs: Array, device: Device) -> Array:
        """The table's columns come last among the inputs, and the others are left alone."""
        xp, put, raw = device.xp, device.put, inputs[:, -len(self.low) :]
        clipped = xp.minimum(xp.maximum(raw, put(self.low)), put(self.high))
        safe = xp.where(xp.isnan(raw), 0, (clipped - put(self.centre)) * put(self.scale))
        if raw.shape == inputs.shape:
            return safe
        return xp.concatenate([inputs[:, : -len(self.low)], safe], axis=1)

    def export(self, graph: Graph, inputs: Value) -> Value:
        raw = inputs.columns(-len(self.low))
        clipped = graph.op("Min", graph.op("Max", raw, self.low), self.high)
        safe = graph.op("Where", graph.op("IsNaN", raw), 0, (clipped - self.centre) * self.scale)
        return graph.join([inputs.columns(0, -len(self.low)), safe])

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, width: int) -> "Standardiser":
        return cls(**{name: checked_array(array, (width,)) for name, array in state.items()})
