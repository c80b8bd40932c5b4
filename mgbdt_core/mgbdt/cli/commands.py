"""The commands that read a table."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mgbdt.censored import CompetingRisks
from mgbdt.cli.arguments import FEATURE_ROLES, UsageError
from mgbdt.cli.features import categories_of, features_for, training_features
from mgbdt.cli.labels import class_of
from mgbdt.cli.metrics import measure
from mgbdt.cli.reading import read_table
from mgbdt.cli.related import related_for_fit, related_for_model
from mgbdt.cli.roles import Roles
from mgbdt.cli.writing import check_output, write_rows
from mgbdt.errors import import_extra
from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.estimators.config import from_config, read_config
from mgbdt.estimators.imputer import MGBDTImputer
from mgbdt.estimators.inspection.explanations import explain_rows
from mgbdt.estimators.loading import load
from mgbdt.types import HostArray

Columns = list[tuple[str, Any]]
HAS_DRIFTED = 3
"""An exit status that no failure has."""


def fit(options: Namespace) -> None:
    check_output(options.output, _inputs(options, options.config), is_table=False)
    config = read_config(options.config) if options.config else {}
    flags = {"estimator": options.estimator, "preset": options.preset, "random_state": options.seed}
    config |= {name: value for name, value in flags.items() if value is not None}
    table = read_table(options)
    roles, group = Roles(table, options), options.group and table.require(options.group)
    used = [*roles.used, *filter(None, [group])]
    if options.categorical:
        config["categorical"] = table.find(options.categorical)
    for role in FEATURE_ROLES:
        if name := getattr(options, role):
            config[role] = table.require(name)
        if config.get(role) in used:
            raise UsageError(f"Column {config[role]!r} is the {role}, so give it no other role.")
    present = {name: role for name, role in FEATURE_ROLES.items() if config.get(name) is not None}
    if is_suggested := "estimator" not in config:
        implied = next((role.estimator for role in present.values() if role.estimator), None)
        config["estimator"] = implied or roles.suggest_estimator()
    if related := related_for_fit(options):
        config["related"] = related
    model = from_config(config)
    y, groups = roles.read_target(model), group and table.text(group).to_numpy()
    declared = [model.categorical] if isinstance(model.categorical, str) else model.categorical
    labels = [config[name] for name, role in present.items() if role.holds_labels]
    labels += [key for each in related.values() for key in each.keys]
    X = training_features(table, used, [*(declared or ()), *labels])
    model.fit(X, y, sample_weight=roles.numbers("weight"), groups=groups, **roles.offset(model))
    model.save(options.output)
    classes = f", {len(model.classes_):,} classes" if hasattr(model, "classes_") else ""
    print(
        f"Saved {options.output}: {config['estimator']}{classes}, {len(X):,} rows, "
        f"{X.num_columns:,} features." + " --estimator sets another kind." * is_suggested,
        file=sys.stderr,
    )
    _show(model.summary())


def predict(options: Namespace) -> None:
    def columns(model: Any, X: Any, **offset: HostArray) -> Columns:
        extras: Columns = []
        if options.probabilities:
            chances = _method(model, "predict_proba", "--probabilities")(X)
            extras += _named("probability", model.classes_, chances)
        if options.quantiles:
            values = _method(model, "predict_quantiles", "--quantiles")(X, options.quantiles)
            extras += _named("quantile", options.quantiles, values)
        if options.interval is not None:
            bounds = _method(model, "predict_interval", "--interval")(X, options.interval)
            extras += _named("bound", ["lower", "upper"], bounds)
        if options.times:
            times = [f"{time:.15g}" for time in options.times]
            chances = _method(model, "predict_survival", "--times")(X, options.times)
            extras += _named("survival", times, chances)
            if isinstance(model, CompetingRisks):
                by_cause = model.predict_incidence(X, options.times).swapaxes(0, 1)
                for cause, chances in zip(model.causes_, by_cause, strict=True):
                    extras += _named(f"incidence_{cause}", times, chances)
        if isinstance(model, MGBDTAutoencoder):
            return [("score", model.score_samples(X))]
        predictions = model.predict(X, **offset)
        if predictions.size > len(X):
            return [*_named("prediction", range(predictions.shape[1]), predictions), *extras]
        return [("prediction", predictions.ravel()), *extras]

    _write_for_each_row(options, columns)


def explain(options: Namespace) -> None:
    def columns(model: Any, X: Any) -> Columns:
        _method(model, "explain", "explain")
        is_corrected = model.saved_as == "regularized"
        found = (type(model).explain if is_corrected else explain_rows)(model, X, raw=options.raw)
        if (outputs := found.output_names) is None:
            return [("base", found.base_values), *_named("shap", found.feature_names, found.values)]
        values = _named("base", outputs, found.base_values)
        for at, output in enumerate(outputs):
            values += _named(f"shap_{output}", found.feature_names, found.values[:, :, at])
        return values

    _write_for_each_row(options, columns)


def reasons(options: Namespace) -> None:
    def columns(model: Any, X: Any) -> Columns:
        adverse = class_of(options.adverse, getattr(model, "classes_", np.empty(0)).tolist())
        names = _method(model, "reason_codes", "reasons")(X, adverse, top=options.top)
        return [(f"reason_{at}", pa.array(x, pa.string())) for at, x in enumerate(names.T, 1)]

    _write_for_each_row(options, columns)


def transform(options: Namespace) -> None:
    def columns(model: Any, X: Any) -> Columns:
        values = _method(model, "layer_outputs", "transform")(X, layer=options.layer)
        return _named("component", range(values.shape[1]), values)

    _write_for_each_row(options, columns)


def terms(options: Namespace) -> None:
    check_output(options.output, [options.model], is_table=True)
    if (found := getattr(load(options.model), "terms_", None)) is None:
        raise UsageError(f"{options.model} is not a sum of tables. Fit with --preset additive.")
    table = found._to_arrow()
    write_rows(list(zip(table.column_names, table, strict=True)), options.output, options.text)


def evaluate(options: Namespace) -> None:
    print(json.dumps(measure(*_open(options)), indent=2))


def update(options: Namespace) -> None:
    check_output(options.output, _inputs(options, options.model), is_table=False)
    with warnings.catch_warnings():  # The new model will know these categories.
        warnings.filterwarnings("ignore", "Column .* has categories that training didn't")
        model, X, roles = _open(options)
    newer = _method(model, "update", "update")(X, roles.read_target(model), roles.numbers("weight"))
    newer.save(options.output)
    print(f"Saved {options.output}: updated with {len(X):,} rows.", file=sys.stderr)
    _show(newer.summary())


def drift(options: Namespace) -> int:
    model, X, _ = _open(options)
    _show(found := _method(model, "drift", "drift")(X, min_effect=options.min_effect))
    return HAS_DRIFTED if found.columns else 0


def _show(found: object) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # A terminal may lack the letters of a column's name.
    print(str(found).encode(encoding, "backslashreplace").decode(encoding))


def report(options: Namespace) -> None:
    if options.output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"Can't write {options.output}: its name must end in .html.")
    check_output(options.output, _inputs(options, options.model), is_table=False)
    import_extra("matplotlib", "A report")
    model, X, roles = _open(options)
    y = roles.read_target(model)
    if y is not None and y.dtype.kind == "f":  # The page then calls the targets by their names.
        y = pd.DataFrame(y, columns=roles.targets[: y[0].size])
    model.summary(X, y, roles.numbers("weight"), roles.numbers("offset")).to_html(options.output)


def _write_for_each_row(options: Namespace, columns: Callable[..., Columns]) -> None:
    check_output(options.output, _inputs(options, options.model), is_table=True)
    model, X, roles = _open(options)
    ids = [(name, roles.table.cells[name]) for name in roles.ids]
    write_rows([*ids, *columns(model, X, **roles.offset(model))], options.output, options.text)


def _inputs(options: Namespace, other: Path | None) -> list[Path | None]:
    return [options.table, other, *(each.path for each in options.related)]


def _open(options: Namespace) -> tuple[Any, Any, Roles]:
    """The model, its features in the table, and the table's other columns."""
    if isinstance(model := load(options.model), MGBDTImputer):
        raise UsageError(f"{options.model} is an imputer, which only 'mgbdt impute' takes.")
    roles = Roles(read_table(options, categories_of(model)), options)
    if related := related_for_model(model, options):
        model.related = related
    return model, features_for(model, roles.table, roles.used), roles


def _method(model: Any, name: str, asked: str) -> Any:
    if not hasattr(model, name):
        raise UsageError(f"{asked} doesn't apply to this {type(model).__name__}.")
    return getattr(model, name)


def _named(prefix: str, suffixes: Iterable[Any], matrix: HostArray) -> Columns:
    if matrix.ndim == 3:  # The columns of one target after another.
        parts = enumerate(matrix.swapaxes(0, 1))
        return [each for at, part in parts for each in _named(f"{prefix}_{at}", suffixes, part)]
    return [(f"{prefix}_{each}", column) for each, column in zip(suffixes, matrix.T, strict=True)]
