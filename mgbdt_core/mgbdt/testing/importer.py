"""`check_importer`."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.importing import Reader, as_forest, import_ensemble
from mgbdt.specs import ImporterSpec
from mgbdt.testing.harness import require, require_close, subject, through_file
from mgbdt.types import HostArray

MAX_PROBED_SPLITS = 500


def check_importer(
    importer: Any,
    model: object,
    X: Any,
    raw_scores: Callable[[Any], ArrayLike],
    specials: tuple[float, ...] = (np.nan, np.inf, -np.inf),
) -> None:
    """Raise `ConformanceError` unless an importer reproduces `raw_scores`, the model's own.

    `X` is a table that the model takes. If it is an array, the check also puts values on and
    around the thresholds, and `specials` in every column.
    """
    with subject(ImporterSpec, importer) as spec:
        require(spec.implementation.accepts(model), "The importer must accept this model.")
        require(not spec.implementation.accepts(object()), "An importer must not accept anything.")
        ensemble, forest = import_ensemble(model), as_forest(model)

    tables = {"on the table": X}
    if isinstance(X, np.ndarray):
        splits = np.random.default_rng(0).permutation(len(forest.feature))[:MAX_PROBED_SPLITS]
        columns, cuts = forest.feature[splits], forest.threshold[splits]
        with np.errstate(over="ignore"):
            near = [np.nextafter(cuts, np.float32(side)) for side in (-np.inf, np.inf)]
        values, columns = np.concatenate([cuts, *near]), np.tile(columns, 3)
        finite = np.isfinite(values)
        tables["at its thresholds"] = _probes(X, columns[finite], values[finite])
        every_column = np.arange(X.shape[1])
        for value in (0.0, -0.0, *specials):
            tables[f"on {value}"] = _probes(X, every_column, np.full(X.shape[1], value))
    for where, table in tables.items():
        if len(table):
            expected = np.reshape(raw_scores(table), (len(table), -1))
            require_close(
                forest.predict(table), expected, f"The forest must match the model {where}."
            )

    saved = through_file({"forest": ensemble.forest, "reader": ensemble.reader.state()})
    loaded = saved["forest"].predict(Reader.from_state(saved["reader"]).read(X))
    require_close(loaded, forest.predict(X), "A saved forest must predict the same.", 0)
    unpickled = pickle.loads(pickle.dumps(forest))
    require_close(unpickled.predict(X), loaded, "A pickled forest must predict the same.", 0)


def _probes(X: HostArray, columns: HostArray, values: HostArray) -> HostArray:
    """Several rows of X for each value, with that value put in its column."""
    columns, values = np.repeat(columns, 8), np.repeat(values, 8)
    rows = X[np.random.default_rng(0).integers(len(X), size=len(values))].astype(np.float64)
    rows[np.arange(len(rows)), columns] = values
    return rows
