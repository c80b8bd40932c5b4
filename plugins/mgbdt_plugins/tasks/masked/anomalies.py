"""`Detector`: scores rows by cells that don't fit them, and by their distance from other rows."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import ndtri

from mgbdt.data.reconstruction import finite_cells
from mgbdt.estimators.masked import THRESHOLD, distinct_rows, in_chunks
from mgbdt.interfaces import Value
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State
from mgbdt_plugins.tasks.masked.filler import Filler, find_fences
from mgbdt_plugins.tasks.masked.means import COPY_DISTANCE
from mgbdt_plugins.tasks.masked.neighbours import SAME_ROW, nearest, squared_distances

if TYPE_CHECKING:
    from mgbdt.onnx.tables import GraphTable

N_NEAR_ROWS, N_NEAR_MEANS = 20, 6
CROWD = 20
"""So many rows that share their nearest mean are excused half of their distance from it."""
RIDGE, FLOOR = 0.005, 1e-3
LOCAL_SHARE = 0.3
"""How far a row is excused by its neighbours' own distances, as in the local outlier factor."""
CELL_HANDICAP = 0.5
"""The distance ranks ordinary rows better, so the cells' score takes over only in the tail."""
MAX_BLAMED = 8
GAP_ROWS = 256
FALSE_BLAME = 0.003
"""About the most of the ordinary rows that should have a cell past `THRESHOLD`."""


@dataclass(frozen=True)
class Detector:
    """Implements `mgbdt.estimators.masked.ScoresRows`."""

    filler: Filler
    noise: HostArray
    """Each column's mean squared error when its cell is hidden."""
    gap_noise: HostArray
    """What that error grows by when the columns of each of the network's masks are missing too."""
    reaches: HostArray
    """The logarithm of each neighbour's distance from the others."""
    excuses: HostArray
    """What is taken off the distance of the rows that are nearest to each neighbour."""
    leeway: HostArray
    """For `blame`, each column's usual error as a multiple of its root mean squared one."""
    scales: HostArray
    """The median of each of the two measures, and the step from there to its ninth decile."""

    @classmethod
    def fit(cls, filler: Filler, sample: HostArray) -> Self:
        """Learn what is usual from a sample of the training rows."""
        every = finite_cells(sample)
        every = every.clip(*find_fences(every, filler.schema))
        # Many copies of one row are easy to predict, and would make every other row look odd.
        tame, n_points = every[distinct_rows(every)], len(filler.donors)

        def mean_errors(rows: HostArray) -> HostArray:
            errors = in_chunks(lambda x: filler.coding.errors(x, filler.network.expect(x)), rows)
            return errors.sum(axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)  # type: ignore[no-any-return]

        few = tame[:: -(-len(tame) // GAP_ROWS)]
        raised = np.array([mean_errors(np.where(x, np.nan, few)) for x in filler.network.masks])
        noises = mean_errors(tame) + 1e-4, (raised - mean_errors(few)).clip(0)
        zeros, ones = np.zeros(n_points), np.ones(tame.shape[1])
        detector = cls(filler, *noises, zeros, zeros, ones, np.zeros((2, 2)))
        if detector.n_neighbours > 0:
            detector = detector._with_neighbours(every)
        misfits = in_chunks(detector._misfits, tame)
        columns = zip(tame.T, misfits.T, filler.coding.is_categorical, strict=True)
        leeway = np.array([_leeway(*each, FALSE_BLAME / len(ones)) for each in columns])
        middle, upper = np.quantile(in_chunks(detector._measures, tame), [0.5, 0.9], axis=0)
        scales = np.stack([middle, np.maximum(upper - middle, 0.1)])
        return replace(detector, leeway=leeway, scales=scales)

    def _with_neighbours(self, sample: HostArray) -> Self:
        """With `reaches` and `excuses`."""
        if len(self.filler.stored):
            return replace(self, reaches=in_chunks(self._distances, self.filler.stored))
        reaches = in_chunks(lambda rows: self._off_patch(rows, True, 0), self.points)
        detector = replace(self, reaches=reaches)
        # Copies of one row form no mean, so they lie far from all means although they are common.
        # Each mean therefore forgives the extra distance of a crowd of rows that it is nearest to.
        distances = in_chunks(detector._distances, sample)
        homes = in_chunks(lambda cells: self._near(self._placed(cells))[0], sample)
        excess = distances - np.median(distances[distinct_rows(sample)])
        counts, totals = (np.bincount(homes, each, len(reaches)) for each in (None, excess))
        return replace(detector, excuses=(totals * counts / (counts**2 + CROWD**2)).clip(0))

    @property
    def n_neighbours(self) -> int:
        most = N_NEAR_ROWS if len(self.filler.stored) else N_NEAR_MEANS
        return min(most, len(self.filler.donors) - 1)

    @property
    def own_square(self) -> float:
        """A row's nearest neighbour is passed over if it lies within this squared distance.

        A training row is not its own neighbour, and nor is the mean that it is part of. Nothing
        records which mean that is, so every row passes over its nearest.
        """
        return SAME_ROW if len(self.filler.stored) else np.inf

    @cached_property
    def stretch(self) -> HostArray:
        """Each encoded column's weight in a distance: more where the others predict it well."""
        return self.noise[self.filler.coding.one_hot.sources] ** -0.25

    @cached_property
    def mask_shares(self) -> HostArray:
        """The share of each mask that each column makes up."""
        masks = self.filler.network.masks.T
        shares: HostArray = masks / masks.sum(axis=0)
        return shares

    @property
    def unseen_squares(self) -> HostArray:
        """What a new category in each column adds to a squared distance."""
        coding = self.filler.coding
        squares: HostArray = np.where(coding.is_categorical, coding.unseen_errors, 0)
        return squares / np.sqrt(self.noise)

    @cached_property
    def points(self) -> HostArray:
        """The neighbours, as distances see them."""
        return self.filler.neighbours.rows * self.stretch

    def scores(self, cells: HostArray) -> HostArray:
        """Minus the larger of the two measures, each on its own scale."""
        misfit, distance = ((self._measures(cells) - self.scales[0]) / self.scales[1]).T
        scores: HostArray = -np.maximum(misfit - CELL_HANDICAP, distance)
        return scores if self.n_neighbours > 0 else -misfit

    def blame(self, cells: HostArray, threshold: float) -> tuple[HostArray, HostArray]:
        """Hide each row's worst cell while it is past `threshold`, and look at the rest again."""
        deviations, blamed = np.zeros(cells.shape), np.zeros(cells.shape, np.bool_)
        rows, rest = np.arange(len(cells)), cells.copy()
        for _ in range(MAX_BLAMED):
            found = np.sqrt(self._misfits(rest[rows])) / self.leeway
            deviations[rows] = np.where(blamed[rows], deviations[rows], found)
            is_odd = found.max(axis=1) > threshold
            rows, worst = rows[is_odd], found[is_odd].argmax(axis=1)
            blamed[rows, worst], rest[rows, worst] = True, np.nan
        return blamed, deviations

    def export(self, table: "GraphTable") -> Value:
        from mgbdt_plugins.tasks.masked.export import scores  # It imports this module.

        return scores(self, table)

    def _misfits(self, cells: HostArray) -> HostArray:
        coding, network = self.filler.coding, self.filler.network
        matrix = coding.unmarked(cells)
        gaps = np.isnan(matrix)
        # Several missing values add more error together than one by one, since a column that could
        # stand in for one may be missing too. With nothing known, the error reaches 1.
        lost = (gaps.sum(axis=1, keepdims=True) - 1).clip(0) / max(gaps.shape[1] - 2, 1)
        noise = self.noise + gaps @ self.mask_shares @ self.gap_noise + lost**2
        misfits: HostArray = coding.errors(cells, network.expect(matrix)) / noise
        return misfits

    def _measures(self, cells: HostArray) -> HostArray:
        """The logarithms of each row's mean misfit and of its distance."""
        n_known = np.maximum((~np.isnan(cells)).sum(axis=1), 1)
        misfit = np.log(self._misfits(cells).sum(axis=1) / n_known + FLOOR)
        return np.column_stack([misfit, self._distances(cells)])

    def _distances(self, cells: HostArray) -> HostArray:
        """The logarithm of each row's distance from the flat patch that its neighbours span."""
        if self.n_neighbours < 1:
            return np.zeros(len(cells))
        gaps = np.isnan(self.filler.coding.unmarked(cells))
        known = ~gaps[:, None, self.filler.coding.one_hot.sources]
        unseen = (gaps & ~np.isnan(cells)) @ self.unseen_squares
        return self._off_patch(self._placed(cells), known, unseen)

    def _placed(self, cells: HostArray) -> HostArray:
        """Rows in the terms of `points`."""
        rows: HostArray = self.filler.network.complete(self.filler.coding.unmarked(cells))
        return rows * self.stretch

    def _near(self, rows: HostArray) -> tuple[HostArray, HostArray]:
        """The number of each row's nearest neighbour, and of those that span its patch."""
        squares = squared_distances(rows, self.points)
        near = nearest(squares, self.n_neighbours + 1)
        is_own = np.take_along_axis(squares, near[:, :1], 1) < self.own_square
        return near[:, 0], np.where(is_own, near[:, 1:], near[:, :-1])

    def _off_patch(self, rows: HostArray, known: Any, unseen: Any) -> HostArray:
        (homes, near), count = self._near(rows), self.n_neighbours
        # The least of |w·steps|² + ridge·|w|², over weights that sum to 1, is 1 / (1ᵀ gram⁻¹ 1).
        steps = (self.points[near] - rows[:, None]) * known
        gram = steps @ steps.swapaxes(1, 2)
        gram += np.eye(count) * (RIDGE * np.trace(gram, axis1=1, axis2=2) + FLOOR)[:, None, None]
        closeness = np.linalg.solve(gram, np.ones((len(rows), count, 1))).sum(axis=(1, 2))
        excused = LOCAL_SHARE * self.reaches[near].mean(axis=1) + self.excuses[homes]
        distances: HostArray = np.log(1 / closeness + unseen) / 2 - excused
        return distances

    def state(self) -> State:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return self.filler.state() | arrays

    @classmethod
    def from_state(cls, state: State, filler: Filler) -> Self:
        n_points, n_columns = filler.donors.shape
        shapes = {"noise": (n_columns,), "gap_noise": filler.network.masks.shape}
        shapes |= {"reaches": (n_points,), "excuses": (n_points,)}
        shapes |= {"leeway": (n_columns,), "scales": (2, 2)}
        arrays = (checked_array(state[name], shape, np.float64) for name, shape in shapes.items())
        return cls(filler, *arrays)


def _leeway(cells: HostArray, misfits: HostArray, is_categorical: bool, chance: float) -> float:
    """How much larger than on average a column's errors are in its ordinary cells, at least 1."""
    is_known = ~np.isnan(cells)
    cells, misfits = cells[is_known].astype(np.float64), misfits[is_known]
    if len(cells) == 0 or cells.std() == 0:
        return 1.0
    # A column that is mostly one value, such as 0, is judged by its other cells, unless those are
    # so few that they are odd themselves.
    bins = cells if is_categorical else np.rint(cells / (COPY_DISTANCE * cells.std()))
    _, places, counts = np.unique(bins, return_inverse=True, return_counts=True)
    others = np.sqrt(misfits[places != counts.argmax()])
    usual = np.sqrt(np.square(others).sum() / max(len(others), len(cells) / 32))
    if is_categorical or len(others) < len(cells) / 32:
        return max(1.0, usual)
    # Skewed errors reach further. Their tail is extended as a log-normal one from two quantiles,
    # which a few wrong cells in training don't move, but not far past what training had.
    low, high = np.quantile(others, [0.8, 0.95]) + FLOOR
    at_low, at_high, at_chance = -ndtri(np.array([0.2, 0.05, chance]) / 2)
    tail = high * (high / low) ** ((at_chance - at_high) / (at_high - at_low))
    return float(max(1.0, usual, min(tail, 2 * others.max()) / THRESHOLD))
