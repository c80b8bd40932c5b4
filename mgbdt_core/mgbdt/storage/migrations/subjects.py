"""Format 2 had no second model for known subjects, and no notes for `summary()`."""

from typing import Any


def add_known_subjects(value: Any) -> None:
    if isinstance(value, dict) and "members" in value and "effects" in value:
        value |= {"known": None, "recogniser": {"axes": [], "trees": []}, "notes": {}}
    elif isinstance(value, dict) and "knots" in value and "schema" in value:
        value["notes"] = {}
    elif isinstance(value, dict):
        for item in value.values():
            add_known_subjects(item)
