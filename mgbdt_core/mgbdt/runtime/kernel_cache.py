"""Keep compiled kernels on disk, for as long as the sources that they were made from last.

Numba's own cache doesn't notice a change to a function that is called from another file, fails
when one of its files is damaged, and won't read a folder that it can't write.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_DIGEST_SIZE = sha256().digest_size


class KernelCache(NullCache):
    """A file for each signature. It starts with a digest of the sources and of its own contents,
    so a stale file and a damaged one are both compiled again and overwritten."""

    def __init__(self, function: Callable[..., Any], fingerprint: bytes) -> None:
        self._source = Path(function.__code__.co_filename).absolute()
        self._name = f"{self._source.stem}.{function.__name__}"
        self._fingerprint = fingerprint + numba.__version__.encode()

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                content = path.read_bytes()
                if content[:_DIGEST_SIZE] == self._digest(content[_DIGEST_SIZE:]):
                    # These define the symbols that machine code links to. Numba's own cache
                    # imports the whole compiler for them.
                    rtsys.initialize(context)
                    import_module("numba.cpython.hashing")
                    return CompileResult._rebuild(context, *pickle.loads(content[_DIGEST_SIZE:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        payload = dumps(compiled._reduce())
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._digest(payload) + payload)
                return

    def _digest(self, payload: bytes) -> bytes:
        return sha256(self._fingerprint + payload).digest()

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        """In `NUMBA_CACHE_DIR` or else beside the source, and then in the user's cache."""
        variant = _short_hash((signature, codegen.magic_tuple()))
        name = f"{self._name}-{variant}.{sys.implementation.cache_tag}.nbc"
        folder = self._source.parent
        own = f"{folder.name}_{_short_hash(str(folder))}"
        chosen = numba.config.CACHE_DIR
        first = Path(chosen, own) if chosen else folder / "__pycache__"
        return [first / name, Path(user_cache_dir("numba", False), own, name)]


def _short_hash(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:16]
