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
    "finishers": ["tempering", "intercept", "residuals", "horizon"],
    "finisher for a time": "trend",  # It takes the place of those with the trait "future".
    # An estimator takes the first of its tasks that accepts y.
    "tasks of a classifier": ["labels", "classes"],
    "tasks of a regressor": ["numbers"],
    "tasks of an autoencoder": ["gaps"],
    "tasks of a ranker": ["ranking"],
    "task of hazards": "survival",
    # Reading tables.
    "features": ["calendar", "text"],
    "layer for related tables": "history",  # Unless one with the trait "related" is listed.
    # Corrections.
    "regularizer": "general",
    "finisher of an update": "recent_rows",
    "unlabelled rows": "semi_supervised",  # A regularizer that has a `learner`.
    # Survival, unlabelled rows and missing values.
    "loss of hazards": "hazard",
    "censored rows": "tobit",  # A regularizer that has a `learner`.
    "published censoring": "censored",
    "rough solver": {"kind": "native", "tolerance": 1e-3},  # A finer one changes no prediction.
}
