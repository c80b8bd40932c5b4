"""The outputs of rows that training has seen, so that each tree meets each row only once."""

import numpy as np

from mgbdt.data.hashing import hash_rows
from mgbdt.interfaces import Booster
from mgbdt.types import HostArray

SPARE_ROWS = 100_000
"""It holds this many rows beyond those of the latest step, and forgets the oldest first."""


class OutputCache:
    """Finds rows by their values, as shuffled batches carry no row numbers."""

    def __init__(self, booster: Booster) -> None:
        self.booster = booster
        self.inputs = np.empty((0, booster.n_inputs), np.float32)
        self.outputs = np.empty((0, booster.n_outputs), np.float32)
        self._index()

    def predict(self, inputs: HostArray) -> tuple[HostArray, HostArray]:
        """The same bits as the booster predicts, and which of the rows are new."""
        bits, known = inputs.view(np.uint32), self.inputs.view(np.uint32)
        if np.array_equal(bits, known):
            return self.outputs.copy(), np.zeros(len(inputs), bool)
        if not len(known):
            return self.booster.predict(inputs), np.ones(len(inputs), bool)
        places = self._order.take(np.searchsorted(self._hashes, hash_rows(bits)), mode="clip")
        outputs, is_new = self.outputs[places], (known[places] != bits).any(axis=1)
        if is_new.any():
            outputs[is_new] = self.booster.predict(inputs[is_new])
        return outputs, is_new

    def advance(self, inputs: HostArray, outputs: HostArray, is_new: HostArray) -> None:
        """Take in the new rows of a step, and add the trees that it grew to every row."""
        if is_new.any():
            room = len(inputs) + SPARE_ROWS
            self.inputs = np.concatenate([inputs[is_new], self.inputs])[:room]
            self.outputs = np.concatenate([outputs[is_new], self.outputs])[:room]
            self._index()
        self.outputs = self.booster.refresh(self.inputs, self.outputs)

    def _index(self) -> None:
        hashes = hash_rows(self.inputs.view(np.uint32))
        self._order = np.argsort(hashes)
        self._hashes = hashes[self._order]
