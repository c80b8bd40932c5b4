"""Bring the contents of an older model file up to the newest format."""

from mgbdt.storage.migrations import format_1, format_2
from mgbdt.types import State

STEPS = {1: format_1.STEPS, 2: format_2.STEPS}
"""For each format, what turns it into the next. A step edits the contents in place."""


def migrate(contents: State, version: int) -> State:
    for older in range(version, len(STEPS) + 1):
        for step in STEPS[older]:
            step(contents)
    return contents
