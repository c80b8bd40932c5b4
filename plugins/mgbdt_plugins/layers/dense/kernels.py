"""One dense layer's passes and updates, each in one call so that threads don't queue on the GIL.

Activations end in a column of ones, so a weight matrix's last row is its bias.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mgbdt.runtime import kernel, raw
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.linalg import Matrix, as_matrix, plain_product, product, transposed
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.types import HostArray

NONE, SMOOTH, RELU = 0, 1, 2
MOMENTUM, MEMORY = 0.9, 0.99
_ONE, _HALF, _ZERO = np.float32(1), np.float32(0.5), np.float32(0)
KEEP_ALL = np.empty(0, np.float32)
Steps = Iterable[tuple[HostArray, int]]
"""Each layer's weights and activation."""


def _predict_plainly(features: HostArray, steps: Steps) -> HostArray:
    for matrix, activation in steps:
        values = plain_product(features, matrix)
        if activation == SMOOTH:
            values *= 0.5 + 0.5 * values * (1 / np.sqrt(1 + values * values))
        elif activation == RELU:
            values *= values > 0
        features = np.hstack([values, features[:, -1:]])
    return features[:, :-1]


@with_stand_in(_predict_plainly)
def predict(features: HostArray, steps: Steps) -> HostArray:
    """The top layer's outputs, for features that end in a column of ones."""
    for matrix, activation in steps:
        features = forward(features, matrix, activation, KEEP_ALL)[0]
    return features[:, :-1]


def forward(
    inputs: HostArray, weights: HostArray, activation: int, keep: HostArray
) -> tuple[HostArray, HostArray]:
    """The outputs with their column of ones, and each output's slope.

    `keep` is empty, or holds a dropout factor for each output.
    """
    outputs = np.empty((len(inputs), weights.shape[1] + 1), np.float32)
    slopes = np.empty((len(inputs), weights.shape[1]), np.float32)
    _forward(inputs, weights, activation, keep, outputs, slopes)
    return outputs, slopes


@kernel
def _forward(
    inputs: HostArray,
    weights: HostArray,
    activation: int,
    keep: HostArray,
    outputs: HostArray,
    slopes: HostArray,
) -> None:
    flat, values, factors = raw.pointer(slopes, 0), raw.pointer(outputs, 0), raw.pointer(keep, 0)
    product(flat, as_matrix(inputs), as_matrix(weights))
    n_rows, width = slopes.shape
    for row in range(n_rows):
        own, into = raw.pointer(flat, row * width), raw.pointer(values, row * (width + 1))
        if activation == SMOOTH:
            for at in range(width):
                value = own[at]
                inverse = _ONE / np.sqrt(_ONE + value * value)
                gate = _HALF + _HALF * value * inverse
                into[at], own[at] = value * gate, gate + _HALF * value * inverse * inverse * inverse
        else:
            for at in range(width):
                slope = _ZERO if activation == RELU and own[at] <= 0 else _ONE
                into[at], own[at] = own[at] * slope, slope
        for at in range(width if len(keep) else 0):
            factor = factors[row * width + at]
            into[at], own[at] = into[at] * factor, own[at] * factor
        into[width] = _ONE


@kernel
def backward(
    inputs: HostArray,
    weights: HostArray,
    slopes: HostArray,
    gradient: HostArray,
    change: HostArray,
    passed: HostArray,
) -> None:
    """Write the weights' gradient in `change`, and the inputs' in `passed`, unless it is empty.

    It overwrites `slopes`.
    """
    flat, factors = raw.pointer(slopes, 0), raw.pointer(gradient, 0)
    for at in range(slopes.size):
        flat[at] *= factors[at]
    product(raw.pointer(change, 0), transposed(as_matrix(inputs)), as_matrix(slopes))
    if len(passed):
        start, n_rows, width, row_step, step = as_matrix(weights)
        unbiased = start, n_rows - 1, width, row_step, step
        product(raw.pointer(passed, 0), as_matrix(slopes), transposed(unbiased))


@kernel
def descend(
    gradient: HostArray,
    moments: HostArray,
    bases: tuple[HostArray, ...],
    covariances: tuple[HostArray, ...],
    scratch: HostArray,
    weights: HostArray,
    rate: float,
    shrink: float,
    tracks: bool,
) -> None:
    """One Adam step in the left and right bases, where an empty one is the identity.

    If `tracks`, the covariances of the gradient's rows and columns move toward this one's.
    `gradient` is overwritten.
    """
    step, spare = as_matrix(gradient), raw.pointer(scratch, 0)
    for side in range(2 * tracks):
        covariance = as_matrix(covariances[side])
        if covariance[1]:
            own = transposed(step) if side else step
            product(spare, own, transposed(own))
            _follow(covariance[0], spare, own[1] * own[1], np.float32(0.1))
    left, right = as_matrix(bases[0]), as_matrix(bases[1])
    step, spare = _rotate(transposed(left), step, right, spare)
    flat, size = step[0], gradient.size
    means, squares = raw.pointer(moments, 0), raw.pointer(moments, size)
    for at in range(size):
        # The tiny terms keep an idle weight's moments from decaying into slow denormal numbers.
        value = flat[at]
        mean = means[at] + (np.float32(1 - MOMENTUM) * (value - means[at]) + np.float32(1e-30))
        square = squares[at]
        square += np.float32(1 - MEMORY) * (value * value - square) + np.float32(1e-30)
        means[at], squares[at] = mean, square
        flat[at] = np.float32(rate) * mean / (np.sqrt(square) + np.float32(1e-8))
    steps, flat = _rotate(left, step, transposed(right), spare)[0][0], raw.pointer(weights, 0)
    n_shrunk = size - weights.shape[1]
    for at in range(size):
        flat[at] = (np.float32(shrink) if at < n_shrunk else _ONE) * flat[at] - steps[at]


@subroutine
def _rotate(left: Matrix, matrix: Matrix, right: Matrix, spare: Any) -> tuple[Matrix, Any]:
    """`left @ matrix @ right`, in its own place or the spare one, and the place that is free."""
    if left[1]:
        product(spare, left, matrix)
        matrix, spare = (spare, matrix[1], matrix[2], matrix[3], matrix[4]), matrix[0]
    if right[1]:
        product(spare, matrix, right)
        matrix, spare = (spare, matrix[1], matrix[2], matrix[3], matrix[4]), matrix[0]
    return matrix, spare


@kernel
def follow(average: HostArray, latest: HostArray, share: float) -> None:
    """Move a running average."""
    _follow(raw.pointer(average, 0), raw.pointer(latest, 0), average.size, np.float32(share))


@subroutine
def _follow(average: Any, latest: Any, size: int, share: np.float32) -> None:
    for at in range(size):
        average[at] += share * (latest[at] - average[at])
