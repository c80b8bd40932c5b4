"""Which columns have moved since training, and how much that changes the predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import hypergeom
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.summary import aligned
from mgbdt.data.tables import Column, Schema
from mgbdt.data.tables.histograms import MISSING, N_BINS, NEW, OTHER, find_bins
from mgbdt.data.tables.quantiles import sampled_rows
from mgbdt.data.tables.sources import read_table, require_cells
from mgbdt.distributed import is_dask
from mgbdt.errors import SpecError
from mgbdt.estimators.inspection.importances import independent_rows
from mgbdt.estimators.predictors import Tables
from mgbdt.reporting.summary import Summary
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.types import HostArray

FALSE_ALARMS = 0.01
"""The greatest chance that some column is named, if the rows are drawn as those of training."""
_PROBE_ROWS = 1024


class Move(NamedTuple):
    """One column that has moved."""

    column: str
    effect: float
    """The mean absolute change in the predictions if the column were as in training."""
    change: str
    """The clearest change, in words."""


@dataclass(frozen=True, repr=False)
class Drift:
    """What `drift` gives. Print it, or pass it to `mgbdt.plot.drift`.

    Attributes
    ----------
    moves : list of Move
        The `column`, `effect` and `change` of each column that has moved, largest effect first.
    columns : list of str
        Their names.
    """

    moves: list[Move]

    @property
    def columns(self) -> list[str]:
        return [move.column for move in self.moves]

    def __repr__(self) -> str:
        if not self.moves:
            return "No column has moved."
        lines = aligned([(x.column, f"{x.effect:<9.3g} {x.change}") for x in self.moves])
        return repr(Summary("Drift", {"Columns, with their effect on the predictions": lines}))


class Drifts:
    """Gives the classifier, the regressor and the ranker their `drift`."""

    def drift(self: Any, X: Any, *, min_effect: float = 0.0, related: Tables = None) -> Drift:
        """Name the columns that have moved since training, by their effect on the predictions.

        It compares each column's ranges, categories and missing values with those of training,
        or of the latest `update` if they are closer. Rows like those of training raise a false
        alarm at most once in 100 calls. Later dates or times are no change.

        Parameters
        ----------
        X : table
            New rows. They need no target, and a large table is sampled.
        min_effect : float
            Leave out a column whose change moves the predictions by less than this on average,
            in the target's units or as a probability.
        related : dict of tables, optional
            As for `predict`. Only X's own columns are checked.

        Returns
        -------
        Drift
            Print it, or read its `columns` and `moves`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from mgbdt import MGBDTRegressor
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> model = MGBDTRegressor("fast", random_state=0).fit(X[:300], y[:300])
        >>> model.drift(X[300:].assign(bmi=100 * X["bmi"])).columns
        ['bmi']
        """
        check_is_fitted(self)
        if is_dask(X):
            raise SpecError("drift takes no Dask collection. Compute a sample of its rows.")
        with thread_budget(self.n_jobs), serial_blas:
            return _find_drift(
                self.schema_, self._joined(X, related), partial(_in_own_units, self), min_effect
            )


def _in_own_units(estimator: Any, matrix: HostArray) -> HostArray:
    """The predictions or probabilities for rows as `Schema.read` gives them."""
    schema, task, predictions = estimator.schema_, estimator._task, estimator._respond(matrix)
    if task.labels is not None:
        return np.asarray(task.probabilities(predictions))
    values = task.decode(predictions).reshape(len(matrix), -1)
    if (at := schema.exposure) is not None:
        exposure = schema.columns[at].restore(matrix[:, at]).astype(np.float64)
        values = values * np.nan_to_num(exposure)[:, None]
    return np.asarray(values)


def _find_drift(
    schema: Schema, X: Any, respond: Callable[[HostArray], HostArray], min_effect: float
) -> Drift:
    if schema.histograms is None:
        raise SpecError("This model was saved before drift existed. Fit it again to use drift.")
    if not min_effect >= 0:
        raise SpecError(f"min_effect must be at least 0, not {min_effect!r}.")
    table = schema.aligned(read_table(X))
    require_cells(table.shape)
    table = table.take(sampled_rows(*table.shape))
    marked = np.concatenate(list(schema.read_blocks(table, marks_unseen=True)))
    read = {*schema.sources[len(schema.columns) :].tolist(), schema.exposure}
    used = [at for at in range(len(schema.columns)) if at in read or at not in schema.ignored]

    random, moves = np.random.default_rng(0), []
    probed = random.permutation(len(marked))[:_PROBE_ROWS]
    rows, usual = schema.read(table)[probed], independent_rows(schema, _PROBE_ROWS)
    predictions = respond(rows).astype(np.float64)
    for at in used:
        column, quantiles = schema.columns[at], schema.quantiles[:, at]
        bins = find_bins(marked[:, at], quantiles, column)
        moves_on = column.has_calendar or at == schema.time
        now, sets = np.bincount(bins, minlength=N_BINS), _compared_sets(column, quantiles, moves_on)
        # An updated model has also learned from rows like those of its latest update.
        then = min(schema.histograms[:, at], key=lambda x: abs(sets @ _excess(now, x)).max())
        n_tests = len(used) * max(len(sets), len(column.levels))
        level = FALSE_ALARMS / n_tests
        if change := _change(column, quantiles, moves_on, then, now, level):
            # Rows of the bins that have grown take values from the bins that have shrunk.
            excess, own, mended = _excess(now, then), schema.sources == at, rows.copy()
            is_moved = random.random(len(rows)) < (excess * len(bins) / now.clip(1))[bins[probed]]
            usual_bins = find_bins(usual[:, at], quantiles, column)
            wanted = (-excess / then.clip(1)).clip(1e-12)[usual_bins]
            drawn = random.choice(len(usual), is_moved.sum(), p=wanted / wanted.sum())
            mended[np.ix_(is_moved, own)] = usual[np.ix_(drawn, own)]
            effect = float(np.abs(respond(mended) - predictions).mean())
            moves += [Move(column.name, effect, change)] * (effect >= min_effect)
    return Drift(sorted(moves, key=lambda move: -move.effect))


def _excess(now: HostArray, then: HostArray) -> HostArray:
    """How much each bin's share of the rows has grown."""
    return np.asarray(now / now.sum() - then / then.sum())


def _compared_sets(column: Column, quantiles: HostArray, moves_on: bool) -> HostArray:
    """A row for each set of bins whose share is compared. The first is the missing values."""
    single, up_to = np.eye(N_BINS, dtype=np.int64), np.tri(N_BINS, dtype=np.int64)
    if column.is_categorical:
        return single[[MISSING, NEW, *range(min(len(column.levels), OTHER))]]
    # Dates and the time move on by themselves, so only those before training are a change.
    count = 1 if moves_on else 2 * np.count_nonzero(~np.isnan(quantiles))
    return np.vstack([single[MISSING], up_to[:count]])


def _change(
    column: Column,
    quantiles: HostArray,
    moves_on: bool,
    then: HostArray,
    now: HostArray,
    level: float,
) -> str | None:
    """The largest change in a share that passes Fisher's exact test at this level, if any does."""
    sets = _compared_sets(column, quantiles, moves_on)
    before, after, size = sets @ then, sets @ now, now.sum()
    drawn = then.sum() + size, before + after, size
    chances = 2 * np.minimum(hypergeom.cdf(after, *drawn), hypergeom.sf(after - 1, *drawn))
    before, after = before / then.sum(), after / size
    if (column.is_categorical or moves_on) and after[1] < before[1]:
        chances[1] = 1  # Fewer new categories or early dates than expected are no news.
    sizes = np.where(chances < level, abs(after - before), 0)
    if not sizes.any():
        return None
    # Missing values and new categories shrink the other shares, and are the cause to name.
    sizes[: 1 + column.is_categorical] *= 2
    at = int(sizes.argmax())
    shares, (place, is_tied) = (after[at], before[at]), divmod(at - 1, 2)
    if at == 0:
        what = "is missing"
    elif column.is_categorical:
        what = "is a new category" if at == 1 else f"is {_category(column, at - 2)}"
    else:
        bound = column.restore(quantiles[place : place + 1])[0]
        shown = f"{bound:.4g}" if isinstance(bound, float) else bound
        shown = np.datetime64(bound, "D") if column.has_calendar else shown
        what = f"is {'at most' if is_tied else 'below'} {shown}"
        if after[at] < before[at]:  # Name the side that has grown.
            what = f"is {'above' if is_tied else 'at least'} {shown}"
            shares = abs(1 - after[0] - after[at]), abs(1 - before[0] - before[at])
    return f"{what} in {shares[0]:.1%} of the rows, against {shares[1]:.1%} in training"


def _category(column: Column, code: int) -> str:
    level = column.levels[code]
    if isinstance(level, bytes | None):
        return column.describe_level(code).removeprefix(" is ")
    return repr(level)
