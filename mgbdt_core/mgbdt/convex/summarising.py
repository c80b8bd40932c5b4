"""The sections of a corrected model's summary, and what its evaluation needs."""

from typing import Any

import numpy as np

from mgbdt.convex.report import Report
from mgbdt.data.offsets import read_offset
from mgbdt.data.summary import Section, aligned, monotone_lines
from mgbdt.interfaces.convex import ForestLeaves, LeafView
from mgbdt.reporting.grouping import Grouping, by_category, by_range
from mgbdt.reporting.probe import Probe
from mgbdt.types import HostArray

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


def constraint_section(view: LeafView) -> Section:
    """What the corrected model guarantees for every input."""
    link, lines = view.link, []
    for at, signs in view.monotone.items():
        if link.name == "softmax" or len(signs) > 1:
            lines.append(f"Each score is monotone in {view.columns[at]!r}.")
        else:
            lines += monotone_lines([(view.columns[at], signs[0])], link.classes)
    if link.clips:
        lines.append(f"Predictions stay between {link.lower:g} and {link.upper:g}.")
    own = (
        view.estimator.summary().sections.get("Constraints", ())
        if view.estimator is not None
        else ()
    )
    return "Constraints", [line for line in lines if line not in own]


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


def probe_forest(view: ForestLeaves, X: Any, offset: Any, predictions: HostArray) -> Probe:
    """Another library's model on some rows, for which it gave these `predictions`."""
    reader, link, (slope, shift) = view.reader, view.link, view.offset_line
    matrix = reader.read(X)
    levels = dict(zip(reader.categorical(X), reader.unplaced_levels, strict=False)) or reader.levels

    def group(at: int, rows: HostArray) -> Grouping:
        values = matrix[rows, at]
        return by_category(values, levels[at]) if at in levels else by_range(values)

    def respond(rows: HostArray, offset: Any) -> HostArray:
        known = 0 if offset is None else slope * offset[:, None] + shift
        found = link.apply(view.forest.predict(rows, 1) @ view.readout + known)
        return np.hstack([1 - found, found]) if found.shape[1] < predictions[0].size else found

    return Probe(
        [name if isinstance(name, str) else f"x{name}" for name in view.columns],
        matrix,
        np.arange(reader.n_inputs),
        group,
        respond,
        predictions,
        classes=link.classes,
        variance_power=link.power if link.name == "log" else None,
        offset=None if offset is None else read_offset(offset, len(matrix), link.name == "log"),
    )
