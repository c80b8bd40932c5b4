"""The preset that is two tree layers and nothing else."""

from typing import Any, Literal

from mgbdt.errors import SpecError
from mgbdt.interfaces import Preset, PresetContext
from mgbdt.specs import PresetSpec
from mgbdt_plugins.presets.chains import has_one_score, table_layers
from mgbdt_plugins.presets.defaults import DEFAULTS
from mgbdt_plugins.presets.scaling import between, largeness


class TreesSpec(PresetSpec):
    """Feature crosses and then boosted trees, which stop early. An epoch is ten trees."""

    kind: Literal["trees"] = "trees"
    find_subjects: bool | Literal["if copied"] = "if copied"
    """Whether to search for repeated subjects, which may take longer than training."""


class Trees(Preset[TreesSpec]):
    """More rows make each tree's leaves surer, so they get deeper trees and longer steps."""

    spec_type = TreesSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        if context.task == "gaps":
            raise SpecError("An autoencoder needs a hidden layer, and the 'trees' preset has none.")
        if context.hidden is not None:
            raise SpecError("The 'trees' preset has no hidden layer. Leave hidden unset.")
        size = largeness(context.n_rows, 100, 36_000)
        crosses = {"kind": "crosses", "max_crosses": 12, "max_order": 3, "max_columns": 10}
        trees = context.growth(
            kind="trees",
            width=1 if has_one_score(context) else None,
            start_rounds=0,
            rounds=10,
            learning_rate=round(0.05 + 0.17 * size**4, 3),
            max_depth=round(4 + 5 * size),
            max_bins=between(63, 255, largeness(context.n_rows, 50_000, 300_000)),
            l2=round(1 + 15 * size**4, 1),
            min_leaf_weight=0.001,
            column_fraction=context.column_fraction(least=0.5),
            row_fraction=round(min(0.6 + size / 2, 1), 2),
            split_noise=round(0.6 * (1 - size**4), 2),
        )
        # From the baseline, squared error already leaves the totals about right.
        finishers = [x for x in DEFAULTS["finishers"] if context.loss or x != "intercept"]
        return {
            "features": table_layers(context),
            "layers": [crosses, trees],
            "strategy": "gradient",
            "from_baseline": True,
            "epochs": 500,
            "patience": round(6 - 4 * size),
            "min_gain": 0.001,
            "folds": round(6 + 8 * size),
            "find_subjects": self.spec.find_subjects,
            "max_levels": 16,
            "finishers": finishers,
        }
