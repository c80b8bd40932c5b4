"""What was learned about a table's columns, and reading later tables the same way."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np

from mgbdt.data.features import Features
from mgbdt.data.tables.categories import UNSEEN
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.frames import build_frame
from mgbdt.data.tables.histograms import check_histograms, count_bins
from mgbdt.data.tables.inference import learn_columns
from mgbdt.data.tables.magnitudes import UNSCALED, apply_scales, narrow
from mgbdt.data.tables.quantiles import SHARES, check_rows, find_quantiles, sampled_rows
from mgbdt.data.tables.relation import Relation
from mgbdt.data.tables.saved import dump_column, load_column
from mgbdt.data.tables.sources import Container, Table, open_rows, open_table, require_cells
from mgbdt.errors import DataError
from mgbdt.specs import TableLayerSpec
from mgbdt.types import HostArray, State

_NUMBERS = {"number", "boolean", "empty"}
_NAMES_SHOWN = 10
_BLOCK_CELLS = 2**21
_FEWEST_FRAME_ROWS = 8192
"""In a block. Opening a frame's column costs as much as reading about this many cells."""
_SAVED_TYPES: dict[str, Any] = {
    "owner": str,
    "container": str,
    "named": bool,
    "columns": list,
    "quantiles": np.ndarray,
    "layers": list,
    "ignored": list,
    "exposure": int | None,
    "histograms": np.ndarray | None,
    "time": int | None,
    "relations": list,
}


@dataclass(frozen=True)
class ReadRows:
    """Rows that have been read already, which `Schema.read` gives back as they are.

    They can't be turned back into a table, as a model keeps only digests of rare categories.
    """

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
    layers : tuple of TableLayer
        The fitted table layers that add features. `read` appends the features of those that read
        cells, and `OneHot` computes the others.
    ignored : tuple of int
        The columns that `OneHot` gives no inputs of their own.
    exposure : int or None
        The position of the column that multiplies the predictions. It is among the ignored.
    histograms : ndarray of shape (1 or 2, columns, bins), or None
        Of the training rows, and of those of the latest update. Older models have none.
    time : int or None
        The position of the column of dates or numbers along which new rows come later.
    relations : tuple of Relation
        How each related table is joined and read.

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
    quantiles: HostArray = field(default_factory=lambda: np.empty(0), compare=False, repr=False)
    layers: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    ignored: tuple[int, ...] = ()
    exposure: int | None = None
    histograms: HostArray | None = field(default=None, compare=False, repr=False)
    time: int | None = None
    relations: tuple[Relation, ...] = field(default=(), compare=False, repr=False)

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
        table = open_table(X).take()
        require_cells(table.shape)
        schema = recode(cls.of(table, learn_columns(table, categorical, text), owner))
        sample = schema._read_block(table.take(sampled_rows(*table.shape)))
        return schema.described(sample)

    def described(self, sample: HostArray) -> "Schema":
        """With the quantiles and histograms of a sample of the training rows."""
        quantiles = find_quantiles(sample, self.columns)
        counts = count_bins(sample, quantiles, self.columns)
        return replace(self, quantiles=quantiles, histograms=counts[None])

    @classmethod
    def of(cls, table: Table, columns: Sequence[Column], owner: str) -> "Schema":
        """The schema of a table that has these columns, without its quantiles."""
        names = tuple(column.name for column in columns)
        labels = tuple(each if type(each) is int else str(each) for each in table.labels or names)
        is_named = all(isinstance(label, str) for label in table.labels or [None])
        return cls(tuple(columns), names if is_named else None, labels, table.container, owner)

    @cached_property
    def cell_layers(self) -> list[Any]:
        """The `layers` that read cells."""
        return [layer for layer in self.layers if layer.supports("cells")]

    @cached_property
    def row_layers(self) -> list[Any]:
        """The `layers` that compute their features from what `read` gives."""
        return [layer for layer in self.layers if not layer.supports("cells")]

    @cached_property
    def cell_features(self) -> Features:
        """What `read` gives after the table's own columns."""
        return tuple(feature for layer in self.cell_layers for feature in layer.features)

    @cached_property
    def row_features(self) -> Features:
        """What `compute` gives."""
        return tuple(feature for layer in self.row_layers for feature in layer.features)

    @cached_property
    def sources(self) -> HostArray:
        """For each column that `read` gives, its source's position in `credited`."""
        added = [feature.sources[0] for feature in self.cell_features]
        return np.array([*range(len(self.columns)), *added], np.intp)

    @cached_property
    def credited(self) -> list[str]:
        """The names of all that a feature may come from: X's columns, then the related tables'."""
        related = (name for each in self.relations for name in each.credited)
        return [*(column.name for column in self.columns), *related]

    def joined(self, X: Any, tables: Mapping[str, Any]) -> Any:
        """X with its rows' histories in the related `tables`, as `read` then needs it."""
        if not self.relations or isinstance(X, ReadRows) or (isinstance(X, Table) and X.histories):
            return X
        if absent := [each.name for each in self.relations if each.name not in tables]:
            raise DataError(
                f"This model needs the related table {absent[0]!r}, and a saved file holds no "
                f"event. Pass related={{{absent[0]!r}: table}}."
            )
        own = self.aligned(open_rows(X, self.names))
        histories = [each.join(own, self.columns, tables[each.name]) for each in self.relations]
        return Table(own.data, own.container, own.labels, tuple(histories))

    def read(self, X: Any) -> HostArray:
        """X as a new C-contiguous float32 matrix of numbers, category codes, and NaN if missing."""
        if isinstance(X, ReadRows):
            return X.matrix
        table = self.aligned(open_rows(X, self.names))
        if 0 < (n_rows := table.shape[0]) <= _BLOCK_CELLS // len(self.columns):
            return self._read_block(table.take())
        matrix, done = np.empty((n_rows, len(self.sources)), np.float32), 0
        for part in self._parts(table):
            matrix[done : done + part.shape[0]] = self._read_block(part)
            done += part.shape[0]
        return matrix

    def read_blocks(self, X: Any, marks_unseen: bool = False) -> Iterator[HostArray]:
        """The rows of `read`, a block at a time, in memory that doesn't grow with their number.

        With `marks_unseen`, a category that training didn't have is `UNSEEN`, and not missing.
        """
        table = self.aligned(open_rows(X, self.names))
        if table.shape[0] == 0:
            yield np.empty((0, len(self.sources)), np.float32)
        for part in self._parts(table):
            block = self._read_block(part)
            for at, column in enumerate(self.columns if marks_unseen else ()):
                if column.levels and not (block[:, at] < len(column.levels)).all():
                    block[column.codes(part.cells(at)) == UNSEEN, at] = UNSEEN
            yield block

    def compute(self, matrix: HostArray) -> list[HostArray]:
        """The features of each of `row_layers`, for rows as `read` gives them."""
        return [layer.forward(matrix[:, : len(self.columns)]) for layer in self.row_layers]

    def _parts(self, table: Table) -> Iterator[Table]:
        size = max(_BLOCK_CELLS // len(self.columns), _FEWEST_FRAME_ROWS if table.is_frame else 1)
        return (table.take(slice(at, at + size)) for at in range(0, table.shape[0], size))

    def _read_block(self, table: Table) -> HostArray:
        singly: Sequence[int] = ()
        if (numbers := table.numbers()) is not None:
            matrix, singly = narrow(numbers), self._not_numbers
            scaled, scales = self._scales
            if len(scaled):
                matrix[:, scaled] = apply_scales(numbers[:, scaled], scales)
        elif not table.is_frame and table.shape[0] == 1 and table.data.dtype == object:
            values = map(Column.read_one, self.columns, table.data[0].tolist())
            matrix = np.array([list(values)], np.float32)
        else:
            matrix, singly = np.empty(table.shape, np.float32), range(len(self.columns))
        for at in singly:
            matrix[:, at] = self.columns[at].read(table.cells(at))
        table = self.joined(table, {})
        added = [layer.read(table) for layer in self.cell_layers]
        return np.hstack([matrix, *added], dtype=np.float32) if added else matrix

    def refuse_unseen(self, X: Any) -> None:
        """Raise an error if X has values that a warm start could only learn from as missing."""
        table = self.aligned(X)
        for at, column in enumerate(self.columns):
            if not (column.is_categorical or column.kind == "empty"):
                continue
            cells = table.cells(at)
            is_known = column.read(cells) < (len(column.levels) or np.inf)
            if len(new := cells.indices[(cells.indices >= 0) & ~is_known]):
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
        columns = list(map(Column.restore, self.columns, matrix.T))
        if self.container not in ("numbers", "objects", "records"):
            zones = [column.time_zone for column in self.columns]
            return build_frame(self.container, self.labels, columns, zones)
        kind = np.float64 if self.container == "numbers" else object
        restored = np.column_stack([values.astype(kind) for values in columns])
        if self.container == "records":
            return [dict(zip(self.labels, row, strict=True)) for row in restored.tolist()]
        return restored

    def state(self) -> State:
        return {
            "owner": self.owner,
            "container": self.container,
            "named": self.names is not None,
            "columns": list(map(dump_column, self.columns, self.labels)),
            "quantiles": self.quantiles,
            "layers": [{"spec": x.spec.to_dict(), "state": x.state()} for x in self.layers],
            "ignored": list(self.ignored),
            "exposure": self.exposure,
            "histograms": self.histograms,
            "time": self.time,
            "relations": [each.state() for each in self.relations],
        }

    @classmethod
    def from_state(cls, state: State) -> "Schema":
        """The reverse of `state`. Raises an error if no schema could have given it."""
        state = {"histograms": None, "time": None, "relations": []} | state
        for name in (*_SAVED_TYPES, *state):
            if not isinstance(state[name], _SAVED_TYPES.get(name, ())):
                raise ValueError(f"the schema's field {name!r} is unknown, or has the wrong type")
        columns, layers = tuple(map(load_column, state["columns"])), []
        for saved in state["layers"]:
            layers.append(TableLayerSpec.parse(saved["spec"], saved=True).build())
            layers[-1].restore(saved["state"])
        schema = cls(
            columns,
            tuple(column.name for column in columns) if state["named"] else None,
            tuple(column["label"] for column in state["columns"]),
            state["container"],
            state["owner"],
            state["quantiles"],
            tuple(layers),
            tuple(state["ignored"]),
            state["exposure"],
            histograms=state["histograms"],
            time=state["time"],
            relations=tuple(Relation.from_state(x, columns) for x in state["relations"]),
        )
        schema._check()
        return schema

    def _check(self) -> None:
        positions, kinds = set(range(len(self.columns))), {each.kind for each in self.columns}
        computed = {at for feature in self.row_features for at in feature.sources}
        related = range(len(self.columns), len(self.credited))
        read = (at for x in self.cell_features for at in x.sources if at not in related)
        used = [*self.ignored, *computed, *read]
        used += [at for at in (self.exposure, self.time) if at is not None]
        categories = [at for at, each in enumerate(self.columns) if each.is_categorical]
        is_array = self.container in ("numbers", "objects")
        faults = {
            "has no columns": not self.columns,
            "has two columns of one name": len({x.name for x in self.columns}) < len(positions),
            "is of an unknown kind of table": self.container not in get_args(Container),
            "names the columns of an array": is_array and self.names is not None,
            "has text or times among numbers": self.container == "numbers" and kinds - _NUMBERS,
            "uses an absent column": any(type(x) is not int or x not in positions for x in used),
            "misnumbers a related table": any(
                self.credited[x.source :][: len(x.credited)] != x.credited for x in self.relations
            ),
            "has a layer without features": not all(layer.features for layer in self.layers),
            "ignores a column that has features": computed.intersection(self.ignored),
            "has a time that is no feature": self.time in (*self.ignored, *categories),
            "reads the exposure as a feature": self.exposure not in (None, *self.ignored),
        }
        for fault, found in faults.items():
            if found:
                raise ValueError(f"the schema {fault}")
        for layer in self.layers:
            layer.check_relations(self.relations)
        check_rows(self.quantiles, (len(SHARES), len(self.sources)), self.columns, "quantiles")
        check_histograms(self.histograms, len(self.columns))

    @cached_property
    def _not_numbers(self) -> list[int]:
        pairs = enumerate(self.columns)
        return [at for at, each in pairs if each.is_categorical or each.kind not in _NUMBERS]

    @cached_property
    def _scales(self) -> tuple[HostArray, HostArray]:
        scaled = [j for j, column in enumerate(self.columns) if column.scale != UNSCALED]
        return np.array(scaled), np.array([self.columns[j].scale for j in scaled])

    def aligned(self, X: Any) -> Table:
        """X with the training table's columns, in their order."""
        table, width = open_table(X, self.names), len(self.columns)
        if self.names is not None and tuple(table.labels or ()) == self.names:
            return table
        if table.shape == (0, 0):
            return Table(np.empty((0, width)), "numbers")
        # Keys have no order to match by, even for a model that was fitted without names.
        has_keys = table.container == "records"
        if table.labels is not None and (has_keys or self.container not in ("numbers", "objects")):
            given = {str(label): at for at, label in enumerate(table.labels)}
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
