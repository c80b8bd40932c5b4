"""Turn the gradients of an unknown loss into targets and weights for trees."""

from collections import defaultdict

import numpy as np

from mgbdt.runtime.threads import serial_blas
from mgbdt.types import HostArray

_DAMPING = 0.1
"""Added to the gradients' second moments, as a share of their mean, before whitening."""


def join_batches(gradients: list[HostArray]) -> HostArray:
    """All the rows' gradients, on the scale of the usual batch.

    A mean over a short last batch gives each of its rows a larger gradient, and a sum doesn't.
    So each size of batch is scaled to match the usual one, by no more than a mean would explain.
    """
    by_size = defaultdict(list)
    for gradient in gradients:
        by_size[len(gradient)].append(gradient)
    if len(by_size) == 1:
        return np.concatenate(gradients)
    usual = max(by_size, key=lambda size: size * len(by_size[size]))
    levels = {size: float(np.abs(own).mean()) for size, own in by_size.items()}
    factors = {
        size: sorted([1.0, size / usual, levels[usual] / level])[1] if level else 1.0
        for size, level in levels.items()
    }
    return np.concatenate([gradient * factors[len(gradient)] for gradient in gradients])


def descent(gradient: HostArray) -> tuple[HostArray, HostArray]:
    """Each row's step, of a size near 1, and its weight. Neither depends on the loss's scale.

    The gradients stand in for the curvature, which would take a second backward pass. They are
    standardised and whitened, so that outputs with small gradients learn too. A row's weight is
    half a constant, which suits squared loss, and half its gradient's size, which suits log loss.
    """
    width, unit = gradient.shape[1], gradient / np.abs(gradient).max()
    with serial_blas:
        levels = np.ones(len(unit), np.float32) @ np.abs(unit) / len(unit)
        unit /= np.where(levels > 0, levels, 1)
        moments, axes = np.linalg.eigh(unit.T @ unit)
        unit = unit @ (axes * (moments / moments.mean() + _DAMPING) ** -0.5 @ axes.T)
        sizes = np.abs(unit) @ np.full(width, 1 / width, np.float32)
    weights = (1 + sizes / sizes.mean()) / 2
    return unit / (-sizes.mean() * weights)[:, None], weights
