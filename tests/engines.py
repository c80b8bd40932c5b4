"""Choose what answers small calls: kernels, or their stand-ins as in a new process."""

from contextlib import contextmanager
from threading import Event
from unittest.mock import patch

from mgbdt.runtime import stand_ins

ENGINES = ("kernels", "numpy")


@contextmanager
def engine(name):
    seconds = {"kernels": 0, "numpy": float("inf")}[name]
    with (
        patch.object(stand_ins, "compiler_started", Event()),
        patch.object(stand_ins.allowance, "seconds", seconds),
    ):
        yield
