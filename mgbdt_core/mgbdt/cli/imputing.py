"""The `impute` command."""

from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mgbdt.cli.arguments import UsageError
from mgbdt.cli.features import categories_of, features_for, find_sources, training_features
from mgbdt.cli.reading import read_table
from mgbdt.cli.table import TableFile
from mgbdt.cli.writing import check_output, write_rows
from mgbdt.data.tables import Column
from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.estimators.imputer import MGBDTImputer
from mgbdt.estimators.loading import load


def impute(options: Namespace) -> None:
    """Write the table with missing values filled, by a saved model or by one fitted to it."""
    check_output(options.output, [options.table, options.model], is_table=True)
    model = options.model and _load_imputer(options)
    table = read_table(options, categories_of(model) if model else ())
    dropped = table.find(options.drop)
    used = [*dropped, *table.find(options.id)]
    if model is None:
        categorical = table.find(options.categorical)
        model = MGBDTImputer(categorical=categorical, random_state=options.seed)
        model.fit(training_features(table, used, categorical))

    X = features_for(model, table, used)
    names = find_sources(model.schema_.names, model.n_features_in_, table, used)
    columns = {name: table.cells[name] for name in table.cells.column_names if name not in dropped}
    for name, column, *cells in zip(names, model.schema_.columns, X, model.impute(X), strict=True):
        if name in columns:
            columns[name] = _written(table, name, column, *cells) if table.is_text else cells[1]
    write_rows(list(columns.items()), options.output, options.text)


def _load_imputer(options: Namespace) -> Any:
    if options.categorical or options.seed is not None:
        raise UsageError("--categorical and --seed don't apply to a model that is already fitted.")
    if not isinstance(model := load(options.model), MGBDTImputer | MGBDTAutoencoder):
        raise UsageError(
            f"impute takes an imputer or an autoencoder, not a {type(model).__name__}."
        )
    return model


def _written(table: TableFile, name: str, column: Column, given: Any, filled: Any) -> Any:
    """A CSV's own text, with the new values where it had none."""
    is_same = [old == new for old, new in zip(given.to_pylist(), filled.to_pylist(), strict=True)]
    filled = filled.cast(pa.string())
    if table.decimal == "," and column.kind == "number":
        filled = pc.replace_substring(filled, ".", ",")
    return pc.if_else(np.array(is_same, bool), table.cells[name], filled)
