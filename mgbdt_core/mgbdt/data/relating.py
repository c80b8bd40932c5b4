"""Check a fit's related tables against X, and learn their columns from the events that rows see."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from mgbdt.data.related import Related
from mgbdt.data.tables import Column, Schema, Table
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.history import History, Log
from mgbdt.data.tables.inference import find_positions, learn_column
from mgbdt.data.tables.keys import are_comparable
from mgbdt.data.tables.magnitudes import UNSCALED
from mgbdt.data.tables.relation import Relation, open_events
from mgbdt.errors import DataError, SpecError
from mgbdt.types import HostArray

MOST_LEVELS = 255
_SAMPLED_EVENTS = 2**18
_DAY, _QUARTER_HOUR = 8.64e10, 9e8


def key_columns(related: Mapping[str, Related], own: Table, spared: Collection[int]) -> list[int]:
    """The keys of X that are labels. As numbers, IDs would give away how the rows were sorted."""
    positions = {
        _find(name, own.names, f"The key of related table {table!r}", "X")
        for table, each in related.items()
        for name in each.keys
    }
    labels = (at for at in positions if own.cells(at).kind in ("number", "text"))
    return sorted(set(labels) - set(spared))


def learn_relations(
    related: Mapping[str, Related], schema: Schema, own: Table, excluded: Collection[int]
) -> tuple[History, ...]:
    """The training rows' histories. Nothing may depend on the `excluded` columns of X."""
    histories, source = [], len(schema.columns)
    for name, declared in related.items():
        relation = _joining(name, declared, schema)
        if barred := [at for at in excluded if at in (*relation.keys, relation.row_time)]:
            raise SpecError(
                f"Related table {name!r} is joined by column {schema.columns[barred[0]].name!r}, "
                "so that can't be the exposure or have a monotone constraint."
            )
        history = relation.join(own, schema.columns, declared)
        _require_events(history)
        relation = replace(_with_columns(history, declared, schema, excluded), source=source)
        if declared.delay is None:
            _refuse_whole_days(history)
        if schema.time is not None and relation.time is None:
            _refuse_untimed_log(history, relation)
        histories.append(replace(history, log=Log(relation, history.log.table, own)))
        source += len(relation.credited)
    return tuple(histories)


def _find(name: str, names: list[str], what: str, table: str) -> int:
    if name not in names:
        raise DataError(f"{what} is {name!r}, but {table} has no such column.")
    return names.index(name)


def _joining(name: str, declared: Related, schema: Schema) -> Relation:
    """The relation with its keys and its time."""
    table, names = open_events(name, declared), [column.name for column in schema.columns]
    if not table.shape[0]:
        raise DataError(f"Related table {name!r} has no rows to learn from.")
    for key in declared.keys.values():
        _find(key, table.names, f"The key of related table {name!r}", "that table")
    keys = {names.index(own): key for own, key in declared.keys.items()}
    if not declared.times:
        return Relation(name, keys)
    ((own, theirs),), what = declared.times.items(), f"The time of related table {name!r}"
    cells = table.cells(_find(theirs, table.names, what, "that table"))
    time = replace(learn_column(_sampled(cells), theirs, False), scale=UNSCALED, has_gaps=False)
    if schema.time is not None and isinstance(declared.time, str):
        own = names[schema.time]
    elif own not in names:
        raise DataError(
            f"Related table {name!r} has a time, so each row of X needs one too, but X has no "
            f"column {own!r}. Name its column with the estimator's time=."
        )
    row = schema.columns[names.index(own)]
    held = list(map(_describe_time, (time, row)))
    if held[0] != held[1] or held[0] == "neither dates nor numbers":
        raise DataError(
            f"{what}, column {theirs!r}, holds {held[0]}, and column {own!r} of X holds {held[1]}. "
            "Give both as numbers, as dates with a time zone, or as dates without."
        )
    if declared.wait and declared.has_duration != time.holds_dates:
        wanted = "a span such as '1D'" if time.holds_dates else "a number"
        raise SpecError(f"{what} holds {held[0]}, so its delay must be {wanted}.")
    return Relation(name, keys, names.index(own), time, declared.wait)


def _sampled(cells: Cells) -> Cells:
    """Text must all be seen to tell how it writes dates, but other values show their type."""
    if cells.kind == "text":
        return cells
    return replace(cells, values=cells.values[:_SAMPLED_EVENTS], places=None)


def _describe_time(column: Column) -> str:
    if column.has_calendar:
        return f"dates with{'' if column.time_zone else 'out'} a time zone"
    is_number = column.kind == "number" and not column.is_categorical
    return "numbers" if is_number else "neither dates nor numbers"


def _require_events(history: History) -> None:
    if len(history.events):
        return
    relation = history.relation
    for position, key in relation.keys.items():
        if (history.log.codes(position, key)[1] < 0).all():
            raise DataError(
                f"The key {key!r} of related table {relation.name!r} matches no row of X. Check "
                "that both tables write it in the same way."
            )
    keys = [f"its key {', '.join(map(repr, relation.keys.values()))}"] * bool(relation.keys)
    time = [f"an earlier {relation.time.name!r}"] if relation.time else []
    raise DataError(
        f"No row of X has an event in related table {relation.name!r} with "
        f"{' and '.join(keys + time)}, so there is nothing to learn from it."
    )


def _refuse_whole_days(history: History) -> None:
    """A row at noon would see the events of its own afternoon, as their date means midnight."""
    time = history.relation.time
    if time is None or not time.holds_dates:
        return
    clocks = np.unique(history.times[:: len(history.times) // _SAMPLED_EVENTS + 1] % _DAY)
    # In UTC, a zone's midnight is a round time of day in winter, and perhaps another in summer.
    is_daily = len(clocks) <= 2 and not (clocks % (_QUARTER_HOUR if time.time_zone else _DAY)).any()
    if is_daily and not np.isin(history.now % _DAY, clocks).all():
        raise DataError(
            f"Column {time.name!r} of related table {history.relation.name!r} holds whole days, "
            "but the rows of X have times of day, so a row could see events from later in its day. "
            "Give delay='1D', or delay='0s' if the events are known at the very times given."
        )


def _refuse_untimed_log(history: History, relation: Relation) -> None:
    """Rows with a time would see all of a key's dated events, the later ones too."""
    dates = [column.name for column in relation.columns if column.holds_dates]
    if dates and (history.stops - history.starts).max() > 1:
        raise DataError(
            f"Related table {relation.name!r} has dates in column {dates[0]!r} but no time, so a "
            f"row would see later events too. Give Related time={dates[0]!r}. If the whole table "
            "is known in advance, drop its dates or turn them into numbers."
        )


def _with_columns(
    history: History, declared: Related, schema: Schema, excluded: Collection[int]
) -> Relation:
    relation, table = history.relation, history.log.table
    chosen = find_positions(declared.categorical, table.names, f"categorical of {relation.name!r}")
    size = min(len(history.events), _SAMPLED_EVENTS)
    places = np.arange(size) * len(history.events) // size
    sample, owners = table.take(history.events[places]), np.unique(history.starts)
    owners = owners.searchsorted(places, "right")
    in_x = {each.name: at for at, each in enumerate(schema.columns) if at not in excluded}
    joined = {*relation.keys.values(), *declared.times.values()}
    columns, shared, unread = list[Column](), dict[int, int](), []
    for at, name in enumerate(table.names):
        if name in joined:
            continue
        cells, own = sample.cells(at), in_x.get(name)
        if own is not None and not are_comparable(history.log.own.cells(own), cells):
            own = None
        is_category = at in chosen or (own is not None and schema.columns[own].is_categorical)
        try:
            column = learn_column(cells, name, is_category)
        except DataError as error:
            raise DataError(f"In {relation.name!r}: {error}") from None
        if column.holds_dates and relation.time:
            unread.append(name)
        elif column.kind != "empty":
            shared |= {} if own is None else {len(columns): own}
            columns.append(_as_kept(column, cells, owners))
    return replace(relation, columns=tuple(columns), shared=shared, unread=tuple(unread))


def _as_kept(column: Column, cells: Cells, owners: HostArray) -> Column:
    """With numbers that can be summed, and no category that would identify a few keys' events."""
    if not column.is_categorical:
        return column if column.holds_dates else replace(column, scale=UNSCALED)
    codes, n_owners = column.codes(cells), len(np.unique(owners))
    pairs = np.unique((owners * len(column.levels) + codes)[codes >= 0])
    holders = np.bincount(pairs % len(column.levels), minlength=len(column.levels))
    is_common = holders >= min(FEWEST_ROWS, n_owners / FEWEST_ROWS)
    is_common[len(column.levels) - len(column.rare_rows) :] = False
    common = [x for x, kept in zip(column.levels, is_common, strict=True) if kept and x is not None]
    levels = (None, *common[:MOST_LEVELS])
    return replace(column, levels=levels, unseen_is_rare=False, rare_rows=(), n_single=0)
