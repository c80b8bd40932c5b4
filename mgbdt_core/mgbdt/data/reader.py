"""`Reader`: a user's table as the inputs of an imported forest."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import narwhals as nw
import numpy as np
from pydantic import BeforeValidator, ConfigDict, NonNegativeInt, TypeAdapter

from mgbdt.data.tables.frames import as_frame
from mgbdt.data.tables.sources import is_sparse, read_table
from mgbdt.errors import DataError
from mgbdt.forest.thresholds import narrow_values
from mgbdt.types import HostArray, State

Levels = Annotated[Sequence[Any], BeforeValidator(list)]


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads tables as one library's model does. Anything ambiguous is refused."""

    n_inputs: int
    names: tuple[str, ...] | None = None
    """A frame's columns are found by these names. Without them, they are taken in order."""
    underscores: bool = False
    """The library wrote each space in a name as an underscore."""
    levels: Mapping[int, Levels] = field(default_factory=dict)
    """The categories of some columns, in the order of their codes. Any other counts as missing."""
    unplaced_levels: Sequence[Levels] = ()
    """The categories of each category column of a frame, if the model doesn't say which."""
    takes_codes: bool = False
    """Only frames hold categories, and arrays hold their codes. If not, both hold values."""
    missing: float | None = None
    """A number that marks a missing value."""
    sparse_gaps: bool = False
    """What a sparse matrix leaves out is missing, not zero."""
    cuts: Mapping[int, HostArray] = field(default_factory=dict)
    """From `narrow_thresholds`."""
    rounds_integers: bool = False
    """An array of integers is rounded to float32 before it meets the cuts. A frame isn't."""
    places: Sequence[NonNegativeInt] | None = None
    """Where the inputs stand in a table without names, if the model has dropped other columns."""

    __pydantic_config__ = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    def read(self, X: Any) -> HostArray:
        """A new float32 matrix."""
        frame = as_frame(X)
        columns = (
            self._array_columns(read_table(X)) if frame is None else self._frame_columns(frame)
        )
        matrix = np.empty((len(columns[0]), self.n_inputs), np.float32)
        with np.errstate(over="ignore"):
            for at, values in enumerate(columns):
                if at in self.cuts:
                    values = narrow_values(values.astype(np.float64), self.cuts[at])
                matrix[:, at] = values
            if self.missing is not None:
                matrix[matrix == np.float32(self.missing)] = np.nan
        return matrix

    def categorical(self, X: Any) -> list[int]:
        """The inputs that hold categories. Some models know them only from a frame's types."""
        if self.unplaced_levels and (frame := as_frame(X)) is not None:
            return [at for at, column in enumerate(self._select(frame)) if _is_category(column)]
        return list(self.levels)

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> "Reader":
        reader = TypeAdapter(cls).validate_python(state)
        if not all(0 <= at < reader.n_inputs for at in (*reader.levels, *reader.cuts)):
            raise ValueError("the reader describes a column that doesn't exist")
        if any(len(x) != reader.n_inputs for x in (reader.names, reader.places) if x is not None):
            raise ValueError("the reader's names or places don't match its columns")
        lists = [*reader.levels.values(), *reader.unplaced_levels]
        if not all(isinstance(level, Hashable) for levels in lists for level in levels):
            raise ValueError("a category isn't a single value")
        for cuts in reader.cuts.values():
            if cuts.ndim != 1 or np.isnan(cuts).any() or (cuts[1:] <= cuts[:-1]).any():
                raise ValueError("the reader's cuts don't rise")
            narrow_values(cuts, cuts)  # Raises if float32 can't stand in for them.
        return reader

    def _array_columns(self, X: Any) -> list[HostArray]:
        if is_sparse(X):
            entries = X.tocoo(copy=True)
            entries.sum_duplicates()
            X = np.full(X.shape, np.nan if self.sparse_gaps else 0.0)
            X[entries.coords] = entries.data
        elif np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        levels = {} if self.takes_codes else self.levels
        array = np.asarray(X, dtype=object if levels else None)
        if self.rounds_integers and array.dtype.kind in "iu":
            array = array.astype(np.float32)
        places = self._places(array.shape)
        return [
            _codes(array[:, at].tolist(), levels[at])
            if at in levels
            else _numbers(array[:, at], at)
            for at in places
        ]

    def _frame_columns(self, frame: nw.DataFrame[Any]) -> list[HostArray]:
        columns = self._select(frame)
        declared = [at for at, column in enumerate(columns) if _is_category(column)]
        levels = self.levels
        if self.unplaced_levels:
            if len(declared) != len(self.unplaced_levels):
                raise DataError(
                    f"The model was fitted on {len(self.unplaced_levels)} columns of category "
                    f"type, but this frame has {len(declared)}. Give them their training types."
                )
            levels = dict(zip(declared, self.unplaced_levels, strict=True))
        return [self._frame_column(column, levels.get(at)) for at, column in enumerate(columns)]

    def _frame_column(self, column: nw.Series[Any], levels: Levels | None) -> HostArray:
        if levels is not None:
            if self.takes_codes and column.dtype.is_numeric():
                raise DataError(
                    f"Column {column.name!r} had the category type in training, and its numbers "
                    "could be categories or their codes. Give it that type."
                )
            return _codes(column.to_list(), levels)
        if self.takes_codes and _is_category(column):
            raise DataError(
                f"Column {column.name!r} holds categories, but the model has no usable record of "
                "their names. Pass the numbers or codes that it was fitted on."
            )
        present = ~column.is_null().to_numpy().astype(bool)
        values = np.full(len(column), np.nan)
        values[present] = _numbers(column.drop_nulls().to_numpy(), column.name)
        return values

    def _select(self, frame: nw.DataFrame[Any]) -> list[nw.Series[Any]]:
        columns = list(frame.iter_columns())
        if self.names is None:
            return [columns[at] for at in self._places(frame.shape)]
        space = "_" if self.underscores else " "
        named = {str(column.name).replace(" ", space): column for column in columns}
        if len(named) < len(columns):
            raise DataError("Columns match by name, and two of these names read the same.")
        # XGBoost joins the levels of a MultiIndex with spaces.
        nested: list[Any] = [column for column in columns if isinstance(column.name, tuple)]
        named |= {" ".join(map(str, column.name)): column for column in nested}
        if absent := [name for name in self.names if name not in named]:
            raise DataError(f"The model was fitted on columns that this frame lacks: {absent}.")
        return [named[name] for name in self.names]

    def _places(self, shape: tuple[int, ...]) -> Sequence[int]:
        places = self.places or range(self.n_inputs)
        width = max(places) + 1
        if len(shape) != 2 or shape[1] < width or (shape[1] > width and not self.places):
            raise DataError(f"This model takes rows of {width} columns, not shape {shape}.")
        return places


def _is_category(column: nw.Series[Any]) -> bool:
    return isinstance(column.dtype, nw.Categorical | nw.Enum)


def _codes(values: list[Any], levels: Levels) -> HostArray:
    code_of = {level: code for code, level in enumerate(levels)}
    return np.array([code_of.get(value, np.nan) for value in values], np.float64)


def _numbers(values: HostArray, name: object) -> HostArray:
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind in "Mmc":
        raise DataError(f"Column {name!r} must hold numbers, not {values.dtype}.")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"Column {name!r} must hold numbers: {error}.") from None
