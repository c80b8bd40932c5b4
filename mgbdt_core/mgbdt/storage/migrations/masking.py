"""Format 1's autoencoder had no masked chain, and no threshold for outliers."""

from mgbdt.types import State


def add_masking(contents: State) -> None:
    if contents.get("model") == "autoencoder":
        contents["state"] |= {"masked": None, "offset": None}
