"""Axes to draw on, and what all the plots share."""

from typing import Any, TypeAlias

import numpy as np

from mgbdt.data.tables import count_rows, take_rows
from mgbdt.errors import DataError, SpecError, import_extra
from mgbdt.types import HostArray

Axes: TypeAlias = Any
MAX_POINTS = 2000
GREY = "0.6"


def one_axes(ax: Axes | None, size: tuple[float, float] = (6, 3.8)) -> Axes:
    return _new_grid(1, 1, size)[0] if ax is None else ax


def several_axes(axes: Any, count: int, size: tuple[float, float] = (3, 3.1)) -> HostArray:
    """A flat array of `count` axes. New ones stand in rows of up to four."""
    if axes is None:
        return _new_grid(count, min(count, 4), size)
    given = np.ravel(axes)
    if len(given) != count:
        raise SpecError(f"This plot needs {count} axes, not {len(given)}.")
    return given


def sample_rows(X: Any, y: Any = None) -> tuple[Any, HostArray | None]:
    """No more rows than a scatter plot can show, in an order in which no class hides another."""
    n_rows = count_rows(X)
    if y is not None and (y := np.asarray(y)).shape not in ((n_rows,), (n_rows, 1)):
        raise DataError(f"y must hold one value for each of {n_rows} rows, not shape {y.shape}.")
    rows = np.random.default_rng(0).permutation(n_rows)[:MAX_POINTS]
    return take_rows(X, rows), None if y is None else y.ravel()[rows]


def dots(n_points: int) -> dict[str, float]:
    """The more points there are, the smaller they are drawn."""
    return {"s": float(np.clip(8000 / max(n_points, 1), 6, 24)), "alpha": 0.75, "linewidths": 0}


def literal(text: object) -> str:
    """Matplotlib would read what stands between dollar signs as maths."""
    return str(text).replace("$", r"\$")


def printable(text: object) -> str:
    """With escapes for what can't be seen, or would turn the writing around."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def short(text: object, most: int) -> str:
    """A label of at most this many letters."""
    text = printable(text)
    return literal(text if len(text) <= most else f"{text[: most - 1]}…")


def _new_grid(count: int, n_across: int, size: tuple[float, float]) -> HostArray:
    pyplot = import_extra("matplotlib.pyplot", "A plot")
    n_down = -(-count // n_across)
    figure = pyplot.figure(figsize=(size[0] * n_across, size[1] * n_down), layout="constrained")
    axes = np.array([figure.add_subplot(n_down, n_across, at + 1) for at in range(count)])
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes
