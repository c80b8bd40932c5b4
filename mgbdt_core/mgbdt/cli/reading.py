"""Read a CSV or Parquet file with DuckDB, and refuse what it may have misread."""

import glob
import warnings
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.compute as pc

from mgbdt.cli.table import Table, trimmed
from mgbdt.data.tables.text import parse_number
from mgbdt.errors import DataError

PARQUET = (".parquet", ".pq")
_OTHER_FORMATS = (
    ".xlsx",
    ".xls",
    ".ods",
    ".json",
    ".jsonl",
    ".feather",
    ".arrow",
    ".zip",
    ".mgbdt",
)
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
# Left to itself, DuckDB guesses types from each file's values, renames repeated columns, takes
# rows that start with # for comments, and skips the first lines until the rest agree.
_CSV = """
    FROM read_csv($path, header = false, all_varchar = true, quote = '"', escape = '"',
        comment = '', store_rejects = true, hive_partitioning = false, encoding = $encoding {})
"""
_REJECTS = """
    SELECT line, error_type, error_message, count(DISTINCT line) OVER () FROM reject_errors
    WHERE NOT regexp_full_match(csv_line, '[\\s,;]*') ORDER BY line, byte_position LIMIT 1
"""
_TOTAL = r"(?i)^\s*((grand )?totals?|sum):?\s*$"
_MALFORMED = (
    "Look for a quote that isn't closed or doubled, a mix of line endings, or another --delimiter "
    "or --encoding."
)


def read_table(options: Namespace) -> Table:
    path: Path = options.table
    if not path.is_file():
        raise DataError(f"Can't read {path}: there is no such file.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise DataError(f"Can't read {path}: a table must be CSV or Parquet.")
    is_text = path.suffix.lower() not in PARQUET
    # Absolute, it can't be a URL; escaped, it can't be a pattern.
    pattern = glob.escape(str(path.absolute()))
    try:
        with duckdb.connect(config=_SETTINGS) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute("SET allowed_paths = ?", [[str(path.absolute()), pattern]])
            database.execute("SET enable_external_access = false")
            if is_text:
                cells = _under_header(_read_csv(database, pattern, options))
            else:
                query = "FROM read_parquet(?, hive_partitioning = false)"
                cells = database.sql(query, params=[pattern]).to_arrow_table()
        if not len(cells):
            raise DataError("it has no rows.")
    except DataError as error:
        raise DataError(f"Can't read {path}: {error}") from None
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if "sniffing" in cause or "state machine" in cause:
            cause = f"it isn't well-formed CSV. {_MALFORMED}".rstrip(".")
        raise DataError(f"Can't read {path}: {cause}.") from None
    return Table(path, cells, is_text, is_text and options.decimal_comma)


def _read_csv(database: Any, pattern: str, options: Namespace) -> Any:
    """Every line's cells, as text."""
    chosen = {"skip": options.skip, "delim": options.delimiter}
    chosen = {name: value for name, value in chosen.items() if value}
    query = _CSV.format("".join(f", {name} = ${name}" for name in chosen))
    values = {"path": pattern, "encoding": options.encoding, **chosen}
    lines = database.sql(query, params=values).to_arrow_table()
    for line, kind, message, n_rejected in database.execute(_REJECTS).fetchall():
        if kind == "INVALID ENCODING":
            raise DataError(
                f"line {line} isn't {options.encoding}. Save it as CSV UTF-8, or pass --encoding."
            )
        if kind not in ("TOO MANY COLUMNS", "MISSING COLUMNS"):
            raise DataError(f"line {line}: {message}")
        side = "more" if kind == "TOO MANY COLUMNS" else "fewer"
        advice = "Correct or remove that line."
        if side == "more" and n_rejected >= len(lines):
            advice = f"If it is the header, under a title, pass --skip {line - 1}."
        raise DataError(
            f"line {line} has {side} fields than the {lines.num_columns} of the first row. {advice}"
        )
    return lines


def _under_header(lines: Any) -> Any:
    """Without empty rows or nameless empty columns, and named by the first row."""
    filled = [trimmed(column).is_valid() for column in lines.columns]
    any_filled = filled[0]
    for each in filled[1:]:
        any_filled = pc.or_(any_filled, each)
    lines = lines.filter(any_filled)
    if not len(lines):
        raise DataError("it is empty.")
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
    if len(table) > 1 and _is_total(table):
        raise DataError("its last row holds totals. Remove that row.")
    return table


def _is_total(table: Any) -> bool:
    """The last row says so, as no other does, and lacks what the row above it has."""
    cells = [trimmed(column[-2:]).to_pylist() for column in table.columns]
    first = next(at for at, (_, last) in enumerate(cells) if last)
    says_total = pc.match_substring_regex(table[first], _TOTAL)
    has_blanks = any(above and not last for above, last in cells)
    return bool(says_total[-1].as_py() and pc.sum(says_total).as_py() == 1 and has_blanks)


def _check_header(names: list[str]) -> None:
    title = "If the first row is a title, pass --skip with the number of lines above the header."
    if len(names) == 1 and set(names[0]) & set(",;|\t"):
        raise DataError(f"it reads as the one column {names[0][:60]!r}. {_MALFORMED}")
    if "" in names[1:]:  # pandas and R leave the first blank, for their row index.
        raise DataError(f"column {names.index('', 1) + 1} has no name. {title}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DataError(f"{count} columns are named {name!r}. The first row must be a header.")
    if all(parse_number(name) is not None for name in names):
        warnings.warn("The first row is taken as the header, but holds only numbers.", stacklevel=1)
