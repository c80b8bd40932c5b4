"""A summary as HTML. Every text from a model or its data goes through `_text`."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from html import escape
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from itertools import islice
from typing import Any

from mgbdt.errors import import_extra
from mgbdt.plot import evaluations
from mgbdt.plot.canvas import printable
from mgbdt.plot.effects import share_bars
from mgbdt.reporting import tables
from mgbdt.reporting.evaluation import Evaluation, Output

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FIRST = "Check first"
_ALIGNED = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+)  +(.*)""")
_CHART_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mgbdt",  # The same report is then the same file.
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_IMPORTANCES = "How far the predictions move when one column is shuffled among these rows."
_RANKED = (
    "The rows are sorted from the highest prediction down, and cut into up to ten groups. If the "
    "model is right, actual lies within ± of expected 95 times in 100; a * marks where it doesn't. "
    "Lift is a group's actual over that of all rows, and captured is the share of the total that "
    "it and the groups above it hold."
)
_COLUMNS = (
    "Actual and expected are means over the rows in each group, and the bars show the groups' "
    "sizes. The effect is the mean prediction if every row took its value from that group and kept "
    "its other columns. Groups of under five rows, or subjects, are left out."
)


def page(title: str, sections: dict[str, list[str]], found: Evaluation | None) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<link rel="icon" href="data:,">\n<title>Model report: {_text(title)}</title>\n'
        f'<body style="margin: 0">\n{fragment(title, sections, found)}\n</body>\n</html>\n'
    )


def fragment(title: str, sections: dict[str, list[str]], found: Evaluation | None) -> str:
    """Its styles reach nothing outside it, so it can stand in a notebook."""
    rows = f", on {found.n_rows:,} rows" if found else ""
    parts = [
        f"<style>{(files(__package__) / 'page.css').read_text('utf-8')}</style>",
        f"<h1>Model report</h1><p class=note>{_text(title)}{rows} · mgbdt {version('mgbdt')}</p>",
    ]
    if _FIRST in sections:
        parts.append(f"<aside><h3>{_FIRST}</h3>{_lines(sections[_FIRST])}</aside>")
    parts += _measured(found, sections) if found else ()
    parts.append("<h2>How the model was built</h2>")
    rest = sections.keys() - {_FIRST, found and "Constraints"}
    parts += [f"<h3>{_text(x)}</h3>{_lines(lines)}" for x, lines in sections.items() if x in rest]
    return "<article class=mgbdt-report>\n{}\n</article>".format("\n".join(parts))


def _measured(found: Evaluation, sections: dict[str, list[str]]) -> Iterator[str]:
    means = [tables.overall(x, own.ranked, found.are_chances) for x, own in found.outputs.items()]
    yield "<h2>Scores</h2>" + _across(_table(tables.scores(found)), _lines(means + found.remarks))
    if found.coverages:
        yield "<h2>Prediction intervals</h2><p class=note>A target on a bound counts as inside.</p>"
        yield _table(tables.coverages(found))
    chart = "<p>No column moves the predictions on these rows.</p>"
    if shares := dict(islice(found.importances.items(), tables.MOST_IMPORTANCES)):
        about = "; ".join(f"{name} {share:.1%}" for name, share in shares.items())
        chart = _chart(share_bars, shares, about, (4.6, 0.6 + 0.21 * len(shares)))
    yield _across(
        f"<h2>Importances</h2><p class=note>{_IMPORTANCES}</p>{chart}",
        f"<h2>Constraints</h2>{_lines(sections.get('Constraints', ['None is recorded.']))}",
    )
    for name, output in found.outputs.items():
        yield from _output(name, output, found.are_chances)


def _output(name: str, output: Output, are_chances: bool) -> Iterator[str]:
    ranked = output.ranked
    yield f"<h2>Calibration and lift of {_text(name)}</h2><p class=note>{_RANKED}</p>"
    charts = [_chart(evaluations.calibration_curve, ranked, "Calibration", percent=are_chances)]
    if tables.has_lift(ranked):
        charts.append(_chart(evaluations.gains_curve, ranked, "Cumulative gains"))
    yield _across(*charts) + _table(tables.compared(ranked, are_chances))
    if not output.columns:
        return
    yield f"<h2>Actual against expected, and effects, for {_text(name)}</h2>"
    yield f"<p class=note>{_COLUMNS}</p><div class=columns>"
    for column, groups in output.columns.items():
        chart = _chart(evaluations.actual_against_expected, groups, column, percent=are_chances)
        figures = _table(tables.compared(groups, are_chances))
        yield f"<section><h3>{_text(column)}</h3>{chart}"
        yield f"<details><summary>Figures</summary>{figures}</details></section>"
    yield "</div>"


def _chart(
    draw: Callable[..., Any], data: Any, about: str, size: Any = (4, 3), **options: Any
) -> str:
    """An image keeps the drawing's own styles and IDs out of the page."""
    figures, styles = (import_extra(f"matplotlib.{x}", "A report") for x in ("figure", "style"))
    with styles.context(["default", _CHART_STYLE]), warnings.catch_warnings():
        # The browser draws the text, in a font that has its letters.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, file = figures.Figure(size), BytesIO()
        draw(data, ax=figure.add_subplot(), **options)
        figure.tight_layout(pad=0.4)
        figure.set_layout_engine(None)  # With one, saving would draw twice.
        figure.savefig(file, format="svg", metadata={"Date": None})
    encoded = b64encode(re.sub(rb"\n +", b" ", file.getvalue())).decode()
    return f'<img alt="{_text(about)}" src="data:image/svg+xml;base64,{encoded}">'


def _across(*parts: str) -> str:
    return f"<div class=across>{''.join(f'<div>{part}</div>' for part in parts)}</div>"


def _table(rows: tables.Rows, kind: str = "figures") -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    cells = (
        "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row)
        for tag, row in zip(tags, rows, strict=True)
    )
    return f"<div class={kind}><table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table></div>"


def _lines(lines: list[str]) -> str:
    """A list, or a table if `aligned` wrote the lines."""
    if len(pairs := list(filter(None, map(_ALIGNED.fullmatch, lines)))) == len(lines):
        return _table([["Column", "Description"], *(list(x.groups()) for x in pairs)], "words")
    return f"<ul>{''.join(f'<li>{_text(line)}</li>' for line in lines)}</ul>"


def _text(text: str) -> str:
    return escape(printable(text))
