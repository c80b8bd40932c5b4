"""`check_regularizer`."""

from typing import Any

import numpy as np

from mgbdt.convex import RegularizedModel, regularize, solve
from mgbdt.convex.regularizing import observe
from mgbdt.convex.views import leaf_view
from mgbdt.estimators.growing import extra_trees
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
    """Raise `ConformanceError` unless a regularizer states a sound problem about a small forest.

    The forest's predictions lie within ±5.
    """
    with subject(RegularizerSpec, regularizer) as spec:
        plugin, inputs = spec.build(), gaussian(N_ROWS, 3)
        inputs[1::10] = inputs[::10]  # Duplicates make the kernel singular.
        labels = (
            np.sin(2 * inputs[:, 0]) + inputs[:, 1] + gaussian(N_ROWS, 1, 1)[:, 0] / 3
        ).astype(np.float64)
        labels[5::20] += 3
        y, exact = _target(plugin, labels)
        model = extra_trees(8, 4, 1.0).set_params(random_state=0).fit(inputs[exact], labels[exact])
        data = observe(leaf_view(model), inputs, y, plugin)
        view = data.view
        with unchanged("A regularizer", data.y, data.weights, view.values, view.predictions):
            statement = plugin.state(data)

        sizes = {"change": len(view.values), "delta_z": len(view.values), "delta_y": N_ROWS}
        for name, size in sizes.items():
            part = getattr(statement, name)
            require(part is None or part.size == size, f"{name} must have {size} entries.")
        require(statement.problem.scale > 0, "A problem's scale must be positive.")
        require(statement.change.nodes, "The change of the leaves must depend on an unknown.")
        stated = view.predicted(statement.change).at(solve(statement.problem))
        fixed = regularize(model, inputs, y, spec)
        require_close(fixed.predict(inputs), stated, "The same rows must give the same problem.")
        restored: RegularizedModel = restore_model(through_file(dump_model(fixed)))
        require_close(restored.predict(inputs), stated, "The result must survive saving.")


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
