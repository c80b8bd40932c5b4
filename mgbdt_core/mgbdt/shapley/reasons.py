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
    explain: Callable[[], Explanation],
    classes: HostArray | None,
    adverse: Any,
    top: int,
    are_exclusive: bool,
) -> HostArray:
    """The names of each row's `top` strongest adverse columns, padded with None."""
    outcomes = _DIRECTIONS if classes is None else classes.tolist()
    if np.ndim(adverse) or adverse not in outcomes:
        raise SpecError(f"adverse must be one of {outcomes}, not {adverse!r}.")
    if not (isinstance(top, Integral) and top >= 1):
        raise SpecError(f"top must be a whole number of at least 1, not {top!r}.")
    found, at = explain(), outcomes.index(adverse)
    if found.values.ndim == 2:
        pushes = found.values if at else -found.values
    elif classes is None:
        raise SpecError("Reason codes need one target. For several, use explain.")
    else:
        # What raises the logits of all the classes alike makes none of them likelier.
        pushes = found.values[:, :, at] - are_exclusive * found.values.mean(axis=2)
    order = np.argsort(-pushes, axis=1, kind="stable")[:, :top]
    names = np.array(found.feature_names, object)[order]
    names[np.take_along_axis(pushes, order, axis=1) <= 0] = None
    return names
