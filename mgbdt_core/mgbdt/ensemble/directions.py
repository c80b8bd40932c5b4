"""The directions in which a differentiable branch's scores change, for a later branch to see."""

import numpy as np

from mgbdt.runtime import Key
from mgbdt.specs.model import BranchSpec
from mgbdt.training.network import Network
from mgbdt.types import HostArray

SAMPLE_ROWS = 512


def find_directions(parent: Network, inputs: HostArray, spec: BranchSpec, key: Key) -> HostArray:
    """A matrix that projects what `parent`'s first layer reads onto `spec.directions` columns."""
    random = key.generator()
    sample = inputs[random.permutation(len(inputs))[:SAMPLE_ROWS]]
    mixture = random.standard_normal((len(sample), parent.widths[-1]), np.float32)
    gradients = parent.backward(sample, mixture).copy()
    # Trees split on the directions freely, so these must ignore the constrained columns.
    gradients[:, np.flatnonzero(parent.layers[0].read_signs())] = 0
    # Rows where the scores barely change give noisy directions, so use the steeper half.
    norms = np.linalg.norm(gradients, axis=1, keepdims=True)
    steep = np.argsort(-norms[:, 0], kind="stable")[: max(1, len(norms) // 2)]
    chosen = steep[np.linspace(0, len(steep) - 1, spec.directions).astype(int)]
    return np.ascontiguousarray(
        (gradients[chosen] / np.maximum(norms[chosen], 1e-30)).T, np.float32
    )
