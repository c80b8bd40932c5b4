"""The shapes of an additive model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.plot.canvas import GREY, Axes, literal, several_axes
from mgbdt.types import HostArray

MOST_BARS, MOST_TICKS = 20, 8


def terms(
    model: Any, names: Sequence[Any] | None = None, *, top: int = 8, axes: Any = None
) -> HostArray:
    """The tables of `terms_`: steps for a number, bars for categories, and a heat map for a pair.

    Parameters
    ----------
    model : estimator
        Fitted with `preset="additive"`.
    names : list of str or pairs of str, optional
        The terms to draw. By default, the `top` that vary most over the training rows.
    top : int, default=8
    axes : array of matplotlib axes, optional
        One for each term.
    """
    found = model.terms_
    is_log, label = found.unit == "multiplier", found.unit.replace("_", " ")
    tables = {x: found[x] for x in ([names] if isinstance(names, str) else names or found)}
    if top < 1:
        raise SpecError(f"top must be at least 1, not {top}.")

    def scores(table: Any) -> Any:
        return np.log(table[found.unit]) if is_log else table[found.unit]

    if not names:
        sizes = {name: table["share"] @ scores(table) ** 2 for name, table in tables.items()}
        tables = {name: tables[name] for name in sorted(sizes, key=lambda x: -sizes[x])[:top]}
    grid = several_axes(axes, len(tables), (4, 3.1))
    for ax, (name, table) in zip(grid, tables.items(), strict=True):
        if isinstance(name, tuple):
            _heat_map(ax, table.assign(score=scores(table)), name, label)
        else:
            (_bars if "category" in table else _steps)(ax, table, float(is_log), label)
            ax.set_title(literal(name), loc="left", fontsize="medium")
    return grid


def _steps(ax: Axes, table: Any, neutral: float, label: str) -> None:
    values, edges = table.iloc[:, -1].to_numpy(), table["upper"].dropna()
    ax.axhline(neutral, color=GREY, linewidth=0.8, zorder=0)
    if len(edges) >= MOST_TICKS and edges.dtype.kind in "fM":
        ax.step([*edges, edges.iloc[-1]], values[:-1], color="C0")
        # The outer ranges have no end, and a model doesn't know how far its data went.
        ax.plot([edges.iloc[0]], values[0], "C0<", [edges.iloc[-1]], values[-2], "C0>")
        ax.tick_params("x", labelrotation=30 * (edges.dtype.kind == "M"))
    else:
        ax.stairs(values[:-1], np.arange(len(values)) - 0.5, baseline=None, linewidth=1.5)
        _ticks(ax.xaxis, _labels(table[:-1]))
        ax.tick_params("x", labelrotation=30)
    if table["share"].iloc[-1]:
        ax.axhline(values[-1], color="C1", linestyle=":", label="missing")
        ax.legend(frameon=False)
    ax.set_ylabel(label)


def _bars(ax: Axes, table: Any, neutral: float, label: str) -> None:
    table = table[table["share"] > 0].nlargest(MOST_BARS, "share").sort_index(ascending=False)
    lengths = table.iloc[:, -1] - neutral
    ax.use_sticky_edges = False
    ax.barh(range(len(table)), lengths, left=neutral, tick_label=_labels(table))
    ax.axvline(neutral, color=GREY, linewidth=0.8)
    ax.set_xlabel(label)


def _heat_map(ax: Axes, table: Any, names: tuple[str, ...], label: str) -> None:
    """Each range is one cell wide. Those that no training row has are left out."""
    width = int((table["kind"] == "missing").sum())
    scores, shares = (table[key].to_numpy().reshape(-1, width) for key in ("score", "share"))
    across, up, reach = shares.any(axis=1), shares.any(axis=0), abs(scores).max()
    style = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "origin": "lower", "aspect": "auto"}
    bar = ax.figure.colorbar(ax.imshow(scores[across][:, up].T, **style), label=label)
    if label == "multiplier":
        bar.ax.yaxis.set_major_formatter(lambda score, _: f"{np.exp(score):.2f}")
    _ticks(ax.xaxis, _labels(table[::width][across]))
    _ticks(ax.yaxis, _labels(table[:width][up], "_2"))
    ax.tick_params("x", labelrotation=60)
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))


def _labels(table: Any, suffix: str = "") -> list[str]:
    labels = []
    for row in table.to_dict("records"):
        kind, lower, upper = (row.get(key + suffix) for key in ("kind", "lower", "upper"))
        if kind == "range":
            is_last = upper is None or upper != upper
            kind = ("any" if len(table) == 1 else f"> {lower}") if is_last else f"≤ {upper}"
            kind = kind.removesuffix("+00:00").removesuffix(" 00:00:00")
        elif kind != "category":  # A category may itself be called "other" or "missing".
            kind = f"({kind})"
        labels.append(literal(row["category" + suffix] if kind == "category" else kind)[:30])
    return labels


def _ticks(axis: Any, labels: list[str]) -> None:
    places = range(0, len(labels), -(-len(labels) // MOST_TICKS))
    axis.set_ticks(places, [labels[at] for at in places], fontsize="small")
