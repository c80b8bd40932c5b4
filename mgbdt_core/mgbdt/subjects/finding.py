"""Find the rows of one subject, where the user named none, by what they do to held-out loss."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mgbdt.data.cell_means import sums_of_others
from mgbdt.data.copies import cluster_rows, most_varied
from mgbdt.data.linkage import mid_ranks, rank_spans
from mgbdt.data.lookups import is_serial
from mgbdt.data.subjects import number_subjects
from mgbdt.data.tables import Schema
from mgbdt.interfaces import Objective
from mgbdt.registry import default
from mgbdt.runtime import Key, Rows
from mgbdt.specs import LossSpec
from mgbdt.training.pilot import MOST_ROWS, cross_fit_pilots
from mgbdt.types import HostArray

NAMED_STAKE, UNNAMED_STAKE = 0.02, 0.15
"""Subjects get a second model if folds that ignore them would understate the loss by this share.
The bar is higher where no column names them, as they are then harder to learn and to recognise."""
FEWEST_SUBJECTS = 10
"""Fewer subjects than this can't show how a model does on a new one."""
_PRIOR_ROWS = (0.1, 1, 5)


@dataclass(frozen=True)
class Subjects:
    """Which rows belong together."""

    numbers: HostArray
    """Each row's subject, counted from 0."""
    column: int | None = None
    """The column whose value they share. Without one, a subject's rows are near-copies."""
    gain: float | None = None
    """The share of the loss on new subjects that their other rows would remove. It is None if
    that wasn't measured."""
    is_named: bool = False
    """Whether that column tells them apart exactly: it holds categories or serial numbers."""
    is_declared: bool = False
    is_ordered: bool = False
    """The column's value helps to predict even a new subject, as a year may and an ID doesn't."""

    @property
    def count(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def worth(self) -> float:
        """How much folds of single rows would understate the loss. Above 1, that matters.

        It assumes that new subjects go on arriving as they did in the training rows.
        """
        hidden = (self.gain or 0) * self.count / len(self.numbers)
        stake = NAMED_STAKE if self.is_named else UNNAMED_STAKE
        return hidden / (hidden + 1 - (self.gain or 0)) / stake


def find_subjects(
    matrix: HostArray,
    schema: Schema,
    y: HostArray,
    is_class: bool,
    key: Key,
    barred: Collection[int] = (),
) -> Subjects | None:
    """The subjects that matter most, if any do. No `barred` column names them.

    The candidates are the rows that share a value of one column, and clusters of near-copies.
    A linear model's residuals pick the best of each kind. A pilot booster then predicts each
    subject from the others, and the candidate's gain is how far its errors repeat within a subject.
    """
    signal = _signal(y, is_class, key.child("signal"))
    added = schema.compute(matrix)
    table = np.column_stack([matrix, *added]).astype(np.float32) if added else matrix
    varied = most_varied(table)
    unexplained = _linear_residuals(mid_ranks(rank_spans(table[:, varied])) - 0.5, signal)

    def pilot(subjects: Subjects, columns: HostArray) -> tuple[HostArray, HostArray]:
        return _pilot_residuals(table, columns, signal, subjects.numbers, key.child("pilot"))

    def confirm(candidates: Iterable[Subjects]) -> Subjects | None:
        rough = (replace(each, gain=_gain(each.numbers, unexplained)) for each in candidates)
        best = max(rough, key=lambda each: each.worth, default=None)
        if best is None or best.worth < 1:
            return None
        numbers, errors = pilot(best, varied)
        best = replace(best, gain=_gain(numbers, errors))
        if best.worth < 1:
            return None
        if best.column is None or not best.is_named or schema.columns[best.column].is_categorical:
            return best
        # The number says something if it helps to predict new subjects, alone or with the others.
        own, others = np.array([best.column]), varied[varied != best.column]
        pairs = [(pilot(best, own[:0])[1], pilot(best, own)[1]), (pilot(best, others)[1], errors)]
        gains = [np.bincount(numbers, np.sum(old**2 - new**2, axis=1)) for old, new in pairs]
        return replace(best, is_ordered=any(x.sum() > np.linalg.norm(x) for x in gains))

    clusters = (_apart_from_classes(x, y) if is_class else x for x in cluster_rows(matrix, key))
    named, alike = confirm(_by_column(matrix, schema, barred)), confirm(map(Subjects, clusters))
    # On about equal evidence a column wins, as it recognises a subject for sure.
    return alike if not named or (alike and 0.7 * (alike.gain or 0) > (named.gain or 0)) else named


def _by_column(matrix: HostArray, schema: Schema, barred: Collection[int]) -> Iterator[Subjects]:
    for at, column in enumerate(schema.columns):
        if at not in barred and at not in schema.ignored:
            values = np.unique(matrix[:, at])
            # A column whose values hardly ever repeat names no recurring subject.
            if FEWEST_SUBJECTS <= len(values) < (1 - NAMED_STAKE / 2) * len(matrix):
                is_named = column.is_categorical or is_serial(values[np.isfinite(values)])
                yield Subjects(number_subjects(matrix, schema, at), at, is_named=is_named)


def _apart_from_classes(clusters: HostArray, y: HostArray) -> HostArray:
    """Dissolve each cluster that holds most of a class, as it is that class and not a subject."""
    pairs = np.unique(clusters * (y.max() + 1) + y, return_inverse=True)[1]
    is_class = 2 * np.bincount(pairs)[pairs] > np.bincount(y)[y]
    return np.unique(np.where(is_class, -1 - np.arange(len(y)), clusters), return_inverse=True)[1]


def _signal(y: HostArray, is_class: bool, key: Key) -> HostArray:
    """The targets as a few centred columns. Numbers become ranks, so that no outlier decides."""
    if not is_class:
        signal = mid_ranks(rank_spans(y.reshape(len(y), -1)[:, :4]))
    elif y.max() < 2:
        signal = y[:, None]
    else:
        signal = key.generator().normal(size=(y.max() + 1, 4))[y]
    return np.asarray(signal - signal.mean(axis=0), np.float32)


def _linear_residuals(ranks: HostArray, signal: HostArray) -> HostArray:
    weights = np.linalg.lstsq(ranks.T @ ranks, ranks.T @ signal, rcond=1e-5)[0]
    return np.asarray(signal - ranks @ weights)


def _pilot_residuals(
    matrix: HostArray, columns: HostArray, signal: HostArray, subjects: HostArray, key: Key
) -> tuple[HostArray, HostArray]:
    """A sample of whole subjects, and their rows' errors under pilots that never saw them."""
    subjects = key.generator().permutation(subjects.max() + 1)[subjects]
    rows = np.argsort(subjects, kind="stable")[:MOST_ROWS]
    table, signal, subjects = matrix[np.ix_(rows, columns)], signal[rows], subjects[rows]
    loss = LossSpec.parse(default("loss of hidden layers")).build()

    def objective_of(train: HostArray) -> Objective:
        return Objective(loss, signal[train], Rows(len(train)))

    predict = cross_fit_pilots(
        table, subjects, objective_of, signal.shape[1], key, l2=1, min_leaf_weight=5
    )
    return subjects, signal - predict(table)


def _gain(subjects: HostArray, errors: HostArray) -> float:
    """The share of the squared error that is removed when each row's error is predicted by the
    shrunk mean of its subject's other rows, less two standard errors."""
    others, count = sums_of_others(subjects, errors, np.ones(len(errors)))
    before = np.sum(errors**2, axis=1)
    gains = (before - np.sum((errors - others / (count + n)) ** 2, axis=1) for n in _PRIOR_ROWS)
    sure = max(gain.sum() - 2 * np.linalg.norm(gain) for gain in gains)
    return max(float(sure / (before.sum() + 1e-30)), 0.0)
