"""A dense block's outputs, without what training needs beside them."""

from collections.abc import Iterable

import numpy as np

from mgbdt.runtime.linalg import plain_product
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.types import HostArray
from mgbdt_plugins.layers.dense import kernels
from mgbdt_plugins.layers.dense.trainer import KEEP_ALL

Steps = Iterable[tuple[HostArray, int]]
"""Each layer's weights and activation."""


def _predict_plainly(features: HostArray, steps: Steps) -> HostArray:
    for matrix, activation in steps:
        values = plain_product(features, matrix)
        if activation == kernels.SMOOTH:
            values *= 0.5 + 0.5 * values * (1 / np.sqrt(1 + values * values))
        elif activation == kernels.RELU:
            values *= values > 0
        features = np.hstack([values, features[:, -1:]])
    return features[:, :-1]


@with_stand_in(_predict_plainly)
def predict(features: HostArray, steps: Steps) -> HostArray:
    """The top layer's outputs, for features that end in a column of ones."""
    for matrix, activation in steps:
        features = kernels.forward(features, matrix, activation, KEEP_ALL)[0]
    return features[:, :-1]
