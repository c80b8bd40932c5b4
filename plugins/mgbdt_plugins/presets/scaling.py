"""How the presets' settings follow the number of rows.

On a large table, one member's held-out loss is already steady, and an epoch is many steps. So
further members, short steps and long waits for a better epoch buy little there.
"""

from math import log
from typing import Any


def largeness(n_rows: int, small: int, large: int) -> float:
    """0 up to `small` rows and 1 from `large` on, rising with their logarithm in between."""
    return min(max(log(max(n_rows, 1) / small) / log(large / small), 0), 1)


def between(small: float, large: float, size: float) -> float:
    """A setting's value at a `largeness`. It is whole if both ends are."""
    value = small + size * (large - small)
    return round(value) if isinstance(small + large, int) else round(value, 4)


def for_size(branch: dict[str, Any], size: float, batch_size: int) -> dict[str, Any]:
    """The branch with longer steps, less smoothing and less patience, as far as `size` goes."""
    if not size:
        return branch
    *stem, top = branch["layers"]
    stopping: dict[str, float] = {"patience": 2}
    if top["kind"] == "dense":
        top = {"batch_size": 256, "averaging": 0.67} | top
        large = {"batch_size": batch_size, "averaging": 0.3}
        stopping["min_gain"] = 0.01
    else:
        large = {"learning_rate": 1.7 * top["learning_rate"], "l2": 12.0, "split_noise": 0.0}
        large |= {"rounds": 10, "max_depth": top["max_depth"] + (branch["name"] == "trees")}

    def moved(settings: dict[str, Any], ends: dict[str, Any]) -> dict[str, Any]:
        names = ends.keys() & settings.keys()
        return settings | {name: between(settings[name], ends[name], size) for name in names}

    return moved(branch, stopping) | {"layers": [*stem, moved(top, large)]}
