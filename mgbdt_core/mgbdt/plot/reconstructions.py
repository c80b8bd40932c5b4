"""An autoencoder's rebuilt rows, against the originals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.tables import Column
from mgbdt.data.tables.magnitudes import LARGEST
from mgbdt.errors import DataError
from mgbdt.plot.canvas import GREY, Axes, dots, literal, sample_rows, several_axes
from mgbdt.types import HostArray

MAX_COLUMNS = 8
MAX_LEVELS = 12


def reconstructions(
    model: Any, X: Any, columns: Sequence[str | int] | None = None, *, axes: Any = None
) -> HostArray:
    """A panel for each of `columns`, given by name or position; by default, the first eight.

    Numbers that are rebuilt well lie on the diagonal. Categories show how often they come back.
    """
    check_is_fitted(model)
    schema, (X, _) = model.schema_, sample_rows(X)
    places: dict[str | int, int] = {at: at for at in range(len(schema.columns))}
    places |= {column.name: at for at, column in enumerate(schema.columns)}
    wanted = range(min(len(schema.columns), MAX_COLUMNS)) if columns is None else columns
    wanted = [wanted] if isinstance(wanted, str) else wanted
    if not len(wanted) or any(name not in places for name in wanted):
        raise DataError(f"columns must name some of the model's columns, not {columns!r}.")
    original, rebuilt = schema.read(X), schema.read(model.inverse_transform(model.transform(X)))
    panels = several_axes(axes, len(wanted), (3.4, 3))
    for ax, at in zip(panels, map(places.__getitem__, wanted), strict=True):
        column, known = schema.columns[at], np.abs(original[:, at]) < LARGEST
        draw = (
            _draw_categories if column.is_categorical or column.kind == "boolean" else _draw_numbers
        )
        draw(ax, column, original[known, at], rebuilt[known, at])
        ax.set_title(literal(column.name))
    return panels


def _draw_numbers(ax: Axes, column: Column, original: HostArray, rebuilt: HostArray) -> None:
    if column.kind in ("number", "date", "datetime"):
        original, rebuilt = column.restore(original), column.restore(rebuilt)
    ax.scatter(original, rebuilt, **dots(len(original)))
    if len(original):
        ends = [original.min(), original.max()]
        ax.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
    if column.kind in ("date", "datetime"):
        ax.tick_params("x", labelrotation=90)
    ax.set(xlabel="original", ylabel="rebuilt")


def _draw_categories(ax: Axes, column: Column, original: HostArray, rebuilt: HostArray) -> None:
    codes = np.unique(original)[:MAX_LEVELS][::-1]  # The lowest codes are the most frequent.
    shares = [np.mean(rebuilt[original == code] == code) for code in codes]
    ax.bar_label(ax.barh(range(len(codes)), shares), fmt="{:.0%}", padding=2, fontsize="small")
    ax.set_yticks(range(len(codes)), [literal(level) for level in column.restore(codes)])
    ax.set(xlabel="rebuilt rightly", xlim=(0, 1.2), xticks=[])
