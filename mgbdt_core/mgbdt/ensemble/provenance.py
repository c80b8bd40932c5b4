"""`Provenance`: what a model was trained from, which a warm start checks."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from mgbdt.runtime import Key, parallel_map
from mgbdt.types import HostArray, State

_PIECE_BYTES = 2**23


@dataclass(frozen=True)
class Provenance:
    key: Key
    n_rows: int
    """The rows that the preset was chosen for."""
    digest: str
    """Of the encoded rows and their inner folds."""

    def state(self) -> State:
        return {"key": self.key.value, "n_rows": self.n_rows, "digest": self.digest}

    @classmethod
    def from_state(cls, state: State) -> "Provenance":
        return cls(Key(int(state["key"])), int(state["n_rows"]), str(state["digest"]))


def digest(arrays: Iterable[HostArray | None]) -> str:
    total = sha256()
    for array in arrays:
        total.update(repr(None if array is None else array.shape).encode())
        if array is not None:
            flat = np.ravel(array).view(np.uint8)
            pieces = [flat[at : at + _PIECE_BYTES] for at in range(0, len(flat), _PIECE_BYTES)]
            total.update(b"".join(parallel_map(lambda piece: sha256(piece.data).digest(), pieces)))
    return total.hexdigest()
