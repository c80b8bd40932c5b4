"""`MaskedNetwork`: a chain that rebuilds whole rows from rows with hidden cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mgbdt.data.examples import Examples
from mgbdt.data.reconstruction import Reconstruction
from mgbdt.data.tables import OneHot
from mgbdt.ensemble.schedule import Schedule
from mgbdt.estimators.settings import Settings
from mgbdt.runtime import Key
from mgbdt.specs import MaskingSpec
from mgbdt.training.dataset import Dataset
from mgbdt.training.fitting import fit_chain
from mgbdt.training.network import Network
from mgbdt.training.progress import progress_bar
from mgbdt.types import HostArray, State

MAX_MASKS = 32
"""A wider table hides every 32nd column together, so that a row takes at most 32 passes."""
MAX_ROWS, MAX_CELLS = 200_000, 2**24
"""Of the masked copies. Past these a table gets fewer copies, and then only a sample does."""
FARTHEST = 1e3
"""In standard deviations. A number farther out would swamp the others in a distance."""


@dataclass(frozen=True)
class MaskedNetwork:
    """Takes rows as `Schema.read` gives them, and answers in the terms of `coding`."""

    coding: Reconstruction
    network: Network

    @classmethod
    def fit(
        cls,
        spec: MaskingSpec,
        coding: Reconstruction,
        train: Examples,
        valid: Examples,
        settings: Settings,
        key: Key,
    ) -> Self:
        """Train on masked copies of `train`, and stop early on those of `valid`."""
        most = min(MAX_ROWS, MAX_CELLS // coding.width)
        data = _masked_copies(spec, coding, train, most, key.child("train"))
        held = _masked_copies(spec, coding, valid, most // 8, key.child("valid"))
        with progress_bar(settings.verbose) as bar:
            watch = Schedule(bar, settings.time_limit, 1, 1).begin("masking")
            network = fit_chain(spec, data, held, [watch], key, features=coding.one_hot.features)
        return cls(coding, network)

    @cached_property
    def masks(self) -> HostArray:
        """Which columns each pass of `expect` hides."""
        turns = np.arange(len(self.coding.starts)) % MAX_MASKS
        masks: HostArray = turns == np.unique(turns)[:, None]
        return masks

    def rebuild(self, matrix: HostArray) -> HostArray:
        """Every cell's prediction from the row as it stands."""
        scores = self.network.forward(self.coding.one_hot.encode(matrix))
        rebuilt: HostArray = self.network.spec.build_loss().link(scores, self.coding.width)
        return rebuilt * (self.coding.scaling.spread > 0)

    def complete(self, matrix: HostArray) -> HostArray:
        """The encoded rows, with predictions in place of missing values."""
        gaps = np.isnan(matrix)[:, self.coding.one_hot.sources]
        rows = np.where(gaps, self.rebuild(matrix), self.coding.encode(matrix))
        return rows.clip(-FARTHEST, FARTHEST)

    def expect(self, matrix: HostArray) -> HostArray:
        """Every cell's prediction when that cell is hidden."""
        expected = np.empty((len(matrix), self.coding.width), np.float32)
        for mask in self.masks:
            places = mask[self.coding.one_hot.sources]
            expected[:, places] = self.rebuild(np.where(mask, np.nan, matrix))[:, places]
        return expected

    def state(self) -> State:
        return {"coding": self.coding.state(), "network": self.network.dump()}

    @classmethod
    def from_state(cls, state: State, spec: MaskingSpec, one_hot: OneHot) -> Self:
        if spec.n_scores != one_hot.width:
            raise ValueError("the masked network doesn't match the columns")
        network = Network(spec, one_hot.width, features=one_hot.features)
        coding = Reconstruction.from_state(state["coding"], one_hot)
        return cls(coding, network.load(state["network"]))


def _masked_copies(
    spec: MaskingSpec, coding: Reconstruction, rows: Examples, most: int, key: Key
) -> Dataset:
    """Copies of the rows with random cells hidden. Each one's target is its whole row."""
    random, n_rows = key.generator(), len(rows.matrix)
    numbers = np.resize(random.permutation(n_rows), min(spec.copies * n_rows, most))
    whole = rows.matrix[numbers]
    masked = np.where(random.random(whole.shape, np.float32) < spec.share, np.nan, whole)
    targets = np.where(np.isnan(whole)[:, coding.one_hot.sources], np.nan, coding.encode(whole))
    weights = None if rows.weights is None else rows.weights[numbers]
    return Dataset(coding.one_hot.encode(masked), targets, weights)
