"""`Grid`: a table of values, by the ranges or categories of one or two inputs."""

from dataclasses import dataclass

import numpy as np

from mgbdt.data.lookups import checked_places
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

TIME_UNITS = np.array([86400, 3600, 60, 1])
"""An edge between two times is a whole day, hour, minute or second: the largest that fits."""


@dataclass(frozen=True, eq=False)
class Ranges:
    """Cuts one input into cells. A value that equals an edge belongs to the range below it."""

    column: int
    edges: HostArray
    """Rising float32 values."""
    cells: HostArray
    """The cell of each range, and last that of a missing value. Several may share a cell."""

    @classmethod
    def between(cls, column: int, edges: HostArray) -> "Ranges":
        """With a cell for each range, and another for missing values."""
        return cls(column, edges.astype(np.float32), np.arange(len(edges) + 2))

    @property
    def size(self) -> int:
        return int(self.cells.max()) + 1

    def find(self, values: HostArray) -> HostArray:
        """Each value's cell."""
        return self.cells[np.where(np.isnan(values), -1, self.edges.searchsorted(values))]

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> "Ranges":
        (column,) = checked_places([state["column"]], n_inputs)
        edges = checked_array(state["edges"], (len(state["edges"]),))
        cells = checked_array(state["cells"], (len(edges) + 2,), np.int64)
        used = np.unique(cells)
        if (edges[1:] <= edges[:-1]).any() or (used != np.arange(len(used))).any():
            raise ValueError("a table's ranges are out of order, or leave out a cell")
        return cls(column, edges, cells)


@dataclass(frozen=True, eq=False)
class Grid:
    """One term of an additive model. Its arrays have a dimension for each of `axes`."""

    axes: tuple[Ranges, ...]
    values: HostArray
    """What each cell adds to the score."""
    shares: HostArray
    """Each cell's share of the training rows' weight."""

    def state(self) -> State:
        return vars(self) | {"axes": [dict(vars(axis)) for axis in self.axes]}

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> "Grid":
        axes = tuple(Ranges.from_state(each, n_inputs) for each in state["axes"])
        if len(axes) not in (1, 2) or len({axis.column for axis in axes}) < len(axes):
            raise ValueError("a table is not of one column or two")
        shape = tuple(axis.size for axis in axes)
        return cls(axes, *(checked_array(state[key], shape) for key in ("values", "shares")))
