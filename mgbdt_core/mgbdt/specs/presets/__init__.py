"""Presets: functions from a description of the data to an ordinary `ModelSpec`."""

from collections.abc import Callable
from typing import Any

from mgbdt.specs.presets.chains import paper, residual
from mgbdt.specs.presets.context import PresetContext, Task
from mgbdt.specs.presets.hybrids import auto, fast

__all__ = ["PRESETS", "PresetContext", "Task"]

PRESETS: dict[str, Callable[[PresetContext], dict[str, Any]]] = {
    "auto": auto,
    "fast": fast,
    "paper": paper,
    "residual": residual,
}
