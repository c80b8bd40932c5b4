"""`QuantileForest`: the distribution of a model's error for each row, from held-out residuals.

It is a quantile regression forest (Meinshausen 2006) of the residuals, whose leaves' quantile
functions are averaged, and then calibrated on the rows that each tree left out.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mgbdt.forest import Forest
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

N_TREES = 24
_N_SLICES = 10
_N_KNOTS = _N_SLICES + 2
_LEVELS = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in np.linspace(-3.8, 3.8, 153)])
_SPLIT_LEVELS = np.array([0.1, 0.3, 0.7, 0.9])
_LEAF_ROWS = 45
_GROWTH = {
    "backend": "native",
    "rounds": 1,
    "max_depth": 7,
    "max_bins": 63,
    "outputs_per_tree": "all",
    "split_noise": 0.8,
}


@dataclass(frozen=True)
class QuantileForest:
    """Quantiles of one target's residual, given a row's inputs and its prediction."""

    forest: Forest
    """Gives a row's knots, which rise, and then its chance of lying at the target's floor."""
    positions: HostArray
    """Where each of `_LEVELS` lies among the knots, counted from 0."""

    @classmethod
    def fit(
        cls,
        inputs: HostArray,
        predictions: HostArray,
        residuals: HostArray,
        at_floor: HostArray,
        weights: HostArray,
        groups: HostArray,
        key: Key,
    ) -> Self:
        """Learn from rows that the model didn't train on. Every weight must be positive."""
        if not np.ptp(groups):
            # One group shows how far off another may be, but not on which side.
            mirrored = residuals - 2 * np.average(residuals, weights=weights)
            residuals, groups = np.append(residuals, mirrored), np.repeat([0, 1], len(groups))
            twice = (np.concatenate([x, x]) for x in (inputs, predictions, at_floor, weights))
            inputs, predictions, at_floor, weights = twice
        order = np.argsort(residuals, kind="stable")
        table, at_floor = _table(inputs, predictions)[order], at_floor[order]
        residuals, weights = residuals[order].astype(np.float64), weights[order] / weights.mean()
        ranks = _ranks(weights)
        # A few wild residuals would swamp their leaves. The calibration still sees them.
        tamed = residuals.clip(*np.interp([0.002, 0.998], ranks, residuals))
        below = (ranks[:, None] < _SPLIT_LEVELS) - _SPLIT_LEVELS
        signal = (below / np.sqrt(_SPLIT_LEVELS * (1 - _SPLIT_LEVELS))).astype(np.float32)

        growth = Growth.parse(
            _GROWTH | {"min_leaf_weight": np.clip(len(table) // 16, 12, _LEAF_ROWS).item()}
        )
        booster = Booster(growth, table.shape[1], signal.shape[1])
        bags = _bags(groups[order], key)
        for number, bag in enumerate(bags):
            own = (weights * bag).astype(np.float32)
            booster.grow(table, signal, Rows(len(table)), own, key.child(number))
        grown = booster.forest

        leaves, unseen = [], np.zeros((len(table), _N_KNOTS))
        for bag, reached, count in zip(
            bags, grown.apply(table).T, np.diff(grown.leaf_offsets), strict=True
        ):
            leaves.append(_leaves(reached[bag], count, tamed[bag], at_floor[bag], weights[bag]))
            unseen[~bag] += leaves[-1][reached[~bag], :_N_KNOTS] / (N_TREES // 2)
        found = _positions(unseen, residuals)
        order = np.argsort(found, kind="stable")
        arrays = grown.arrays() | {
            "base": np.zeros(_N_KNOTS + 1),
            "width": np.full(N_TREES, _N_KNOTS + 1),
            "values": np.concatenate(leaves).ravel() / N_TREES,
        }
        positions = _calibrate(found[order], _ranks(weights[order]), unseen.mean(axis=0))
        return cls(Forest(grown.n_inputs, **arrays, is_sound=False), positions)

    def predict(
        self, inputs: HostArray, predictions: HostArray, levels: HostArray, has_floor: bool = True
    ) -> HostArray:
        """Residuals, of shape (rows, levels). They are -inf where a level lies at the floor."""
        outputs = self.forest.predict(_table(inputs, predictions), n_jobs=1).astype(np.float64)
        positions = np.interp(levels, _LEVELS, self.positions)
        at_floor = has_floor & (levels <= outputs[:, -1:])
        return np.where(at_floor, -np.inf, _values(outputs, positions))

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        forest = state["forest"]
        if forest.n_outputs != _N_KNOTS + 1:
            raise ValueError("the quantile forest doesn't give knots")
        return cls(forest, checked_array(state["positions"], _LEVELS.shape, np.float64))


def _bags(groups: HostArray, key: Key) -> HostArray:
    """For each tree, the rows that it learns from. Each row is in half of the bags.

    A group stays whole, or its rows would vouch for each other in the calibration.
    """
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    numbers = firsts.argsort().argsort()[numbers]
    halves = np.tile(np.arange(len(firsts)) % 2 == 0, (N_TREES // 2, 1))
    halves = key.generator().permuted(halves, axis=1)[:, numbers]
    return np.concatenate([halves, ~halves])


def _table(inputs: HostArray, predictions: HostArray) -> HostArray:
    return np.column_stack([predictions, inputs]).astype(np.float32)


def _ranks(weights: HostArray) -> HostArray:
    """The chance that a new value lies below each sorted one: i / (n + 1) if unweighted."""
    totals, usual = np.cumsum(weights), weights @ weights / weights.sum()
    return np.asarray((totals + (usual - weights) / 2) / (totals[-1] + usual))


def _leaves(
    reached: HostArray, count: int, residuals: HostArray, at_floor: HostArray, weights: HostArray
) -> HostArray:
    """Each leaf's knots and its share of rows at the floor, given rows in order of residual.

    The knots are the means of equal slices of its residuals, and one more for each tail.
    """
    order, sizes = np.argsort(reached, kind="stable"), np.bincount(reached, weights, count)
    totals, sums = (np.append(0, np.cumsum(x[order])) for x in (weights, weights * residuals))
    edges = np.cumsum(sizes)[:, None] + sizes[:, None] * np.linspace(-1, 0, _N_SLICES + 1)
    sizes = sizes.clip(1e-30)
    means = np.diff(np.interp(edges, totals, sums)) * _N_SLICES / sizes[:, None]
    means = np.maximum.accumulate(means, axis=1)
    tails = np.diff(means)[:, [0, -1]]
    tails += 0.05 * tails.mean(axis=0) + 1e-6  # A leaf of equal residuals may yet meet another.
    floored = np.bincount(reached, weights * at_floor, count) / sizes
    return np.column_stack([means[:, 0] - tails[:, 0], means, means[:, -1] + tails[:, 1], floored])


def _calibrate(found: HostArray, ranks: HostArray, usual_knots: HostArray) -> HostArray:
    """The position of each of `_LEVELS`, from the rows' sorted positions and their ranks.

    Past the most extreme rows, the tails go on as those of Student's t for the rows on one side.
    """
    from scipy.special import stdtrit  # Slow to import.

    positions, knots = np.interp(_LEVELS, ranks, found), usual_knots[None]
    is_tail = (ranks[0] > _LEVELS) | (ranks[-1] < _LEVELS)
    tails, edges = _LEVELS[is_tail], _LEVELS[is_tail].clip(ranks[0], ranks[-1])
    (values,), middle = _values(knots, positions), len(_LEVELS) // 2
    freedom = (len(ranks) - 1) / 2
    stretch = stdtrit(freedom, tails) / stdtrit(freedom, edges)
    wanted = values[middle] + (values[is_tail] - values[middle]) * stretch
    positions[is_tail] = _positions(knots.repeat(len(wanted), axis=0), wanted)
    return np.maximum.accumulate(positions)


def _values(knots: HostArray, positions: HostArray) -> HostArray:
    """What lies at each position among each row's knots: the reverse of `_positions`."""
    left = positions.clip(0, _N_KNOTS - 2).astype(np.intp)
    return np.asarray(knots[:, left] + (positions - left) * np.diff(knots)[:, left])


def _positions(knots: HostArray, values: HostArray) -> HostArray:
    """Where each value lies among its row's knots, whose first and last steps go on for ever."""
    rows, left = np.arange(len(knots)), (values[:, None] > knots[:, 1:-1]).sum(axis=1)
    return np.asarray(left + (values - knots[rows, left]) / np.diff(knots)[rows, left].clip(1e-30))
