"""A standard normal variable that is known to lie in an interval: the Tobit likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import erfcx, log_ndtr

from mgbdt.types import HostArray

NARROW = 1e-6
"""An interval narrower than this many standard deviations counts as a point."""
_FAR = 1e100
"""Stands in for infinity, and can still be squared."""


class Truncated(NamedTuple):
    neg_log_likelihood: HostArray
    """Minus the log of the interval's probability. For a point it is half the square."""
    mean: HostArray
    variance: HostArray


def truncated(lower: HostArray, upper: HostArray) -> Truncated:
    """Finite however far out the interval lies."""
    lower, upper = np.clip(lower, -_FAR, _FAR), np.clip(upper, -_FAR, _FAR)
    mean = (lower + upper) / 2
    neg_log_likelihood, variance = mean**2 / 2, np.zeros(len(mean))
    wide = np.flatnonzero(upper - lower > NARROW)
    # Reflect each interval into the lower tail, where the normal's integral doesn't round to 1.
    flipped, lower, upper = mean[wide] > 0, lower[wide], upper[wide]
    far, near = np.where(flipped, -upper, lower), np.where(flipped, -lower, upper)
    log_near = log_ndtr(near)
    log_share = np.minimum(log_ndtr(far) - log_near, -1e-300)
    rest = -np.expm1(log_share)
    at_far, at_near = _hazard(far) * np.exp(log_share) / rest, _hazard(near) / rest
    centre = np.clip(at_far - at_near, far, near)
    # Far out, the exact formula cancels; these bounds hold there and are tight.
    most = np.minimum((near - far) ** 2 / 12, 1 / np.minimum(near, -1) ** 2)
    variance[wide] = np.clip(1 + far * at_far - near * at_near - centre**2, 0, most)
    neg_log_likelihood[wide] = -log_near - np.log(rest)
    mean[wide] = np.where(flipped, -centre, centre)
    return Truncated(neg_log_likelihood, mean, variance)


def _hazard(points: HostArray) -> HostArray:
    """The density over the lower tail's probability."""
    return np.asarray(np.sqrt(2 / np.pi) / erfcx(-points / np.sqrt(2)))


def noise_scale(lower: HostArray, upper: HostArray, weights: HostArray, floor: float) -> float:
    """The likeliest σ, from `floor` up, of centred normal noise that lies in these intervals."""

    def neg_log_likelihood(log_sigma: float) -> float:
        return float(weights @ log_loss(lower, upper, np.exp(log_sigma)))

    ends = abs(np.concatenate([lower, upper]))
    largest = 2 * max(ends[np.isfinite(ends)].max(initial=0), floor)
    found = minimize_scalar(
        neg_log_likelihood, bounds=np.log([floor, largest]), options={"xatol": 1e-3}
    )
    return float(np.exp(found.x))


def log_loss(lower: HostArray, upper: HostArray, sigma: float | HostArray) -> HostArray:
    """Each row's negative log-likelihood, up to a constant, under centred noise of scale σ."""
    low, high = lower / sigma, upper / sigma
    is_point = high - low <= NARROW
    return np.asarray(truncated(low, high).neg_log_likelihood + is_point * np.log(sigma))
