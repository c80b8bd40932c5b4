import psutil
import pytest

from mgbdt.runtime import memory

CASES = {
    "v1 on a host": ("4:memory:/a/b\n0::/", {"memory/a/b/memory.limit_in_bytes": 5000}),
    "v1 in a container": ("3:cpu:/\n4:memory:/docker/x", {"memory/memory.limit_in_bytes": 5000}),
    "v2 in a container": ("0::/", {"memory.max": 5000}),
    "v2, set above": (
        "0::/a/b/c",
        {"a/memory.max": 5000, "a/b/memory.max": 9000, "a/b/c/memory.max": "max"},
    ),
}


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "memberships")
    return tmp_path


@pytest.mark.parametrize("case", CASES)
def test_the_tightest_limit_around_the_process_counts(case, cgroups):
    memberships, files = CASES[case]
    for name, text in {"memberships": memberships, "other/memory.max": 1, **files}.items():
        (cgroups / name).parent.mkdir(parents=True, exist_ok=True)
        (cgroups / name).write_text(f"{text}\n")
    assert memory.memory_limit() == 5000


def test_without_cgroups_the_machine_is_the_limit(cgroups):
    assert memory.memory_limit() == psutil.virtual_memory().total
