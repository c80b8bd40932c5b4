"""One dense layer's passes and updates, each in one call so that threads don't queue on the GIL.

Activations end in a column of ones, so a weight matrix's last row is its bias.
"""

import numpy as np

from mgbdt.runtime import kernel
from mgbdt.runtime.linalg import product
from mgbdt.types import HostArray

NONE, SMOOTH, RELU = 0, 1, 2
MOMENTUM, MEMORY = 0.9, 0.99
_ONE, _HALF, _ZERO = np.float32(1), np.float32(0.5), np.float32(0)


@kernel
def transposed(matrix: HostArray) -> HostArray:
    out = np.empty((matrix.shape[1], matrix.shape[0]), np.float32)
    for row in range(len(out)):
        for at in range(out.shape[1]):
            out[row, at] = matrix[at, row]
    return out


@kernel
def forward(
    inputs: HostArray, weights: HostArray, activation: int, keep: HostArray
) -> tuple[HostArray, HostArray]:
    """The outputs with their column of ones, and each output's slope.

    `keep` is empty, or holds a dropout factor for each output.
    """
    slopes = product(inputs, weights)
    n_rows, width = slopes.shape
    outputs = np.empty((n_rows, width + 1), np.float32)
    for row in range(n_rows):
        if activation == SMOOTH:
            for at in range(width):
                value = slopes[row, at]
                inverse = _ONE / np.sqrt(_ONE + value * value)
                gate = _HALF + _HALF * value * inverse
                outputs[row, at] = value * gate
                slopes[row, at] = gate + _HALF * value * inverse * inverse * inverse
        else:
            for at in range(width):
                value = slopes[row, at]
                slope = _ZERO if activation == RELU and value <= 0 else _ONE
                outputs[row, at], slopes[row, at] = value * slope, slope
        if len(keep):
            factors = keep[row * width :]
            for at in range(width):
                outputs[row, at] *= factors[at]
                slopes[row, at] *= factors[at]
        outputs[row, width] = 1
    return outputs, slopes


@kernel
def backward(
    inputs: HostArray, weights: HostArray, slopes: HostArray, gradient: HostArray, passes: bool
) -> tuple[HostArray, HostArray]:
    """The gradient of the weights, and if `passes`, of the inputs. It overwrites `slopes`."""
    for row in range(len(slopes)):
        for at in range(slopes.shape[1]):
            slopes[row, at] *= gradient[row, at]
    return product(inputs.T, slopes), product(
        slopes, transposed(weights[:-1])
    ) if passes else slopes


@kernel
def descend(
    gradient: HostArray,
    moments: HostArray,
    left: HostArray,
    right: HostArray,
    weights: HostArray,
    rate: float,
    shrink: float,
) -> None:
    """One Adam step in the bases `left` and `right`. An empty basis is the identity."""
    step = product(left.T, gradient) if len(left) else gradient.copy()
    step = product(step, right) if len(right) else step
    flat, means, squares = step.reshape(-1), moments[0].reshape(-1), moments[1].reshape(-1)
    for at in range(len(flat)):
        # The tiny terms keep an idle weight's moments from decaying into slow denormal numbers.
        means[at] += np.float32(1 - MOMENTUM) * (flat[at] - means[at]) + np.float32(1e-30)
        squares[at] += np.float32(1 - MEMORY) * (flat[at] ** 2 - squares[at]) + np.float32(1e-30)
        flat[at] = np.float32(rate) * means[at] / (np.sqrt(squares[at]) + np.float32(1e-8))
    step = product(left, step) if len(left) else step
    step = product(step, transposed(right)) if len(right) else step
    for row in range(len(weights)):
        factor = np.float32(shrink if row + 1 < len(weights) else 1)
        for at in range(weights.shape[1]):
            weights[row, at] = factor * weights[row, at] - step[row, at]


@kernel
def follow(average: HostArray, weights: HostArray, share: float) -> None:
    for row in range(len(weights)):
        for at in range(weights.shape[1]):
            average[row, at] += np.float32(share) * (weights[row, at] - average[row, at])
