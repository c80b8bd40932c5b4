"""Estimate the Shapley values of any function, against a background of rows.

A sample turns one background row into the explained row, a column at a time, in a random order
and in its reverse. That is exact for interactions of two columns. Most of what is left is the
background row's own effect, which is estimated once and taken out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mgbdt.runtime import parallel_map
from mgbdt.types import HostArray

Function: TypeAlias = Callable[[HostArray], HostArray]
"""Maps rows to outputs of shape (rows, outputs)."""

_BATCH_ROWS, _BATCH_CELLS = 4096, 2**21
_FEWEST_SAMPLES, _SAMPLES_PER_TERM = 8, 4
_MOST_EVALUATIONS = 2000
"""Of the whole function, for one row at the default tolerance."""
_STRATA = 8
DEFAULT_TOLERANCE = 0.05


class Summand:
    """One function of a weighted sum, and what is known of its background rows."""

    def __init__(
        self, function: Function, share: float, background: HostArray, sources: HostArray, seed: int
    ) -> None:
        self.function, self.share, self.sources, self._seed = function, share, sources, seed
        self.n_columns = int(sources.max()) + 1
        self._background = background
        self._outputs = function(self._background).astype(np.float64)
        self.base = self._outputs.mean(axis=0)
        self.own_values = self._explain_background()
        """Rough Shapley values of each background row. They average 0."""
        self._order = _balanced_order(self.own_values.reshape(len(background), -1), seed)

    def sample(self, rows: HostArray, outputs: HostArray, numbers: range) -> HostArray:
        """Unbiased estimates, of shape (rows, samples, columns, outputs)."""
        others = np.tile(self._order[np.array(numbers) % len(self._order)], len(rows))
        draws = [np.random.default_rng([self._seed, at]).random(self.n_columns) for at in numbers]
        rows, outputs = (np.repeat(each, len(numbers), axis=0) for each in (rows, outputs))
        steps = self._walk(rows, outputs, others, np.tile(draws, (len(rows) // len(numbers), 1)))
        return np.asarray(steps + self.own_values[others]).reshape(
            -1, len(numbers), *steps.shape[1:]
        )

    def _explain_background(self) -> HostArray:
        """Compare each row with four others, and find the values that fit the differences."""
        count = len(self._background)
        random = np.random.default_rng(self._seed)
        firsts = np.tile(random.permutation(count), 2)
        seconds = np.append(np.roll(firsts[:count], 1), random.permutation(count))
        draws = random.random((len(firsts), self.n_columns))
        steps = self._walk(self._background[firsts], self._outputs[firsts], seconds, draws)
        pairs = np.eye(count)[firsts] - np.eye(count)[seconds]
        # The pairs link all rows in a ring, so only their mean is left open. It is set to 0.
        flat = np.linalg.solve(pairs.T @ pairs + 1 / count, pairs.T @ steps.reshape(len(steps), -1))
        return np.asarray(flat.reshape(count, *steps.shape[1:]))

    def _walk(
        self, rows: HostArray, outputs: HostArray, others: HostArray, draws: HostArray
    ) -> HostArray:
        """Each column's step on the way from a background row to a row, in the order of `draws`."""
        starts, differs = self._background[others], np.zeros(draws.shape, np.bool_)
        pairs, cells = np.nonzero((rows != starts) & ~(np.isnan(rows) & np.isnan(starts)))
        differs[pairs, self.sources[cells]] = True
        turns = np.argsort(np.argsort(draws - differs, axis=1), axis=1)  # Equal cells come last.
        stages = np.arange(self.n_columns + 1)
        pairs, stops = np.nonzero((stages > 0) & (stages < differs.sum(axis=1, keepdims=True)))

        def evaluate(part: slice) -> HostArray:
            is_turned = turns[pairs[part]][:, self.sources] < stops[part, None]
            ends = rows[pairs[part]], starts[pairs[part]]
            mixed = np.concatenate([np.where(is_turned, *ends), np.where(is_turned, *ends[::-1])])
            return np.asarray(np.subtract(*np.split(self.function(mixed).astype(np.float64), 2)))

        # At each stage, the output on the way there less that on the way back.
        gaps = (outputs - self._outputs[others])[:, None] * np.where(stages > 0, 1, -1)[:, None]
        gaps[~differs.any(axis=1)] = 0
        size = max(1, min(_BATCH_ROWS, _BATCH_CELLS // rows.shape[1]) // 2)
        if parts := [slice(first, first + size) for first in range(0, len(pairs), size)]:
            gaps[pairs, stops] = np.concatenate(parallel_map(evaluate, parts))
        return np.take_along_axis(np.diff(gaps, axis=1) / 2, turns[:, :, None], axis=1)


@dataclass(frozen=True)
class Sampler:
    """Explains a weighted sum of functions. A sample needs only one of them, and so is cheap."""

    terms: Sequence[Summand]

    @property
    def base(self) -> HostArray:
        """The mean output over the background."""
        return np.asarray(sum(term.share * term.base for term in self.terms))

    def explain(self, rows: HostArray, tolerance: float) -> HostArray:
        """Values of shape (rows, columns, outputs). Each row's don't depend on the other rows.

        A row is sampled until its expected error is `tolerance` times the usual size of a value.
        """
        size = max(1, 2**13 // self.terms[0].own_values[0].size)
        parts = np.split(rows, range(size, len(rows), size))
        return np.concatenate([self._explain(part, tolerance) for part in parts])

    def _explain(self, rows: HostArray, tolerance: float) -> HostArray:
        terms = self.terms
        shape = terms[0].own_values.shape[1:]
        usual = np.abs(sum(term.share * term.own_values for term in terms)).mean(axis=(0, 1))
        outputs = [term.function(rows).astype(np.float64) for term in terms]
        sums, squares = np.zeros((2, len(terms), len(rows), *shape))
        values, active = np.empty((len(rows), *shape)), np.arange(len(rows))
        counts, total = [0] * len(terms), max(_FEWEST_SAMPLES, _SAMPLES_PER_TERM * len(terms))
        most = (
            _MOST_EVALUATIONS * (DEFAULT_TOLERANCE / tolerance) ** 2 * len(terms) / (2 * shape[0])
        )
        while len(active):
            mean, variance = np.zeros((2, len(active), *shape))
            for at, term in enumerate(terms):
                count = max(round(term.share * total), 2)
                for first in range(counts[at], count, 64):
                    numbers = range(first, min(first + 64, count))
                    samples = term.sample(rows[active], outputs[at][active], numbers)
                    sums[at, active] += samples.sum(axis=1)
                    squares[at, active] += np.square(samples).sum(axis=1)
                counts[at], own = count, sums[at, active] / count
                mean += term.share * own
                variance += term.share**2 * (squares[at, active] / count - own**2) / (count - 1)
            values[active], total = mean, round(1.5 * total)
            errors = np.sqrt(2 / np.pi * variance.clip(0)).mean(axis=1)
            is_rough = (errors / np.maximum(usual, 1e-300)).mean(axis=1) > tolerance
            active = active[is_rough & (total <= most)]
        return values


def _balanced_order(values: HostArray, first: int) -> HostArray:
    """An order of the rows in which every run from the start has a mean near 0."""
    products = values @ values.T
    sizes = np.diag(products)
    # Rows far from the mean would all come last, and so would be missing from short runs.
    strata = np.array_split(np.argsort(sizes), min(_STRATA, len(values)))
    costs, order = sizes.copy(), []
    for step in range(len(strata) * len(strata[0])):
        stratum = strata[(3 * step + first) % len(strata) if len(strata) == _STRATA else step]
        if np.isfinite(costs[best := stratum[costs[stratum].argmin()]]):
            order.append(best)
            costs += 2 * products[best]
            costs[best] = np.inf
    return np.array(order)
