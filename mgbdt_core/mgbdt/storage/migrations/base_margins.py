"""Up to format 2, an offset was added to an imported forest's base, even to XGBoost's."""

from typing import Any


def keep_bases_under_offsets(contents: Any) -> None:
    """Such a forest may stand at any depth: in a censored model, say, or in its calibration."""
    if isinstance(contents, dict):
        if {"forest", "reader", "link"} <= contents.keys():
            contents["offset_line"] = [1.0, 0.0]
        contents = list(contents.values())
    for part in contents if isinstance(contents, list) else ():
        keep_bases_under_offsets(part)
