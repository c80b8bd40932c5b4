"""The preset whose model is a set of tables."""

from typing import Any, Literal

from mgbdt.errors import SpecError
from mgbdt.interfaces import Preset, PresetContext
from mgbdt.specs import PresetSpec
from mgbdt_plugins.layers.shapes.spec import Pairs, RangeCount
from mgbdt_plugins.presets.defaults import DEFAULTS


class AdditiveSpec(PresetSpec):
    """A sum of one shape for each column and a few pairs, which `terms_` gives as tables."""

    kind: Literal["additive"] = "additive"
    pairs: Pairs = 30
    """The most pairs of columns. Held-out loss decides how many are used."""
    ranges: RangeCount = 64
    """The most ranges in a column's table. A pair's has as many on a side, or 48 at most."""


class Additive(Preset[AdditiveSpec]):
    """The folds only find how far to take the pairs. One fit to all rows is the whole model."""

    spec_type = AdditiveSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        if (context.task, context.n_targets) not in (("classes", 2), ("numbers", 1)):
            raise SpecError(
                "The 'additive' preset is for two classes or one numeric target, not for the "
                f"{context.task!r} task with {context.n_targets} outputs. Use 'auto'."
            )
        if context.hidden is not None:
            raise SpecError("The 'additive' preset has no hidden layer. Leave hidden out.")
        pairs, ranges = self.spec.pairs, self.spec.ranges
        sizes = {"pairs": pairs, "ranges": ranges, "pair_ranges": min(ranges, 48)}
        return {
            "features": [],
            "layers": [{"kind": "shapes", "width": 1, **sizes}],
            "strategy": "gradient",
            "epochs": 12 if pairs else 1,
            "patience": 2,
            "min_gain": 0.001,
            "max_levels": 0,
            "find_subjects": False,
            "bagged": True,
            "folds": 4,
            "refit": 1,
            "finishers": DEFAULTS["finishers"],
        }
