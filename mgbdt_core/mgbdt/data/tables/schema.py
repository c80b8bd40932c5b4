"""What was learned about a table's columns, and reading later tables the same way."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from mgbdt.data.tables.calendar import DateFeature
from mgbdt.data.tables.categories import UNSEEN, Levels
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.frames import build_frame
from mgbdt.data.tables.inference import find_orders, learn_columns
from mgbdt.data.tables.magnitudes import UNSCALED, apply_scales, narrow, undo_scales
from mgbdt.data.tables.quantiles import check_quantiles, find_quantiles, sampled_rows
from mgbdt.data.tables.saved import Container, SavedColumn, SavedDateFeature, SavedSchema
from mgbdt.data.tables.sources import (
    ArrayTable,
    FrameTable,
    RecordTable,
    SparseTable,
    Table,
    lone_row,
    open_table,
    require_cells,
)
from mgbdt.data.tables.words import TextModel
from mgbdt.errors import DataError
from mgbdt.types import HostArray, State

_NAMES_SHOWN = 10
_BLOCK_CELLS = 2**21
_FEWEST_FRAME_ROWS = 8192
"""In a block. Opening a frame's column costs as much as reading about this many cells."""


@dataclass(frozen=True)
class ReadRows:
    """Rows that `Schema.read` gives back as they are, as no table can spell a digest."""

    matrix: HostArray


@dataclass(frozen=True)
class Schema:
    """What was learned about a training table. Make one with `infer` or `from_state`.

    Attributes
    ----------
    columns : tuple of Column
    names : tuple of str or None
        The column names, if the table had names and all were strings.
    labels : tuple of str or int
        The columns as the table labelled them.
    container : str
        What kind of table it was, which `restore` gives back.
    owner : str
        What error messages call the model.
    quantiles : ndarray of shape (quantiles, width)
        Of each column that `read` gives.
    dates : tuple of DateFeature
        What `OneHot` derives from the date columns.
    texts : tuple of TextModel
        The models of the text columns. `read` puts their scores after the table's own columns.
    ignored : tuple of int
        The columns that `OneHot` gives no inputs of their own.
    exposure : int or None
        The position of the column that multiplies the predictions. It is among the ignored.

    Examples
    --------
    >>> schema = Schema.infer([{"plan": "pro", "age": 41}, {"plan": "free", "age": None}])
    >>> schema.read({"plan": "Pro", "age": "30"}).tolist()
    [[1.0, 30.0]]
    """

    columns: tuple[Column, ...]
    names: tuple[str, ...] | None
    labels: tuple[str | int, ...]
    container: Container
    owner: str
    quantiles: HostArray = field(compare=False, repr=False)
    dates: tuple[DateFeature, ...] = ()
    texts: tuple[TextModel, ...] = field(default=(), compare=False, repr=False)
    ignored: tuple[int, ...] = ()
    exposure: int | None = None

    @classmethod
    def infer(
        cls,
        X: Any,
        categorical: Sequence[str | int] | None = None,
        owner: str = "the model",
        text: Sequence[str | int] | None = None,
        recode: Callable[["Schema"], "Schema"] = lambda schema: schema,
    ) -> "Schema":
        """Learn X's columns. `categorical` and `text` hold names or positions.

        `recode` is where a fit conceals rare categories, which changes their codes.
        """
        table = open_table(X).take(slice(None))
        require_cells(table.shape)
        schema = cls._describe(table, learn_columns(table, categorical, text), owner)
        schema = recode(schema.with_orders(find_orders(table)))
        sample = schema._read_block(table.take(sampled_rows(*table.shape)))
        return replace(schema, quantiles=find_quantiles(sample, schema.columns))

    def with_orders(self, orders: Mapping[int, Levels]) -> "Schema":
        """With the categories of each ordered type, given by the column's position."""
        columns = (
            replace(column, order=orders.get(at, ())) if column.levels else column
            for at, column in enumerate(self.columns)
        )
        return replace(self, columns=tuple(columns))

    @classmethod
    def _describe(cls, table: Table, columns: tuple[Column, ...], owner: str) -> "Schema":
        names, blank = tuple(column.name for column in columns), np.empty(0)
        if isinstance(table, ArrayTable):
            numeric = table.array.dtype.kind in "biuf"
            return cls(columns, None, names, "numbers" if numeric else "objects", owner, blank)
        labels = tuple(label if type(label) is int else str(label) for label in table.labels)
        named = all(isinstance(label, str) for label in table.labels)
        library = cast(
            Container,
            table.frame.implementation.value if isinstance(table, FrameTable) else "records",
        )
        return cls(columns, names if named else None, labels, library, owner, blank)

    @cached_property
    def sources(self) -> HostArray:
        """For each column that `read` gives, the position of the table's column behind it."""
        scored = [model.source for model in self.texts for _ in range(model.width)]
        return np.array([*range(len(self.columns)), *scored], np.intp)

    def read(self, X: Any) -> HostArray:
        """X as a new C-contiguous float32 matrix: numbers, category codes, and NaN for gaps."""
        if isinstance(X, ReadRows):
            return X.matrix
        table = self._to_read(X)
        blocks = self._blocks(table)
        block = next(blocks)
        if len(block) == table.shape[0]:
            return block
        matrix, done = np.empty((table.shape[0], block.shape[1]), np.float32), len(block)
        matrix[:done] = block
        for block in blocks:
            matrix[done : done + len(block)] = block
            done += len(block)
        return matrix

    def read_blocks(self, X: Any, marks_unseen: bool = False) -> Iterator[HostArray]:
        """The rows of `read`, a block at a time, in memory that doesn't grow with their number.

        With `marks_unseen`, a category that training didn't have is `UNSEEN`, and not a gap.
        """
        return self._blocks(self._to_read(X), marks_unseen)

    def _to_read(self, X: Any) -> Table | SparseTable:
        row = None if self.names is None else lone_row(X, list(self.names))
        return row or self.aligned(X)

    def _blocks(
        self, table: Table | SparseTable, marks_unseen: bool = False
    ) -> Iterator[HostArray]:
        if isinstance(table, FrameTable) and table.shape[0] == 1:
            table = table.as_record()
        fewest = _FEWEST_FRAME_ROWS if isinstance(table, FrameTable) else 1
        size, n_rows = max(_BLOCK_CELLS // len(self.columns), fewest), table.shape[0]
        if n_rows == 0:
            yield np.empty((0, len(self.sources)), np.float32)
        n_levels = self._n_levels
        for first in range(0, n_rows, size):
            block = self._read_block(part := table.take(slice(first, first + size)))
            for position in np.flatnonzero(n_levels).tolist() if marks_unseen else ():
                if not (block[:, position] < n_levels[position]).all():
                    column = self.columns[position]
                    codes = column.codes(part.cells(position, column.name))
                    block[codes == UNSEEN, position] = UNSEEN
            yield block

    def _read_block(self, table: Table) -> HostArray:
        numbers = table.numbers()
        singly: Sequence[int]
        if isinstance(table, RecordTable) and len(table.records) == 1:
            values = map(table.records[0].get, table.labels)
            matrix, singly = (
                np.array([list(map(Column.read_one, self.readers, values))], np.float32),
                (),
            )
        elif numbers is None:
            matrix, singly = np.empty(table.shape, dtype=np.float32), range(len(self.columns))
        else:
            matrix, singly = narrow(numbers), self._not_numbers
            scaled, scales = self._scales
            if len(scaled):
                matrix[:, scaled] = apply_scales(numbers[:, scaled], scales)
        for position in singly:
            column = self.readers[position]
            matrix[:, position] = column.read(table.cells(position, column.name))
        if not self.texts:
            return matrix
        texts = [table.cells(each.source, self.columns[each.source].name) for each in self.texts]
        return np.hstack([matrix, *map(TextModel.scores, self.texts, texts)])

    def cells(self, X: Any, positions: Sequence[int]) -> dict[int, Cells]:
        """Some of X's columns, before they are read."""
        if not positions:
            return {}
        table = self.aligned(X).take(slice(None))
        return {at: table.cells(at, self.columns[at].name) for at in positions}

    def refuse_unseen(self, X: Any) -> None:
        """Raise an error if X has values that a warm start could only learn from as gaps."""
        closed = [
            at
            for at, each in enumerate(self.columns)
            if each.is_categorical or each.kind == "empty"
        ]
        for position, cells in self.cells(X, closed).items():
            column, places = self.columns[position], cells.per_row(np.arange(len(cells.values)), -1)
            if len(
                new := places[
                    (places >= 0) & ~(column.read(cells) < (len(column.levels) or np.inf))
                ]
            ):
                raise DataError(
                    f"Column {column.name!r} has categories that the first fit didn't, such as "
                    f"{cells.values[new[:1]].tolist()[0]!r}, and a warm start can't learn them. "
                    "Set warm_start=False to train afresh."
                )

    def restore(self, matrix: HostArray) -> Any:
        """The reverse of `read`: a table like the training table, in its units."""
        matrix = np.asarray(matrix)
        if matrix.ndim != 2 or matrix.shape[1] not in (len(self.columns), len(self.sources)):
            raise DataError(f"Expected {len(self.columns)} columns, got shape {matrix.shape}.")
        matrix = matrix[:, : len(self.columns)]
        if self.container not in ("numbers", "objects", "records"):
            return build_frame(self.container, list(self.labels), self.columns, matrix)
        singly: Sequence[int]
        if self.container == "numbers":
            scales = np.array([column.scale for column in self.columns])
            restored, singly = undo_scales(matrix, scales) + scales[:, 0], self._not_numbers
        else:
            restored, singly = np.empty(matrix.shape, dtype=object), range(len(self.columns))
        for position in singly:
            restored[:, position] = self.columns[position].restore(matrix[:, position])
        if self.container == "records":
            return [dict(zip(self.labels, row, strict=True)) for row in restored.tolist()]
        return restored

    def state(self) -> State:
        saved = SavedSchema(
            owner=self.owner,
            container=self.container,
            named=self.names is not None,
            columns=list(map(SavedColumn.of, self.columns, self.labels)),
            dates=[SavedDateFeature(**vars(feature)) for feature in self.dates],
            ignored=list(self.ignored),
            exposure=self.exposure,
        )
        texts = {"texts": [model.state() for model in self.texts]} if self.texts else {}
        return saved.model_dump(exclude_defaults=True) | {"quantiles": self.quantiles} | texts

    @classmethod
    def from_state(cls, state: State) -> "Schema":
        """The reverse of `state`. Raises ValueError if no schema could have given it."""
        plain = {key: state[key] for key in state if key not in ("quantiles", "texts")}
        saved = SavedSchema.model_validate(plain)
        columns = tuple(column.column() for column in saved.columns)
        names = tuple(column.name for column in columns) if saved.named else None
        labels = tuple(column.label for column in saved.columns)
        dates = tuple(DateFeature(**dict(feature)) for feature in saved.dates)
        texts = tuple(map(TextModel.from_state, state.get("texts", ())))
        if not all(0 <= model.source < len(columns) for model in texts):
            raise ValueError("a text model has no column")
        width = len(columns) + sum(model.width for model in texts)
        quantiles = check_quantiles(state["quantiles"], columns, width)
        derived = dates, texts, tuple(saved.ignored), saved.exposure
        return cls(columns, names, labels, saved.container, saved.owner, quantiles, *derived)

    @cached_property
    def _n_levels(self) -> HostArray:
        return np.array([len(column.levels) for column in self.columns])

    @cached_property
    def readers(self) -> list[Column]:
        """The columns, of which those with free text take any value."""
        worded = {model.source for model in self.texts}
        return [
            replace(column, form="mixed") if at in worded else column
            for at, column in enumerate(self.columns)
        ]

    @cached_property
    def _not_numbers(self) -> list[int]:
        return [
            position
            for position, column in enumerate(self.columns)
            if column.is_categorical or column.kind not in ("number", "boolean", "empty")
        ]

    @cached_property
    def _scales(self) -> tuple[HostArray, HostArray]:
        scaled = [j for j, column in enumerate(self.columns) if column.scale != UNSCALED]
        return np.array(scaled), np.array([self.columns[j].scale for j in scaled])

    def aligned(self, X: Any) -> Table | SparseTable:
        """X with the training table's columns, in their order."""
        width = len(self.columns)
        plain_array = type(X) is np.ndarray and X.ndim == 2 and X.size
        table = ArrayTable(X) if plain_array else open_table(X)
        if table.shape == (0, 0):
            return ArrayTable(np.empty((0, width)))
        # Keys have no order to match by, even for a model that was fitted without names.
        has_keys = isinstance(table, RecordTable)
        by_name = has_keys or self.container not in ("numbers", "objects")
        if by_name and isinstance(table, FrameTable | RecordTable):
            given = {str(label): label for label in table.labels}
            missing = [column.name for column in self.columns if column.name not in given]
            if not missing:
                return table.select([given[column.name] for column in self.columns])
            if has_keys or not (_are_positions(table.labels) or _are_positions(self.labels)):
                listed = ", ".join(map(repr, missing[:_NAMES_SHOWN]))
                more = f" and {len(missing) - _NAMES_SHOWN} more" if missing[_NAMES_SHOWN:] else ""
                raise DataError(
                    f"X is missing columns that {self.owner} was fitted on: {listed}{more}."
                )
        if table.shape[1] != width:
            raise DataError(
                f"X has {table.shape[1]} features, but {self.owner} is expecting {width} "
                "features as input."
            )
        if self.names is not None:
            warnings.warn(
                f"X does not have valid feature names, but {self.owner} was fitted with feature "
                "names. Its columns are matched by position.",
                stacklevel=3,
            )
        return table


def _are_positions(labels: Sequence[Any]) -> bool:
    """Whether these are the labels that pandas gives to columns without names."""
    return list(labels) == list(range(len(labels)))
