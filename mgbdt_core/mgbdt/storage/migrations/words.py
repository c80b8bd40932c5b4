"""Format 2 split texts into words by a list of scripts, and its terms need that splitting."""

from typing import Any


def mark_text_models(contents: Any) -> None:
    """A text model may be nested in any other model."""
    if isinstance(contents, dict) and {"source", "terms", "idf"} <= contents.keys():
        contents["is_format_2"] = True
    elif isinstance(contents, dict | list):
        for part in contents.values() if isinstance(contents, dict) else contents:
            mark_text_models(part)
