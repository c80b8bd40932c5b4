"""The sections of an estimator's summary."""

from datetime import timedelta

import numpy as np

from mgbdt.data.notes import Notes
from mgbdt.data.summary import Section, aligned
from mgbdt.data.tables import Column, Schema
from mgbdt.data.tables.relation import Relation
from mgbdt.ensemble import Model

_KINDS = {
    "number": "numbers",
    "boolean": "true or false",
    "date": "dates",
    "datetime": "dates and times",
    "duration": "durations",
    "time": "times of day",
    "empty": "nothing, as it was empty",
}


def table_sections(schema: Schema, notes: Notes, roles: dict[int | None, str]) -> list[Section]:
    """How each column was read, what was derived or left out, the folds and the scores."""
    columns = schema.columns
    giveaways = [
        f"{name!r} gives the target away by itself. It was used, so drop it if it is an "
        "ID, or isn't known when you predict."
        for at, name in enumerate(schema.credited)
        if at in notes.giveaways and at not in (*schema.ignored, schema.time)
    ]
    scored = {feature.sources[0] for feature in schema.cell_features}
    texts = {x.sources[0] for each in schema.layers if each.supports("text") for x in each.features}
    left_out = [at for at in schema.ignored if at not in roles and at not in scored]
    said = {at: f", {role}" for at, role in roles.items()}
    read = [
        (column.name, ("free text" if at in texts else _reading(column)) + said.get(at, ""))
        for at, column in enumerate(columns)
    ]
    derived = [line for layer in schema.layers for line in layer.describe()]
    why = "no held-out test found a use for it" if notes.folds else "it showed no effect"
    return [
        ("Check first", giveaways),
        ("Method", list(notes.remarks)),
        ("Columns", aligned(read)),
        ("Related tables", [_joining(each, schema) for each in schema.relations]),
        ("Left out", [f"{columns[at].name!r}: {why}." for at in sorted(left_out)]),
        ("Derived", derived),
        ("Folds", [notes.folds or "This model keeps no record of its folds."]),
        ("Held-out score", _scores(notes, "")),
    ]


def model_sections(model: Model) -> list[Section]:
    """The held-out scores, the branches' weights and the finishers of each model."""
    sections: list[Section] = []
    for part, name in zip(model.parts, ["new", "known"], strict=False):
        which = f"For {name} subjects: " if model.known else ""
        weights = _weights(part)
        sections += [
            ("Held-out score", _scores(part.notes, which)),
            ("Weights of the branches", [which + each for each in weights]),
            ("After training", [which + line for x in part.finishers for line in x.describe()]),
        ]
    return sections


def _reading(column: Column) -> str:
    if column.levels == (None,):
        reading = "values that are not kept"
    elif column.is_categorical:
        count = len(column.levels) - (None in column.levels)
        reading = f"{count:,} {'ordered ' * column.is_ordinal}categor{'y' if count == 1 else 'ies'}"
        reading += " and a pool of rare values" * (None in column.levels)
    else:
        reading = _KINDS[column.kind]
    if column.day_first is not None:
        reading += ", day first" if column.day_first else ", month first"
    return reading + ", with missing values" * (column.has_gaps and column.kind != "empty")


def _joining(relation: Relation, schema: Schema) -> str:
    names = schema.credited
    rules = [f"its {key!r} equals {names[at]!r}" for at, key in relation.keys.items()]
    if relation.time and relation.row_time is not None:
        span = timedelta(microseconds=relation.delay) if relation.has_dates else relation.delay
        delay = f" by more than {span}" * bool(span)
        rules += [f"its {relation.time.name!r} is before {names[relation.row_time]!r}{delay}"]
    unread = (
        f" {name!r} is not read, as it may lie after the row's time." for name in relation.unread
    )
    return f"{relation.name!r}: a row sees an event if {' and '.join(rules)}.{''.join(unread)}"


def _weights(model: Model) -> list[str]:
    """Nothing, unless there is a head that is linear in the branches' scores."""
    layers = model.head.layers if model.head else []
    if len(layers) != 1 or (matrix := layers[0].linear_map()) is None:
        return []
    width, branches = model.spec.n_scores, model.spec.branches
    weights = [np.trace(matrix[at * width :][:width]) / width for at in range(len(branches))]
    return [", ".join(f"{each.name} {x:.2f}" for each, x in zip(branches, weights, strict=True))]


def _scores(notes: Notes, prefix: str) -> list[str]:
    return [
        f"{prefix}{score.name} {score.value:.4g}, against a constant's {score.constant:.4g}, "
        f"on {score.n_rows:,} rows"
        for score in notes.scores
    ]
