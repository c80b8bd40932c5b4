"""`Summary`: what a fitted model read, decided and measured."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from textwrap import fill
from typing import Any

from mgbdt.data.summary import Section
from mgbdt.errors import DataError
from mgbdt.reporting import tables
from mgbdt.reporting.evaluation import Evaluation, evaluate
from mgbdt.reporting.page import fragment, page
from mgbdt.reporting.probe import Probe
from mgbdt.storage import replacing

_WIDTH, _MOST_SHOWN = 100, 60


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary()` gives. Print it, show it in a notebook, or write it with `to_html`.

    Attributes
    ----------
    title : str
        The kind of model.
    sections : dict of str to list of str
        What the fit decided: every line, under its heading. The printed form cuts a section after
        60 lines.
    evaluation : Evaluation or None
        The figures on the rows that were given, if any were.
    """

    title: str
    sections: dict[str, list[str]]
    evaluation: Evaluation | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, title: str, sections: Iterable[Section], evaluation: Evaluation | None = None
    ) -> "Summary":
        """Sections with one heading are joined, and empty ones are dropped, but for the score."""
        joined: dict[str, list[str]] = {}
        for heading, lines in sections:
            joined.setdefault(heading, []).extend(lines)
        if joined.get("Held-out score") == []:
            joined["Held-out score"] = ["None was recorded."]
        return cls(title, {name: lines for name, lines in joined.items() if lines}, evaluation)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """One page that needs no other file, server or script. Its charts need matplotlib.

        Parameters
        ----------
        path : str or path, optional
            Where to write the page. Without it, the page is returned.
        """
        html = page(self.title, self.sections, self.evaluation)
        if path is None:
            return html
        with replacing(path) as draft:
            draft.write_text(html, "utf-8")
        return None

    def _repr_html_(self) -> str:
        return fragment(self.title, self.sections, self.evaluation)

    def __repr__(self) -> str:
        text = [self.title]
        for heading, lines in (self.sections | _measured(self.evaluation)).items():
            more = [f"... and {len(lines) - _MOST_SHOWN:,} more"] if lines[_MOST_SHOWN:] else []
            wrapped = (
                fill(line, _WIDTH, initial_indent="  ", subsequent_indent="    ")
                for line in lines[:_MOST_SHOWN] + more
            )
            text += ["", heading, *wrapped]
        return "\n".join(text)


def evaluate_given(
    probe: Callable[[Any, Any], Probe], X: Any, y: Any, sample_weight: Any, offset: Any
) -> Evaluation | None:
    """The evaluation for the arguments of `summary`, or None if it was given no rows."""
    if all(each is None for each in (X, y, sample_weight, offset)):
        return None
    probed = None if X is None else probe(X, offset)  # A model that takes no rows says so first.
    if probed is None or y is None:
        raise DataError("Give summary both X and y to evaluate the model on, or no argument.")
    return evaluate(probed, y, sample_weight)


def _measured(found: Evaluation | None) -> dict[str, list[str]]:
    if found is None:
        return {}
    sections = {f"Scores on {found.n_rows:,} rows": tables.as_lines(tables.scores(found))}
    sections["Notes on these rows"] = found.remarks
    for name, output in found.outputs.items():
        sections[f"Calibration and lift of {name}, from the highest predictions down"] = [
            *tables.as_lines(tables.compared(output.ranked, found.are_chances)),
            tables.overall(name, output.ranked, found.are_chances),
        ]
    if found.coverages:
        sections["Intervals"] = tables.as_lines(tables.coverages(found))
    return sections | {"Importances": tables.as_lines(tables.importances(found))}
