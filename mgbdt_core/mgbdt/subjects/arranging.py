"""Decide which training rows stay together in the inner folds, and whether subjects recur."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mgbdt.data.copies import find_copies, share_copied
from mgbdt.data.examples import Examples
from mgbdt.data.features import Features
from mgbdt.data.hashing import number_rows
from mgbdt.data.lookups import Lookups
from mgbdt.data.subjects import names_subject, number_subjects
from mgbdt.data.tables import Schema
from mgbdt.data.targets import TargetReader
from mgbdt.data.times import number_periods
from mgbdt.runtime import Key
from mgbdt.subjects.finding import Subjects, find_subjects
from mgbdt.subjects.recognising import by_likeness, by_name
from mgbdt.types import HostArray

FEW_COPIES = 0.02
"""So few copied rows flatter a held-out loss by about as little."""
LEAST_SURENESS = 0.25
"""If strangers so often look like known subjects, a model for the latter would hardly be used."""


@dataclass(frozen=True)
class Arrangement:
    """Training rows, and what was learned of how they belong together."""

    examples: Examples
    """The rows of a tally are cut into pieces, which go their own ways."""
    places: HostArray
    """Where each row that the user gave is among them."""
    schema: Schema
    subjects: Subjects | None = None
    is_searched: bool = True
    """Whether subjects were looked for."""
    makes_folds: bool = True
    """False if the user's `cv` gives the splits, or no row is held out."""

    @classmethod
    def of(
        cls,
        examples: Examples,
        schema: Schema,
        task: TargetReader,
        key: Key,
        declared: int | None = None,
        barred: Collection[int] = (),
        searches: bool | str = True,
    ) -> "Arrangement":
        """`declared` is the subject's column, if the user named one. Otherwise, if it `searches`,
        held-out loss decides, among the columns that aren't `barred`."""
        if examples.groups is not None:
            return cls(examples, np.arange(len(examples.matrix)), schema)
        examples, pieces = examples.cut_if_tally(task)
        examples = replace(examples, found_groups=np.arange(len(examples.matrix)))
        places = np.cumsum(pieces) - pieces
        if declared is not None:
            numbers = number_subjects(examples.matrix, schema, declared)
            subjects = Subjects(numbers, declared, is_named=True, is_declared=True)
            has_two = len(np.unique(numbers[examples.is_counted])) > 1
            return cls(examples, places, schema, subjects if has_two else None)
        if searches == "if copied":
            searches = share_copied(examples.matrix, examples.numbered_target(task)) > FEW_COPIES
        if not searches:
            return cls(examples, places, schema, is_searched=False)
        rows = np.flatnonzero(examples.is_counted & (pieces.repeat(pieces) == 1))
        matrix = examples.matrix if len(rows) == len(examples.matrix) else examples.matrix[rows]
        found = None
        if task.supports("unsupervised"):  # There is no target, so no loss can speak for a column.
            found = Subjects(find_copies(matrix, key))
        elif len(rows):
            y, is_class = examples.numbered_target(task)[rows], task.supports("categorical")
            found = find_subjects(matrix, schema, y, is_class, key, barred)
        if found and schema.time is not None and not found.is_named:
            # Neighbours in time look like near-copies, and periods keep them together.
            found = None
        if found is not None:
            numbers = len(rows) + np.arange(len(examples.matrix))
            numbers[rows] = found.numbers
            found = replace(found, numbers=np.unique(numbers, return_inverse=True)[1])
        return cls(examples, places, schema, found)

    @property
    def is_named(self) -> bool:
        """Whether there are subjects, and a column names them exactly."""
        return self.subjects is not None and self.subjects.is_named

    @property
    def id_column(self) -> int | None:
        """The column that names the subjects, if its values say nothing else."""
        subjects = self.subjects
        return (
            subjects.column if subjects and subjects.is_named and not subjects.is_ordered else None
        )

    @property
    def sizes(self) -> HostArray:
        """How many rows that count each subject has."""
        assert self.subjects is not None
        return np.bincount(self.subjects.numbers[self.examples.is_counted])

    @property
    def keeps_subjects_whole(self) -> bool:
        """For a fit of one model. A column that was merely found is likely to keep its values."""
        return self.subjects is not None and (self.subjects.is_declared or not self.is_named)

    @cached_property
    def by_time(self) -> Examples | None:
        """The rows with each period as a group, if they have a time and the folds are ours."""
        rows = self.examples
        if self.schema.time is None or not self.makes_folds:
            return None
        periods = number_periods(rows.matrix[:, self.schema.time], rows.is_counted)
        return replace(rows, found_groups=periods, periods=periods)

    def for_one_model(self) -> Examples:
        """The rows with the groups that suit a model for every kind of row."""
        if self.by_time:
            return self.by_time
        if self.keeps_subjects_whole:
            return self.for_new_subjects()
        return self._grouped(self._copies(alone_too=True) if self.subjects else None)

    def for_new_subjects(self) -> Examples:
        """The rows with each subject as a group."""
        return self._grouped(self.subjects.numbers if self.subjects else None)

    def for_known_subjects(self) -> Examples:
        """The rows with their subjects taken apart."""
        if self.by_time:
            return self.by_time
        every = np.arange(len(self.examples.matrix))
        return self._grouped(self._copies(alone_too=False) if self.is_named else every)

    def recogniser(self, inputs: HostArray, features: Features, signs: Collection[int]) -> Lookups:
        """How sure it is that an encoded row's subject is in training. It has no trees if no
        subject recurs, or if they can't be told from strangers."""
        subjects, counted = self.subjects, self.examples.is_counted
        if subjects is None or self.sizes.max() < 2:
            return Lookups()
        if subjects.column is not None and self.is_named:
            column = self.schema.columns[subjects.column]
            named = names_subject(self.examples.matrix[:, subjects.column], column)
            return by_name(inputs[named & counted], features, subjects.column)
        # A recogniser that read a constrained column would break the constraint.
        free = sorted(set(range(len(features))) - set(np.flatnonzero(list(signs)).tolist()))
        lone = [at for at in free if features[at].sources == (subjects.column,)][:1]
        found, sureness = by_likeness(inputs[counted], subjects.numbers[counted], free, lone)
        return found if sureness >= LEAST_SURENESS else Lookups()

    def _grouped(self, groups: HostArray | None) -> Examples:
        return self.examples if groups is None else replace(self.examples, found_groups=groups)

    def _copies(self, alone_too: bool) -> HostArray:
        """Number exact copies alike, as oversampling would flatter any validation.

        Unless `alone_too`, those that are all the rows of their subject stay apart. So do
        the pieces of a tally.
        """
        assert self.subjects is not None
        matrix, numbers = self.examples.matrix, self.subjects.numbers
        copies = number_rows(np.column_stack([matrix, numbers]))
        is_all = np.bincount(copies)[copies] == np.bincount(numbers)[numbers]
        pieces = np.diff(self.places, append=len(matrix))
        is_apart = (is_all & (not alone_too)) | (pieces.repeat(pieces) > 1)
        return np.where(is_apart, len(matrix) + np.arange(len(matrix)), copies)
