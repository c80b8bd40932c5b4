"""`Terms`: an additive model's tables, in the units of the user's columns and target."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mgbdt.data.grids import TIME_UNITS, Grid, Ranges
from mgbdt.data.tables import Column
from mgbdt.data.tables.cells import EXACT_INTEGERS
from mgbdt.ensemble.leaves import linear_parts
from mgbdt.errors import SpecError, import_extra
from mgbdt.estimators.leaf_view import readout
from mgbdt.storage import replacing

Name = str | tuple[str, str]
_PLACE = ["column", "kind", "lower", "upper", "category"]


class Terms(Mapping[Name, Any]):
    """The tables of an additive model: `terms["age"]`, or `terms["age", "region"]` for a pair.

    Each is a pandas frame with a row for each cell. Its `kind` is `"range"` for `lower` < x ≤
    `upper`, where an empty bound is no bound; `"category"`; `"other"`, for any category that the
    table doesn't list; or `"missing"`. A pair's second column has `kind_2`, `lower_2` and so on.
    `share` is the cell's share of the training weight, and the last column is its value.

    Attributes
    ----------
    unit : str
        The name of that last column. An `"effect"` or `"log_odds"` is added to `base`, and a
        `"multiplier"` multiplies it. Log odds are those of `classes_[1]`.
    base : float
        What a row starts from. With an exposure, the result is a rate.
    limits : tuple of float
        The least and the greatest prediction.
    """

    def __init__(self, estimator: Any) -> None:
        model, one_hot, schema = estimator.model_, estimator._one_hot, estimator.schema_
        parts, is_complete = linear_parts(model)
        if not (model.spec.is_additive and is_complete and len(parts) == 1):
            raise AttributeError(
                "terms_ is for a model that is just a sum of tables, as preset='additive' gives. "
                "It can't be a mean of several, or have a finisher that reads the table."
            )
        part = parts[0]
        (layer,) = part.member.networks[part.branch.name].layers
        link, gain, constant = readout(estimator)
        self.unit = {"log": "multiplier", "logit": "log_odds"}.get(link.name, "effect")
        self.limits = link.lower, link.upper
        self._gain, zeros = (part.gain @ gain).item(), np.zeros((1, one_hot.width), np.float32)
        start = model.forward(zeros) @ gain + constant - self._gain * part.booster.predict(zeros)
        self.base = (np.exp(start) if link.name == "log" else start).item()
        self._columns = [schema.columns[at] for at in one_hot.sources]
        self._label = None if link.classes is None else link.classes[1]
        self._exposure = None if schema.exposure is None else schema.columns[schema.exposure].name
        self._grids: dict[Name, Grid] = {}
        for grid in layer.grids():
            first, *second = (self._columns[axis.column].name for axis in grid.axes)
            self._grids[(first, second[0]) if second else first] = grid

    def __getitem__(self, name: Name) -> Any:
        is_swapped = isinstance(name, tuple) and name[::-1] in self._grids
        grid: Any = self._grids[name[::-1] if is_swapped else name]
        if is_swapped:
            grid = Grid(grid.axes[::-1], grid.values.T, grid.shares.T)
        table, *second = (self._cells(axis) for axis in grid.axes)
        if second:
            table = table.merge(second[0].add_suffix("_2"), how="cross")
        cells = tuple(table.pop(key).to_numpy() for key in ("cell", "cell_2") if key in table)
        shown = [table.pop(key) for key in ("has_share", "has_share_2") if key in table]
        table["share"] = grid.shares[cells] * np.all(shown, axis=0)
        values = grid.values[cells].astype(np.float64) * self._gain
        table[self.unit] = np.exp(values) if self.unit == "multiplier" else values
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._grids or (isinstance(name, tuple) and name[::-1] in self._grids)

    def __iter__(self) -> Iterator[Name]:
        return iter(self._grids)

    def __len__(self) -> int:
        return len(self._grids)

    def __repr__(self) -> str:
        return f"Terms(base={self.base:.6g}, unit={self.unit!r}, tables={list(self)})"

    def to_frame(self) -> Any:
        """All the tables, one under another, with the names of their `column` and `column_2`.

        Rows of other kinds come first: the `"base"`, with the class that log odds are of, and any
        `"exposure"` column, `"floor"` and `"ceiling"`.
        """
        rows: list[dict[str, Any]] = [
            {"kind": "base", "category": self._label, self.unit: self.base}
        ]
        rows += [{"kind": "exposure", "column": self._exposure}] * (self._exposure is not None)
        bounds = zip(("floor", "ceiling"), self.limits, strict=True)
        rows += [{"kind": kind, self.unit: bound} for kind, bound in bounds if np.isfinite(bound)]
        for name, table in self.items():
            names = dict(zip(("column", "column_2"), np.atleast_1d(name).tolist(), strict=False))
            rows += table.assign(**names).to_dict("records")
        order = [*_PLACE, *(f"{each}_2" for each in _PLACE), "share", self.unit]
        frame = self._pandas.DataFrame(rows, columns=order, dtype=object)
        return frame.astype({"share": np.float32, self.unit: np.float64})

    def to_csv(
        self, path: str | os.PathLike[str], text: Literal["guarded", "exact", "excel"] = "guarded"
    ) -> None:
        """Write `to_frame`. The file alone gives the model's predictions.

        Parameters
        ----------
        path : str or path
        text : {"guarded", "exact", "excel"}, default="guarded"
            "guarded" puts ' before text that a spreadsheet would run as a formula, and "exact"
            changes nothing. "excel" writes ="007", so that no text becomes a number or a date.
        """
        if text not in ("guarded", "exact", "excel"):
            raise SpecError(f"text is 'guarded', 'exact' or 'excel', not {text!r}.")
        table = self._to_arrow()
        from mgbdt.storage.csv_text import write_csv  # It needs pyarrow.

        with replacing(Path(path)) as draft, draft.open("wb") as file:
            write_csv(table, file, ",", text)

    @property
    def _pandas(self) -> Any:
        return import_extra("pandas", "A table of terms_")

    def _to_arrow(self) -> Any:
        """`to_frame`, with text for what isn't all floats."""
        arrow, columns = import_extra("pyarrow", "Writing a table"), {}
        for name, cells in self.to_frame().items():
            is_text = "category" in name or not all(isinstance(x, float) for x in cells.dropna())
            cells = cells.map(str, na_action="ignore") if is_text else cells
            columns[name] = arrow.array(cells, from_pandas=True)
        return arrow.table(columns)

    def _cells(self, axis: Ranges) -> Any:
        """A frame that describes each cell of one axis."""
        column, frame = self._columns[axis.column], self._pandas.DataFrame
        if not column.is_categorical:
            edges = self._bounds(column, axis)
            places = range(len(edges) + 2)
            bounds = {"lower": edges.set_axis(places[1:-1]), "upper": edges}
            kinds = ["range"] * (len(edges) + 1) + ["missing"]
            return frame({"kind": kinds, **bounds, "cell": axis.cells, "has_share": True}, places)
        # The table doesn't list the categories past its last edge, unless they are ordered.
        count = len(column.levels) if column.is_ordinal else int(axis.edges[-1] + 0.5)
        codes = np.arange(int(None in column.levels), count, dtype=np.float32)
        other = np.nan if column.is_ordinal else np.inf
        table = frame(
            {
                "kind": ["category"] * len(codes) + ["other", "missing"],
                "category": self._pandas.Series([*column.restore(codes), None, None], dtype=object),
                "cell": axis.find(np.append(codes, [other, np.nan])),
            }
        )
        # Where other categories and missing values are one cell, only one line shows its share.
        is_copy = table["cell"].duplicated("last" if column.has_gaps else "first")
        return table.assign(has_share=~is_copy)

    def _bounds(self, column: Column, axis: Ranges) -> Any:
        """The edges in the column's own units."""
        kinds: dict[str, Any] = {"date": "datetime", "boolean": "number"}
        column = replace(column, kind=kinds.get(column.kind, column.kind))
        # By way of text, float32's 0.1 becomes float64's.
        stored, offset = axis.edges.astype(str).astype(np.float64), column.scale.offset
        if column.holds_times:
            for unit in TIME_UNITS[::-1]:
                whole = np.rint((axis.edges.astype(np.float64) + offset) / unit) * unit - offset
                stored = np.where(whole.astype(np.float32) == axis.edges, whole, stored)
        elif abs(offset) >= EXACT_INTEGERS:  # As floats, these would run together.
            return self._pandas.Series(column.restore(np.floor(stored)), dtype=object)
        edges = self._pandas.Series(column.restore(stored))
        return edges.dt.tz_localize("UTC") if column.time_zone else edges
