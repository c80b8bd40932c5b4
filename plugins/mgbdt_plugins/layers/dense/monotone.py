"""Bounds on a dense block's weights that make it monotone in some inputs.

Each hidden unit rises with the constrained inputs, falls with them, or ignores them, and a weight
takes the sign that keeps it so. A rectifier is convex, so the units that fall, read through
negative weights, are what lets the block bend the other way.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mgbdt.types import HostArray

Bounds = tuple[HostArray, HostArray]
"""The least and the greatest value of each weight of a matrix: 0 or infinite."""
_ROLES = (1, -1, 0)


def weight_bounds(signs: Sequence[int], hidden: Sequence[int], n_outputs: int) -> list[Bounds]:
    """For each matrix of a block whose inputs have these signs. The last row is a free bias."""
    inner = _ROLES if any(signs) else (0,)
    roles = [np.array(signs), *(np.resize(inner, width) for width in hidden), np.ones(n_outputs)]
    bounds = []
    for below, above in pairwise(roles):
        source = np.append(below, 0)[:, None]
        low = np.where((source == 0) | (source * above < 0), -np.inf, 0)
        high = np.where((source == 0) | (source * above > 0), np.inf, 0)
        bounds.append((low.astype(np.float32), high.astype(np.float32)))
    return bounds


def reflect(weights: HostArray, bounds: Bounds) -> HostArray:
    """Starting weights within their bounds. Clipping would leave half of them at 0."""
    return np.where(weights == weights.clip(*bounds), weights, (-weights).clip(*bounds))


def feasible(gradient: HostArray, weights: HostArray, bounds: Bounds) -> HostArray:
    """The gradient, without the parts that would push a weight on through its bound."""
    is_held = np.where(gradient > 0, weights <= bounds[0], weights >= bounds[1])
    return np.where(is_held, np.float32(0), gradient)
