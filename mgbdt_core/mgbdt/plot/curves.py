"""Losses by epoch, and survival by time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.tables import count_rows
from mgbdt.errors import DataError
from mgbdt.plot.canvas import GREY, Axes, literal, one_axes

MAX_NAMED = 10
MAX_CURVES = 1000
_STYLES = {"train": ("training", "--"), "valid": ("validation", "-")}


def learning_curves(model: Any, *, ax: Axes | None = None) -> Axes:
    """The loss after each epoch: a colour for each branch, with a dot at its best validation."""
    check_is_fitted(model)
    ax, history, chains = one_axes(ax), model.history_, model.spec_.chains
    prefixes = [f"{chain.name}/" for chain in chains] if model.spec_.branches else [""]
    for number, prefix in enumerate(prefixes):
        samples = [sample for sample in _STYLES if prefix + sample in history]
        for sample in samples:
            losses, (word, dashes) = np.array(history[prefix + sample]), _STYLES[sample]
            colour = f"C{number}" if prefix or sample == samples[-1] else GREY
            label = literal(f"{prefix[:-1]}, {word}") if prefix else word
            style = {"color": colour, "linestyle": dashes, "label": label}
            if len(losses) == 1:  # A layer that is solved in one step has a level, not a curve.
                ax.axhline(losses[0], linewidth=1, **style)
                continue
            ax.plot(
                np.arange(len(losses)) + 1, losses, linewidth=1.2 + (sample == "valid"), **style
            )
            if sample == "valid" and np.isfinite(losses).any():
                best = np.nanargmin(losses)
                ax.scatter(best + 1, losses[best], color=colour, edgecolors="white", s=55, zorder=3)
    every = np.concatenate([history[name] for name in history if name.endswith(tuple(_STYLES))])
    if 0 < 30 * np.nanmin(every) < np.nanmax(every):  # The first epochs would flatten the rest.
        ax.set_yscale("log")
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set(xlabel="epoch", ylabel=f"{model.spec_.loss.kind.replace('_', ' ')} loss")
    ax.legend(frameon=False, fontsize="small", ncols=1 + (len(prefixes) > 3))
    return ax


def survival_curves(
    model: Any,
    X: Any,
    times: ArrayLike | None = None,
    *,
    labels: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A survival model's curve for each row. Rows with one label share their mean curve."""
    n_rows = count_rows(X)
    names = np.arange(n_rows) if labels is None else np.asarray(labels)
    if names.shape != (n_rows,):
        raise DataError(f"labels must name each of {n_rows} rows, not have shape {names.shape}.")
    groups = dict.fromkeys(texts := names.astype(str))
    if len(groups) > MAX_CURVES:
        raise DataError(f"That is over {MAX_CURVES:,} curves. Pass fewer rows, or group by labels.")
    if times is None:
        early, late = model.predict_quantiles(X, [0.005, 0.95]).T
        early, late = (np.minimum(each, model.horizon_) for each in (early, late))
        times = np.linspace(min(early.min(), 0), np.quantile(late, 0.9), 200)
    times = np.sort(np.ravel(times))
    ax, chances = one_axes(ax), model.predict_survival(X, times)
    is_crowd = len(groups) > MAX_NAMED
    style = {"color": "C0", "alpha": 0.3, "linewidth": 0.8} if is_crowd else {"linewidth": 2}
    for name in groups:
        label = f"row {name}" if labels is None else literal(name)
        ax.plot(times, chances[texts == name].mean(axis=0), label=label, **style)
    ax.set(xlabel="time", ylabel="chance of survival", ylim=(0, 1.02))
    ax.margins(x=0)
    if not is_crowd:
        ax.legend(frameon=False)
    return ax
