"""What the first worker tells the client about each epoch. Trees that it sent lately aren't sent
again, or a fit would send the square of its model's size."""

import io
import pickle
from collections import deque
from dataclasses import dataclass
from typing import Any, TypeAlias

from mgbdt.data.features import Features
from mgbdt.data.notes import Notes
from mgbdt.forest import Forest
from mgbdt.interfaces import Finisher
from mgbdt.training.snapshot import Snapshot
from mgbdt.training.stem import Stem
from mgbdt.types import HostArray, State


@dataclass(frozen=True)
class StopQuery:
    """Asks the client whether to stop after this epoch. The workers wait for the answer."""

    epoch: int
    losses: dict[str, float]
    features: Features
    """The chain's inputs."""
    state: State
    is_last: bool = False


@dataclass(frozen=True)
class Progress:
    snapshot: Snapshot
    n_exchanges: int
    n_bytes: int
    """Sent by the first worker to the others. Both count from the start of this attempt."""


@dataclass(frozen=True)
class Outcome:
    """The last report: what the model needs beside its trained chain."""

    stem: Stem
    baseline: HostArray
    finishers: list[Finisher[Any]]
    background: HostArray | None
    notes: Notes


Report: TypeAlias = StopQuery | Progress | Outcome | None


class ReportCodec:
    """Turns reports into bytes and back. Each end keeps the forests of the last two reports."""

    def __init__(self) -> None:
        self._recent: deque[dict[int, Forest]] = deque(maxlen=2)

    def write(self, report: Report) -> bytes:
        known, seen = self._turn()

        class ForestPickler(pickle.Pickler):
            def persistent_id(self, value: Any) -> Any:
                if not isinstance(value, Forest):
                    return None
                is_new = id(value) not in known
                known[id(value)] = seen[id(value)] = value
                return id(value), {"n_inputs": value.n_inputs, **value.arrays()} if is_new else None

        buffer = io.BytesIO()
        ForestPickler(buffer, pickle.HIGHEST_PROTOCOL).dump(report)
        return buffer.getvalue()

    def read(self, message: bytes) -> Report:
        known, seen = self._turn()

        class ForestUnpickler(pickle.Unpickler):
            def persistent_load(self, found: Any) -> Forest:
                name, arrays = found
                known[name] = seen[name] = known[name] if arrays is None else Forest(**arrays)
                return seen[name]

        report: Report = ForestUnpickler(io.BytesIO(message)).load()
        return report

    def _turn(self) -> tuple[dict[int, Forest], dict[int, Forest]]:
        known = {name: forest for each in self._recent for name, forest in each.items()}
        self._recent.append({})
        return known, self._recent[-1]
