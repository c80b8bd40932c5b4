"""Digests of the sources that compiled code is made from, which tell when it is out of date."""

import os
from collections.abc import Callable
from hashlib import sha256
from importlib import import_module
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

from mgbdt.runtime.lazy import LazyModule

_sources: dict[str, tuple[dict[str, Any], bytes]] = {}
"""For each module that defines compiled code: its globals, and a digest of its file."""


def record_source(function: Callable[..., Any]) -> None:
    """Call this when a function is defined, as its file may be replaced while the process runs."""
    try:
        text = Path(function.__code__.co_filename).read_bytes()
    except OSError:  # It was typed at a prompt, so nothing tells one version from the next.
        text = os.urandom(32)
    _sources[function.__module__] = function.__globals__, sha256(text).digest()


def fingerprint(function: Callable[..., Any]) -> bytes:
    """A digest of a function's file, and of all that the file imports for compiled code to use."""
    return _of_module(function.__module__, set())


def _of_module(name: str, seen: set[str]) -> bytes:
    if name in seen or name not in _sources:
        return b""
    seen.add(name)
    values, own = _sources[name]
    return sha256(own + b"".join(_of_value(each, seen) for each in list(values.values()))).digest()


def _of_value(value: object, seen: set[str]) -> bytes:
    """What Numba would freeze into a kernel that uses a global."""
    if isinstance(value, ModuleType):
        if isinstance(value, LazyModule):
            import_module(value.__name__)
        return _of_module(value.__name__, seen)
    if isinstance(value, Number):
        return repr(value).encode()
    if isinstance(value, tuple):
        return b",".join(_of_value(each, seen) for each in value)
    if isinstance(value, type) and issubclass(value, tuple):
        return repr(getattr(value, "_fields", ())).encode()
    return _of_module(getattr(value, "__module__", ""), seen) if callable(value) else b""
