"""Choose what answers small calls: kernels, or their stand-ins as in a new process."""

from types import SimpleNamespace
from unittest.mock import patch

from mgbdt.runtime import stand_ins

ENGINES = ("kernels", "numpy")


def engine(name):
    rows = {"kernels": 0, "numpy": float("inf")}[name]
    return patch.object(stand_ins, "jit", SimpleNamespace(stand_in_rows=rows))
