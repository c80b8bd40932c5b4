"""The kernels need Numba's compiler, and its internals as they were tested."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numba
from packaging.requirements import Requirement


def test_the_installed_numba_is_allowed_and_a_far_newer_one_is_not():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (wanted,) = (r for r in map(Requirement, project["dependencies"]) if r.name == "numba")
    assert numba.__version__ in wanted.specifier
    assert "0.99" not in wanted.specifier


def test_disabling_the_compiler_gives_a_clear_error():
    code = (
        "import numpy as np; from mgbdt.forest import Forest, Tree;"
        "tree = Tree([0], [0.0], [True], [[-1, -2]], [[1.0], [2.0]]);"
        "Forest.from_trees([tree], 1, [0.0]).predict(np.zeros((500, 1)))"
    )
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert "NUMBA_DISABLE_JIT is set" in done.stderr.splitlines()[-1]
