"""Read a training table as a fit does, without training a model on it."""

from mgbdt.data.training_reader import TrainingReader
from mgbdt.specs import TableLayerSpec, TaskSpec
from mgbdt.training.table_layers import fit_table_layers


def read_with_layers(task, X, y, *others, features=("calendar", "text"), **roles):
    reader = TrainingReader(TaskSpec.parse(task).build(), "model", **roles)
    schema, rows = reader.read(None, X, y, *others)
    return fit_table_layers(list(map(TableLayerSpec.parse, features)), reader, schema, X, rows)


def calendar_of(schema, X, parts):
    """These parts of the first column's local time, from a calendar layer's saved state."""
    column, layer = schema.columns[0], TableLayerSpec.parse("calendar").build()
    columns = [[0, column.name, column.scale.offset, column.time_zone]]
    layer.restore({"columns": columns, "features": [[0, part, None] for part in parts]})
    return layer.forward(schema.read(X)).T
