"""The checked parameters that only a classifier and a regressor have."""

from typing import Any

from mgbdt.data.monotone import read_constraints
from mgbdt.data.tables import Schema
from mgbdt.estimators.settings import Settings


class SupervisedSettings(Settings):
    """The settings of a model that predicts a target."""

    monotone_constraints: Any


def constrained_columns(settings: Settings, schema: Schema) -> dict[int, int]:
    """The sign of each column that predictions must be monotone in, by its position."""
    given = settings.monotone_constraints if isinstance(settings, SupervisedSettings) else None
    return read_constraints(given, schema)
