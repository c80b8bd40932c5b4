"""`Rows`: censored training rows, and the simplest models of them."""

from dataclasses import dataclass, replace

import numpy as np

from mgbdt.censored.linear import Design, Linear, fit_tobit
from mgbdt.interfaces.convex.tobit import noise_scale
from mgbdt.types import HostArray

MIN_SIGMA = 0.01
RIDGE = 3.0
"""Beforehand, the columns together are thought to explain one part in this many of the variance."""


@dataclass(frozen=True, eq=False)
class Rows:
    inputs: HostArray
    bounds: HostArray
    """On a scale where the target's spread is near 1."""
    weights: HostArray

    def take(self, rows: HostArray) -> "Rows":
        return Rows(self.inputs[rows], self.bounds[rows], self.weights[rows])

    def scored(self, linear: Linear) -> "Rows":
        return replace(self, inputs=with_column(self.inputs, linear(self.inputs)))

    def sigma(self, centre: HostArray) -> float:
        """The likeliest spread around these predictions."""
        lower, upper = self.bounds.T - centre
        return noise_scale(lower, upper, self.weights, MIN_SIGMA)

    def intercept_only(self) -> tuple[float, float]:
        """The target's mean and spread."""
        mean, log_sigma = fit_tobit(Design(self.inputs[:, :0], 0), None, self.bounds, self.weights)
        return float(mean.coefficients[0]), float(np.exp(log_sigma.coefficients[0]))

    def linear_score(self) -> Linear:
        design = Design(self.inputs, RIDGE * self.inputs.shape[1])
        return fit_tobit(design, None, self.bounds, self.weights)[0]


def with_column(inputs: HostArray, column: HostArray) -> HostArray:
    return np.column_stack([inputs, column.astype(np.float32)])
