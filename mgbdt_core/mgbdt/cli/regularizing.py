"""`mgbdt regularize`: correct the model in a file, of ours or of another library's."""

import json
import shutil
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mgbdt.cli.arguments import UsageError
from mgbdt.cli.features import categories_of, features_for
from mgbdt.cli.labels import read_labels
from mgbdt.cli.reading import read_table
from mgbdt.cli.roles import Roles
from mgbdt.cli.writing import check_output
from mgbdt.convex import RegularizedModel
from mgbdt.convex.views import leaf_view
from mgbdt.estimators.loading import load
from mgbdt.importing import as_forest
from mgbdt.interfaces import Importer
from mgbdt.registry import registry
from mgbdt.storage.atomic import replacing


def regularize(options: Namespace) -> None:
    check_output(options.output, [options.table, options.model, options.test], is_table=False)
    source, target = _importer(options.model), _importer(options.output)
    if target and type(target) is not type(source):
        raise UsageError(f"Only a model of {target.spec.kind} can be written as {options.output}.")
    options.model.stat()  # The libraries' own errors for a missing file are long.
    model = source.load(options.model) if source else load(options.model)
    classes = leaf_view(model).link.classes
    reader = as_forest(model) if source else model

    def rows(path: Path) -> dict[str, Any]:
        table = read_table(Namespace(**vars(options) | {"table": path}), categories_of(reader))
        roles, y = Roles(table, options), options.target and table.require(options.target[0])
        groups = [table.text(name).to_pylist() for name in table.find(options.group)]
        given = {
            "X": features_for(reader, table, roles.used),
            "sample_weight": roles.numbers("weight"),
            "offset": roles.numbers("offset"),
            "groups": list(zip(*groups, strict=True)) or None,
        }
        if y and classes is not None:
            return given | {"y": read_labels(table, y, classes.tolist(), False, False)}
        return given | {"y": y and table.numbers(y)}

    given, held_out = rows(options.table), options.test and rows(options.test)
    fixed = RegularizedModel(model, list(map(_spec, options.regularizer))).fit(**given)
    report = fixed.report(**held_out) if held_out else fixed.report_
    if target is None:
        fixed.save(options.output)
    else:
        # A library may choose its format by the file's name, which a draft doesn't have.
        with TemporaryDirectory(prefix="mgbdt-") as folder, replacing(options.output) as draft:
            target.save(fixed.to_library(), path := Path(folder, options.output.name))
            shutil.copyfile(path, draft)
    print(report)


def _importer(path: Path) -> Importer[Any] | None:
    """The one for files that are named so. Any other file is one of ours."""
    kinds = (kind for found in registry().family("importers").values() for kind in found)
    return next(
        (kind(kind.spec_type()) for kind in kinds if path.suffix.lower() in kind.suffixes), None
    )


def _spec(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("{") else text
    except json.JSONDecodeError as error:
        raise UsageError(f"--regularizer takes a name or a JSON object: {error}.") from None
