"""Reason codes: the columns that push each row furthest towards an adverse outcome."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.shapley.explanation import Explanation
from mgbdt.types import HostArray

_DIRECTIONS = ["low", "high"]


def find_reasons(
    explain: Callable[[int | None], Explanation],
    classes: HostArray | None,
    adverse: Any,
    top: int,
    is_softmax: bool,
) -> HostArray:
    """The names of each row's `top` strongest adverse columns, padded with None.

    Given a class's position, `explain` explains that class's `log_odds`.
    """
    outcomes = _DIRECTIONS if classes is None else classes.tolist()
    if np.ndim(adverse) or adverse not in outcomes:
        raise SpecError(f"adverse must be one of {outcomes}, not {adverse!r}.")
    if not (isinstance(top, Integral) and top >= 1):
        raise SpecError(f"top must be a whole number of at least 1, not {top!r}.")
    at, is_one_of_many = outcomes.index(adverse), is_softmax and len(outcomes) > 2
    found = explain(at if is_one_of_many else None)
    if found.values.ndim == 2:
        pushes = found.values if at or is_one_of_many else -found.values
    elif classes is None:
        raise SpecError("Reason codes need one target. For several, use explain.")
    else:
        pushes = found.values[:, :, at]
    order = np.argsort(-pushes, axis=1, kind="stable")[:, :top]
    names = np.array(found.feature_names, object)[order]
    names[np.take_along_axis(pushes, order, axis=1) <= 0] = None
    return names


def log_odds(at: int, logits: HostArray) -> HostArray:
    """One class against the rest, as a column.

    Its own logit won't do: a column that only rules out a rare third class can move that far.
    """
    rest = np.logaddexp.reduce(np.delete(logits, at, axis=1), axis=1)
    return np.asarray(logits[:, at] - rest)[:, None]
