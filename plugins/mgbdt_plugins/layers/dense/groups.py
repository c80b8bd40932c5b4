"""The weights that a dense block may use under interaction constraints.

Each hidden unit belongs to one group of columns, and reads only that group's inputs or units. So
the block is a sum of small networks, one for each group.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from mgbdt.interfaces import ColumnGroups
from mgbdt.types import HostArray


def open_weights(groups: ColumnGroups, read: HostArray, hidden: Sequence[int]) -> list[HostArray]:
    """For each matrix into a hidden layer, which weights needn't be 0. The last row is a bias.

    `read` has the input behind each row of the first matrix.
    """
    filled = filter(None, map(groups.within, groups.interactions.groups))
    inputs = list(islice(filled, max(hidden, default=0)))
    feeds = np.array([np.isin(read, each) for each in inputs]).T
    masks = []
    for width in hidden:
        owners = _owners([len(each) for each in inputs], width)
        masks.append(np.vstack([feeds[:, owners], np.ones(width, np.bool_)]))
        feeds = owners[:, None] == np.arange(len(inputs))
    return masks


def _owners(sizes: list[int], width: int) -> HostArray:
    """Each unit's group. Groups get one unit each while they last, and the rest by their sizes."""
    each, n_spare = np.arange(len(sizes)), max(width - len(sizes), 0)
    spare = each.repeat(sizes)[np.linspace(0, sum(sizes), n_spare, endpoint=False).astype(int)]
    return np.sort(np.concatenate([each[:width], spare]))
