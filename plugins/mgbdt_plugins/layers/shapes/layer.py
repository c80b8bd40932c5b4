"""`ShapesLayer`: a sum of tables, each of which is held as one tree."""

from dataclasses import replace

import numpy as np

from mgbdt.data.grids import Grid
from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.interfaces import Booster, Graph, Layer, Site, Target, Value
from mgbdt.runtime import HOST, Key, Rows
from mgbdt.storage import checked_array
from mgbdt.types import Array, State
from mgbdt_plugins.layers.shapes.growing import Grower
from mgbdt_plugins.layers.shapes.spec import ShapesLayerSpec
from mgbdt_plugins.layers.shapes.tables import as_tree


class ShapesLayer(Layer[ShapesLayerSpec]):
    spec_type = ShapesLayerSpec
    traits = frozenset({"monotone", "interactions", "tables"})
    booster: Booster

    def __init__(self, spec: ShapesLayerSpec, site: Site) -> None:
        if not site.is_first or site.device is not HOST or site.n_outputs != 1:
            raise SpecError("A shapes layer has one output, comes first, and runs on the CPU.")
        _check_features(site)
        super().__init__(spec, site)
        self.booster = Booster(spec.trees, site.n_inputs, 1, signs=site.signs)
        self._grower: Grower | None = None

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        self._adopt([], 0.0, 0)

    def forward(self, inputs: Array) -> Array:
        return self.booster.predict(inputs) + self.bias

    def export(self, graph: Graph, inputs: Value) -> Value:
        return graph.forest(self.booster.forest, inputs) + self.bias

    def step(self, target: Target, key: Key) -> None:
        objective = target.as_objective(self)
        if self._grower is None or self._grower.inputs is not target.inputs:
            self._grower = Grower(self.spec, self.site, target.inputs, objective)
        # A state holds only tables, so a restored layer first takes its earlier steps again.
        while self._grower.n_steps <= self._n_steps:
            self._grower.step(objective)
        self._adopt(*self._grower.grids(), self._n_steps + 1)

    def grids(self) -> list[Grid]:
        forest = self.booster.forest  # A correction may have changed its leaves.
        return [
            replace(grid, values=np.reshape(forest.tree(at).values, grid.values.shape))
            for at, grid in enumerate(self._grids)
        ]

    def state(self) -> State:
        grids = [grid.state() for grid in self.grids()]
        return {"grids": grids, "bias": self.bias, "n_steps": self._n_steps}

    def restore(self, state: State) -> None:
        grids = [Grid.from_state(each, self.site.n_inputs) for each in state["grids"]]
        self._adopt(grids, checked_array(state["bias"], (1,))[0], int(state["n_steps"]))
        self._grower = None

    def _adopt(self, grids: list[Grid], bias: float, n_steps: int) -> None:
        self._grids, self.bias, self._n_steps = grids, np.array([bias], np.float32), n_steps
        forest = Forest.from_trees(list(map(as_tree, grids)), self.site.n_inputs, [0.0])
        self.booster.restore({"forests": [forest]})


def _check_features(site: Site) -> None:
    """Refuse inputs that a table couldn't describe in the user's own terms."""
    whole = {each.sources for each in site.features if each.kind != "indicator"}
    for each in site.features:
        if each.column is None:
            raise SpecError(
                f"An additive model's tables are of your own columns, and {each.name!r} is "
                "derived. Leave out features, text and related, and add what you need as a column."
            )
        if each.column.levels and each.sources not in whole:
            raise SpecError("A shapes layer reads categories by their codes. Set max_levels=0.")
        if each.column.is_ordinal and any(isinstance(x, bytes) for x in each.column.levels):
            raise SpecError(
                f"The monotone column {each.name!r} has a category that under five rows hold, "
                "whose name a model doesn't keep for its table. Merge it with a neighbour."
            )
