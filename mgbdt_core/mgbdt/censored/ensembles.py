"""The default ensembles, sized to the share of the target's variance that is noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt import runtime
from mgbdt.censored.random_trees import RandomTrees
from mgbdt.censored.rows import Rows
from mgbdt.convex.growing import grow
from mgbdt.convex.views import leaf_view
from mgbdt.interfaces.booster import Booster
from mgbdt.interfaces.convex.leaves import LeafView
from mgbdt.interfaces.convex.tobit import truncated
from mgbdt.runtime import Key
from mgbdt.specs import Growth
from mgbdt.types import HostArray

ROUNDS_PER_STEP = 5
MIN_CURVATURE = 0.02
NOISY = 0.25
"""With more noise than this, imputed labels are a steadier target than the likelihood."""


@dataclass(frozen=True)
class BoostedTrees:
    growth: Growth
    sigma: float
    is_tobit: bool
    """Take Newton steps on the intervals' likelihood, instead of fitting the imputed labels."""

    def grow(self, rows: Rows, labels: HostArray, key: Key) -> LeafView:
        booster = Booster(self.growth, rows.inputs.shape[1], 1)
        base = np.average(labels, weights=rows.weights)
        scores = np.full((len(labels), 1), base, np.float32)
        bounds = rows.bounds if self.is_tobit else np.column_stack([labels, labels])
        rounds = ROUNDS_PER_STEP if self.is_tobit else self.growth.rounds
        for step in range(self.growth.rounds // rounds):
            scores = booster.refresh(rows.inputs, scores)
            noise = truncated(*(bounds - scores).T / self.sigma)
            curvature = np.maximum(1 - noise.variance, MIN_CURVATURE)
            steps = (self.sigma * noise.mean / curvature)[:, None].astype(np.float32)
            weights = (rows.weights * curvature).astype(np.float32)
            weighted = runtime.Rows(len(weights), weights)
            booster.grow(rows.inputs, steps, weighted, weights, key.child(step), rounds)
        return leaf_view(booster.forest.with_values(booster.forest.values, [base]))


@dataclass(frozen=True)
class UsersTrees:
    template: Any

    def grow(self, inputs: HostArray, labels: HostArray, weights: HostArray, key: Key) -> LeafView:
        return grow(self.template, inputs, labels, weights, key)


Trees = RandomTrees | UsersTrees


def random_trees(n_trees: int, noise: float) -> RandomTrees:
    return RandomTrees(n_trees, round(_between(noise, 4, 25)), _between(noise, 1.0, 0.4))


def boosted_trees(noise: float, sigma: float) -> BoostedTrees:
    settings = {
        "backend": "native",
        "rounds": round(_between(noise, 350, 55)),
        "max_depth": round(_between(noise, 7, 3)),
        "learning_rate": _between(noise, 0.1, 0.04),
        "min_leaf_weight": _between(noise, 1.3, 5),
        "row_fraction": 0.8,
        "column_fraction": 0.7,
        "split_noise": 0.6,
    }
    return BoostedTrees(Growth.parse(settings), sigma, noise < NOISY)


def _between(noise: float, clean: float, noisy: float) -> float:
    return float(clean * (noisy / clean) ** np.sqrt(noise))
