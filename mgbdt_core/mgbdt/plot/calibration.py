"""Predicted chances of an event against those that were observed."""

from typing import Any

import numpy as np

from mgbdt.data.intervals import Outcomes, check_length
from mgbdt.data.marginal import distribution
from mgbdt.data.pipelines import last_step
from mgbdt.errors import DataError
from mgbdt.plot.canvas import GREY, Axes, one_axes


def survival_calibration(
    model: Any,
    X: Any,
    y: Any,
    time: float | None = None,
    *,
    n_groups: int = 5,
    ax: Axes | None = None,
) -> Axes:
    """The predicted chance of an event by `time` against the observed one, by risk group.

    Parameters
    ----------
    model : CensoredRegressor or CompetingRisks
        Competing risks get a line for each cause.
    X, y : table and target
        Rows that the model wasn't trained on.
    time : float, optional
        By default, the median time of y's events.
    n_groups : int
        The rows are sorted by their predictions, and cut into this many groups. Each group's
        observed chance is Kaplan and Meier's estimate, or Aalen and Johansen's for one cause.
    ax : Axes, optional
    """
    (model, X), outcomes = last_step(model, X), Outcomes.read(y)
    if not outcomes.cause.any():
        raise DataError("y has no event, so there is nothing to compare the predictions with.")
    if not 1 <= n_groups <= len(outcomes.cause):
        raise DataError(f"n_groups must be from 1 to the number of rows, not {n_groups}.")
    time = float(np.median(outcomes.bounds[outcomes.cause > 0, 1])) if time is None else time
    if time > model.horizon_:
        raise DataError(f"The time {time:g} is past the end of follow-up, {model.horizon_:g}.")
    chances: dict[Any, Any] = {None: 1 - model.predict_survival(X, time)}
    if hasattr(model, "predict_incidence"):
        chances = dict(zip(model.causes_, model.predict_incidence(X, time).T, strict=True))
    ax = one_axes(ax, (4.4, 4.2))
    for cause, predicted in chances.items():
        check_length(outcomes.bounds, len(predicted))
        groups = np.array_split(predicted.argsort(kind="stable"), n_groups)
        observed = [_observed(outcomes.take(rows), cause, time) for rows in groups]
        ax.plot([predicted[rows].mean() for rows in groups], observed, "o-", label=f"cause {cause}")
    top = min(1.0, 1.05 * ax.dataLim.extents.max()) or 1.0
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1, zorder=0)
    ax.set(xlabel=f"predicted chance of an event by {time:g}", ylabel="observed chance")
    ax.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    if None not in chances:
        ax.legend(frameon=False)
    return ax


def _observed(outcomes: Outcomes, cause: int | None, time: float) -> float:
    times, below = distribution(outcomes.bounds, np.ones(len(outcomes.cause)), outcomes.entry)
    steps = np.diff(below, prepend=0)
    if cause is not None:  # Each step is shared among the causes of its events.
        place = times.searchsorted(outcomes.bounds[:, 0])
        own, every = (
            np.bincount(place, hit) for hit in (outcomes.cause == cause, outcomes.cause > 0)
        )
        steps *= own / np.maximum(every, 1)
    return float(steps[times <= time].sum())
