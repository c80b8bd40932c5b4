"""Category codes as indicator columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgbdt.data.tables.schema import Schema
from mgbdt.errors import SpecError
from mgbdt.types import HostArray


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
    """Expands the categorical columns of `Schema.read`'s matrices, keeping the columns' order.

    The `max_levels` most frequent levels get an indicator each, and so do gaps if training had
    any. A column with more levels also keeps its code, which is its rank by frequency.
    """

    def __init__(self, schema: Schema, max_levels: int = 64) -> None:
        if max_levels < 0:
            raise SpecError(f"max_levels must be at least 0, not {max_levels}.")
        self.schema = schema
        self.max_levels = max_levels
        self._blocks: list[_Block] = []
        sources: list[int] = []
        for source, column in enumerate(schema.columns):
            outputs = 1
            if column.is_categorical:
                levels = len(column.levels)
                block = _Block(
                    source, len(sources), levels, min(levels, max_levels), column.has_gaps
                )
                self._blocks.append(block)
                outputs = block.stop - block.start + block.has_rank
            sources += [source] * outputs
        self.width = len(sources)
        self.sources = np.array(sources, dtype=np.intp)
        self.is_indicator = np.zeros(self.width, dtype=bool)
        for block in self._blocks:
            self.is_indicator[block.start : block.stop] = True
        self._copied = np.flatnonzero(~self.is_indicator)

    @cached_property
    def names(self) -> tuple[str, ...]:
        names = [self.schema.columns[source].name for source in self.sources]
        for block in self._blocks:
            column = self.schema.columns[block.source]
            suffixes = [
                " is rare" if level is None else f"={level}"
                for level in column.levels[: block.shown]
            ]
            suffixes += [" is missing"] * block.has_missing + [" rank"] * block.has_rank
            for position, suffix in enumerate(suffixes, block.start):
                names[position] += suffix
        return tuple(names)

    def encode(self, matrix: HostArray) -> HostArray:
        """The float32 matrix of `width` columns; `matrix` itself if none is categorical."""
        if not self._blocks:
            return matrix
        encoded = np.zeros((len(matrix), self.width), dtype=np.float32)
        encoded[:, self._copied] = matrix[:, self.sources[self._copied]]
        for block in self._blocks:
            codes = matrix[:, block.source]
            encoded[:, block.start : block.start + block.shown] = codes[:, None] == np.arange(
                block.shown, dtype=np.float32
            )
            if block.has_missing:
                encoded[:, block.stop - 1] = np.isnan(codes)
        return encoded

    def decode(self, encoded: HostArray) -> HostArray:
        """The reverse of `encode`. Among soft indicators, the largest wins."""
        if not self._blocks:
            return encoded
        matrix = np.empty((len(encoded), len(self.schema.columns)), dtype=np.float32)
        matrix[:, self.sources[self._copied]] = encoded[:, self._copied]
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
