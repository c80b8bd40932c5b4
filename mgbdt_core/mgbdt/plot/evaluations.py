"""The charts of a report. Each draws groups of rows from `summary(X, y).evaluation.outputs`."""

from typing import Any

import numpy as np

from mgbdt.plot.canvas import GREY, Axes, one_axes, short

_ACTUAL = {"color": "C1", "marker": "o", "markersize": 4, "zorder": 3}


def calibration_curve(groups: Any, *, percent: bool = False, ax: Axes | None = None) -> Axes:
    """Actual against expected for an output's `ranked` groups, with 95% ranges."""
    ax, expected = one_axes(ax), groups.expected
    ax.plot(expected, expected, color="C0", linewidth=1, label="a perfect model, and its 95% range")
    ax.vlines(expected, *_range(groups, percent), color="C0", alpha=0.3, linewidth=4)
    ax.plot(expected, groups.actual, linestyle="", label="groups of rows", **_ACTUAL)
    ax.set(xlabel="expected", ylabel="actual")
    _format(percent, ax.xaxis, ax.yaxis)
    ax.legend(frameon=False, loc="upper left")
    return ax


def gains_curve(groups: Any, *, ax: Axes | None = None) -> Axes:
    """The share of the target's total that the first of an output's `ranked` groups hold."""
    ax, totals = one_axes(ax), np.append(0, np.cumsum(groups.actual * groups.shares))
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=1, label="a constant")
    ax.plot(
        np.append(0, np.cumsum(groups.shares)), totals / totals[-1], label="the model", **_ACTUAL
    )
    ax.set(xlabel="share taken, from the highest prediction down", ylabel="share captured")
    _format(True, ax.xaxis, ax.yaxis)
    ax.legend(frameon=False, loc="lower right")
    return ax


def actual_against_expected(groups: Any, *, percent: bool = False, ax: Axes | None = None) -> Axes:
    """One of an output's `columns`: each group's size, actual, expected and the column's effect."""
    ax, places = one_axes(ax), np.arange(len(groups.labels))
    heights = 0.3 * groups.shares / groups.shares.max()
    ax.bar(places, heights, color="0.92", transform=ax.get_xaxis_transform(), zorder=0)
    ax.vlines(places, *_range(groups, percent), color="C0", alpha=0.3, linewidth=4)
    for values, label, style in (
        (groups.expected, "expected", {"color": "C0", "marker": "_", "markersize": 9}),
        (groups.effects, "effect", {"color": "0.25", "marker": "x", "markersize": 4}),
    ):
        ax.plot(places[: groups.n_ordered], values[: groups.n_ordered], color=style["color"], lw=1)
        ax.plot(places, values, linestyle="", label=label, **style)
    ax.plot(places, groups.actual, linestyle="", label="actual", **_ACTUAL)
    labels = [short(label, 26) for label in groups.labels]
    is_crowded = max(map(len, labels)) * len(labels) > 44
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(places, labels, **slant)
    _format(percent, ax.yaxis)
    above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderpad": 0, "handletextpad": 0}
    ax.legend(frameon=False, ncols=3, reverse=True, **above)
    return ax


def _range(groups: Any, percent: bool) -> Any:
    """Where actual should lie. It stops at 0 if nothing is negative."""
    lowest = 0 if min(groups.actual.min(), groups.expected.min()) >= 0 else None
    return np.clip(
        groups.expected + np.outer([-1, 1], groups.margins), lowest, 1 if percent else None
    )


def _format(percent: bool, *axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda x, _: f"{100 * x:.6g}%" if percent else f"{x:,.10g}")
        axis.get_major_locator().set_params(nbins=5)
