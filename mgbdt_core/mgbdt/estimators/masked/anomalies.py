"""`Detector`: scores rows by cells that don't fit them, and by their distance from other rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mgbdt.data.filling import write_cells
from mgbdt.data.tables.sources import read_table
from mgbdt.estimators.masked.filler import Filler, in_chunks, map_rows
from mgbdt.estimators.masked.neighbours import nearest, squared_distances
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

N_NEIGHBOURS = 20
RIDGE, FLOOR = 0.005, 1e-3
LOCAL_SHARE = 0.3
"""How far a row is excused by its neighbours' own distances, as in the local outlier factor."""
SAME_ROW = 1e-8
CELL_HANDICAP = 0.5
"""The distance ranks ordinary rows better, so the cells' score takes over only in the tail."""
MAX_BLAMED = 8
GAP_ROWS = 256


class Blame(NamedTuple):
    """What `MGBDTAutoencoder.blame` finds.

    Attributes
    ----------
    cells : ndarray of bool, of shape (rows, n_features_in_)
        The cells that don't fit their rows.
    deviations : ndarray of shape (rows, n_features_in_)
        Each cell's distance from its prediction, in units of its column's usual error.
    expected : table
        A table like X, with the expected value in each of `cells`.
    """

    cells: HostArray
    deviations: HostArray
    expected: Any


@dataclass(frozen=True)
class Detector:
    """Takes rows as `Schema.read_blocks` gives them with `marks_unseen`."""

    filler: Filler
    noise: HostArray
    """Each column's mean squared error when its cell is hidden."""
    gap_noise: HostArray
    """What that error grows by when the columns of each of the network's masks are gaps too."""
    reaches: HostArray
    """The logarithm of each stored row's distance from the others."""
    scales: HostArray
    """The median of each of the two measures, and the step from there to its ninth decile."""

    @classmethod
    def fit(cls, filler: Filler, sample: HostArray) -> Self:
        """Learn what is usual from a sample of the training rows."""
        low, high = np.where(np.isnan(filler.limits), [[-np.inf], [np.inf]], filler.limits)
        tame = np.where(filler.coding.is_categorical, sample, sample.clip(low, high))
        tame = tame.astype(np.float32)

        def mean_errors(rows: HostArray) -> HostArray:
            errors = in_chunks(lambda x: filler.coding.errors(x, filler.network.expect(x)), rows)
            return errors.sum(axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)  # type: ignore[no-any-return]

        few = tame[:: -(-len(tame) // GAP_ROWS)]
        raised = np.array([mean_errors(np.where(x, np.nan, few)) for x in filler.network.masks])
        noises = mean_errors(tame) + 1e-4, (raised - mean_errors(few)).clip(0)
        detector = cls(filler, *noises, np.zeros(len(filler.stored)), np.zeros((2, 2)))
        detector = replace(detector, reaches=in_chunks(detector._distances, filler.stored))
        middle, upper = np.quantile(in_chunks(detector._measures, tame), [0.5, 0.9], axis=0)
        return replace(detector, scales=np.stack([middle, np.maximum(upper - middle, 0.1)]))

    @property
    def n_neighbours(self) -> int:
        return min(N_NEIGHBOURS, len(self.filler.stored) - 1)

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
        """The stored rows, as distances see them."""
        return self.filler.neighbours.rows * self.stretch

    def scores(self, cells: HostArray) -> HostArray:
        """Minus the larger of the two measures, each on its own scale."""
        misfit, distance = ((self._measures(cells) - self.scales[0]) / self.scales[1]).T
        scores: HostArray = -np.maximum(misfit - CELL_HANDICAP, distance)
        return scores if self.n_neighbours > 0 else -misfit

    def blame(self, X: Any, threshold: float, n_jobs: int | None) -> Blame:
        """Hide each row's worst cell while it is past `threshold`, and look at the rest again."""

        def search(cells: HostArray) -> HostArray:
            deviations, blamed = np.zeros(cells.shape), np.zeros(cells.shape, np.bool_)
            rows, rest = np.arange(len(cells)), cells.copy()
            for _ in range(MAX_BLAMED):
                found = np.sqrt(self._misfits(rest[rows]))
                deviations[rows] = np.where(blamed[rows], deviations[rows], found)
                is_odd = found.max(axis=1) > threshold
                rows, worst = rows[is_odd], found[is_odd].argmax(axis=1)
                blamed[rows, worst], rest[rows, worst] = True, np.nan
            values = self.filler.fill(self.filler.coding.unmarked(rest), blamed)
            return np.stack([blamed, deviations, values], axis=1)

        schema = self.filler.schema
        blamed, deviations, values = map_rows(schema, X, search, n_jobs).swapaxes(0, 1)
        return Blame(blamed > 0, deviations, write_cells(schema, read_table(X), values))

    def _misfits(self, cells: HostArray) -> HostArray:
        coding, network = self.filler.coding, self.filler.network
        matrix = coding.unmarked(cells)
        gaps = np.isnan(matrix)
        # Gaps also take away each other's stand-ins, until nothing is known and the error is 1.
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
        if (count := self.n_neighbours) < 1:
            return np.zeros(len(cells))
        matrix = self.filler.coding.unmarked(cells)
        rows = self.filler.network.complete(matrix) * self.stretch
        squares = squared_distances(rows, self.points)
        near = nearest(squares, count + 1)
        # A training row is not its own neighbour.
        is_stored = np.take_along_axis(squares, near[:, :1], 1) < SAME_ROW
        near = np.where(is_stored, near[:, 1:], near[:, :-1])
        # The least of |w·steps|² + ridge·|w|², over weights that sum to 1, is 1 / (1ᵀ gram⁻¹ 1).
        known = ~np.isnan(matrix)[:, None, self.filler.coding.one_hot.sources]
        steps = (self.points[near] - rows[:, None]) * known
        gram = steps @ steps.swapaxes(1, 2)
        gram += np.eye(count) * (RIDGE * np.trace(gram, axis1=1, axis2=2) + FLOOR)[:, None, None]
        closeness = np.linalg.solve(gram, np.ones((len(rows), count, 1))).sum(axis=(1, 2))
        squares = 1 / closeness + (np.isnan(matrix) & ~np.isnan(cells)) @ self.unseen_squares
        distances: HostArray = np.log(squares) / 2 - LOCAL_SHARE * self.reaches[near].mean(axis=1)
        return distances

    def state(self) -> State:
        arrays = {name: getattr(self, name) for name in ("noise", "gap_noise", "reaches", "scales")}
        return self.filler.state() | arrays

    @classmethod
    def from_state(cls, state: State, filler: Filler) -> Self:
        n_stored, n_columns = filler.stored.shape
        shapes = {"noise": (n_columns,), "gap_noise": filler.network.masks.shape}
        shapes |= {"reaches": (n_stored,), "scales": (2, 2)}
        return cls(
            filler, *(checked_array(state[k], size, np.float64) for k, size in shapes.items())
        )
