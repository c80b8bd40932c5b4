"""`Filler`: fills missing values with a blend of the masked network and of the neighbours."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from mgbdt.data.examples import Examples
from mgbdt.data.folds import fullest
from mgbdt.data.notes import Score
from mgbdt.data.reconstruction import Reconstruction, finite_cells
from mgbdt.data.tables import OneHot, Schema
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.estimators.in_memory import InMemory
from mgbdt.estimators.masked import distinct_rows, sample_rows
from mgbdt.runtime import Key
from mgbdt.specs import MaskingSpec
from mgbdt.storage import checked_array
from mgbdt.training.blending import fit_blend
from mgbdt.types import HostArray, State
from mgbdt_plugins.tasks.masked.means import find_means
from mgbdt_plugins.tasks.masked.neighbours import Neighbours
from mgbdt_plugins.tasks.masked.network import MaskedNetwork

AVERAGED_ROWS = 4000
MAX_VALID_ROWS = 512
USUAL_COLUMNS = 24
"""Each column takes a Cholesky factorisation, so a wider table uses fewer rows."""
PRIOR_SHARES, SHARE_PENALTY = np.array([0.4, 0.2, 0.4]), 10.0


@dataclass(frozen=True)
class Filler:
    """Implements `mgbdt.estimators.masked.FillsCells`."""

    network: MaskedNetwork
    limits: HostArray
    """Each column's least and greatest fill, or NaN if it has nothing to fill with."""
    stored: HostArray
    """The training rows that the user asked to keep."""
    donors: HostArray
    """The levels that each neighbour can lend: a stored row's, or those from `find_means`."""
    neighbours: Neighbours
    shares: HostArray
    """For each column, the weights of the network, the nearest rows and the kernel regression."""
    scores: tuple[Score, ...] = ()
    """Its error on hidden cells of the held-out rows. Only a fit gives them."""

    @classmethod
    def fit(
        cls, spec: MaskingSpec, one_hot: OneHot, data: InMemory, n_stored: int, key: Key
    ) -> "Filler":
        """Validate on the user's rows, or else on one fold. Keep `n_stored` rows, or else means."""
        examples, every = data.examples, np.flatnonzero(data.examples.is_counted)
        take = partial(_take, find_fences(examples.target[every], one_hot.schema))
        train = rows = take(examples, every)
        if data.held is not None:
            valid = take(data.held, np.flatnonzero(data.held.is_counted))
        else:
            folds = fullest(examples.folds(data.cv, data.task, key.child("folds")))
            train, valid = (take(examples, at) for at in (folds or [(every, every[:0])])[0])
        coding = Reconstruction.learn(rows.matrix, rows.weights, one_hot)
        network = MaskedNetwork.fit(spec, coding, train, valid, data.settings, key)

        n_columns, limits = rows.matrix.shape[1], _limits(rows.matrix, one_hot.schema)
        most = round((n_stored or AVERAGED_ROWS) * min(1, USUAL_COLUMNS / n_columns) ** (1 / 3))

        def storing(source: Examples) -> Filler:
            if not n_stored:
                source = source.take(distinct_rows(source.matrix))
            sample = source.take(sample_rows(source, most, key.child("stored")))
            donors, whole, means = sample.matrix, network.complete(sample.matrix), None
            if not n_stored:
                means, donors = find_means(sample.matrix, whole, sample.groups, one_hot)
            found = Neighbours.fit(whole, ~np.isnan(sample.matrix), one_hot.sources, means)
            shares = np.tile([1.0, 0, 0], (n_columns, 1))
            return cls(network, limits, donors[:n_stored], donors, found, shares)

        filler = storing(train)
        if not len(valid.matrix):
            return filler
        shares, scores = filler._choose_shares(valid, key.child("shares"))
        if not len(filler.donors):
            return replace(filler, scores=scores)
        if len(train.matrix) < min(most, len(rows.matrix)):
            filler = storing(rows)
        return replace(filler, shares=shares, scores=scores)

    @property
    def coding(self) -> Reconstruction:
        return self.network.coding

    @property
    def schema(self) -> Schema:
        return self.coding.one_hot.schema

    @property
    def unfilled(self) -> HostArray:
        return np.asarray(np.isnan(self.limits[0]))

    def expect(self, matrix: HostArray) -> HostArray:
        return self.network.expect(matrix)

    def fill(self, matrix: HostArray, wanted: HostArray) -> HostArray:
        """A value for each of the `wanted` cells that can have one, and NaN elsewhere."""
        values = np.full(matrix.shape, np.nan, np.float32)
        if (asked := wanted.any(axis=1)).any():
            matrix, sources = finite_cells(matrix[asked]), self.coding.one_hot.sources
            found = self._predictions(matrix, wanted[asked] & (self.shares[:, 0] < 1))
            blend = np.einsum("kij,jk->ij", found, self.shares[sources])
            values[asked] = self._decode(self.coding.scaling.decode(blend), matrix, wanted[asked])
        return np.where(wanted, values, np.nan)

    def _predictions(self, matrix: HostArray, wanted: HostArray) -> HostArray:
        rows = self.network.complete(matrix)
        return np.concatenate([[rows], self.neighbours.predict(rows, ~np.isnan(matrix), wanted)])

    def _decode(self, encoded: HostArray, matrix: HostArray, wanted: HostArray) -> HostArray:
        """Numbers within their training range, and each category's likeliest level."""
        starts, low = self.coding.starts, self.limits[0]
        values = encoded[:, starts]
        for at in np.flatnonzero(self.coding.is_categorical & ~np.isnan(low) & wanted.any(axis=0)):
            levels = self.schema.columns[at].levels
            first, shown = int(low[at]), min(len(levels), self.coding.one_hot.max_levels)
            chances = encoded[:, starts[at] : starts[at] + shown]
            named = chances[:, first:]
            values[:, at] = first + (named.argmax(axis=1) if named.size else 0)
            # The levels without an indicator share what is left. The nearest row says which.
            is_rare = wanted[:, at] & (1 - chances.sum(axis=1) > named.max(axis=1, initial=0))
            if is_rare.any() and (eligible := self.donors[:, at] >= first).any():
                rows = self.network.complete(matrix[is_rare])
                closest = self.neighbours.donors(rows, ~np.isnan(matrix[is_rare]), eligible)
                values[is_rare, at] = self.donors[closest, at]
        return values.clip(*self.limits)

    def _choose_shares(self, valid: Examples, key: Key) -> tuple[HostArray, tuple[Score, ...]]:
        """Each column's blend, and the error of those blends on hidden cells of held-out rows."""
        numbers = sample_rows(replace(valid, weights=None), MAX_VALID_ROWS, key)
        matrix, sources = valid.matrix[numbers], self.coding.one_hot.sources
        known, truth = ~np.isnan(matrix), self.coding.encode(matrix)
        errors, has_donors = np.zeros((3, *truth.shape)), len(self.donors) > 0
        for mask in self.network.masks:
            found = self._predictions(np.where(mask, np.nan, matrix), known & mask & has_donors)
            errors += np.where((known & mask)[:, sources], found - truth, 0)
        weights = np.ones(len(matrix)) if valid.weights is None else valid.weights[numbers]
        products = np.einsum("aij,bij,i->jab", errors, errors, weights / weights.max())
        products = np.add.reduceat(products, self.coding.starts)
        shares = np.array([_best_shares(own, SHARE_PENALTY / len(matrix)) for own in products])
        left = np.einsum("ja,jab,jb->", shares, products, shares)
        # An encoded column's training mean is 0.
        constant = (weights / weights.max() @ np.where(known[:, sources], truth, 0) ** 2).sum()
        if not constant:
            return shares, ()
        name = "relative squared error of hidden cells"
        return shares, (Score(name=name, value=left / constant, constant=1, n_rows=len(matrix)),)

    def state(self) -> State:
        near = self.neighbours
        arrays = {"limits": self.limits, "stored": self.stored, "shares": self.shares}
        arrays |= {"coefficients": near.coefficients, "bandwidths": near.bandwidths}
        means = {} if len(self.stored) else {"means": near.rows, "donors": self.donors}
        return self.network.state() | arrays | means

    @classmethod
    def from_state(cls, state: State, spec: MaskingSpec, one_hot: OneHot) -> Self:
        network, n_columns = MaskedNetwork.from_state(state, spec, one_hot), one_hot.sources[-1] + 1
        limits, stored = state["limits"], state["stored"]
        donors = stored if len(stored) else state["donors"]
        checked_array(np.nan_to_num(limits), (2, n_columns))
        checked_array(np.nan_to_num(donors), (len(donors), n_columns))
        rows, known = network.complete(stored), ~np.isnan(stored)
        if not len(stored):
            rows = checked_array(state["means"], (len(donors), one_hot.width))
            known = np.ones(donors.shape, np.bool_)
        coefficients = checked_array(state["coefficients"], rows.shape, np.float64)
        bandwidths = checked_array(state["bandwidths"], (n_columns,), np.float64)
        neighbours = Neighbours(rows, known, one_hot.sources, coefficients, bandwidths)
        shares = checked_array(state["shares"], (n_columns, 3), np.float64)
        return cls(network, limits, stored, donors, neighbours, shares)


def _best_shares(products: HostArray, pull: float) -> HostArray:
    """One column's blend, given the sums of products of its three predictions' errors."""

    def log_error(shares: HostArray) -> tuple[float, HostArray]:
        error = shares @ products @ shares + 1e-12
        return np.log(error), 2 * products @ shares / error

    return fit_blend(log_error, PRIOR_SHARES, pull, sum_to_one=True)


def _take(fences: HostArray, rows: Examples, numbers: HostArray) -> Examples:
    matrix = rows.target[numbers].clip(*fences)
    return replace(rows.take(numbers), matrix=matrix, target=matrix)


def find_fences(matrix: HostArray, schema: Schema) -> HostArray:
    """The bounds that training clips to, so that one outlier doesn't set its column's scale."""
    fences = np.tile([[-np.inf], [np.inf]], matrix.shape[1])
    for at, column in enumerate(schema.columns):
        values = np.sort(matrix[~np.isnan(matrix[:, at]), at]).astype(np.float64)
        if not column.is_categorical and len(values) >= 20:
            low, high = values[[1 + len(values) // 200, -2 - len(values) // 200]]
            if low < high:
                fences[:, at] = low - 3 * (high - low), high + 3 * (high - low)
    with np.errstate(over="ignore"):
        return fences.astype(np.float32)


def _limits(matrix: HostArray, schema: Schema) -> HostArray:
    # A column that pools its rare levels has the pool first, which is no value to fill with.
    pools = np.array([column.levels[:1] == (None,) for column in schema.columns])
    values = np.where(pools & (matrix == 0), np.nan, matrix)
    limits = np.stack([np.fmin.reduce(values), np.fmax.reduce(values)])
    # One row can hold the extremes of many columns, so a number's limits are means too.
    for at, cells in enumerate(matrix[distinct_rows(matrix)].T):
        numbers = np.sort(cells[~np.isnan(cells)]).astype(np.float64)
        if len(numbers) and not schema.columns[at].is_categorical:
            limits[:, at] = numbers[:FEWEST_ROWS].mean(), numbers[-FEWEST_ROWS:].mean()
    return limits
