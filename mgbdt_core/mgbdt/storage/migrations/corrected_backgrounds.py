"""Up to format 2, a corrected model kept no background for explanations."""

from mgbdt.types import State


def add_corrected_backgrounds(contents: State) -> None:
    if contents.get("model") == "regularized":
        contents["state"]["background"] = None
