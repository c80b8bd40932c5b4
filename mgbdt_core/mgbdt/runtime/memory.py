"""Refuse work that can't fit in memory, before it starts."""

from pathlib import Path

import psutil

from mgbdt.errors import TooLargeError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    """The bytes that this machine, or the container around this process, has."""
    limit = int(psutil.virtual_memory().total)
    quota = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(limit, int(quota)) if quota.isdigit() else limit


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    limit = memory_limit()
    if n_bytes > limit:
        raise TooLargeError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, and there is "
            f"{limit / 1e9:,.1f} GB. {remedy}"
        )
