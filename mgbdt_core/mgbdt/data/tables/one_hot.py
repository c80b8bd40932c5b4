"""The inputs of a model: numbers, indicators of categories, and the features of table layers."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from mgbdt.data.features import Feature
from mgbdt.data.tables.categories import GAP
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.schema import Schema
from mgbdt.errors import SpecError
from mgbdt.types import HostArray

_BLOCK_ROWS = 4096


class _Input(NamedTuple):
    feature: Feature
    pick: int
    wanted: int = 0


class OneHot:
    """Expands `Schema.read`'s matrices, keeping the original columns' order.

    The `max_levels` most frequent levels get an indicator each, and so do missing values if
    training had any. A column with more levels also keeps its code, which is its rank by frequency.
    The features that table layers derive from a column follow it, and the schema's ignored columns
    get nothing else. An ordinal column is one number: its code.

    Attributes
    ----------
    features : tuple of Feature
        What each input stands for. `names` and `width` are their names and their number.
    sources : ndarray of int
        Each input's original column, or the first of them.
    picks : ndarray of int
        The column that each input comes from, among those of `Schema.read` and `Schema.compute`.
    is_indicator, is_code, is_derived : ndarray of bool
        Which inputs are indicators, category codes, and features of table layers.
    wanted : ndarray of float32
        The code for which each indicator is 1.
    is_plain : bool
        Whether the inputs are just the matrix's columns.
    coded : list of int
        The categorical columns of an updated model. `encode` gives their codes after the `width`
        inputs, in which a category that an update has added counts as unseen.
    n_fitted, unseen_codes : ndarray of float32
        For each column of the matrix: the first code that an update added, and what replaces those.
    """

    def __init__(self, schema: Schema, max_levels: int = 64) -> None:
        if max_levels < 0:
            raise SpecError(f"max_levels must be at least 0, not {max_levels}.")
        self.schema, self.max_levels = schema, max_levels
        n_columns, derived, inputs = len(schema.columns), defaultdict(list), list[_Input]()
        for pick, feature in enumerate(schema.cell_features + schema.row_features, n_columns):
            derived[feature.sources[0]].append(_Input(feature, pick))
        for at, column in enumerate(schema.columns):
            inputs += [] if at in schema.ignored else self._inputs(at, column.as_fitted())
            inputs += derived.pop(at, [])
        inputs += [each for related in derived.values() for each in related]
        self.features, self.width = tuple(each.feature for each in inputs), len(inputs)
        self.names = tuple(each.name for each in self.features)
        self.sources = np.array([each.sources[0] for each in self.features], np.intp)
        self.picks = np.array([each.pick for each in inputs], np.intp)
        self.wanted = np.array([each.wanted for each in inputs], np.float32)
        self.is_derived = self.picks >= n_columns
        kinds = np.array([each.kind for each in self.features], str)
        self.is_indicator = (kinds == "indicator") & ~self.is_derived
        self.is_code = (kinds == "code") & ~self.is_derived
        self._categories = [
            at
            for at, column in enumerate(schema.columns)
            if column.is_categorical and not column.is_ordinal and at not in schema.ignored
        ]
        self.is_plain = not (self._categories or schema.layers or schema.ignored)
        self.coded = [at for at in self._categories if schema.columns[at].earlier_levels]
        self.n_fitted, self.unseen_codes = np.full((2, len(schema.sources)), np.nan, np.float32)
        for at in self.coded:
            fitted = schema.columns[at].as_fitted()
            self.n_fitted[at], self.unseen_codes[at] = len(fitted.levels), fitted.unseen_code

    def _inputs(self, at: int, column: Column) -> list[_Input]:
        name, n_levels = column.name, len(column.levels)
        if not column.is_categorical or column.is_ordinal:
            return [_Input(Feature(name, (at,), column=column), at)]
        codes = [*range(min(n_levels, self.max_levels)), *[GAP] * column.has_gaps]
        indicator = partial(Feature, sources=(at,), kind="indicator", category=name, column=column)
        indicators = [_Input(indicator(name + column.describe_level(x)), at, x) for x in codes]
        rank = _Input(Feature(f"{name} rank", (at,), "code", name, column), at)
        return [*indicators, rank] if n_levels > self.max_levels else indicators

    def encode(self, matrix: HostArray) -> HostArray:
        """The float32 matrix of inputs and codes; `matrix` itself if there is nothing to expand."""
        if self.is_plain:
            return matrix
        if not self.coded:
            return self._expand(matrix)
        known = np.where(matrix >= self.n_fitted, self.unseen_codes, matrix)
        return np.hstack([self._expand(known), matrix[:, self.coded]], dtype=np.float32)

    def _expand(self, matrix: HostArray) -> HostArray:
        if computed := self.schema.compute(matrix):
            matrix = np.concatenate([matrix, *computed], axis=1, dtype=np.float32)
        encoded = matrix.take(self.picks, axis=1).astype(np.float32, copy=False)
        for first in range(0, len(encoded), _BLOCK_ROWS):
            rows = encoded[first : first + _BLOCK_ROWS]
            # fmax gives a NaN the code of a missing value.
            np.copyto(rows, np.fmax(rows, GAP) == self.wanted, where=self.is_indicator)
        return encoded

    def decode(self, encoded: HostArray) -> HostArray:
        """The table's own columns, back from `encode`. Among soft indicators, the largest wins."""
        if self.is_plain:
            return encoded
        matrix = np.full((len(encoded), len(self.schema.columns)), np.nan, np.float32)
        is_copy = ~self.is_indicator & ~self.is_derived
        matrix[:, self.sources[is_copy]] = encoded[:, is_copy]
        for at in self._categories:
            n_levels, is_own = len(self.schema.columns[at].levels), self.picks == at
            scores = encoded[:, is_own & self.is_indicator]
            # Levels without an indicator share whatever the indicators leave over.
            rest, has_rank = 1 - scores.sum(axis=1), n_levels > self.max_levels
            if not has_rank:
                rest = np.where(scores.any(axis=1), -np.inf, 1)
            winner = np.column_stack([scores, rest]).argmax(axis=1)
            codes = np.where(winner < min(n_levels, self.max_levels), winner, np.nan)
            if has_rank:
                ranks = np.rint(matrix[:, at]).clip(self.max_levels, n_levels - 1)
                codes = np.where(winner == scores.shape[1], ranks, codes)
            matrix[:, at] = codes
        return matrix
