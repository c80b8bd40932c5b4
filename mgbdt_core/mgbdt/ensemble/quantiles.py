"""A model's quantiles: those that one finisher has learned, widened for rows in the future."""

from math import prod
from typing import Any

import numpy as np

from mgbdt.ensemble.model import Model
from mgbdt.errors import SpecError
from mgbdt.interfaces import Finisher
from mgbdt.training.resolve import supporters
from mgbdt.types import HostArray


def widened_quantiles(
    model: Model,
    inputs: HostArray,
    predictions: HostArray,
    levels: HostArray,
    limits: HostArray,
    *exposure: HostArray,
) -> HostArray:
    """For one of `Model.parts`, in the encoded targets' terms: (rows, targets, levels)."""
    source, factors = _distribution(model), np.ones(predictions.shape)
    scales = np.reshape(prod(each.error_scale() for each in model.finishers), (-1, 1))

    def quantiles(levels: HostArray) -> HostArray:
        found = source.quantiles(model.shown(source, inputs), predictions, levels, *exposure)
        centres = predictions[..., None]
        return found if (scales == 1).all() else np.asarray(centres + scales * (found - centres))

    for finisher in model.finishers:
        if finisher.supports("future"):
            factors = np.maximum(factors, finisher.widening(model.shown(finisher, inputs)))
    if (factors == 1).all():
        return quantiles(levels)
    found = quantiles(np.append(levels, 0.5))
    found, factors = found.clip(-1e30), factors[..., None]
    found, median = found[..., :-1], found[..., -1:].clip(*limits[..., None])
    # Drift is as likely up as down, so the more of it there is, the nearer the median to the mean.
    pull = (predictions[..., None] - median) * (1 - 1 / factors)
    return np.asarray(found + pull + (found - median) * (factors - 1))


def _distribution(model: Model) -> Finisher[Any]:
    """The last finisher that gives quantiles."""
    if found := [each for each in model.finishers if each.supports("quantiles")]:
        return found[-1]
    raise SpecError(
        "This model has no finisher that gives quantiles and intervals. Fit it again with one of "
        f"these among its finishers: {', '.join(supporters('finishers', 'quantiles'))}."
    )
