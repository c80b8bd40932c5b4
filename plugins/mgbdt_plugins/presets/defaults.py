"""The plugins that are used where neither the user nor a preset chooses one.

The core names no plugin. It asks for a role with `mgbdt.registry.default`, and gets what stands
here: a plugin's name, or a dict of its `kind` and settings.
"""

from typing import Any

DEFAULTS: dict[str, Any] = {
    # Training.
    "backend": "native",
    "strategy": "target_propagation",
    "loss of hidden layers": "squared",
    "category statistics": {"kind": "crosses", "max_crosses": 0, "max_pairs": 0},
    # Reading tables.
    # Corrections.
    # Survival, unlabelled rows and missing values.
}
