"""The keys of rare categories, computed in the graph. Some operators are onnxruntime's own."""

import numpy as np

from mgbdt.data.tables.categories import LevelIndex
from mgbdt.data.tables.digests import KEY_BYTES, seeds
from mgbdt.graph import Value


def digest_look_ups(cells: Value, index: LevelIndex) -> list[tuple[Value, dict[bytes, int]]]:
    """The cells' keys and the codes that they find: first by spelling, and then by meaning."""
    graph = cells.graph
    if cells.dtype == object:
        # The graph parses no numbers or dates, so " 007" must find "007" by its spelling.
        meant, by_meaning = (
            _folded(cells),
            index.by_meaning
            | {
                level[:KEY_BYTES]: index.by_meaning[level[-KEY_BYTES:]]
                for level in index.exact
                if isinstance(level, bytes)
            },
        )
    else:
        cells = graph.op("Where", graph.op("Equal", cells, 0), 0, cells)  # Not -0.0.
        narrowed = cells.astype(np.float32).astype(np.float64)
        meant = graph.op("Where", graph.op("Abs", cells) < 2**16, narrowed, cells)
        by_meaning = index.by_meaning
    return [(_keys(cells, index.salt), index.by_spelling), (_keys(meant, index.salt), by_meaning)]


def _keys(cells: Value, salt: int) -> Value:
    """As `key_of`, read as a little-endian integer."""
    graph = cells.graph
    low, high = (
        graph.op("com.microsoft.MurmurHash3", cells, dtype=np.uint32, seed=seed, positive=1)
        for seed in seeds(salt)
    )
    rest = graph.op("Mod", high.astype(np.int64), 2 ** (8 * KEY_BYTES - 32))
    return low.astype(np.int64) + rest * 2**32


def _folded(cells: Value) -> Value:
    """Texts without the spaces around them, and with A to Z in lower case."""
    graph = cells.graph
    # Both operators fail on a batch without a single word, so one is added and taken off.
    texts = graph.op("Concat", graph.op("Reshape", cells, [-1]), np.array(["x"], object), axis=0)
    # No locale but C is installed everywhere.
    lower = graph.op(
        "StringNormalizer", texts, case_change_action="LOWER", is_case_sensitive=1, locale="C"
    )
    marked = graph.op(
        "com.microsoft.Tokenizer",
        lower,
        tokenexp=r"(?s)\S(.*\S)?",
        mark=1,
        mincharnum=1,
        pad_value="",
    )
    return graph.op("Slice", marked, [0, 1], [-1, 2])
