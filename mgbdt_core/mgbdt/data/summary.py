"""The sections of a model's summary: a heading and its lines."""

from collections.abc import Iterable, Sequence

from mgbdt.types import HostArray

Section = tuple[str, list[str]]


def monotone_lines(signs: Iterable[tuple[object, int]], classes: HostArray | None) -> list[str]:
    """A sentence for each column's sign. With two `classes`, they bind the second."""
    what = "The prediction" if classes is None else f"The probability of {classes.tolist()[-1]!r}"
    return [f"{what} never {'falls' if x > 0 else 'rises'} as {name!r} grows." for name, x in signs]


def aligned(pairs: Sequence[tuple[object, str]]) -> list[str]:
    """Names are quoted, so that none can pass for another line or move a terminal's cursor."""
    width = min(max(len(repr(name)) for name, _ in pairs), 32)
    return [f"{name!r:{width}}  {text}" for name, text in pairs]
