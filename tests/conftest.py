"""Markers for optional parts, and a way for tox to insist on them."""

from importlib import import_module

import pytest

MARKERS = {
    **{name: f"needs {name}" for name in ("xgboost", "lightgbm", "catboost", "dask", "torch")},
    **{name: f"uses the {name} solver" for name in ("scs", "osqp", "ecos", "clarabel")},
    "cuda": "compiles the GPU kernels and runs them on the CPU",
    "installs": "builds the package and installs it in new environments",
}


def pytest_addoption(parser):
    parser.addoption(
        "--require",
        default="",
        help="modules, separated by commas, whose absence fails the run instead of skipping tests",
    )


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    for module in filter(None, config.getoption("require").split(",")):
        try:
            import_module(module)
        except ImportError as error:
            raise pytest.UsageError(f"This run requires {module}: {error}") from error
