"""Small clusters of equal size, found by halving along principal directions."""

import numpy as np

from mgbdt.runtime import Key, kernel
from mgbdt.runtime.jit import read_only
from mgbdt.types import HostArray


def cluster_means(points: HostArray, size: int, key: Key) -> HostArray:
    """The means of clusters of `size` to `2 * size - 1` neighbouring points."""
    points = points[key.generator().permutation(len(points))]
    bounds = np.array([0, len(points)])
    while True:
        sizes = np.diff(bounds)
        halves = sizes // size // 2 * size
        if not halves.any():
            means: HostArray = np.add.reduceat(points, bounds[:-1], dtype=np.float64)
            return (means / sizes[:, None]).astype(np.float32)
        points = points[np.argsort(_positions(read_only(points), bounds))]
        bounds = np.unique(np.append(bounds, bounds[:-1] + halves))


@kernel
def _positions(points: HostArray, bounds: HostArray) -> HostArray:
    """Each point's cluster, plus a fraction for its place along that cluster's longest axis."""
    positions, width = np.empty(len(points)), points.shape[1]
    centre, axis, pulled = np.empty(width), np.empty(width), np.empty(width)
    for cluster in range(len(bounds) - 1):
        own, places = points[bounds[cluster] : bounds[cluster + 1]], positions[bounds[cluster] :]
        for at in range(width):
            centre[at] = 0
            for row in range(len(own)):
                centre[at] += own[row, at] / len(own)
            pulled[at] = own[0, at] - centre[at]
        longest = 0.0
        for _ in range(3):  # Power iteration.
            for at in range(width):
                axis[at], pulled[at] = pulled[at] / (longest if longest else 1.0), 0
            longest = 0.0
            for row in range(len(own)):
                place = 0.0
                for at in range(width):
                    place += (own[row, at] - centre[at]) * axis[at]
                for at in range(width):
                    pulled[at] += place * (own[row, at] - centre[at])
                places[row], longest = place, max(longest, abs(place))
        for row in range(len(own)):
            places[row] = cluster + (0.4 * places[row] / longest if longest else 0)
    return positions
