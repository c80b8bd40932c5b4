"""`Checkpoint`: the snapshots of a fit's chains, in a file that a later run carries on from."""

import os
import threading
from pathlib import Path
from time import monotonic
from weakref import WeakValueDictionary

from mgbdt.errors import ModelFileError, SpecError
from mgbdt.runtime import Key
from mgbdt.storage.archive import read_archive, write_archive
from mgbdt.training.snapshot import Snapshot
from mgbdt.types import State

_REMEDY = "It was left as it is. Delete it to start afresh, or give another path."
_LOCKS: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()
"""One for each path: a thread of an interrupted fit may still be writing when the next starts."""


class Checkpoint:
    """Everything else in a fit, such as its folds, follows from its data and its key."""

    def __init__(self, path: str | os.PathLike[str], seconds: float) -> None:
        self.path, self._seconds = Path(path).absolute(), seconds
        self.key: Key | None = None
        """The key of the fit that wrote the file, if there is a file."""
        self.snapshots: dict[str, Snapshot] = {}
        self._identity: State | None = None
        self._lock, self._due = _LOCKS.setdefault(self.path, threading.Lock()), 0.0
        with self._lock:
            self._seen = self._stamp()
        if self._seen is None:
            return
        with read_archive(self.path) as contents:
            if "checkpoint" not in contents:
                raise ModelFileError(f"it is not a checkpoint. {_REMEDY}")
            self._identity, self.key = dict(contents["checkpoint"]), Key(int(contents["key"]))
            self.snapshots = {part: Snapshot(**mark) for part, mark in contents["chains"].items()}

    def claim(self, key: Key, identity: State) -> None:
        """Refuse a file from another fit. `identity` names what two runs must agree on."""
        if self._identity is not None:
            differing = [name for name in identity if identity[name] != self._identity.get(name)]
            if key != self.key:
                differing = ["random_state"]
            if differing:
                raise SpecError(
                    f"The checkpoint {self.path} is from a fit that differs from this one in its "
                    f"{' and '.join(differing)}. {_REMEDY}"
                )
        self.key, self._identity = key, identity
        self.write()  # So that a path that can't be written fails now, and not after an hour.

    def record(self, part: str, snapshot: Snapshot) -> None:
        """Note a chain's progress, and write the file if that is due. Any thread may call this."""
        with self._lock:
            self.snapshots[part] = snapshot
            if monotonic() >= self._due:
                self.write()

    def write(self) -> None:
        if self._stamp() not in (self._seen, None):
            raise SpecError(f"Something else wrote to the checkpoint {self.path}. {_REMEDY}")
        chains = {part: vars(snapshot) for part, snapshot in self.snapshots.items()}
        key = self.key and self.key.value
        write_archive(self.path, {"checkpoint": self._identity, "key": key, "chains": chains})
        self._seen, self._due = self._stamp(), monotonic() + self._seconds

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size
