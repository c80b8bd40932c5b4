"""The Δz correction under a model's own loss: ridge regression on the leaves that rows reach."""

from typing import Any

import numpy as np

from mgbdt.interfaces import Objective
from mgbdt.types import HostArray

_MOST_STEPS, _HALVINGS, _TOLERANCE = 10, 12, 1e-3


def fit_ridge(design: Any, objective: Objective, start: HostArray, costs: HostArray) -> HostArray:
    """The Δz for which `start + design @ Δz` has the least loss, with a cost on each square.

    `design` is a sparse matrix. A cost counts rows: a leaf with that many takes half their error.
    """
    from scipy.sparse.linalg import LinearOperator, cg  # Slow to import.

    rows, adjoint = objective.rows, design.T
    penalties = costs[:, None] * rows.mean(objective.curvature(start))
    delta_z, squares = np.zeros((len(costs), start.shape[1])), adjoint.power(2)

    def scores(delta_z: HostArray) -> HostArray:
        return np.asarray(start + design @ delta_z, np.float32)

    def total(delta_z: HostArray) -> float:
        with np.errstate(over="ignore", invalid="ignore"):  # A step may overshoot under a link.
            loss = objective.mean(scores(delta_z))
        return len(start) * loss + float(np.sum(penalties * delta_z**2)) / 2

    def newton_step(delta_z: HostArray) -> HostArray:
        now, shape = scores(delta_z), delta_z.shape
        gradient = adjoint @ rows.weigh(objective.gradient(now)) + penalties * delta_z
        curvature = rows.weigh(objective.curvature(now))[:, None]
        # In these units the Hessian's diagonal is 1, which conjugate gradients need to be quick.
        units = (squares @ curvature + penalties) ** -0.5

        def hessian(flat: HostArray) -> HostArray:
            step = units * flat.reshape(shape)
            return np.ravel(units * (adjoint @ (curvature * (design @ step)) + penalties * step))

        operator = LinearOperator((delta_z.size,) * 2, hessian, dtype=np.float64)
        found = cg(operator, -np.ravel(units * gradient), rtol=10 * _TOLERANCE)[0]
        return np.asarray(units * found.reshape(shape))

    least = total(delta_z)
    for _ in range(_MOST_STEPS):
        step, before = newton_step(delta_z), least
        for halving in range(_HALVINGS):
            if (value := total(tried := delta_z + step / 2**halving)) <= least:
                delta_z, least = tried, value
                break
        if before - least <= _TOLERANCE * abs(least):
            break
    return delta_z
