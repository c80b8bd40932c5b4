"""A preset for a model that a person can read: a sum of one curve for each column."""

from typing import Any, Literal

from mgbdt.errors import SpecError
from mgbdt.interfaces import Preset, PresetContext
from mgbdt.specs import PresetSpec


class StumpsSpec(PresetSpec):
    """Boosted stumps, so that no two columns interact."""

    kind: Literal["stumps"] = "stumps"


class Stumps(Preset[StumpsSpec]):
    spec_type = StumpsSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        if context.task == "gaps" or context.hidden:
            raise SpecError("'stumps' has no hidden layer, so no widths and no code.")
        rounds = min(5 * context.n_columns, 100)
        stumps = context.growth(kind="trees", start_rounds=0, max_depth=1, rounds=rounds)
        return {"layers": [stumps], "strategy": "gradient", "epochs": 200, "patience": 5}
