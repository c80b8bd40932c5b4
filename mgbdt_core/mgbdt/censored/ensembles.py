"""The default ensembles, sized to the share of the target's variance that is noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt.censored.random_trees import RandomTrees
from mgbdt.convex.editable import Editable, editable
from mgbdt.convex.growing import grow
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth
from mgbdt.training.booster import Booster
from mgbdt.types import HostArray


@dataclass(frozen=True)
class BoostedTrees:
    growth: Growth

    def grow(self, inputs: HostArray, labels: HostArray, weights: HostArray, key: Key) -> Editable:
        booster, base = (
            Booster(self.growth, inputs.shape[1], 1),
            np.average(labels, weights=weights),
        )
        residuals, shares = (labels - base)[:, None].astype(np.float32), weights.astype(np.float32)
        booster.grow(inputs, residuals, Rows(len(labels), shares), shares, key)
        return editable(booster.forest.with_values(booster.forest.values, [base]))


@dataclass(frozen=True)
class UsersTrees:
    template: Any

    def grow(self, inputs: HostArray, labels: HostArray, weights: HostArray, key: Key) -> Editable:
        return grow(self.template, inputs, labels, weights, key)


Trees = RandomTrees | BoostedTrees | UsersTrees


def random_trees(n_trees: int, noise: float) -> RandomTrees:
    return RandomTrees(n_trees, round(_between(noise, 4, 25)), _between(noise, 1.0, 0.4))


def boosted_trees(noise: float) -> BoostedTrees:
    settings = {
        "backend": "native",
        "rounds": round(_between(noise, 280, 60)),
        "max_depth": round(_between(noise, 7, 3)),
        "learning_rate": 0.05,
        "min_leaf_weight": 5,
        "row_fraction": 0.8,
        "column_fraction": 0.7,
        "split_noise": 0.6,
    }
    return BoostedTrees(Growth.parse(settings))


def _between(noise: float, clean: float, noisy: float) -> float:
    return float(clean * (noisy / clean) ** np.sqrt(noise))
