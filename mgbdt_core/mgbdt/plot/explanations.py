"""One row's explanation, as a waterfall."""

from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.plot.canvas import GREY, Axes, literal, one_axes

_LONGEST_TEXT = 24


def explanation(
    explained: Any, row: int = 0, *, output: Any = None, top: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw how one row's columns move its output away from the base value.

    Parameters
    ----------
    explained : Explanation
        What a model's `explain` gave.
    row : int
        The row's position there.
    output : str or int, optional
        The name or position of a class or a target, if there are several. By default, the largest.
    top : int
        How many columns get a bar of their own. The others share one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if np.ndim(explained.values) < 2 or not 0 <= row < len(explained.values):
        last = len(explained.values) - 1
        raise SpecError(f"Pass all that explain gave, and one of its rows 0 to {last}, not {row}.")
    if top < 1:
        raise SpecError(f"top must be at least 1, not {top}.")
    values, base, title = explained.values[row], explained.base_values[row], "output"
    if values.ndim == 2:
        at = _position(output, list(explained.output_names), base + values.sum(axis=0))
        values, base, title = values[:, at], base[at], f"output {explained.output_names[at]}"
    order = np.argsort(-np.abs(values), kind="stable")
    shown, rest = order[:top][::-1], order[top:]
    steps = values[shown]
    labels = [f"{explained.feature_names[at]} = {_shown(explained.data[row, at])}" for at in shown]
    if len(rest):
        steps = np.append(values[rest].sum(), steps)
        labels.insert(0, f"{len(rest):,} other column" + "s" * (len(rest) > 1))

    ax, ends = one_axes(ax, (6.5, 1.1 + 0.3 * len(steps))), base + np.cumsum(steps)
    colours, names = np.where(steps > 0, "C3", "C0").tolist(), list(map(literal, labels))
    bars = ax.barh(range(len(steps)), steps, 0.7, ends - steps, color=colours, tick_label=names)
    ax.bar_label(
        bars, [f"{step:+,.{_decimals(steps)}f}" for step in steps], padding=3, size="small"
    )
    ax.axvline(base, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    ax.axvline(ends[-1], color=GREY, linewidth=0.8, zorder=0)
    ax.use_sticky_edges = False
    ax.margins(x=0.18, y=0.02)
    ax.set_xlabel(literal(f"{title}: from a base value of {base:,.6g} to {ends[-1]:,.6g}"))
    return ax


def _position(output: Any, names: list[str], totals: Any) -> int:
    if output is None:
        return int(np.argmax(totals))
    if str(output) in names:
        return names.index(str(output))
    if isinstance(output, int) and 0 <= output < len(names):
        return output
    raise SpecError(f"output must be one of {names}, or its position, not {output!r}.")


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return "missing" if np.isnan(cell) else f"{cell:.6g}"
    text = " ".join(str(cell).split())
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def _decimals(steps: Any) -> int:
    """Enough for three digits of the largest."""
    return int(np.clip(2 - np.floor(np.log10(np.abs(steps).max() or 1)), 0, 12))
