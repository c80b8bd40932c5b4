"""`Pairs`: what the trees on events read of each of a row's latest events."""

from dataclasses import dataclass, replace

import numpy as np

from mgbdt.forest import Forest
from mgbdt.interfaces import History, Relation
from mgbdt.types import HostArray
from mgbdt_plugins.layers.pooled_trees import Events

LATEST_EVENTS, MOST_PARTS = 32, 256
COMPARED = -2
"""In place of a level: the event's value against the row's own in the column of that name."""
_MOST_LEVELS = 16
_N_TIMINGS = 3
_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Pairs:
    """An event's place, its age and the gap before it, and then the `inputs`."""

    slots: int
    inputs: tuple[tuple[int, int], ...]
    """A column, and -1 for its number, a category's code for its indicator, or `COMPARED`."""

    @classmethod
    def of(cls, history: History) -> "Pairs":
        relation, inputs = history.relation, []
        for at, column in enumerate(relation.columns):
            levels = range(1, len(column.levels))[:_MOST_LEVELS] if column.is_categorical else [-1]
            inputs += [(at, level) for level in (*levels, *[COMPARED] * (at in relation.shared))]
        return cls(LATEST_EVENTS if relation.time else MOST_PARTS, tuple(inputs))

    @property
    def columns(self) -> HostArray:
        """The column behind each of the trees' inputs, or -1 for the timing."""
        return np.array([-1] * _N_TIMINGS + [column for column, _ in self.inputs])

    def fits(self, relation: Relation) -> bool:
        return 0 < self.slots <= MOST_PARTS and all(
            at in (relation.shared if level == COMPARED else range(len(relation.columns)))
            for at, level in self.inputs
        )

    def only(self, forest: Forest) -> tuple["Pairs", Forest]:
        """Both without the inputs that no tree reads."""
        used = np.union1d(range(_N_TIMINGS), forest.feature)
        inputs = tuple(self.inputs[at - _N_TIMINGS] for at in used[_N_TIMINGS:])
        narrow = replace(forest, n_inputs=len(used), feature=used.searchsorted(forest.feature))
        return replace(self, inputs=inputs), narrow

    def __call__(self, history: History) -> Events:
        events = Events.numbered(np.minimum(history.stops - history.starts, self.slots))
        rows, log = events.rows, history.log
        places = history.stops[rows] - 1 - events.places
        values, positions = (
            np.zeros((_N_TIMINGS + len(self.inputs), len(rows)), np.float32),
            history.events[places],
        )
        if history.relation.time:
            times = history.times[places]
            values[0], values[1] = events.places, history.now[rows] - times
            values[2] = np.where(
                places > history.starts[rows], times - history.times[places - 1], np.nan
            )
        for out, (at, level) in zip(values[_N_TIMINGS:], self.inputs, strict=True):
            if level == COMPARED:
                out[:] = log.compare(at, history.rows[rows], positions)
            else:
                found = log.values(at)[positions]
                out[:] = found if level < 0 else found == level
        return Events(np.ascontiguousarray(values.T), events.counts, rows, events.places)

    def score(self, history: History, forest: Forest) -> HostArray:
        """The pooled outputs of the trees, a block of rows at a time."""
        size, n_rows = max(_BLOCK_CELLS // (self.slots * forest.n_inputs), 1), len(history.now)
        if n_rows <= size:
            return self(history).pool(forest)
        blocks = (history.take(slice(at, at + size)) for at in range(0, n_rows, size))
        return np.concatenate([self(block).pool(forest) for block in blocks])
