"""`KernelView`: an ensemble's Φ, L and K on some rows. No n-by-n matrix is ever formed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from mgbdt.errors import SpecError
from mgbdt.leaves.operators import BoostedLeaves, LeafSums
from mgbdt.leaves.table import LeafTable
from mgbdt.leaves.view import Averaging, Boosted, ForestLeaves
from mgbdt.problems.expressions import Expression
from mgbdt.problems.operators import Matrix, Operator, indicators
from mgbdt.types import HostArray

LABELS_ADVICE = (
    "Δy takes a forest or a squared-loss booster, with the rows, labels and weights that it was "
    "fitted on. If it subsampled those rows, held some out or has L1 or monotone leaves, pass "
    "approximate=True. The leaves of any model can be corrected (Δz), as with correct='leaves'."
)


@dataclass(frozen=True, eq=False)
class KernelView:
    """A tree ensemble as a kernel machine, for one target of a `LeafTable`.

    Φ, L and K are those of Cornélusse, Geurts and Wehenkel (2009). Δy is a change of the labels,
    and Δz is a change of the leaves.
    """

    table: LeafTable
    weights: HostArray
    """How much each row's label counts in its leaves. Zero for a row that has none."""
    rule: Averaging | Boosted | None
    """How these rows' labels become leaves. Without it there is no K, and no Δy."""
    counts: HostArray | None = None
    """Shape (rows, trees): how often each tree's bootstrap drew each row."""
    target: int = 0

    @property
    def n_trees(self) -> int:
        return self.table.n_trees

    @property
    def values(self) -> HostArray:
        """What each leaf adds to the prediction."""
        return self.table.values[:, self.target]

    @property
    def predictions(self) -> HostArray:
        return self.table.predictions[:, self.target]

    @property
    def has_labels(self) -> bool:
        """Whether it is known how labels became leaves, which Δy and K need."""
        return self.rule is not None

    @cached_property
    def base(self) -> float:
        """The part of the prediction that isn't in the leaves."""
        model = self.table.model
        if isinstance(model, ForestLeaves):
            return float((model.forest.base @ model.readout)[self.target])
        return float(np.median(self.predictions - self.members.product(self.values)))

    @cached_property
    def members(self) -> LeafSums:
        """Maps leaf values to predictions."""
        return LeafSums(self.table.leaves, len(self.values), shares=self.table.shares)

    @cached_property
    def masses(self) -> HostArray:
        """The total weight of the rows in each leaf, nⱼ."""
        if self.counts is None:
            return self.members.adjoint(self.weights)
        return np.asarray(self._draws.T @ self.weights)

    @cached_property
    def leaf_scale(self) -> HostArray:
        """Φ's entries, √(wₘ/nⱼ) for weights whose mean is 1. An empty leaf counts as one row."""
        rows = self.masses / self.weights[self.weights > 0].mean()
        return np.asarray(1 / np.sqrt(self.n_trees * np.where(rows > 0, rows, 1)))

    @cached_property
    def smoother(self) -> Operator:
        """Maps labels, less `base`, to leaf values."""
        if isinstance(self._rule, Averaging):
            means = sparse.diags_array(self._steps(self.masses)) @ self._draws.T
            return Matrix(means.multiply(self.weights).tocsc())
        leaves = np.ascontiguousarray(self.table.leaves.T).view(np.uint32)
        weights = np.array(self.weights, np.float64)
        return BoostedLeaves(leaves, self.table.offsets, weights, self._steps(self.masses))

    @property
    def L(self) -> Any:
        """The sparse matrix whose rows are Φ(xᵢ)."""
        return self.members.matrix @ sparse.diags_array(self.leaf_scale)

    @property
    def K(self) -> Any:
        """A SciPy `LinearOperator` with `base + K @ (y - base)` the model's prediction."""
        members, smoother, n_rows = self.members, self.smoother, len(self.weights)
        return LinearOperator(
            (n_rows, n_rows),
            matvec=lambda y: members.product(smoother.product(np.ravel(y).astype(float))),
            rmatvec=lambda y: smoother.adjoint(members.adjoint(np.ravel(y).astype(float))),
            dtype=np.float64,
        )

    def features(self, X: Any) -> Any:
        """Φ on other rows, as a sparse matrix."""
        table = LeafTable(self.table.model, X)
        entries = self.leaf_scale[table.leaves] * (1 if table.shares is None else table.shares)
        return indicators(table.leaves, len(self.values), entries)

    def over(self, weights: HostArray) -> "KernelView":
        """The same trees, with their leaves counted over these weights and no bootstrap."""
        return replace(self, weights=weights, counts=None)

    def reproduces(self, labels: HostArray) -> bool:
        """Whether smoothing these labels gives the model's own leaves."""
        error = abs(self.smoother.product(labels - self.base) - self.values).max()
        # The libraries hold labels and residuals in float32.
        return bool(error <= 1e-4 * abs(self.values).max() + 2.0**-21 * abs(labels).max())

    def label_change(self, rows: HostArray) -> tuple[Expression, Expression]:
        """An unknown for each of `rows`, and the same as a vector over all rows."""
        unknown = Expression.unknown(int(rows.sum()))
        spread = unknown if rows.all() else unknown.map(Matrix(Matrix.selecting(rows).matrix.T))
        return unknown, spread

    def leaf_change(self) -> tuple[Expression, Expression]:
        """The unknown Δz, and the change of the leaves that it stands for."""
        delta_z = Expression.unknown(len(self.values))
        return delta_z, delta_z * self.leaf_scale

    def predicted(self, change: Expression) -> Expression:
        """The predictions once `change` is added to the leaves."""
        return change.map(self.members) + self.predictions

    def left_out(self, labels: Expression) -> tuple[Expression, HostArray]:
        """Each row's prediction from the labels of the others, and which rows have one."""
        own = self._draws.data.reshape(self.table.leaves.shape) * self.weights[:, None]
        others = self.masses[self.table.leaves] - own
        others[others <= 1e-9 * own] = 0  # Only rounding is left.
        steps, n_shared = self._steps(others) * (others > 0), (others > 0).sum(axis=1)
        leaves, starts, centred = self.table.leaves, self.table.offsets, labels - self.base
        if isinstance(self._rule, Averaging):
            steps *= self.n_trees / np.maximum(n_shared, 1)[:, None]
            return _from_others(centred, leaves, starts[-1], own, steps) + self.base, n_shared > 0
        rest = centred
        for tree, size in enumerate(np.diff(starts)):
            at = np.s_[:, tree : tree + 1]
            fitted = _from_others(rest, leaves[at] - starts[tree], size, own[at], steps[at])
            rest = (rest - fitted).named()
        return labels - rest, n_shared > 0

    @property
    def _rule(self) -> Averaging | Boosted:
        if self.rule is None:
            raise SpecError(f"This model has no Δy on these rows. {LABELS_ADVICE}")
        return self.rule

    @cached_property
    def _draws(self) -> Any:
        if self.counts is None:
            return self.members.matrix
        return indicators(self.table.leaves, len(self.values), self.counts.astype(np.float64))

    def _steps(self, masses: HostArray) -> HostArray:
        """What turns a weighted sum of labels into a leaf's value."""
        rate, l2 = 1 / self.n_trees, 0.0
        if isinstance(self._rule, Boosted):
            rate, l2 = self._rule.learning_rate, self._rule.l2
        return np.asarray(rate / np.where(masses > 0, masses + l2, np.inf))


def _from_others(
    labels: Expression, leaves: HostArray, n_leaves: int, own: HostArray, steps: HostArray
) -> Expression:
    sums = labels.map(Matrix(indicators(leaves, n_leaves, own).T))
    shared = sums.map(Matrix(indicators(leaves, n_leaves, steps)))
    own_share: HostArray = (own * steps).sum(axis=1)
    return shared + labels * -own_share
