"""Bring the contents of an older model file up to the newest format."""

from collections.abc import Callable

from mgbdt.storage.migrations.base_margins import keep_bases_under_offsets
from mgbdt.storage.migrations.censored import add_hazards
from mgbdt.storage.migrations.censored_forms import name_censored_forms
from mgbdt.storage.migrations.corrected_backgrounds import add_corrected_backgrounds
from mgbdt.storage.migrations.crosses import statistics_to_crosses
from mgbdt.storage.migrations.default_backend import unset_default_backend
from mgbdt.storage.migrations.imputer_notes import add_imputer_notes
from mgbdt.storage.migrations.intercepts import add_intercepts
from mgbdt.storage.migrations.linked_leaves import add_links
from mgbdt.storage.migrations.masking import add_masking
from mgbdt.storage.migrations.offsets import add_offset_flags
from mgbdt.storage.migrations.optimisers import halve_optimisers
from mgbdt.storage.migrations.stored_rows import add_means
from mgbdt.storage.migrations.subjects import add_known_subjects
from mgbdt.storage.migrations.summaries import add_summaries
from mgbdt.storage.migrations.words import mark_text_models
from mgbdt.types import State

STEPS: dict[int, list[Callable[[State], None]]] = {
    1: [
        add_links,
        statistics_to_crosses,
        add_intercepts,
        unset_default_backend,
        add_masking,
        add_offset_flags,
        add_hazards,
        halve_optimisers,
        add_summaries,
    ],
    2: [
        keep_bases_under_offsets,
        add_corrected_backgrounds,
        name_censored_forms,
        mark_text_models,
        add_means,
        add_known_subjects,
        add_imputer_notes,
    ],
}
"""For each format, what turns it into the next. A step edits the contents in place."""


def migrate(contents: State, version: int) -> State:
    for older in range(version, len(STEPS) + 1):
        for step in STEPS[older]:
            step(contents)
    return contents
