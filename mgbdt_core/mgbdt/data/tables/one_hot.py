"""The inputs of a model: numbers, indicators of categories, and features of dates and text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgbdt.data.tables.calendar import date_values
from mgbdt.data.tables.categories import GAP
from mgbdt.data.tables.schema import Schema
from mgbdt.errors import SpecError
from mgbdt.types import HostArray

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class _Block:
    """One categorical column's outputs: level indicators, then "missing", then the rank."""

    source: int
    start: int
    levels: int
    shown: int
    has_missing: bool

    @property
    def has_rank(self) -> bool:
        return self.levels > self.shown

    @property
    def stop(self) -> int:
        """The end of the indicators, and the position of the rank."""
        return self.start + self.shown + self.has_missing


class OneHot:
    """Expands `Schema.read`'s matrices, keeping the original columns' order.

    The `max_levels` most frequent levels get an indicator each, and so do gaps if training had
    any. A column with more levels also keeps its code, which is its rank by frequency. A column's
    date features or text scores come last, and the schema's ignored columns get nothing else.
    An ordinal column is one number: its code.

    Attributes
    ----------
    width : int
        The number of inputs.
    sources : ndarray of int
        Each input's original column. That of a difference between dates is the later column.
    picks : ndarray of int
        The column of the matrix that each input is copied or computed from.
    is_indicator, is_derived : ndarray of bool
        Which inputs are indicators, and which are date features or text scores.
    is_code : ndarray of bool
        Which inputs are category codes.
    wanted : ndarray of float32
        The code for which each indicator is 1.
    is_plain : bool
        Whether the inputs are just the matrix's columns.
    date_places : list of int
        The input of each of the schema's `dates`.
    """

    def __init__(self, schema: Schema, max_levels: int = 64) -> None:
        if max_levels < 0:
            raise SpecError(f"max_levels must be at least 0, not {max_levels}.")
        self.schema, self.max_levels = schema, max_levels
        self._blocks: list[_Block] = []
        self.date_places = [0] * len(schema.dates)
        n_columns, picks = len(schema.columns), list[int]()
        scored = schema.sources[n_columns:].tolist()
        for source, column in enumerate(schema.columns):
            outputs = int(source not in schema.ignored)
            if column.is_categorical and outputs and not column.is_ordinal:
                levels = len(column.levels)
                block = _Block(source, len(picks), levels, min(levels, max_levels), column.has_gaps)
                self._blocks.append(block)
                outputs = block.stop - block.start + block.has_rank
            picks += [source] * outputs
            for number, feature in enumerate(schema.dates):
                if feature.source == source:
                    self.date_places[number] = len(picks)
                    picks.append(source)
            picks += [at for at, owner in enumerate(scored, n_columns) if owner == source]
        self.width, self.picks = len(picks), np.array(picks, dtype=np.intp)
        self.sources = schema.sources[self.picks]
        self.is_derived = self.picks >= n_columns
        self.is_derived[self.date_places] = True
        self.is_indicator, self.is_code = np.zeros((2, self.width), dtype=bool)
        self.wanted = np.zeros(self.width, np.float32)
        for block in self._blocks:
            self.is_indicator[block.start : block.stop] = True
            self.is_code[block.stop : block.stop + block.has_rank] = True
            self.wanted[block.start : block.stop] = [
                *range(block.shown),
                *[GAP] * block.has_missing,
            ]
        self.is_plain = not (self._blocks or self.is_derived.any() or schema.ignored)

    @cached_property
    def names(self) -> tuple[str, ...]:
        names = [self.schema.columns[source].name for source in self.sources]
        for block in self._blocks:
            column = self.schema.columns[block.source]
            suffixes = list(map(column.describe_level, range(block.shown)))
            suffixes += [" is missing"] * block.has_missing + [" rank"] * block.has_rank
            for position, suffix in enumerate(suffixes, block.start):
                names[position] += suffix
        for position, feature in zip(self.date_places, self.schema.dates, strict=True):
            names[position] += feature.suffix(self.schema.columns)
        for model in self.schema.texts:
            positions = np.flatnonzero(self.is_derived & (self.sources == model.source))
            for number, position in enumerate(positions.tolist()):
                names[position] += " score" if model.width == 1 else f" score {number}"
        return tuple(names)

    def encode(self, matrix: HostArray) -> HostArray:
        """The float32 matrix of `width` columns; `matrix` itself if there is nothing to expand."""
        if self.is_plain:
            return matrix
        encoded = matrix.take(self.picks, axis=1).astype(np.float32, copy=False)
        for first in range(0, len(encoded), _BLOCK_ROWS):
            rows = encoded[first : first + _BLOCK_ROWS]
            # fmax makes a NaN the code of a gap.
            np.copyto(rows, np.fmax(rows, GAP) == self.wanted, where=self.is_indicator)
        if dates := self.schema.dates:
            found = date_values(dates, self.schema.columns, lambda at: matrix[:, at].astype(float))
            encoded[:, self.date_places] = np.transpose(found)
        return encoded

    def decode(self, encoded: HostArray) -> HostArray:
        """The table's own columns, back from `encode`. Among soft indicators, the largest wins."""
        if self.is_plain:
            return encoded
        matrix = np.full((len(encoded), len(self.schema.columns)), np.nan, np.float32)
        is_copy = ~self.is_indicator & ~self.is_derived
        matrix[:, self.sources[is_copy]] = encoded[:, is_copy]
        for block in self._blocks:
            scores = encoded[:, block.start : block.stop]
            # Levels without an indicator share whatever the indicators leave over.
            rest = 1 - scores.sum(axis=1)
            if not block.has_rank:
                rest = np.where(scores.any(axis=1), -np.inf, 1)
            winner = np.column_stack([scores, rest]).argmax(axis=1)
            codes = np.where(winner < block.shown, winner, np.nan)
            if block.has_rank:
                ranks = np.rint(encoded[:, block.stop]).clip(block.shown, block.levels - 1)
                codes = np.where(winner == scores.shape[1], ranks, codes)
            matrix[:, block.source] = codes
        return matrix
