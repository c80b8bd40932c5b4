"""Type aliases shared by the core and its plugins."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = Any
"""An array on any device: NumPy's or CuPy's. Tables and activations are float32, rows first."""

HostArray: TypeAlias = NDArray[Any]

State: TypeAlias = dict[str, Any]
"""What was learned: JSON values, numeric NumPy arrays and forests, nested in lists and dicts."""
