import json
import subprocess
import sys

import pytest

from mgbdt.storage.archive import FORMAT_VERSION
from tests.storage.specimens import FORMATS


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_damage_gives_a_clear_error_and_never_a_crash(pytestconfig):
    command = ["-m", "tests.storage.fuzzing", FORMATS / str(FORMAT_VERSION), "--edits", "1"]
    run = subprocess.run(
        [sys.executable, *command], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]
    report = json.loads(run.stdout)
    assert report["faults"] == []
    assert report["outcomes"]["refused"] > 350
    assert report["outcomes"]["another model"] > 0
