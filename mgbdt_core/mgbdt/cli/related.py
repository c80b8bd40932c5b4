"""The tables that `--related` names."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

import pyarrow as pa

from mgbdt.cli.arguments import RelatedFile, UsageError
from mgbdt.cli.features import as_in_training, training_features
from mgbdt.cli.reading import read_table
from mgbdt.cli.table import TableFile
from mgbdt.data.related import Related


def related_for_fit(options: Namespace) -> dict[str, Related]:
    """The estimator's `related` parameter. Keys are matched as they are written."""
    related = {}
    for name, given in _by_name(options).items():
        table, settings = _read(options, given), given.settings
        on, categorical = (table.find([settings.get(x)]) for x in ("on", "categorical"))
        time, delay = settings.get("time"), settings.get("delay")
        wait: str | float | None = delay
        with suppress(ValueError):
            wait = delay and float(delay)
        events = training_features(table, (), [*on, *categorical])
        time = time and table.require(time)
        related[name] = Related(events, on, time=time, delay=wait, categorical=categorical)
    return related


def related_for_model(model: Any, options: Namespace) -> dict[str, Any]:
    """The tables that a fitted model needs, read as they were in training."""
    relations = model.schema_.relations if hasattr(model, "schema_") else ()
    given, tables = _by_name(options), {}
    if given.keys() != {each.name for each in relations}:
        wanted = " ".join(f"--related {each.name}=FILE" for each in relations)
        raise UsageError(f"This model takes {wanted or 'no --related'}.")
    for relation in relations:
        if given[relation.name].settings:
            raise UsageError(f"The model knows how to join {relation.name!r}. Give just NAME=FILE.")
        table = _read(options, given[relation.name])
        columns = {key: table.text(table.require(key)) for key in relation.keys.values()}
        present = [each for each in relation.columns if each.name in table.cells.column_names]
        for column in filter(None, [relation.time, *present]):
            columns[column.name] = as_in_training(column, table, table.require(column.name))
        tables[relation.name] = pa.table(columns)
    return tables


def _by_name(options: Namespace) -> dict[str, RelatedFile]:
    given = {each.name: each for each in options.related}
    if len(given) < len(options.related):
        raise UsageError("Give each --related table a name of its own.")
    return given


def _read(options: Namespace, given: RelatedFile) -> TableFile:
    own = Namespace(**vars(options) | {"table": given.path, "skip": 0})
    return read_table(own, may_be_empty=True)
