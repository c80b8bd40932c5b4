"""`CrossFitting`: the folds on which features are learned from the target."""

import numpy as np

from mgbdt.data.numbering import number_values
from mgbdt.types import HostArray


class CrossFitting:
    """Deals groups of rows out to folds at random.

    A feature that is learned from the target must be cross-fitted: each training row's value comes
    from the other folds. Otherwise the model would trust it more than new rows can justify.

    Attributes
    ----------
    groups : ndarray of int
        Each row's group, numbered from 0 in a random order.
    """

    def __init__(self, groups: HostArray, random: np.random.Generator) -> None:
        numbers = number_values(groups)[1]
        self.groups: HostArray = random.permutation(numbers.max() + 1)[numbers]

    def folds(self, n_folds: int) -> HostArray:
        """Each row's fold."""
        return self.groups % n_folds

    def splits(self, n_folds: int) -> list[tuple[HostArray, HostArray]]:
        """For each fold that has rows: the other rows to learn from, and its own."""
        folds = self.folds(n_folds)
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
