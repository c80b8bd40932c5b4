"""Forward validation: pilot boosters that learn from earlier rows and are tested on later ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mgbdt.data.times import number_periods
from mgbdt.interfaces import Objective, Scored
from mgbdt.runtime import Key, Rows
from mgbdt.training.pilot import fit_pilot
from mgbdt.types import HostArray

_CUTS = (0.5, 0.7, 0.85)
"""The share of the rows that each backtest learns from."""
_FEWEST_ROWS, _MOST_PILOT_ROWS, _MOST_TEST_ROWS = 20, 8000, 20_000
_N_FOLDS = 5
_GROWTH = {"rounds": 10, "max_depth": 6, "learning_rate": 0.22}


@dataclass(frozen=True)
class Backtest:
    """Each set of rows has the scores of one pilot, which saw none of the later ones."""

    end: float
    earlier: Scored
    """All rows up to the end."""
    held_out: Scored
    """Those of the earlier rows that the pilot didn't train on either."""
    later: Scored


def run_backtests(rows: Scored, at: int, by_periods: bool, key: Key) -> Iterator[Backtest]:
    """Backtests along the input `at`. The rows' scores must be the best constant.

    Earlier rows are held out as the model's own were: `by_periods`, or one by one.
    """
    times, random = rows.inputs[:, at], key.generator()
    dated = times[~np.isnan(times)]
    for end in np.unique(np.quantile(dated, _CUTS, method="lower")) if len(dated) else ():
        earlier, later = np.flatnonzero(times <= end), np.flatnonzero(times > end)
        if len(earlier) < _FEWEST_ROWS or not len(later):
            continue
        units = random.permutation(len(earlier))
        if by_periods and np.ptp(times[earlier]):
            units = number_periods(times[earlier], np.ones(len(earlier), np.bool_))
        is_held = (units.max() - 1 - units) % _N_FOLDS == 0
        scored = replace(rows, scores=pilot_scores(rows, earlier[~is_held], key))
        tested = (random.permutation(x)[:_MOST_TEST_ROWS] for x in (earlier[is_held], later))
        yield Backtest(float(end), take(scored, earlier), *(take(scored, x) for x in tested))


def pilot_scores(rows: Scored, train: HostArray, key: Key) -> HostArray:
    """All the rows' scores, with what a pilot adds that learns from those numbered in `train`."""
    seen = take(rows, key.generator().permutation(train)[:_MOST_PILOT_ROWS])
    objective = replace(seen.objective, offset=seen.scores)
    booster, _ = fit_pilot(seen.inputs, objective, seen.scores.shape[1], key, **_GROWTH)
    return np.asarray(rows.scores + booster.predict(rows.inputs))


def take(rows: Scored, numbers: HostArray) -> Scored:
    weights, exposure = (x if x is None else x[numbers] for x in (rows.weights, rows.exposure))
    scaled = None if weights is None else (weights / weights.mean()).astype(np.float32)
    loss, targets = rows.objective.loss, rows.objective.targets[numbers]
    objective = Objective(loss, targets, Rows(len(numbers), scaled))
    return Scored(rows.inputs[numbers], objective, rows.scores[numbers], weights, exposure)
