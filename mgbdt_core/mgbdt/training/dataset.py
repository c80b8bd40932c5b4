"""`Dataset`: encoded rows, as training takes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt.interfaces import Objective
from mgbdt.runtime import HOST, Device, Rows
from mgbdt.specs import ChainSpec
from mgbdt.types import HostArray


@dataclass(frozen=True)
class Dataset:
    """Encoded rows in this process's memory."""

    inputs: HostArray
    targets: HostArray
    weights: HostArray | None = None
    groups: HostArray | None = None
    """Numbered from 0."""
    offset: HostArray | None = None
    exposure: HostArray | None = None
    """If there is one, the targets are rates. Only metrics and finishers need it."""

    @property
    def total_count(self) -> int:
        """The number of rows, with those that other workers hold."""
        return len(self.inputs)

    def take(self, numbers: HostArray) -> "Dataset":
        parts: list[Any] = [x if x is None else x.take(numbers, 0) for x in vars(self).values()]
        return Dataset(*parts)

    def counted(self) -> "Dataset":
        """Without the rows of zero weight, which mustn't even shape the bins."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def objective(self, spec: ChainSpec, device: Device = HOST) -> Objective:
        """The spec's loss on these rows."""
        weights = self.weights
        if weights is not None:
            weights = device.put((weights / weights.mean()).astype(np.float32))
        rows = Rows(len(self.inputs), weights, device)
        offset = None if self.offset is None else device.put(self.offset)
        return Objective(spec.build_loss(device), device.put(self.targets), rows, offset)

    def baseline(self, spec: ChainSpec) -> HostArray:
        """The best constant scores under the spec's loss."""
        return np.asarray(spec.build_loss().baseline(self.targets, self.weights, spec.n_scores))
