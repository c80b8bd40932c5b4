"""Estimates of the centre of each row's distribution: a linear Tobit model, and tree ensembles."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from mgbdt.estimators.growing import restore_ensemble
from mgbdt.leaves.view import LeafView
from mgbdt.problems.tobit import NARROW, noise_scale, truncated
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

LOG_SIGMA_RANGE = (-7.0, 3.0)
"""This is wide enough because the targets are scaled to a standard deviation near 1."""
MIN_SIGMA = 0.01


@dataclass(frozen=True, eq=False)
class Location:
    """A linear model, and ensembles that get its score as one more feature."""

    coefficients: HostArray
    ensembles: tuple[LeafView, ...]

    def __call__(self, inputs: HostArray) -> HostArray:
        """A column for the linear score, and one for each ensemble."""
        score = linear(self.coefficients, inputs)
        scored = with_column(inputs, score)
        return np.column_stack([score, *(trees.predict(scored) for trees in self.ensembles)])

    def state(self) -> State:
        return {"linear": self.coefficients, "ensembles": [each.state() for each in self.ensembles]}

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        ensembles = tuple(restore_ensemble(part, n_inputs + 1, 1) for part in state["ensembles"])
        return cls(checked_array(state["linear"], (n_inputs + 1,), np.float64), ensembles)


def with_column(inputs: HostArray, column: HostArray) -> HostArray:
    return np.column_stack([inputs, column.astype(np.float32)])


def linear(coefficients: HostArray, inputs: HostArray) -> HostArray:
    """A linear model's predictions. The first coefficient is the intercept."""
    # Unlike BLAS, einsum rounds each row the same way whatever rows come with it.
    sums = np.einsum("ij,j->i", np.ascontiguousarray(inputs, float), coefficients[1:])
    return np.asarray(coefficients[0] + sums)


def fit_tobit(
    features: tuple[HostArray, HostArray],
    ridges: tuple[float, float],
    bounds: HostArray,
    weights: HostArray,
) -> list[HostArray]:
    """The coefficients of a Tobit regression's mean, and those of its log σ.

    Each of the two has its own features, and its own ridge penalty.
    """
    centre, spread = (np.column_stack([np.ones(len(weights)), each]) for each in features)
    split, total = centre.shape[1], weights.sum()
    ridge = np.repeat(np.array(ridges, float), [split, spread.shape[1]])
    ridge[[0, split]] = 0.1  # This keeps the intercepts finite when every row is censored.

    def loss(point: HostArray) -> tuple[float, HostArray]:
        raw = spread @ point[split:]
        log_sigma = raw.clip(*LOG_SIGMA_RANGE)
        sigma = np.exp(log_sigma)
        low, high = (bounds.T - centre @ point[:split]) / sigma
        noise, is_point = truncated(low, high), high - low <= NARROW
        value = weights @ (noise.neg_log_likelihood + is_point * log_sigma) + ridge @ point**2 / 2
        by_spread = weights * (1 - noise.mean**2 - noise.variance) * (raw == log_sigma)
        gradient = np.append(-(weights * noise.mean / sigma) @ centre, by_spread @ spread)
        return value / total, (gradient + ridge * point) / total

    options = {"maxiter": 100, "ftol": 1e-7}
    found = minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B", options=options)
    return np.split(found.x, [split])


def spread_around(centre: HostArray, bounds: HostArray, weights: HostArray) -> float:
    """The likeliest σ of normal noise around these predictions."""
    return noise_scale(bounds[:, 0] - centre, bounds[:, 1] - centre, weights, MIN_SIGMA)
