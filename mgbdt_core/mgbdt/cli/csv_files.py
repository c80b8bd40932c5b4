"""Read a CSV file's cells as text, and refuse a layout that would be misread."""

import codecs
import csv
import io
import re
import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mgbdt.cli.table import TableFile, is_gap, trimmed
from mgbdt.data.tables.numerals import parse_number
from mgbdt.data.tables.text import fold
from mgbdt.errors import DataError

_SAMPLE_LINES = 100
_BATCH_CELLS = 2**18
_STAND_IN = "\x1f"
"""For a delimiter of several characters, which the csv module can't take."""
_SEP_LINE = re.compile(r'"?sep=(.)"?\1*\s*', re.IGNORECASE)
_DASHES = re.compile(r"[\[(:]?[-–—]+[\]):]?")
_TOTAL = re.compile(r"((grand )?totals?|sum)\s*:?", re.IGNORECASE)
_ENCODINGS = "Save it as CSV UTF-8, or pass --encoding, such as cp1252 or utf-16."


def read_csv(options: Namespace, categories: Sequence[Any]) -> TableFile:
    """The text in the file, named by its header. No type is guessed."""
    # As on the web, Latin-1 means its superset, which Windows writes under that name.
    is_latin = codecs.lookup(options.encoding).name == "iso8859-1"
    stream = pa.input_stream(options.table.absolute())
    csv.field_size_limit(2**30)
    with io.TextIOWrapper(stream, "cp1252" if is_latin else options.encoding, newline="") as file:
        try:
            lines, delimiter = _read_lines(file, options)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 12, 0) : error.end + 12]
            raise DataError(f"it isn't {options.encoding}, near {near!r}. {_ENCODINGS}") from None
        except UnicodeError as error:
            raise DataError(f"{error}. {_ENCODINGS}") from None
    table = _under_header(lines)
    _refuse_totals(table, categories)
    return TableFile(options.table, table, delimiter, options.decimal)


def _read_lines(file: io.TextIOWrapper, options: Namespace) -> tuple[Any, str]:
    first = file.readline().removeprefix("\N{BYTE ORDER MARK}")
    if "\0" in first:
        raise DataError(f"it isn't {options.encoding} text. {_ENCODINGS}")
    declared = _SEP_LINE.fullmatch(first)
    skip = max(options.skip, bool(declared))
    lines = islice(chain([first], file), skip, None)
    sample = list(islice(lines, _SAMPLE_LINES))
    delimiter = options.delimiter or (declared[1] if declared else _delimiter(sample, options))
    rows, width, last = _rows(chain(sample, lines), delimiter), 0, skip
    cells, batches = list[str](), list[Any]()
    try:
        for row in rows:
            if len(row) == width:
                cells += row
            elif "".join(row).strip():
                if width:
                    is_header = [len(each) for each in islice(rows, 1)] == [len(row)]
                    raise _uneven(last + 1, len(row), width, is_header and last < _SAMPLE_LINES)
                width, cells = len(row), row
            if len(cells) > _BATCH_CELLS:
                batches.append(_batch(cells, width, delimiter))
                cells = []
            last = skip + rows.line_num
    except csv.Error as error:
        raise DataError(
            f"the row at line {last + 1} has a quote that isn't closed or doubled ({error})."
        ) from None
    if not width:
        raise DataError("it is empty.")
    return pa.concat_tables([*batches, _batch(cells, width, delimiter)]), delimiter


def _rows(lines: Iterable[str], delimiter: str) -> Any:
    if len(delimiter) > 1:
        return _rows((line.replace(delimiter, _STAND_IN) for line in lines), _STAND_IN)
    # Unless it is strict, a parser lets an open quote swallow the rows below.
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)


def _batch(cells: list[str], width: int, delimiter: str) -> Any:
    if len(delimiter) > 1:
        cells = [cell.replace(_STAND_IN, delimiter) for cell in cells]
    return pa.table({str(at): pa.array(cells[at::width], pa.string()) for at in range(width)})


def _delimiter(sample: list[str], options: Namespace) -> str:
    """The one that splits the most lines evenly. In a tie, commas are taken as part of cells."""

    def evenness(delimiter: str) -> int:
        widths = Counter[int]()
        with suppress(csv.Error):  # The sample may end inside a cell.
            for row in _rows(sample, delimiter):
                widths[len(row)] += bool("".join(row).strip(" ,;|\t"))
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        is_one_column = delimiter == "," and options.decimal == "," and count < widths.total()
        return 0 if width == 1 or is_one_column else count

    has_commas = options.decimal == "," or ".tsv" in map(str.lower, options.table.suffixes)
    best = max("\t;|," if options.decimal == "," else "\t;,|", key=evenness)
    return best if has_commas or evenness(best) else ","


def _uneven(line: int, found: int, width: int, may_be_header: bool) -> DataError:
    advice = "Correct or remove that line."
    if found > width and may_be_header:
        advice = f"If it is the header, under a title, pass --skip {line - 1}."
    side = "more" if found > width else "fewer"
    return DataError(f"line {line} has {side} fields than the {width} of the first row. {advice}")


def _under_header(lines: Any) -> Any:
    """Drop empty rows and nameless empty columns, and name the others by the first row."""
    filled = [trimmed(column).is_valid() for column in lines.columns]
    lines = lines.filter(reduce(pc.or_, filled))
    kept = [at for at, each in enumerate(filled) if pc.any(each).as_py()]
    names = [trimmed(lines[at][:1])[0].as_py() or "" for at in kept]
    _check_header(names)
    table = lines.select(kept).rename_columns(names)[1:]
    repeats = table
    for name in filter(None, names):
        if len(repeats):
            repeats = repeats.filter(pc.equal(trimmed(repeats[name]), name))
    if len(repeats) and len(names) > 1:
        raise DataError("the header appears again among the rows. Remove the repeats.")
    if len(table) > 1 and len(names) > 1 and _is_units(table):
        raise DataError(
            "the row below the header holds units or dashes, not values. Remove that row, or "
            "leave its cells empty where values are missing."
        )
    return table


def _refuse_totals(table: Any, categories: Sequence[Any]) -> None:
    """Refuse a last row with a label such as Total, unless that is an ordinary value there."""
    if len(table) < 2:
        return
    for name, column in zip(table.column_names, table.columns, strict=True):
        if _TOTAL.fullmatch(label := column[-1].as_py().strip()):
            values = chain(column[:-1].unique().to_pylist(), categories)
            if fold(label) not in map(fold, map(str, values)):
                raise DataError(
                    f"its last row, row {len(table)} below the header, is labelled {label!r} in "
                    f"column {name!r}. If it holds totals, remove it. If not, move it up."
                )


def _is_units(table: Any) -> bool:
    """Whether the first row is all dashes, or has words above numbers and is like no other row."""
    heads = [trimmed(column[:_SAMPLE_LINES]).to_pylist() for column in table.columns]
    if all(_DASHES.fullmatch(first) for first, *_ in heads if first):
        return True
    above_numbers = [
        first
        for first, *others in heads
        if first and (values := [each for each in others if not is_gap(each)])
        if all(parse_number(each) is not None for each in values)
    ]
    return (
        all(parse_number(first) is None for first in above_numbers)
        and any(_DASHES.fullmatch(first) or not is_gap(first) for first in above_numbers)
        and not any(first and (first[0].isdigit() or first in others) for first, *others in heads)
        and len(above_numbers) > 1
    )


def _check_header(names: list[str]) -> None:
    title = "If the first row is a title, pass --skip with the number of lines above the header."
    if len(names) == 1 and set(names[0]) & set(",;|\t"):
        raise DataError(f"it reads as the one column {names[0][:60]!r}. Check its --delimiter.")
    if "" in names[1:]:  # pandas and R leave the first blank, for their row index.
        raise DataError(f"column {names.index('', 1) + 1} has no name. {title}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DataError(f"{count} columns are named {name!r}. The first row must be a header.")
    if all(parse_number(name) is not None for name in names):
        numbers = [parse_number(name) or 0 for name in names]
        if numbers != sorted(numbers):  # Positions, years and wavelengths do name columns.
            raise DataError("its first row holds only numbers. Add a header.")
        warnings.warn("The first row is taken as the header, but holds only numbers.", stacklevel=1)
