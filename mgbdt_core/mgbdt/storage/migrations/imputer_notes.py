"""Format 2's imputer kept no notes for `summary()`."""

from mgbdt.types import State


def add_imputer_notes(contents: State) -> None:
    if contents.get("model") == "imputer":
        contents["state"]["notes"] = {}
