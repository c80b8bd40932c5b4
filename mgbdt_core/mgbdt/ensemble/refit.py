"""The members that train on all rows: how long they train, and how much they count."""

from collections.abc import Sequence

import numpy as np

from mgbdt.ensemble.member import Member
from mgbdt.specs import ModelSpec
from mgbdt.training.dataset import Dataset
from mgbdt.types import HostArray

MORE_EPOCHS = 1.1
"""They run this many times the other members' mean best epoch."""


def refit_epochs(members: Sequence[Member], shares: Sequence[float]) -> dict[str, int]:
    """How many epochs each branch trains for."""
    return {
        name: round(MORE_EPOCHS * np.dot([m.networks[name].best_epoch for m in members], shares))
        for name in members[0].networks
    }


def refit_share(spec: ModelSpec, data: Dataset, held_out: HostArray, n_members: int) -> float:
    """Their weight together, given the other members' out-of-fold scores.

    The less noise a target has, the more the last rows are worth. On a noisy one, it is averaging
    members that stopped on their own folds that pays.
    """
    rows = np.flatnonzero(~np.isnan(held_out[:, 0]))
    explained = 0.0
    if len(rows):
        data = data.take(rows)
        scores = held_out[rows].reshape(len(rows), -1, spec.n_scores).mean(axis=1)
        objective = data.objective(spec)
        constant = data.baseline(spec)
        before, after = objective.mean(constant + 0 * scores), objective.mean(scores)
        size = before - objective.wild_part(spec.n_scores)
        explained = float(np.clip((before - after) / (abs(size) + 1e-30), 0, 1))
    odds = (5 * spec.refits / n_members) ** 0.5 * (0.3 + 2.5 * explained**2)
    return float(odds / (1 + odds))
