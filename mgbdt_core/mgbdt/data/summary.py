"""`Summary`: what a fitted model read, decided and measured, in plain text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import fill

_WIDTH, _MOST_SHOWN = 100, 60
Section = tuple[str, list[str]]


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary()` gives. Print it, or show it in a notebook.

    Attributes
    ----------
    title : str
        The kind of model.
    sections : dict of str to list of str
        Every line, under its heading. The printed form cuts a section after 60 lines.
    """

    title: str
    sections: dict[str, list[str]]

    @classmethod
    def of(cls, title: str, sections: Iterable[Section]) -> "Summary":
        """Sections with one heading are joined, and empty ones are dropped, but for the score."""
        joined: dict[str, list[str]] = {}
        for heading, lines in sections:
            joined.setdefault(heading, []).extend(lines)
        if joined.get("Held-out score") == []:
            joined["Held-out score"] = ["None was recorded."]
        return cls(title, {heading: lines for heading, lines in joined.items() if lines})

    def __repr__(self) -> str:
        text = [self.title]
        for heading, lines in self.sections.items():
            more = [f"... and {len(lines) - _MOST_SHOWN:,} more"] if lines[_MOST_SHOWN:] else []
            wrapped = (
                fill(line, _WIDTH, initial_indent="  ", subsequent_indent="    ")
                for line in lines[:_MOST_SHOWN] + more
            )
            text += ["", heading, *wrapped]
        return "\n".join(text)


def aligned(pairs: Sequence[tuple[object, str]]) -> list[str]:
    """Names are quoted, so that none can pass for another line or move a terminal's cursor."""
    width = min(max(len(repr(name)) for name, _ in pairs), 32)
    return [f"{name!r:{width}}  {text}" for name, text in pairs]
