"""Format 1 kept a dense block's optimiser in float32, with whole covariances."""

import numpy as np


def halve_optimisers(value: object) -> None:
    """Wherever a dense block's trainer is nested. Prediction reads none of it."""
    if isinstance(value, dict) and value.keys() == {"n_steps", "optimisers"}:
        for optimiser in value["optimisers"]:
            weights, moments, left, right, *covariances = optimiser.pop("arrays")
            triangles = [each[np.tri(len(each), dtype=np.bool_)] for each in covariances]
            numbers = np.concatenate([moments, left, right, *triangles], axis=None)
            halves = (numbers.view(np.uint32) >> 16).astype(np.uint16)
            optimiser |= {"weights": weights, "statistics": halves}
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            halve_optimisers(item)
