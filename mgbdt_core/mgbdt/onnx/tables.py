"""The graph's inputs, and how they become the matrix that a model reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.tables import Column, OneHot, Schema
from mgbdt.data.tables.categories import GAP, UNSEEN, LevelIndex
from mgbdt.data.tables.cells import cells_of
from mgbdt.data.tables.frames import as_frame
from mgbdt.data.tables.magnitudes import _LINEAR_BITS, LARGEST, NumberScale
from mgbdt.errors import SpecError
from mgbdt.forest.thresholds import narrow_values
from mgbdt.graph import Graph, Value
from mgbdt.importing import Reader
from mgbdt.onnx.digests import digest_look_ups
from mgbdt.onnx.models import export
from mgbdt.onnx.writing import Port
from mgbdt.types import HostArray

_SPELLINGS: list[Callable[[str], str]] = [
    *(str.lower, str.upper, str.title, str.capitalize, str.strip),
    *(" {}".format, "{} ".format),
]


@dataclass(frozen=True)
class GraphTable:
    ports: list[Port]
    cells: Value
    """float64: numbers, and for categories their code, GAP or UNSEEN."""
    matrix: Value
    """float32, with NaN for a missing value or an unseen category."""


def read_schema(graph: Graph, schema: Schema) -> GraphTable:
    """As `Schema.read`."""
    columns = schema.columns
    levels = {at: column.levels for at, column in enumerate(columns) if column.is_categorical}
    names = [column.name for column in columns]
    texts = {at for at in levels if columns[at].takes_text}
    # A column that was left out needs none of its categories.
    used = [replace(x, levels=()) if at in schema.ignored else x for at, x in enumerate(columns)]
    coders = {at: partial(_column_codes, used[at]) for at in levels}
    ports, cells = _open(graph, names, schema.names is not None, coders, texts)
    rare = np.array(
        [len(each.levels) if each.unseen_is_rare else UNSEEN for each in columns], float
    )
    coded = graph.op("Where", graph.op("Equal", cells, UNSEEN), rare, cells)
    numbers = _scaled(_absent_as_nan(coded, levels, len(names)), [each.scale for each in columns])
    # Clip may or may not keep a NaN.
    numbers = graph.op("Where", numbers > LARGEST, float(LARGEST), numbers)
    numbers = graph.op("Where", numbers < -LARGEST, -float(LARGEST), numbers)
    matrix = numbers.astype(np.float32)
    added = [export(layer, "read", "export", matrix) for layer in schema.cell_layers]
    return GraphTable(ports, cells, graph.join([matrix, *added]))


def encode(one_hot: OneHot, matrix: Value) -> Value:
    """As `OneHot.encode`."""
    graph = matrix.graph
    if not one_hot.coded:
        return matrix if one_hot.is_plain else _expand(one_hot, matrix)
    is_added = graph.op("GreaterOrEqual", matrix, one_hot.n_fitted)
    known = graph.op("Where", is_added, one_hot.unseen_codes, matrix)
    return graph.join([_expand(one_hot, known), matrix.take(one_hot.coded)])


def _expand(one_hot: OneHot, matrix: Value) -> Value:
    graph, schema = matrix.graph, one_hot.schema
    own = matrix.columns(0, len(schema.columns))
    computed = [export(layer, "forward", "export", own) for layer in schema.row_layers]
    picked = graph.join([matrix, *computed]).take(one_hot.picks)
    codes = graph.op("Where", graph.op("IsNaN", picked), GAP, picked)
    indicators = graph.op("Equal", codes, one_hot.wanted).astype(np.float32)
    return graph.op("Where", one_hot.is_indicator, indicators, picked)


def read_imported(graph: Graph, reader: Reader, example: Any) -> GraphTable:
    """As `Reader.read`."""
    width = reader.n_inputs
    names = reader.names or [f"x{at}" for at in range(width)]
    levels = reader.levels
    if reader.unplaced_levels:
        levels = dict(zip(_category_places(reader, example), reader.unplaced_levels, strict=True))
    texts = {at for at, own in levels.items() if _has_text(own)}
    coders = {at: partial(_level_codes, own, names[at]) for at, own in levels.items()}
    ports, cells = _open(graph, names, reader.names is not None, coders, texts)
    numbers = _absent_as_nan(cells, levels, width)
    matrix = numbers.astype(np.float32)
    missing = graph.op("IsNaN", matrix)
    if reader.missing is not None:
        missing = graph.op("Or", missing, graph.op("Equal", matrix, float(reader.missing)))
    if reader.cuts:
        # Any value between the same two cuts takes the same branches.
        cuts = [reader.cuts.get(at, np.zeros(1)) for at in range(width)]
        stand_ins = [narrow_values(np.append(each, np.inf), each) for each in cuts]
        starts = np.cumsum([0, *map(len, stand_ins[:-1])])
        places = graph.search(cuts, numbers, strict=True) + starts
        narrowed = graph.look_up(np.concatenate(stand_ins), places)
        matrix = graph.op("Where", _mask(reader.cuts, width), narrowed, matrix)
    return GraphTable(ports, cells, graph.op("Where", missing, np.nan, matrix))


def _category_places(reader: Reader, example: Any) -> list[int]:
    if (frame := as_frame(example)) is None:
        raise SpecError(
            "Can't export: this model doesn't record which of its columns hold categories. "
            "Pass a frame with the training columns and types as example=."
        )
    reader.read(frame.head(1))  # It names what is missing or of the wrong type.
    return reader.categorical(frame)


def _open(
    graph: Graph,
    names: Sequence[str],
    is_named: bool,
    coders: Mapping[int, Callable[[Value], Value]],
    texts: set[int],
) -> tuple[list[Port], Value]:
    """One input for each column, or one matrix if they have no names and hold no text."""
    if is_named or texts:
        ports = [
            Port(name, graph.value(object if at in texts else np.float64, name))
            for at, name in enumerate(names)
        ]
        columns = [graph.op("Unsqueeze", port.value, [1]) for port in ports]
    else:
        ports = [Port("X", graph.value(np.float64, "X"), len(names))]
        if not coders:
            return ports, ports[0].value
        columns = [ports[0].value.columns(at, at + 1) for at in range(len(names))]
    for at, coder in coders.items():
        columns[at] = coder(columns[at])
    return ports, graph.join(columns)


def _column_codes(column: Column, cells: Value) -> Value:
    """As `Column.codes`."""
    index, graph = column.index, cells.graph
    # Digests are looked up apart, and the pool is the default.
    spelled = [None if isinstance(level, bytes) else level for level in column.levels]
    if column.takes_text:
        codes = _text_codes(cells, spelled, column.name, index)
    else:
        codes = _number_codes(cells, np.array(spelled, np.float64), not index.by_spelling)
    if index.by_spelling:
        for keys, known in digest_look_ups(cells, index):
            numbers = np.array([int.from_bytes(key, "little") for key in known], np.int64)
            found = _look_up(keys, numbers, np.array(list(known.values())))
            codes = graph.op("Where", graph.op("Equal", codes, UNSEEN), found, codes)
    if index.default == UNSEEN:
        return codes
    return graph.op("Where", graph.op("Equal", codes, UNSEEN), index.default, codes)


def _level_codes(levels: Sequence[Any], name: str, cells: Value) -> Value:
    if _has_text(levels):
        return _text_codes(cells, levels, name)
    return _number_codes(cells, np.array(levels, np.float64), loose=False)


def _has_text(levels: Sequence[Any]) -> bool:
    """Whether some category is no number that float64 holds."""
    named = (level for level in levels if level is not None)
    return not all(isinstance(level, int | float) and float(level) == level for level in named)


def _text_codes(
    column: Value, levels: Sequence[Any], name: str, index: LevelIndex | None = None
) -> Value:
    """With an `index`, a category also matches in another case, or with a space at one end."""
    if not all(isinstance(level, str | int | float | None) for level in levels):
        raise SpecError(f"Can't export column {name!r}: its categories aren't text or numbers.")
    codes = {"": GAP} | {str(level): code for code, level in enumerate(levels) if level is not None}
    if index:
        others = sorted({spell(text) for text in codes for spell in _SPELLINGS} - codes.keys())
        found = index.codes(cells_of(np.array(others, object), name))
        codes |= dict(zip(others, found.tolist(), strict=True))
    return _look_up(column, np.array(list(codes), object), np.array(list(codes.values())))


def _number_codes(column: Value, levels: HostArray, loose: bool) -> Value:
    """If `loose`, 0.1 is one category in either precision, as it is in `LevelIndex`."""
    graph, codes = column.graph, _look_up(column, levels, np.arange(len(levels)))
    fractions = np.flatnonzero((levels != np.floor(levels)) & (np.abs(levels) < 2**16))
    keys, first, counts = np.unique(
        levels[fractions].astype(np.float32), return_index=True, return_counts=True
    )
    if loose and len(keys):
        own = np.where(counts == 1, fractions[first], UNSEEN)
        codes = graph.op("Where", codes < 0, _look_up(column.astype(np.float32), keys, own), codes)
    return graph.op("Where", graph.op("IsNaN", column), GAP, codes)


def _look_up(column: Value, keys: HostArray, codes: HostArray) -> Value:
    return column.graph.translate(column, keys, codes, UNSEEN).astype(np.float64)


def _absent_as_nan(cells: Value, levels: Mapping[int, Any], width: int) -> Value:
    if not levels:
        return cells
    absent = cells.graph.op("And", _mask(levels, width), cells < 0)
    return cells.graph.op("Where", absent, np.nan, cells)


def _mask(places: Mapping[int, Any], width: int) -> HostArray:
    return np.isin(np.arange(width), list(places))


def _scaled(numbers: Value, scales: Sequence[NumberScale]) -> Value:
    """As `apply_scales`, short of narrowing."""
    graph, (offset, exponent, log_tails) = numbers.graph, np.array(scales).T
    centred = numbers - offset if offset.any() else numbers
    if not log_tails.any():
        return centred
    bits = graph.op("Log", graph.op("Abs", centred)) / np.log(2) + exponent
    size = graph.op("Abs", bits)
    tail = 2.0**_LINEAR_BITS * (size - _LINEAR_BITS + 1)
    tail = graph.op("Where", bits < 0, graph.op("Reciprocal", tail), tail)
    tail = graph.op("Where", centred < 0, graph.op("Neg", tail), tail)
    half = exponent // 2  # The whole power may be past float64.
    linear = centred * 2.0**half * 2.0 ** (exponent - half)
    return graph.op("Where", graph.op("And", log_tails > 0, size > _LINEAR_BITS), tail, linear)
