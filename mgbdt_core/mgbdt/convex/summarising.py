"""The sections of a corrected model's summary."""

import numpy as np

from mgbdt.convex.report import Report
from mgbdt.data.summary import Section, aligned
from mgbdt.interfaces.convex import ForestLeaves, LeafView

_MEASURED_BEFORE = ("Held-out score", "Weights of the branches")


def model_sections(view: LeafView) -> list[Section]:
    """An mgbdt model's own summary, or the columns of another library's model."""
    if not isinstance(view, ForestLeaves):
        return [
            (heading + ", before the correction" * (heading in _MEASURED_BEFORE), lines)
            for heading, lines in view.estimator.summary().sections.items()
        ]
    reader = view.reader
    plain = "numbers or categories" if reader.unplaced_levels else "numbers"
    read = [
        (name, f"{len(reader.levels[at]):,} categories" if at in reader.levels else plain)
        for at, name in enumerate(view.columns)
    ]
    unknown = "Another library trained this model, so there is no record of them."
    return [("Columns", aligned(read)), ("Folds and held-out score", [unknown])]


def report_section(report: Report) -> Section:
    """Each constraint and the loss, before and after."""
    lines = [
        f"{each.constraint}, {each.quantity!r}: {each.before:.5g} before and {each.after:.5g} "
        f"after, with limits of {each.lower:.5g} and {each.upper:.5g}"
        for each in report.constraints
    ]
    if not np.isnan(report.loss_after):
        loss = f"{report.loss}: {report.loss_before:.5g} before and {report.loss_after:.5g} after"
        lines.insert(0, loss)
    return "Correction, on the rows that it was given", lines or ["Nothing was measured."]
