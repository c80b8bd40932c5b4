"""Tobit regression in which both the centre and the log of the spread are linear."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from mgbdt.problems.tobit import NARROW, noise_scale, truncated
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

LOG_SIGMA_RANGE = (-7.0, 3.0)
"""Targets come with a spread near 1."""
MIN_SIGMA = 0.01
RIDGE = 3.0
"""Beforehand, the columns together are thought to explain one part in this many of the variance."""


@dataclass(frozen=True, eq=False)
class Linear:
    """An intercept, then a coefficient for each column."""

    coefficients: HostArray

    def __call__(self, inputs: HostArray) -> HostArray:
        # Unlike BLAS, einsum rounds each row the same way whatever rows come with it.
        sums = np.einsum("ij,j->i", np.ascontiguousarray(inputs, float), self.coefficients[1:])
        return np.asarray(self.coefficients[0] + sums)

    @classmethod
    def restore(cls, state: State, name: str, n_inputs: int) -> Self:
        return cls(checked_array(state[name], (n_inputs + 1,), np.float64))


@dataclass(frozen=True)
class Design:
    """Columns, with a normal prior on their coefficients."""

    inputs: HostArray
    precision: float
    prior: tuple[float, ...] | float = 0.0


def fit_tobit(
    centre: Design, spread: Design | None, bounds: HostArray, weights: HostArray
) -> tuple[Linear, Linear]:
    """The likeliest linear models of the centre and of log σ."""
    designs = (centre, spread or Design(np.empty((len(weights), 0)), 0.0))
    columns = [np.column_stack([np.ones(len(weights)), part.inputs]) for part in designs]
    widths = [part.inputs.shape[1] for part in designs]
    prior = np.concatenate(
        [np.append(0, np.broadcast_to(d.prior, w)) for d, w in zip(designs, widths, strict=True)]
    )
    # A weak prior on the intercepts keeps them finite when every row is censored.
    precision = np.concatenate(
        [np.append(0.1, np.full(w, d.precision)) for d, w in zip(designs, widths, strict=True)]
    )
    split, total = widths[0] + 1, weights.sum()

    def loss(point: HostArray) -> tuple[float, HostArray]:
        mean, raw = columns[0] @ point[:split], columns[1] @ point[split:]
        log_sigma = raw.clip(*LOG_SIGMA_RANGE)
        sigma = np.exp(log_sigma)
        low, high = (bounds.T - mean) / sigma
        noise, is_point = truncated(low, high), high - low <= NARROW
        pull = precision * (point - prior)
        value = (
            weights @ (noise.neg_log_likelihood + is_point * log_sigma) + pull @ (point - prior) / 2
        )
        by_spread = (1 - noise.mean**2 - noise.variance) * (raw == log_sigma)
        gradient = np.append(
            -(weights * noise.mean / sigma) @ columns[0], (weights * by_spread) @ columns[1]
        )
        return value / total, (gradient + pull) / total

    options = {"maxiter": 100, "ftol": 1e-7}
    found = minimize(loss, prior, jac=True, method="L-BFGS-B", options=options).x
    return Linear(found[:split]), Linear(found[split:])


def linear_score(inputs: HostArray, bounds: HostArray, weights: HostArray) -> Linear:
    """A ridge Tobit model of the centre."""
    return fit_tobit(Design(inputs, RIDGE * inputs.shape[1]), None, bounds, weights)[0]


def spread_around(centre: HostArray, bounds: HostArray, weights: HostArray) -> float:
    """The likeliest σ around these predictions."""
    return noise_scale(bounds[:, 0] - centre, bounds[:, 1] - centre, weights, MIN_SIGMA)


def imputed(bounds: HostArray, centre: HostArray, sigma: HostArray | float) -> HostArray:
    """Each row's mean, given its interval and a normal prediction."""
    return np.asarray(centre + sigma * truncated(*(bounds.T - centre) / sigma).mean)
