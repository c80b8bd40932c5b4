"""What the columns, and a regularizer, do to predictions."""

from typing import Any, Literal

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.plot.canvas import GREY, Axes, dots, literal, one_axes, short
from mgbdt.types import HostArray

N_NAMED = 5


def importances(model: Any, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Bars for the `top` largest of `importances_`."""
    return share_bars(model.importances_, top=top, ax=ax)


def share_bars(shares: dict[str, float], *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The same, for importances by name."""
    ax = _bars(list(shares), np.array(list(shares.values())), "{:.1%}", top, ax)
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set_xlabel("share of the variation in predictions")
    return ax


def drift(found: Any, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Bars for the `top` largest effects in what a model's `drift` has found."""
    ax = _bars(found.columns, np.array([move.effect for move in found.moves]), "{:.3g}", top, ax)
    ax.set_xlabel("mean change in the predictions" if found.moves else "no column has moved")
    return ax


def _bars(names: list[str], sizes: HostArray, form: str, top: int, ax: Axes | None) -> Axes:
    if top < 1:
        raise SpecError(f"top must be at least 1, not {top}.")
    shown = np.argsort(-sizes, kind="stable")[:top][::-1]
    ax = one_axes(ax, (6, 0.9 + 0.26 * len(shown)))
    bars = ax.barh(range(len(shown)), sizes[shown])
    ax.set_yticks(range(len(shown)), [short(names[at], 32) for at in shown])
    ax.bar_label(bars, fmt=form, padding=3, fontsize="small")
    ax.margins(x=0.16, y=0.02)
    return ax


def corrections(
    model: Any, of: Literal["labels", "leaves"] | None = None, *, ax: Axes | None = None
) -> Axes:
    """What `regularize` added to each label (Δy) or leaf (Δz); by default, labels if any moved."""
    solution = model.solution_
    of = of or ("labels" if solution.delta_y.any() else "leaves")
    if of not in ("labels", "leaves"):
        raise SpecError(f'of is "labels" or "leaves", not {of!r}.')
    if of == "labels" and not len(solution.delta_y):
        raise SpecError('A model file keeps no change to the labels. Pass of="leaves".')
    ax, changes = one_axes(ax), solution.delta_y if of == "labels" else solution.delta_z
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.scatter(np.arange(len(changes)), changes, rasterized=True, **dots(len(changes)))
    if of == "leaves":
        ax.set(xlabel="leaf, tree by tree", ylabel="change to the leaf, Δz")
        return ax
    ax.set(xlabel="training row", ylabel="change to the label, Δy")
    suspects = solution.findings.get("suspects", ())
    if len(suspects):
        ax.vlines(suspects, 0, changes[suspects], color="C3", linewidth=0.6, alpha=0.4)
        label = f"suspect labels ({len(suspects):,})"
        ax.scatter(suspects, changes[suspects], color="C3", s=16, label=label)
        for row in suspects[:N_NAMED]:
            place = {"xytext": (4, 0), "textcoords": "offset points", "va": "center"}
            ax.annotate(str(row), (row, changes[row]), fontsize="small", **place)
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    return ax


def report(found: Any, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """Each constraint of a correction's `Report`, before and after, as a distance from its limits.

    Parameters
    ----------
    found : Report
        From `RegularizedModel.report`, or its `report_`.
    top : int, default=25
        The most quantities to show: those that were furthest out.
    ax : matplotlib axes, optional
    """
    rows = found.constraints
    lower, upper, *values = np.array([row[2:] for row in rows]).reshape(-1, 4).T
    before, after = (each - each.clip(lower, upper) for each in values)
    shown = np.sort(np.argsort(-abs(before), kind="stable")[:top])[::-1]
    ax, places = one_axes(ax, (7, 1.6 + 0.28 * len(shown))), np.arange(len(shown))
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.hlines(places, before[shown], after[shown], color=GREY, zorder=1)
    ax.scatter(before[shown], places, color=GREY, label="before")
    ax.scatter(after[shown], places, color="C0", label="after")
    ax.set_yticks(places, [literal(f"{rows[at].constraint}: {rows[at].quantity}") for at in shown])
    ax.set(xlabel="distance past its limits", ylim=(-0.6, len(shown) - 0.4 if len(shown) else 1))
    if not np.isnan(found.loss_after):
        losses = f"{found.loss}: {found.loss_before:.4g} before, {found.loss_after:.4g} after"
        ax.set_title(losses, loc="left", fontsize="medium")
    ax.legend(frameon=False)
    return ax
