"""The commands that read a table."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mgbdt.cli.arguments import UsageError
from mgbdt.cli.features import features_for, training_features
from mgbdt.cli.metrics import measure
from mgbdt.cli.reading import read_table
from mgbdt.cli.survival import curve_columns
from mgbdt.cli.targets import Targets, offset_argument
from mgbdt.cli.writing import check_output, write_rows
from mgbdt.estimators import MGBDTAutoencoder, MGBDTImputer
from mgbdt.estimators.config import from_config, read_config
from mgbdt.estimators.inspection.explanations import explain_rows
from mgbdt.estimators.loading import load
from mgbdt.types import HostArray

Columns = list[tuple[str, Any]]


def fit(options: Namespace) -> None:
    check_output(options.output, [options.table, options.config], is_table=False)
    config = read_config(options.config) if options.config else {}
    flags = {"estimator": options.estimator, "preset": options.preset, "random_state": options.seed}
    config |= {name: value for name, value in flags.items() if value is not None}
    table = read_table(options)
    targets = Targets.of(table, options)
    used = [*targets.columns, *table.find([*options.drop, *options.id])]
    group = options.group and table.require(options.group)
    if options.categorical:
        config["categorical"] = table.find(options.categorical)
    if options.exposure:
        config["exposure"] = table.require(options.exposure)
    if options.subject:
        config["subject"] = table.require(options.subject)
    for role in ("exposure", "subject"):
        if config.get(role) in [*used, *filter(None, [group])]:
            raise UsageError(f"Column {config[role]!r} is the {role}, so give it no other role.")
    is_chosen = "estimator" in config
    if not is_chosen:
        is_rate = config.get("exposure") is not None
        config["estimator"] = "regressor" if is_rate else targets.suggest_estimator()
    model = from_config(config)
    y, groups = targets.read(model), group and table.text(group).to_numpy()
    X = training_features(table, [*used, group], model.categorical, config.get("subject"))
    offset = offset_argument(model, table, options.offset)
    model.fit(X, y, sample_weight=targets.weights(), groups=groups, **offset).save(options.output)
    classes = f", {len(model.classes_):,} classes" if hasattr(model, "classes_") else ""
    print(
        f"Saved {options.output}: {config['estimator']}{classes}, {len(X):,} rows, "
        f"{X.num_columns:,} features." + ("" if is_chosen else " --estimator sets another kind."),
        file=sys.stderr,
    )
    encoding = sys.stdout.encoding or "utf-8"  # A terminal may lack the letters of a column's name.
    print(str(model.summary()).encode(encoding, "backslashreplace").decode(encoding))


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
            extras += curve_columns(model, X, options.times)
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


def transform(options: Namespace) -> None:
    def columns(model: Any, X: Any) -> Columns:
        values = _method(model, "layer_outputs", "transform")(X, layer=options.layer)
        return _named("component", range(values.shape[1]), values)

    _write_for_each_row(options, columns)


def evaluate(options: Namespace) -> None:
    model, table = _load(options.model), read_table(options)
    targets = Targets.of(table, options)
    used = [*targets.columns, *table.find([*options.drop, *options.id])]
    print(json.dumps(measure(model, features_for(model, table, used), targets), indent=2))


def _write_for_each_row(options: Namespace, columns: Callable[..., Columns]) -> None:
    check_output(options.output, [options.table, options.model], is_table=True)
    model, table = _load(options.model), read_table(options)
    ids = table.find(options.id)
    offset = offset_argument(model, table, options.offset)
    others = table.find([*options.drop, *filter(None, [options.offset])])
    X = features_for(model, table, [*ids, *others])
    carried = [(name, table.cells[name]) for name in ids]
    write_rows([*carried, *columns(model, X, **offset)], options.output, options.text)


def _load(path: Path) -> Any:
    if isinstance(model := load(path), MGBDTImputer):
        raise UsageError(f"{path} is an imputer, which only 'mgbdt impute' takes.")
    return model


def _method(model: Any, name: str, asked: str) -> Any:
    if not hasattr(model, name):
        raise UsageError(f"{asked} doesn't apply to this {type(model).__name__}.")
    return getattr(model, name)


def _named(prefix: str, suffixes: Iterable[Any], matrix: HostArray) -> Columns:
    if matrix.ndim == 3:  # The columns of one target after another.
        parts = enumerate(matrix.swapaxes(0, 1))
        return [each for at, part in parts for each in _named(f"{prefix}_{at}", suffixes, part)]
    return [(f"{prefix}_{each}", column) for each, column in zip(suffixes, matrix.T, strict=True)]
