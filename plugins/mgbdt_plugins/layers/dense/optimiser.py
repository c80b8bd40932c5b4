"""Adam, and SOAP (Vyas et al., 2024), for one weight matrix."""

from functools import cache

import numpy as np

from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.dense import kernels
from mgbdt_plugins.layers.dense.monotone import Bounds, feasible

MAX_ROTATED = 160
"""A longer side of the matrix keeps its own basis: rotating it would cost more than it saves."""
WARM_UP = 10


class Optimiser:
    def __init__(self, weights: HostArray, rotates: bool, bounds: Bounds | None = None) -> None:
        self.weights, self.bounds = weights, bounds
        self.moments = np.zeros((2, *weights.shape), np.float32)
        sizes = [size if rotates and 1 < size <= MAX_ROTATED else 0 for size in weights.shape]
        self.bases = [np.eye(size, dtype=np.float32) for size in sizes]
        self.covariances = [np.zeros((size, size), np.float32) for size in sizes]
        self._scratch = np.zeros(max(weights.size, max(sizes) ** 2), np.float32)

    def step(self, gradient: HostArray, number: int, rate: float, weight_decay: float) -> None:
        """Take step `number`, counted from 1. It overwrites `gradient`."""
        if self.bounds:
            gradient = feasible(gradient, self.weights, self.bounds)
        unbias = (1 - kernels.MEMORY**number) ** 0.5 / (1 - kernels.MOMENTUM**number)
        size, shrink = rate * min(1, number / WARM_UP) * unbias, 1 - rate * weight_decay
        kernels.descend(
            gradient, self.moments, tuple(self.bases), tuple(self.covariances), self._scratch,
            self.weights, size, shrink, number < WARM_UP or number % 4 == 0,
        )  # fmt: skip
        if number in (1, 8, 20) or number % 48 == 0:
            self._turn_bases()
        if self.bounds:
            self.weights.clip(*self.bounds, out=self.weights)

    def round_off(self) -> None:
        """Round the statistics to bfloat16, so that a `state` of half their size is exact."""
        for array in (self.moments, *self.bases, *self.covariances):
            bits = array.view(np.uint32)
            bits += 0x8000
            bits &= 0xFFFF0000

    def state(self) -> State:
        triangles = [each[_lower(len(each))] for each in self.covariances]
        numbers = np.concatenate([self.moments, *self.bases, *triangles], axis=None)
        halves = (numbers.view(np.uint32) >> 16).astype(np.uint16)
        return {"weights": self.weights.copy(), "statistics": halves}

    def restore(self, state: State) -> None:
        self.weights[...] = checked_array(state["weights"], self.weights.shape)
        whole = [self.moments, *self.bases]
        sizes = [each.size for each in whole] + [_lower(len(c)).sum() for c in self.covariances]
        halves = checked_array(state["statistics"], (int(sum(sizes)),), np.uint16)
        parts = np.split((halves.astype(np.uint32) << 16).view(np.float32), np.cumsum(sizes)[:-1])
        for array, part in zip(whole, parts, strict=False):
            array[...] = part.reshape(array.shape)
        for covariance, part in zip(self.covariances, parts[len(whole) :], strict=True):
            covariance[_lower(len(covariance))] = covariance.T[_lower(len(covariance))] = part

    def _turn_bases(self) -> None:
        for side, covariance in enumerate(self.covariances):
            if len(covariance) and np.isfinite(covariance).all():
                basis = np.ascontiguousarray(np.linalg.eigh(covariance)[1])
                change, mean = basis.T @ self.bases[side], self.moments[0]
                self.moments[0] = mean @ change.T if side else change @ mean
                self.bases[side] = basis
        # A direction that had no variance before the turn would get a huge step.
        np.maximum(self.moments[1], self.moments[0] ** 2, out=self.moments[1])


@cache
def _lower(size: int) -> HostArray:
    """The half of a symmetric matrix that is saved."""
    return np.tri(size, dtype=np.bool_)
