"""Names of pools that a person can read, such as "sum of spend in orders, last 28 days"."""

from mgbdt.interfaces import Relation
from mgbdt_plugins.layers.history.pools import DAY, HOUR, MINUTE, Pool

_UNITS = {"year": 365 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1e6}
_ORDINALS = {1: "", 2: "2nd ", 3: "3rd "}


def name_pool(pool: Pool, relation: Relation, is_lookup: bool) -> str:
    """`is_lookup` if the table had no time, and no row had more than one event in it."""
    parts = [_subject(pool, relation, is_lookup)]
    if pool.same is not None:
        same = pool.same if isinstance(pool.same, str) else relation.columns[pool.same].name
        parts.append(f"same {same}")
    if pool.span == "events" and pool.statistic not in ("value", "age"):
        parts.append(f"last {pool.size:.0f} events")
    elif pool.span == "time":
        parts.append(f"last {_duration(pool.size, relation).removeprefix('1 ')}")
    elif pool.span == "decay":
        parts.append(f"half-life {_duration(pool.size, relation)}")
    return ", ".join(parts)


def _subject(pool: Pool, relation: Relation, is_lookup: bool) -> str:
    table, time = relation.name, "days" if relation.has_dates else "time"
    rank = _ORDINALS.get(round(pool.size), f"{pool.size:.0f}th ") * (pool.span == "events")
    if pool.column < 0:
        return {
            "age": f"{time} since the {rank}latest of {table}",
            "first": f"{time} since the first of {table}",
            "gap": f"mean {time} between {table}",
        }.get(pool.statistic, f"count of {table}")
    column = relation.columns[pool.column]
    what = column.name + (column.describe_level(pool.level) if pool.level >= 0 else "")
    if is_lookup:
        return f"{what} in {table}"
    if pool.statistic == "value":
        return f"{rank}latest {what} in {table}"
    if pool.statistic == "age":
        return f"{time} since {what}{' was not 0' * (pool.level < 0)} in {table}"
    words = {"sum": "count", "mean": "share"} if pool.level >= 0 else {}
    word = words.get(pool.statistic, pool.statistic)
    return f"{word}{'' if word in ('least', 'greatest') else ' of'} {what} in {table}"


def _duration(size: float, relation: Relation) -> str:
    if not relation.has_dates:
        return f"{size:g} units of time"
    unit = next((name for name, length in _UNITS.items() if size % length == 0), "second")
    return f"{size / _UNITS[unit]:g} {unit}{'s' * (size != _UNITS[unit])}"
