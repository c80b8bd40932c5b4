"""Read and check what a user passes to `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgbdt.data.counts import count_pieces
from mgbdt.data.folds import Fold, make_folds, period_folds
from mgbdt.data.numbering import number_values
from mgbdt.data.tables import Schema
from mgbdt.data.tables.sources import read_table, require_cells
from mgbdt.data.targets import TargetReader, refuse_masked
from mgbdt.errors import DataError
from mgbdt.runtime import Key
from mgbdt.runtime.device import to_host
from mgbdt.types import HostArray

LabelWeights = dict[Any, float]
"""A label that it leaves out weighs 1."""
NO_WEIGHT = "Every sample weight is zero, so there is nothing to learn from."


@dataclass(frozen=True)
class Examples:
    matrix: HostArray
    """As `Schema.read` gives it."""
    target: HostArray
    weights: HostArray | None
    groups: HostArray | None
    counts: HostArray | None = None
    """The weights as the user gave them, if they are whole numbers."""
    found_groups: HostArray | None = None
    """Rows that were found to belong together, where the user gave no groups."""
    exposure: HostArray | None = None
    """If there is one, the targets are rates."""
    queries: HostArray | None = None
    """Each row's query, for a ranker."""
    periods: HostArray | None = None
    """Each row's period, counted from the earliest, if the folds should hold out whole periods."""

    @property
    def n_counted(self) -> int:
        return len(self.matrix) if self.weights is None else int(np.count_nonzero(self.weights))

    def n_targets(self, task: TargetReader) -> int:
        return len(np.unique(self.target)) if task.supports("categorical") else self.target[0].size

    def encoded(self, task: TargetReader) -> HostArray:
        """The targets as a loss takes them."""
        targets = task.encode(self.target)
        if self.queries is None:
            return targets
        return np.column_stack([targets, self.queries.astype(np.float32)])

    def weighed(self, by_label: LabelWeights) -> HostArray:
        """Each row's weight times its label's."""
        present, places = np.unique(self.target, return_inverse=True)
        weights = np.array([by_label.get(label, 1.0) for label in present.tolist()])[places]
        weights = weights if self.weights is None else weights * self.weights
        return check_weights(weights, len(weights))

    def take(self, rows: HostArray) -> "Examples":
        parts: list[Any] = [x if x is None else x[rows] for x in vars(self).values()]
        return Examples(*parts)

    def blanked(self, columns: Sequence[int]) -> "Examples":
        """With zeros in these columns, so that neither training nor the folds see them."""
        if not columns:
            return self
        matrix = self.matrix.copy()
        matrix[:, columns] = 0
        return replace(self, matrix=matrix)

    def cut_if_tally(self, task: TargetReader) -> tuple["Examples", HostArray]:
        """With the rows whose weights are counts cut into pieces; and how many each has become."""
        if self.counts is None or self.weights is None:
            return self, np.ones(len(self.matrix), np.intp)
        pieces = count_pieces(self.matrix, self.numbered_target(task), self.counts)
        if pieces.max() == 1:
            return self, pieces
        rows = np.arange(len(pieces)).repeat(pieces)
        return replace(self, weights=self.weights / pieces).take(rows), pieces

    def folds(self, cv: Any, task: TargetReader, key: Key) -> list[Fold]:
        y, is_class = self.numbered_target(task), task.supports("categorical")
        if self.periods is not None:
            return period_folds(self.periods, y if is_class else None, self.is_counted, cv)
        return make_folds(
            cv, self.matrix, y, is_class, self.groups, self.is_counted, key, self.found_groups
        )

    @property
    def any_groups(self) -> HostArray | None:
        """The user's groups, or else those that were found."""
        return self.found_groups if self.groups is None else self.groups

    @property
    def is_counted(self) -> HostArray:
        return np.ones(len(self.matrix), np.bool_) if self.weights is None else self.weights > 0

    def numbered_target(self, task: TargetReader) -> HostArray:
        """Class numbers, or the targets; an autoencoder has none."""
        if task.supports("categorical"):
            return number_values(self.target)[1]
        return np.zeros(len(self.matrix)) if task.supports("unsupervised") else self.target


def read_examples(
    schema: Schema,
    task: TargetReader,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> Examples:
    matrix = schema.read(read_table(X))
    require_cells(matrix.shape)
    if y is None and not task.supports("unsupervised"):
        raise DataError(f"{schema.owner} requires y to be passed, but the target y is None.")
    target = task.read(matrix if task.supports("unsupervised") else read_table(y))
    if len(target) != len(matrix):
        raise DataError(
            f"Found inconsistent numbers of samples: X has {len(matrix)} and y has {len(target)}."
        )
    weights = read_weights(sample_weight, len(matrix))
    given = None if weights is None else check_weights(sample_weight, len(matrix))
    counts = None if given is None or (given % 1).any() else given
    return Examples(matrix, target, weights, read_groups(groups, len(matrix)), counts)


def read_groups(groups: Any, n_rows: int) -> HostArray | None:
    if groups is None:
        return None
    refuse_masked(groups, "groups")
    labels = to_host(groups)
    if labels.shape != (n_rows,):
        raise DataError(f"groups has shape {labels.shape}, but X has {n_rows} rows.")
    labels = labels.astype(str) if labels.dtype == object else labels
    return np.unique(labels, return_inverse=True)[1]


def read_weights(sample_weight: Any, n_rows: int) -> HostArray | None:
    if sample_weight is None:
        return None
    weights = check_weights(sample_weight, n_rows)
    if not weights.any():
        raise DataError(NO_WEIGHT)
    scaled: HostArray = weights / weights.max()
    return scaled


def check_weights(sample_weight: Any, n_rows: int) -> HostArray:
    refuse_masked(sample_weight, "sample_weight")
    weights = to_host(sample_weight).astype(np.float64)
    if weights.shape != (n_rows,):
        raise DataError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError("sample_weight must be finite and not negative.")
    return weights


def eval_parts(eval_set: Any, task: TargetReader) -> tuple[Any, ...]:
    """`(X, y[, sample_weight])`, which may stand alone in a list as other libraries have it."""
    if isinstance(eval_set, list) and len(eval_set) == 1 and isinstance(eval_set[0], tuple):
        eval_set = eval_set[0]
    if task.supports("unsupervised") and not isinstance(eval_set, tuple):
        return (eval_set,)
    is_one_set = isinstance(eval_set, tuple | list) and len(eval_set) in (2, 3)
    if not is_one_set or isinstance(eval_set[0], tuple):
        raise DataError("eval_set must be one (X, y) or (X, y, sample_weight) tuple.")
    return tuple(eval_set)
