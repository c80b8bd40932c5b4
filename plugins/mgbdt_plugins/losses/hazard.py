"""The loss of piecewise-constant hazards, for times to an event."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat

from mgbdt.data.hazards import MAX_LOG_HAZARD, N_INTERVALS, count_causes, hazard_likelihood
from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array, HostArray

N_CURVES = 3


class HazardSpec(LossSpec):
    """The likelihood of censored times, for `CensoredRegressor` and `CompetingRisks`."""

    kind: Literal["hazard"] = "hazard"
    drift: NonNegativeFloat = 0.5
    """How freely a column's effect changes over time. 0 gives proportional hazards."""


class Hazard(Loss[HazardSpec]):
    """Each cause has three scores: the level of its log hazard, and its tilt and bend over time."""

    spec_type = HazardSpec
    traits = frozenset({"hazards"})

    @property
    def is_likelihood(self) -> bool:
        return True

    def value(self, scores: Array, targets: Array) -> Array:
        return hazard_likelihood(self.xp, self._hazards(scores), targets)[0]

    def gradient(self, scores: Array, targets: Array) -> Array:
        slopes = hazard_likelihood(self.xp, self._hazards(scores), targets)[1]
        return (slopes.reshape(-1, N_INTERVALS) @ self._curves().T).reshape(scores.shape)

    def curvature(self, scores: Array, targets: Array) -> Array:
        xp, window = self.xp, targets[:, N_INTERVALS : 2 * N_INTERVALS]
        expected = xp.einsum("ick,ik->ic", self._hazards(scores), targets[:, :N_INTERVALS] + window)
        return xp.maximum(expected.max(axis=1), 0.01)

    def link(self, scores: Array, n_targets: int) -> Array:
        return self._hazards(scores).reshape(len(scores), count_causes(n_targets) * N_INTERVALS)

    def baseline(self, targets: HostArray, weights: HostArray | None, n_scores: int) -> HostArray:
        """Each cause's share of the events."""
        counts = np.average(targets[:, 2 * N_INTERVALS :], 0, weights) * len(targets) + 0.5
        scores = np.zeros(n_scores, np.float32)
        scores[::N_CURVES] = np.log(counts / counts.sum())
        return scores

    def score_widths(self, n_targets: int) -> tuple[int, ...]:
        return (N_CURVES * count_causes(n_targets),)

    def _curves(self) -> Array:
        """Cosines over the intervals, which get smaller as they get quicker."""
        sizes = np.array([1, 1.4 * self.spec.drift, 0.85 * self.spec.drift])[:, None]
        phases = np.outer(range(N_CURVES), np.pi * (np.arange(N_INTERVALS) + 0.5) / N_INTERVALS)
        return self.device.put((sizes * np.cos(phases)).astype(np.float32))

    def _hazards(self, scores: Array) -> Array:
        by_cause = scores.reshape(len(scores), scores.shape[1] // N_CURVES, N_CURVES)
        # Unlike BLAS, einsum rounds each row the same way whatever rows come with it.
        logs = self.xp.einsum("icj,jk->ick", by_cause, self._curves())
        return self.xp.exp(logs.clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))
