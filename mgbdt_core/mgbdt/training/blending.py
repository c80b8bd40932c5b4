"""Fit the weights with which several models' predictions are blended."""

from collections.abc import Callable

import numpy as np

from mgbdt.types import HostArray


def fit_blend(
    loss: Callable[[HostArray], tuple[float, HostArray]],
    prior: HostArray,
    pull: float,
    least: float = 0,
    sum_to_one: bool = False,
) -> HostArray:
    """The weights, none below `least`, that minimise `loss + pull * |weights - prior|²`.

    `loss` takes the weights, and returns the blend's mean loss on held-out rows and its gradient.
    """
    from scipy.optimize import minimize  # Slow to import.

    def penalised(point: HostArray) -> tuple[float, HostArray]:
        total = point.sum() if sum_to_one else 1
        weights = point / total
        value, slope = loss(weights)
        value += pull * np.sum((weights - prior) ** 2)
        slope = slope + 2 * pull * (weights - prior)
        return value, (slope - slope @ weights) / total if sum_to_one else slope

    # Weights that are divided by their sum must not all be 0.
    bounds = [(least + 1e-9 * sum_to_one, None)] * len(prior)
    found: HostArray = minimize(penalised, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return found / found.sum() if sum_to_one else found
