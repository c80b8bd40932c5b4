"""The directions in which a differentiable branch's scores change, for a later branch to see."""

import numpy as np

from mgbdt.runtime import Key
from mgbdt.specs.model import BranchSpec
from mgbdt.training.network import Network
from mgbdt.types import HostArray

SAMPLE_ROWS = 512
METRIC_POWER = 0.7
"""Principal directions are scaled by this power of the gradients' size along them."""


def find_directions(parent: Network, inputs: HostArray, spec: BranchSpec, key: Key) -> HostArray:
    """A matrix that projects what `parent`'s first layer reads onto `spec.directions` columns."""
    random = key.generator()
    sample = inputs[random.permutation(len(inputs))[:SAMPLE_ROWS]]
    mixture = random.standard_normal((len(sample), parent.widths[-1]), np.float32)
    gradients = parent.backward(sample, mixture)
    if spec.basis == "principal":
        _, sizes, axes = np.linalg.svd(gradients, full_matrices=False)
        found = axes * (sizes[:, None] / max(sizes[0], 1e-30)) ** METRIC_POWER
    else:  # Rows where the scores barely change give noisy directions, so use the steeper half.
        norms = np.linalg.norm(gradients, axis=1, keepdims=True)
        steep = np.argsort(-norms[:, 0], kind="stable")[: max(1, len(norms) // 2)]
        chosen = steep[np.linspace(0, len(steep) - 1, spec.directions).astype(int)]
        found = gradients[chosen] / np.maximum(norms[chosen], 1e-30)
    directions = np.zeros((gradients.shape[1], spec.directions), np.float32)
    directions[:, : len(found)] = found[: spec.directions].T
    return directions
