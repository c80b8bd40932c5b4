"""`check_regularizer`."""

from typing import Any

import numpy as np

from mgbdt.convex import RegularizedModel, regularize
from mgbdt.convex.observing import observe
from mgbdt.convex.views import leaf_view
from mgbdt.specs import RegularizerSpec
from mgbdt.storage.saveable import dump_model, restore_model
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_close,
    subject,
    through_file,
    unchanged,
)
from mgbdt.types import HostArray

N_ROWS = 120


def check_regularizer(regularizer: Any) -> None:
    """Raise `ConformanceError` unless a regularizer soundly corrects a small forest, and a small
    classifier too if it has the trait `"links"`.

    Their three columns have no names, and the forest's predictions lie within ±5.
    """
    from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier  # Slow to import.

    with subject(RegularizerSpec, regularizer) as spec:
        plugin, inputs = spec.build(), gaussian(N_ROWS, 3)
        inputs[1::10] = inputs[::10]  # Duplicates make the kernel singular.
        labels = (
            np.sin(2 * inputs[:, 0]) + inputs[:, 1] + gaussian(N_ROWS, 1, 1)[:, 0] / 3
        ).astype(np.float64)
        labels[5::20] += 3
        y, exact = _target(plugin, labels)
        forest = ExtraTreesRegressor(8, min_samples_leaf=4, random_state=0)
        _check_on(spec, forest.fit(inputs[exact], labels[exact]), inputs, y)
        if plugin.supports("links"):
            classifier = GradientBoostingClassifier(n_estimators=8, random_state=0)
            _check_on(spec, classifier.fit(inputs, labels > 0), inputs, labels > 0)


def _check_on(spec: RegularizerSpec, model: Any, inputs: HostArray, y: HostArray) -> None:
    plugin = spec.build()
    groups = inputs[:, 1] + inputs[:, 2] > 0 if plugin.supports("groups") else None
    data = observe(leaf_view(model), inputs, y, [plugin], groups=groups)
    table = data.table
    with unchanged("A regularizer", data.y, data.weights, table.values, table.predictions):
        statement = plugin.state(data) if plugin.has_objective else data.nearest(plugin.leaf_cost)
        sizes = {"change": table.values.size, "delta_z": table.values.size, "delta_y": N_ROWS}
        for name, size in sizes.items():
            part = getattr(statement, name)
            require(part is None or part.size == size, f"{name} must have {size} entries.")
        for each in plugin.constrain(data, statement.change):
            is_labelled = each.labels is None or isinstance(each.labels, str)
            require(
                is_labelled or len(each.labels) == each.expression.size,
                "A constraint needs one label, or one for each entry.",
            )
    require(statement.problem.scale > 0, "A problem's scale must be positive.")
    require(statement.change.nodes, "The change of the leaves must depend on an unknown.")

    fixed, again = (regularize(model, inputs, y, spec, groups=groups) for _ in range(2))
    scores = fixed.leaf_view().predict(inputs)
    require_close(
        again.leaf_view().predict(inputs), scores, "The same rows must give the same problem."
    )
    for row in fixed.report_.constraints:
        require(row.lower - 1e-4 <= row.after <= row.upper + 1e-4, f"{row.constraint} must hold.")
    restored: RegularizedModel = restore_model(through_file(dump_model(fixed)))
    require_close(restored.leaf_view().predict(inputs), scores, "The result must survive saving.")


def _target(plugin: Any, labels: HostArray) -> tuple[HostArray, HostArray]:
    """The kind of y that the traits ask for, and which of its rows are exact."""
    place = np.arange(N_ROWS) % 6
    if plugin.supports("intervals"):
        lower = np.select([place == 0, place <= 2], [-np.inf, labels - 0.5], labels)
        upper = np.select([place == 1, place <= 2], [np.inf, labels + 0.5], labels)
        return np.column_stack([lower, upper]), place > 2
    if plugin.supports("unlabelled"):
        return np.where(place > 2, labels, np.nan), place > 2
    return labels, place >= 0
