"""Say which inner folds a fit used, and why."""

from numbers import Integral
from typing import Any

import numpy as np

from mgbdt.subjects.arranging import Arrangement

EVAL_SET = "Your eval_set was used to validate, so no training row was held out."
NO_FOLDS = "No row was held out, as this model doesn't stop early."
TOO_FEW = "No row was held out, as there were too few to split."
_BACKTEST = "Folds also train on later periods, so the held-out score may flatter it: backtest it."


def describe_folds(rows: Arrangement, cv: Any, has_two_models: bool = False) -> str:
    """For a fit that holds rows out. `cv` is a number of folds, a splitter or a list of splits."""
    if not isinstance(cv, Integral):
        return (
            f"The splits of your cv, a {type(cv).__name__}, were used as they are, for one model."
        )
    folds, subjects = f"{cv} folds", rows.subjects
    if rows.examples.queries is not None:
        is_plain = np.array_equal(rows.examples.queries, np.asarray(rows.examples.groups))
        return f"{folds} kept each {'query' if is_plain else 'group of queries'} whole."
    if rows.examples.groups is not None:
        return f"{folds} kept each of your groups whole, for one model."
    within = f"{folds} of single rows"
    if rows.by_time and rows.by_time.periods is not None:
        n_periods = rows.by_time.periods.max() + 1
        within = f"{min(int(cv), n_periods)} folds of {n_periods} whole periods of time"
        if subjects is None or not has_two_models:
            return (
                f"{within} were used, and the model has learned from the newest rows. {_BACKTEST}"
            )
    if subjects is None:
        if len(rows.examples.matrix) > len(rows.places):
            return f"{folds} shared out the weights of rows that look like counts in a tally."
        if not rows.is_searched:
            return (
                f"{folds} of single rows were used, with no search for subjects. If rows belong "
                "together, pass subject= or groups."
            )
        return f"{folds} of single rows were used, as held-out errors showed no recurring subject."
    sizes = rows.sizes
    sizes = sizes[sizes > 1]
    recurring = f"{len(sizes):,} subjects recur, with {sizes.sum():,} rows"
    column = None if subjects.column is None else rows.schema.columns[subjects.column].name
    together = "Near-copies" if column is None else f"Rows with the same {column!r}"
    if subjects.is_declared:
        why = f"You named {column!r} as the subject, and {recurring}."
    elif subjects.gain is None:
        why = f"{together} were taken as one subject, and {recurring}."
    else:
        why = (
            f"{together} were taken as one subject, as they share {subjects.gain:.0%} of their "
            f"held-out error; {recurring}."
        )
    if has_two_models:
        return (
            f"{why} The model for new subjects used {folds} of whole subjects. The model for "
            f"known subjects used {within}." + (f" {_BACKTEST}" if rows.by_time else "")
        )
    if rows.keeps_subjects_whole:
        return f"{why} {folds} kept each subject whole, so scores are those of new subjects."
    return f"{why} {folds} of single rows were used, so scores are those of known subjects."
