import errno
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

import numba
import pytest

SOURCES = {
    "constants": "SCALE = 10",
    "fields": "from collections import namedtuple\nPair = namedtuple('Pair', 'one other')",
    "operation": """
from mgbdt.runtime import raw, simd
@raw.intrinsic
def twice(_, x):
    return x(x), lambda context, builder, signature, args: builder.add(*args, *args)
""",
    "callee": """
import operation
from mgbdt.runtime.jit import subroutine
@subroutine
def inner(x):
    return operation.twice(x) + 1
""",
    "middle": """
from callee import inner
from mgbdt.runtime import kernel
@kernel
def between(x):
    return inner(x)
""",
    "caller": """
from constants import SCALE
from fields import Pair
from middle import between
from mgbdt.runtime import kernel
@kernel
def outer(pair):
    return SCALE * between(pair.one)
""",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Import a package afresh, as a new process would: its result, and if it was cached."""
    for name, text in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))

    def run():
        invalidate_caches()
        caller = import_module("caller")
        result = caller.outer(caller.Pair(3, 5))
        for name in SOURCES:
            del sys.modules[name]
        return result, bool(caller.outer.dispatcher.stats.cache_hits)

    return run


def fail_to_write(monkeypatch, number, spare=()):
    write = Path.write_bytes

    def failing(path, data):
        if not set(spare) & set(path.parts):
            raise OSError(number, "can't write")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", failing)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("callee", "+ 1", "+ 2", 80),
        ("operation", "builder.add", "builder.mul", 100),
        ("constants", "10", "20", 140),
        ("fields", "one other", "other one", 110),
    ],
)
def test_an_upgrade_of_anything_that_a_kernel_uses_renews_it(
    start, tmp_path, name, old, new, expected
):
    assert start() == (70, False)
    (tmp_path / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    assert start() == (expected, False)
    assert start() == (expected, True)


@pytest.mark.parametrize("kept_share", [0, 0.5])
def test_a_damaged_file_is_replaced(start, tmp_path, kept_share):
    start()
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[: int(kept_share * path.stat().st_size)])
    assert [start(), start()] == [(70, False), (70, True)]


def test_a_full_disk_only_loses_the_cache(start, monkeypatch):
    fail_to_write(monkeypatch, errno.ENOSPC)
    assert [start(), start()] == [(70, False), (70, False)]


def test_a_cache_in_a_read_only_image_is_used(start, monkeypatch):
    start()
    fail_to_write(monkeypatch, errno.EROFS)
    assert start() == (70, True)


def test_a_read_only_install_caches_in_the_users_folder(start, monkeypatch):
    fail_to_write(monkeypatch, errno.EROFS, spare=["user"])
    assert [start(), start()] == [(70, False), (70, True)]
