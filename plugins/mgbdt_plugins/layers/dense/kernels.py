"""One dense layer's passes and updates, each in one call so that threads don't queue on the GIL.

Activations end in a column of ones, so a weight matrix's last row is its bias.
"""

import numpy as np

from mgbdt.runtime import kernel, simd
from mgbdt.runtime.linalg import product
from mgbdt.types import HostArray

NONE, SMOOTH, RELU = 0, 1, 2
_LANES = 16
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
def take_batch(features: HostArray, rows: HostArray, noise: HostArray) -> HostArray:
    """Some rows. `noise` is empty, or is added to all but their column of ones."""
    batch = np.empty((len(rows), features.shape[1]), np.float32)
    for place in range(len(rows)):
        source, target = features[rows[place]], batch[place]
        if len(noise):
            added = noise[place * len(target) :]
            for at in range(len(target)):
                target[at] = source[at] + added[at]
            target[-1] = 1
        else:
            for at in range(len(target)):
                target[at] = source[at]
    return batch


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
    values = np.empty(slopes.size, np.float32)
    flat = slopes.reshape(-1)
    if activation == SMOOTH:
        for at in range(len(flat)):
            value = flat[at]
            inverse = _ONE / np.sqrt(_ONE + value * value)
            gate = _HALF + _HALF * value * inverse
            values[at], flat[at] = value * gate, gate + _HALF * value * inverse * inverse * inverse
    else:
        for at in range(len(flat)):
            slope = _ZERO if activation == RELU and flat[at] <= 0 else _ONE
            values[at], flat[at] = flat[at] * slope, slope
    for at in range(len(flat) if len(keep) else 0):
        values[at] *= keep[at]
        flat[at] *= keep[at]
    whole = width - width % _LANES
    for row in range(n_rows):
        for at in range(0, whole, _LANES):
            simd.store(outputs, row * (width + 1) + at, simd.load(values, row * width + at, _LANES))
        for at in range(whole, width):
            outputs[row, at] = values[row * width + at]
        outputs[row, width] = 1
    return outputs, slopes


@kernel
def backward(
    inputs: HostArray, weights: HostArray, slopes: HostArray, gradient: HostArray, passes: bool
) -> tuple[HostArray, HostArray]:
    """The gradient of the weights, and if `passes`, of the inputs. It overwrites `slopes`."""
    flat, factors = slopes.reshape(-1), gradient.reshape(-1)
    for at in range(len(flat)):
        flat[at] *= factors[at]
    return product(inputs.T, slopes), product(
        slopes, transposed(weights[:-1])
    ) if passes else slopes


@kernel
def through_gate(change: HostArray, ungated: HostArray, gate: HostArray) -> HostArray:
    """Turn the gradient of gated weights into that of the ungated ones, and give the gate's."""
    gate_change = np.zeros((len(change), 1), np.float32)
    for at in range(change.shape[1]):
        for row in range(len(change)):
            gate_change[row, 0] += change[row, at] * ungated[row, at]
    for row in range(len(change)):
        for at in range(change.shape[1]):
            change[row, at] *= gate[row, 0]
    return gate_change


@kernel
def track(gradient: HostArray, left: HostArray, right: HostArray) -> None:
    """Move the covariances of a gradient's rows and columns toward this one's, unless empty."""
    turned = transposed(gradient)
    if len(left):
        follow(left, product(gradient, turned), 0.1)
    if len(right):
        follow(right, product(turned, gradient), 0.1)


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
    flat, steps, n_shrunk = weights.reshape(-1), step.reshape(-1), weights.size - weights.shape[1]
    for at in range(len(flat)):
        flat[at] = (np.float32(shrink) if at < n_shrunk else _ONE) * flat[at] - steps[at]


@kernel
def follow(average: HostArray, latest: HostArray, share: float) -> None:
    """Move a running average."""
    flat, values = average.reshape(-1), latest.reshape(-1)
    for at in range(len(flat)):
        flat[at] += np.float32(share) * (values[at] - flat[at])
