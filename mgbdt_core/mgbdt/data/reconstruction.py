"""`Reconstruction`: a table as its own target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mgbdt.data.scaling import Profile, Scaling, profile_columns
from mgbdt.data.tables import OneHot
from mgbdt.data.tables.categories import UNSEEN
from mgbdt.types import HostArray, State

_INFINITE = np.finfo(np.float32).max


def finite_cells(matrix: HostArray) -> HostArray:
    """The rows with infinite cells as missing values."""
    return np.where(np.abs(matrix) < _INFINITE, matrix, np.nan)


@dataclass(frozen=True)
class Reconstruction:
    """The encoded table, scaled so that each original column has a variance of 1."""

    one_hot: OneHot
    scaling: Scaling

    @classmethod
    def learn(cls, matrix: HostArray, weights: HostArray | None, one_hot: OneHot) -> Self:
        return cls.from_profiles(profile_columns(one_hot.encode(matrix), weights), one_hot)

    @classmethod
    def from_profiles(cls, profiles: list[Profile], one_hot: OneHot) -> Self:
        scaling, sources = Scaling.of(profiles), one_hot.sources
        indicator = one_hot.is_indicator
        together = np.sqrt(np.bincount(sources, np.where(indicator, scaling.spread**2, 0)))
        # A column with many levels has a rank beside its indicators, and they share its variance.
        parts = np.bincount(sources, ~indicator) + (together > 0)
        spread = np.where(indicator, together[sources], scaling.spread) * np.sqrt(parts[sources])
        return cls(one_hot, Scaling(scaling.centre, spread))

    @property
    def width(self) -> int:
        return self.one_hot.width

    @cached_property
    def starts(self) -> HostArray:
        """Where each original column begins among the encoded ones."""
        return np.flatnonzero(np.diff(self.one_hot.sources, prepend=-1))

    @cached_property
    def is_categorical(self) -> HostArray:
        return np.array([column.is_categorical for column in self.one_hot.schema.columns])

    @property
    def unseen_errors(self) -> HostArray:
        """The error of a new category: two indicators are off by 1, its own and the rebuilt."""
        errors: HostArray = 2 / self.scaling.unit[self.starts] ** 2
        return errors

    def encode(self, target: HostArray) -> HostArray:
        return self.scaling.encode(self.one_hot.encode(target))

    def unmarked(self, cells: HostArray) -> HostArray:
        """Rows that were read with `marks_unseen`, with those categories as gaps."""
        return np.where(self.is_categorical & (cells == UNSEEN), np.nan, cells)

    def errors(self, cells: HostArray, rebuilt: HostArray) -> HostArray:
        """Each cell's squared error, for rows read with `marks_unseen`. A gap has none."""
        matrix = self.unmarked(cells)
        wrong = self.encode(matrix) - rebuilt * (self.scaling.spread > 0)
        errors = np.add.reduceat(np.square(wrong, dtype=np.float64), self.starts, axis=1)
        return np.where(np.isnan(cells), 0, np.where(np.isnan(matrix), self.unseen_errors, errors))

    def state(self) -> State:
        return self.scaling.state()

    @classmethod
    def from_state(cls, state: State, one_hot: OneHot) -> Self:
        scaling = Scaling.from_state(state)
        if len(scaling.centre) != one_hot.width:
            raise ValueError("the scaling doesn't match the columns")
        return cls(one_hot, scaling)
