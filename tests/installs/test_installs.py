"""What a user installs works with no checkout in sight. Run with `tox -e installs`."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys, mgbdt
from sklearn.datasets import load_iris

assert mgbdt.__file__.startswith(sys.prefix)
X, y = load_iris(return_X_y=True)
mgbdt.MGBDTClassifier("paper", hidden=(4,), random_state=0).fit(X, y).save("iris.mgbdt")
assert mgbdt.load("iris.mgbdt").score(X, y) > 0.9
"""

pytestmark = pytest.mark.installs


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--out-dir", folder, ROOT)  # From the sdist, so that one is checked too.
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_four_typed_packages_and_the_gpu_kernels(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    packages = {name.split("/")[0] for name in names if ".dist-info" not in name}
    assert packages == {"mgbdt", "mgbdt_backends", "mgbdt_plugins", "mgbdt_solvers"}
    assert {f"{package}/py.typed" for package in packages} <= set(names)
    assert "mgbdt_backends/cuda/kernels/histogram.cu" in names


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_trains_saves_and_loads(source, wheel, tmp_path):
    python = tmp_path / "venv" / "bin" / "python"
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", python, wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    subprocess.run([python, "-I", "-c", PROGRAM], cwd=tmp_path, check=True)

    def compiled():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}

    before = compiled()
    subprocess.run([python, "-I", "-c", PROGRAM], cwd=tmp_path, check=True)
    assert before, "no kernel was cached"
    assert compiled() == before, "a later process compiled again"
