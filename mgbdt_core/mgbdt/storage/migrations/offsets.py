"""No model of format 1 was fitted with an offset."""

from mgbdt.storage.migrations.crosses import layered_models
from mgbdt.types import State


def add_offset_flags(contents: State) -> None:
    for state in layered_models(contents):
        state["has_offset"] = False
