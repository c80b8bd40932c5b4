"""Refuse work that can't fit in memory, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from mgbdt.errors import TooLargeError

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """The bytes that this machine has, or the least that any cgroup around this process allows."""
    limits = [int(psutil.virtual_memory().total)]
    for path in _limit_files():
        with suppress(OSError, ValueError):  # A group with no limit has no file, or says "max".
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Those of this process's group and all above it. A container sees its own as the root."""
    lines = []
    with suppress(OSError):  # Only Linux has cgroups.
        lines = _MEMBERSHIPS.read_text().splitlines()
    for line in lines:
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                yield _CGROUPS / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / controllers / folder / "memory.limit_in_bytes"


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Raise `TooLargeError` if `work` needs more memory than there is."""
    limit = memory_limit()
    if n_bytes > limit:
        raise TooLargeError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, and there is "
            f"{limit / 1e9:,.1f} GB. {remedy}"
        )
